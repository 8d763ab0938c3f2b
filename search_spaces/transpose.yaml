name: transpose
description: out[p][c][r] = in[p][r][c], for matrices and for NCHW <-> NHWC
kernel: {source: ../kernel_templates/transpose/transpose.cu, macros: []}

problem:
  n: 2048
  rows: n
  cols: n
  planes: 1
  dtype: {default: f32, values: [u8, i8, f16, bf16, u16, i16, f32, u32, i32, f64, u64, i64]}

# The lists leave out what is pointless at a problem. The cases below say which parameters each method has.
parameters:
  method:
    - naive
    - "['gather'] if suits_gather else []"
    - "['tiled'] if short_side > 16 or short_side % 8 == 0 else []"
    - "['staged'] if suits_stages else []"
    - "['narrow'] if has_short_side else []"
    - "['registers'] if short_side <= 16 else []"
  tile_rows:
    values: "[2**k for k in range(10) if least_tile <= 2**k <= min(most_tile, tallest_tile)]"
    otherwise: 0
  tile_cols:
    values: "[2**k for k in range(10) if least_tile <= 2**k <= min(most_tile, widest_tile)]"
    otherwise: 0
  span:
    values: "[2**k for k in range(5, 15) if has_short_side and least_span <= 2**k <= most_span]"
    otherwise: 0
  items: {values: [1, 2, "[3] if suits_stages else []", 4], otherwise: 0}
  vec:
    values: "[v for v in (1, 2, 4, 8, 16) if v == 1 or least_vec_bytes <= v * size <= 16]"
    otherwise: packed if is_narrow else 1
  block: ["[64] if is_small or has_short_side else []", 128, 256, 512, "[] if is_ragged else [1024]"]
  block_x: {values: [8, 16, 32, "[64, 128, 256, 512] if has_short_side else []"], otherwise: 0}
  layout: [plain, padded, swizzled]
  shifted: "[0, 1] if cols * size % 16 else [0]"
  seam: "[0] if rows * size % 32 == 0 else [0, 16, 32] if size == 1 else [0, 32, 64]"
  order: [across, down, "[] if is_small or has_short_side or is_ragged else ['grouped']"]
  grid_dims: {values: [3, 1], otherwise: 1 if is_gather else 3}
  streaming: [none, "[] if is_ragged else ['loads']", stores, both]
  dependent: [0, 1]

