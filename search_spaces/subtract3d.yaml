name: subtract3d
description: a - b over a volume, dense or pitched
kernel: {source: ../kernel_templates/subtract3d/subtract3d.cu, macros: []}

problem:
  n: {default: 0, min: 0}    # the side of a cube
  planes: n if n else 60
  rows: n if n else 256
  cols: n if n else 256
  pitch: cols

parameters:
  indexing: "['volume', 'flat' if pitch == cols else 'flat_pitched']"
  walk: "['cols', 'rows', 'planes']"
  vec: [1, 2, 4]
  items: [1, 2, 4, 8]
  arrangement: [striped, blocked]
  block_x: [8, 32, 64, 128, 256, 512, 1024]
  block_y: [1, 2, 4, 8, 32]
  block_z: [1, 4]
  blocks_per_sm: [0, 4, 8, 16]    # caps the grid, whose threads then stride; 0 for no cap
  dependent: [0, 1]

derived:
  is_blocked: arrangement == 'blocked'
  threads: block_x * block_y * block_z
  is_volume: indexing == 'volume'
  packs: ceil_div(planes * rows * cols, vec) if indexing == 'flat' else planes * rows * ceil_div(cols, vec)
  most_blocks: blocks_per_sm * device.multiprocessors if blocks_per_sm else 2**31 - 1
  flat_grid: min(ceil_div(packs, items * block_x), most_blocks)
  grid_x: ceil_div(cols if walk == 'cols' else rows if walk == 'rows' else planes, vec * items * block_x)
  grid_y: min(ceil_div(cols if walk == 'rows' else rows, block_y), 65535)
  grid_z: min(ceil_div(cols if walk == 'planes' else planes, block_z), 65535, ceil_div(most_blocks, grid_x * grid_y))

worth_trying:
  - threads == 256 if is_volume else threads >= 128
  - vec * items <= 16
  - not is_blocked or (items == 4 and blocks_per_sm == 0 and block_x == (32 if is_volume else 256))

cases:
  - when: indexing == 'flat'
    constraints:
      - pitch == cols
    steps:
      - entry: subtract_flat<SubtractPolicy<vec, items, is_blocked, dependent>>
        launch: {grid: flat_grid, block: block_x, dependent: dependent}
        arguments: [out, a, b, points]

  - when: indexing == 'flat_pitched'
    constraints:
      - pitch % vec == 0 and packs <= 2**30
    steps:
      - entry: subtract_flat_pitched<SubtractPolicy<vec, items, is_blocked, dependent>>
        launch: {grid: flat_grid, block: block_x, dependent: dependent}
        arguments: [out, a, b, planes, rows, cols, pitch]

  - when: is_volume
    parameters: [walk, block_y, block_z]
    constraints:
      - pitch % vec == 0
      - walk == 'cols' or (vec == 1 and items == 1)
    worth_trying:
      - items <= 4 and (blocks_per_sm == 0 or (blocks_per_sm == 8 and block_x == 32 and block_z == 1))
    steps:
      - entry: subtract_volume<Walk::walk, SubtractPolicy<vec, items, is_blocked, dependent>>
        launch: {grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], dependent: dependent}
        arguments: [out, a, b, planes, rows, cols, pitch]

arguments:
  - {name: out, type: f32, role: out, shape: [planes, rows, cols], pitch: pitch, align: 4 * vec}
  - {name: a, type: f32, role: in, shape: [planes, rows, cols], pitch: pitch, align: 4 * vec}
  - {name: b, type: f32, role: in, shape: [planes, rows, cols], pitch: pitch, align: 4 * vec}
  - {name: planes, type: i64, value: planes}
  - {name: rows, type: i64, value: rows}
  - {name: cols, type: i64, value: cols}
  - {name: pitch, type: i64, value: pitch}
  - {name: points, type: i64, value: planes * rows * cols}

reference:
  source: ../kernel_templates/subtract3d/reference.cu
  entry: subtract_reference
  launch: {grid: "ceil_div(planes * rows * cols, 256)", block: 256}
  arguments: [out, a, b, planes, rows, cols, pitch]

baseline: {indexing: volume, walk: "'cols'", vec: 1, items: 1, arrangement: striped, block_x: 32, block_y: 8, block_z: 1,
           blocks_per_sm: 0, dependent: 0}
