name: stencil3d
description: A 7-point stencil over a volume, with zeros outside it
kernel: {source: ../kernel_templates/stencil3d/stencil3d.cu, macros: []}

problem:
  n: {default: 0, min: 0}    # the side of a cube
  planes: n if n else 60
  rows: n if n else 256
  cols: n if n else 256
  pitch: cols

parameters:
  reuse: [cache, registers, shared]
  indexing: [volume, flat]
  walk: "['cols', 'rows', 'planes']"
  vec: [1, 2, 4]
  items: "[i for i in (1, 2, 4) if i < 2 * rows]"
  arrangement: [blocked, striped]
  depth: "[d for d in (1, 2, 4, 8, 16, 32, 64) if d < 2 * planes]"
  unroll: [1, 2, 4]
  block_x: "[x for x in (8, 16, 32, 64, 128, 256) if x >= 32 or cols <= 8 * x]"
  block_y: [1, 2, 4, 8, 16]
  block_z: [1, 4]
  blocks_per_sm: [0, 8]    # caps the grid, whose threads then stride; 0 for no cap
  dependent: [0, 1]

derived:
  is_blocked: arrangement == 'blocked'
  is_flat: indexing == 'flat'
  loops: depth > unroll
  cached: reuse == 'cache'
  threads: block_x * block_y * block_z
  flat_threads: ceil_div(cols, vec) * ceil_div(rows, items) * ceil_div(planes, depth)
  blocks_x: ceil_div(cols if walk == 'cols' else rows if walk == 'rows' else planes, vec * block_x)
  blocks_y: ceil_div(cols if walk == 'rows' else rows, items * block_y)
  blocks_z: ceil_div(cols if walk == 'planes' else planes, depth * block_z)
  most_blocks_z: ceil_div(blocks_per_sm * device.multiprocessors, blocks_x * blocks_y) if blocks_per_sm else 65535

constraints:
  - pitch % vec == 0

worth_trying:
  - threads == 256 or (threads == 128 and reuse == 'registers')
  - is_flat or block_x <= 128

cases:
  - when: cached
    parameters: [walk, block_y, block_z, blocks_per_sm]
    worth_trying:
      - blocks_per_sm == 0 or (walk == 'cols' and block_z == 1)
    steps:
      - entry: stencil_cached<Walk::walk, dependent>
        launch:
          grid: [blocks_x, "min(blocks_y, 65535)", "min(blocks_z, most_blocks_z)"]
          block: [block_x, block_y, block_z]
          dependent: dependent
        arguments: [out, in, planes, rows, cols, pitch, centre, neighbour]

  # What both kernels that march up the planes have.
  - when: not cached
    parameters: [vec, depth, unroll]
    constraints:
      - threads <= 256   # their launch bounds
      - flat_threads <= 2**31 if is_flat else max(blocks_y, blocks_z) <= 65535
    worth_trying:
      - unroll <= depth and items * unroll <= 8
      - depth <= 2 or not loops or vec * items * unroll >= 4
      - is_flat or 3 * (blocks_x * block_x * vec) * (blocks_y * block_y * items) <= 4 * rows * cols   # few threads idle

  - when: reuse == 'registers'
    parameters: [indexing, items]
    steps:
      - entry: stencil_registers<RegisterMarchPolicy<vec, items, is_blocked, unroll, loops, is_flat, dependent>>
        launch:
          grid:
            - ceil_div(flat_threads, block_x) if is_flat else blocks_x
            - 1 if is_flat else blocks_y
            - 1 if is_flat else blocks_z
          block: [block_x, block_y]
          dependent: dependent

  - when: reuse == 'registers' and not is_flat
    parameters: [arrangement, block_y]
    worth_trying:
      - is_blocked or (items == 2 and unroll == 1 and depth <= 8 and block_x == 32 and block_y == 8)

  - when: reuse == 'shared'
    parameters: [block_y]
    constraints:
      - block_y > 1
    worth_trying:
      - depth >= 4 and block_y >= 4
    steps:
      - entry: stencil_shared<SharedMarchPolicy<vec, unroll, dependent>>
        launch:
          grid: [blocks_x, blocks_y, blocks_z]
          block: [block_x, block_y]
          shared_bytes: 4 * unroll * (block_y + 2) * (block_x + 2) * vec
          dependent: dependent

arguments:
  - {name: out, type: f32, role: out, shape: [planes, rows, cols], pitch: pitch, align: 4 * vec}
  - {name: in, type: f32, role: in, shape: [planes, rows, cols], pitch: pitch, align: 4 * vec}
  - {name: planes, type: i64, value: planes}
  - {name: rows, type: i64, value: rows}
  - {name: cols, type: i64, value: cols}
  - {name: pitch, type: i64, value: pitch}
  - {name: centre, type: f32, value: 0.4}
  - {name: neighbour, type: f32, value: 0.1}
  - {name: depth, type: i32, value: depth}

reference:
  source: ../kernel_templates/stencil3d/reference.cu
  entry: stencil_reference
  launch: {grid: "ceil_div(planes * rows * cols, 256)", block: 256}
  arguments: [out, in, planes, rows, cols, pitch, centre, neighbour]

baseline: {reuse: cache, indexing: volume, walk: "'cols'", vec: 1, items: 1, arrangement: blocked, depth: 1, unroll: 1,
           block_x: 32, block_y: 8, block_z: 1, blocks_per_sm: 0, dependent: 0}

# What decides the winner: the size until the GPU is full, the widest vector that rows allow, and few planes or columns.
nearness:
  - log2(min(planes * rows * cols, 2**25))
  - 2 * log2(gcd(pitch, 4))
  - 2 * log2(min(planes, 16))
  - 0.5 * log2(min(cols, 64))