derived:
  size: sizeof(dtype)
  elements: planes * rows * cols
  total_bytes: elements * size
  is_small: total_bytes <= 2**22
  few_cols: cols <= rows
  short_side: min(rows, cols)
  long_side: max(rows, cols)
  has_short_side: short_side * size <= 256 or short_side <= 64
  suits_gather: is_small or short_side <= 16 or rows * cols <= 4096
  suits_stages: size < 4 and cols % 4 != 0 and short_side * size >= 64   # other pitches crowd a few banks
  least_vec_bytes: 4 if is_small or has_short_side or suits_stages else 8
  # Where both sides are long and misaligned, tiles overlap, and only large ones come near a copy.
  is_ragged: cols * size % 16 != 0 and rows * size % 16 != 0 and short_side >= 1024 and not is_small
  least_tile: >-
    max(64 // size, 32) if is_ragged else
    8 if short_side <= 16 else 32 if size == 1 and short_side >= 256 else 16
  most_tile: min(1024 // size, 256 if is_ragged else 512)
  tallest_tile: max(4 * rows - 1, 32)
  widest_tile: max(2 * cols - 1, 32)
  least_span: max(128 // size, min(2048 // (short_side * size), long_side))
  most_span: min(40000 // (short_side * size), max(2 * long_side - 1, 128))

  is_naive: method == 'naive'
  is_gather: method == 'gather'
  is_tiled: method == 'tiled'
  is_staged: method == 'staged'
  has_tiles: is_tiled or is_staged
  is_narrow: method == 'narrow'
  is_registers: method == 'registers'
  reads_anywhere: is_narrow or is_gather or is_staged or shifted == 1
  is_down: order == 'down'
  vec_bytes: vec * size
  packed: max(1, 4 // size)   # elements in a word
  tile_bytes: tile_rows * tile_cols * size
  tile_vectors: tile_rows * tile_cols // vec
  overlap: seam // size
  band_shift: 3 if order == 'grouped' else 0
  block_y: block // max(block_x, 1)

  tiles_down: ceil_div(rows + overlap, max(items * tile_rows if is_staged else tile_rows - overlap, 1))
  tiles_across: ceil_div(cols, max(tile_cols, 1))
  blocks_x: >-
    (tiles_down if is_down else tiles_across << band_shift) if has_tiles else
    ceil_div(long_side, max(span + items * block * vec, 1))
  blocks_y: (tiles_across if is_down else ceil_div(tiles_down, 1 << band_shift)) if has_tiles else 1
  grid_x: blocks_x if grid_dims == 3 else blocks_x * blocks_y * planes
  grid_y: blocks_y if grid_dims == 3 else 1
  grid_z: planes if grid_dims == 3 else 1
  grid_fits: grid_x < 2**31 and grid_y <= 65535 and grid_z <= 65535
  # Tiles count rows and columns in 32 bits, and a band of tiles may overhang the last row.
  sides_fit: rows < 2**31 - 8192 and cols < 2**31 - 8192
  tile_suits_matrix: tile_rows <= tallest_tile and tile_cols <= widest_tile   # or it would be mostly empty
  threads: elements // (vec * items) if is_gather else blocks_x * blocks_y * planes * block
  resident_threads: device.multiprocessors * device.max_threads_per_multiprocessor
  narrow_bytes: (span * size + 32) * short_side + 256
  staged_bytes: (items * tile_rows + overlap) * (tile_cols * size + 16 + cols * size % 16) + 16

constraints:
  - vec == 1 or 4 <= vec_bytes <= 16
  - block_x <= block

worth_trying:
  # A small problem is over so soon that a second wave of blocks would be much of its time.
  - is_naive or total_bytes > (20 if is_tiled and block > 128 else 12) * resident_threads or threads <= resident_threads

cases:
  # The baseline: an element a thread, with one side strided.
  - when: is_naive
    parameters: [block_x, order]
    constraints:
      - order != 'grouped'
    worth_trying:
      - block_x <= 32 and 128 <= block
    steps:
      - entry: transpose_naive<size, is_down, dependent>
        launch:
          grid:
            - min(ceil_div(rows if is_down else cols, block_x), 2**31 - 1)
            - min(ceil_div(cols if is_down else rows, block_y), 65535)
            - min(planes, 65535)
          block: [block_x, block_y]
          dependent: dependent
        arguments: [out, in, rows, cols, planes]

  # 1. For small problems and tiny planes: write vectors, and leave the strided reads to the cache.
  - when: is_gather
    parameters: [vec, items]
    constraints:
      - vec <= elements < 2**31
    worth_trying:
      - suits_gather
      - items != 3 and items * vec <= 16 and block <= 512
    steps:
      - entry: transpose_gather<GatherPolicy<size, vec, items, dependent>>
        launch: {grid: "ceil_div(elements // vec, items * block)", block: block, dependent: dependent}
        arguments: [out, in, rows, cols, planes, per_rows, per_cols]

  # 2. For two long sides: pass a tile through shared memory.
  - when: is_tiled
    parameters: [tile_rows, tile_cols, vec, block_x, layout, shifted, seam, order, grid_dims, streaming]
    constraints:
      - grid_fits and sides_fit
      - vec > 1 and cols >= 2 * vec if shifted else cols % vec == 0
      - vec_bytes <= seam and size < seam and 4 * overlap <= tile_rows if seam else rows % vec == 0
      - vec <= tile_rows and vec <= tile_cols and tile_bytes <= 32768
      - block * (packed if vec > 1 else 1) <= tile_vectors   # every thread has work
    worth_trying:
      - tile_suits_matrix
      - order != 'grouped' or tiles_down >= 16
      # A thread's vectors stay in registers, and a shifted one is cut from two.
      - tile_vectors <= block * (16 if vec_bytes <= 4 else 8)
      - not shifted or (vec_bytes >= min(8 * size, 16) and tile_vectors <= block * (8 if size == 1 else 4))
      # A warp covers 128 or 256 bytes of a row.
      - block_x <= 32 and (block_x == 32 or 128 <= block_x * vec_bytes) and block_x * vec_bytes <= 256
      - block_x == 8 or block_x * vec <= max(tile_rows, tile_cols)
      - block >= 128 or tile_bytes <= 4096
      # The classic forms, with bank conflicts or without vectors, are tried in their classic shapes only.
      - layout != 'plain' or (tile_rows == tile_cols and tile_rows in (32, 64) and streaming == 'none')
      - vec_bytes >= 4 or (tile_rows == tile_cols and streaming == 'none')
      - vec_bytes == 16 or streaming == 'none' or (streaming == 'both' and seam > 0)
    steps:
      - entry: >-
          transpose_tiled<TiledPolicy<size, vec, tile_rows, tile_cols, block_x, block, Layout::layout, shifted, seam,
          Streaming::streaming, dependent>>
        launch: {grid: [grid_x, grid_y, grid_z], block: [block_x, block_y], dependent: dependent}
        arguments: [out, in, rows, cols, flat_x, flat_y, walks_down, band]

  # 3. For misaligned rows of 1- and 2-byte elements: copy a tile to shared memory as it lies, and gather from there.
  - when: is_staged
    parameters: [tile_rows, tile_cols, items, vec, block_x, seam, order, grid_dims, streaming]
    constraints:
      - grid_fits and sides_fit and order != 'grouped'
      - size < 4 and 4 <= vec_bytes <= 8 and tile_rows == 32 * vec and block_x == 32
      - cols * size >= 16 and (seam > 0 or rows % vec == 0)
      - max(overlap, block_y) <= tile_cols and tile_cols + 16 // size <= block
      - staged_bytes <= device.shared_bytes_per_block
    worth_trying:
      - suits_stages and tile_suits_matrix
      - 64 <= tile_cols * size <= 256 and streaming in ('none', 'stores')
      - 32 * block <= items * tile_bytes <= min(256 * block, 65536)   # a thread moves 32 to 256 bytes
    steps:
      - entry: transpose_staged<StagedPolicy<size, vec, items, tile_cols, block, seam, Streaming::streaming, dependent>>
        launch:
          grid: [grid_x, grid_y, grid_z]
          block: [block_x, block_y]
          shared_bytes: staged_bytes
          dependent: dependent
        arguments: [out, in, rows, cols, flat_x, flat_y, walks_down]

  # 4. For one short side: pass whole short rows through shared memory.
  - when: is_narrow
    parameters: [span, block_x, layout, grid_dims, streaming]
    constraints:
      - grid_fits and layout != 'padded'
      - 32 <= block_x and block_x * vec <= span
      - narrow_bytes <= device.shared_bytes_per_block
    worth_trying:
      - has_short_side
      - layout == 'swizzled' or short_side % 4 != 0   # or the lines crowd a few banks
      - block <= 512 and span <= 8 * block_x * vec
    steps:
      - entry: >-
          transpose_narrow<NarrowPolicy<size, few_cols, span, block_x, block, Layout::layout, Streaming::streaming,
          dependent>>
        launch:
          grid: [grid_x, grid_y, grid_z]
          block: [block_x, block_y]
          shared_bytes: narrow_bytes
          dependent: dependent
        arguments: [out, in, rows, cols, flat_x]

  # 5. For one very short side: permute whole short rows within a thread.
  - when: is_registers
    parameters: [vec, items, grid_dims, streaming]
    constraints:
      - grid_fits
      - vec_bytes >= 4 and long_side % vec == 0
    worth_trying:
      - items != 3 and items * short_side * vec_bytes <= 256 and block <= 512
    steps:
      - entry: >-
          transpose_registers<RegistersPolicy<size, few_cols, short_side, vec, items, Streaming::streaming, dependent>>
        launch: {grid: [grid_x, grid_y, grid_z], block: block, dependent: dependent}
        arguments: [out, in, rows, cols, flat_x]

arguments:
  - {name: out, type: dtype, role: out, shape: [planes, cols, rows], align: size if is_narrow or seam else vec_bytes}
  - {name: in, type: dtype, role: in, shape: [planes, rows, cols], align: size if reads_anywhere else vec_bytes}
  - {name: rows, type: i64, value: rows}
  - {name: cols, type: i64, value: cols}
  - {name: planes, type: i64, value: planes}
  - {name: flat_x, type: u32, value: blocks_x if grid_dims == 1 and not is_gather else 0}
  - {name: flat_y, type: u32, value: blocks_y}
  - {name: walks_down, type: i32, value: 1 if is_down else 0}
  - {name: band, type: i32, value: band_shift}
  - {name: per_rows, type: u64, value: 2**62 // rows + 1 if is_gather else 0}
  - {name: per_cols, type: u64, value: 2**62 // cols + 1 if is_gather else 0}

reference:
  entry: transpose_reference<size>
  launch: {grid: "ceil_div(elements, 256)", block: 256}
  arguments: [out, in, rows, cols, planes]

baseline: {method: naive, vec: 1, block: 256, block_x: 32}

# What decides the winner. Long sides matter only through the bytes that they make, and little once L2 is outgrown.
nearness:
  - 1.5 * min(log2(total_bytes), 25.0) + 0.3 * log2(total_bytes)
  - 1.5 * log2(min(rows, 64))
  - 1.5 * log2(min(cols, 64))
  - 2 * (rows * size % 32 == 0)   # no seam is needed
  - total_bytes > 2**24 and few_cols
