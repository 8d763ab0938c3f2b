name: row_sum
description: The sum of each row of a matrix
kernel: {source: ../kernel_templates/row_sum.cu, macros: []}

problem:
  n: {default: 0, min: 0}   # a square matrix, if given
  rows: n if n else 1048576
  cols: n if n else 10
  dtype: {default: i32, values: [i32, f32, f16]}

# Lists leave out what cannot win at a problem. The cases below say which parameters each method has.
parameters:
  # Who sums a row: a thread, a warp or a block; as many threads as its length calls for; a thread, from shared memory.
  method: "['thread', 'warp', 'block', 'fitted'] + (['staged'] if row_bytes <= 512 else [])"
  load_bytes:
    values: "[term_bytes, 16] + ([8] if row_bytes <= 256 else [])"
    otherwise: 16 if method == 'staged' else term_bytes
  items:                                                    # loads a thread has in flight
    values: [1, 2, 4, 6, 8]
    otherwise: 1 if method == 'thread' else 4
  rounds: "[1, 2, 4] if row_bytes >= 1024 else [1]"         # fitted: batches of loads a thread should get
  fill: "[2, 0, 1, 4, 8] if may_split else [2]"             # fitted: split rows to fill the GPU this often; 0: never
  together: "[1, 4] if cols <= 6 else [1]"                  # staged: rows a thread sums at once
  block: [128, 256, 512, 1024]
  streaming: [0, 1]
  dependent: [0, 1]

derived:
  term_bytes: sizeof(dtype)
  row_bytes: cols * term_bytes
  term: "'HalfBits' if dtype == 'f16' else dtype"
  sum_type: "'i64' if dtype == 'i32' else 'f32'"
  exact_type: "'i64' if dtype == 'i32' else 'f64'"
  may_split: row_bytes > 8192 and rows < 4096
  vec: load_bytes // term_bytes
  packets: ceil_div(cols, vec)
  # With `vec` lanes, the ragged ends of a row take one load each. Fewer than four would read a cache line in scraps.
  wanted_lanes: max(ceil_div(packets, items * rounds), vec if cols % vec else 1, 4 if row_bytes >= 128 else 1)
  fitted_lanes: min(block, 1 << ceil(log2(wanted_lanes)))
  # Blocks shrink until each multiprocessor gets four, since a few large ones leave some of them idle.
  spread_rows: 1 << floor(log2(max(rows // (4 * device.multiprocessors), 1)))
  fitted_rows: min(block // fitted_lanes, max(spread_rows, 128 // fitted_lanes))
  lanes: 32 if method == 'warp' else fitted_lanes if method == 'fitted' else block
  block_rows: fitted_rows if method == 'fitted' else block // lanes
  row_blocks: ceil_div(rows, block_rows)
  # A second launch costs more than a block takes over a few batches, so short rows stay whole.
  wanted_pieces: >-
    min(fill * device.multiprocessors * 1024 // block // rows, packets // (block * items * rounds))
    if method == 'fitted' and packets > 2 * block * items * rounds else 1
  # Pieces start on whole cache lines of an aligned row, and are short enough for 32-bit indices.
  piece: min(round_up(ceil_div(cols, max(wanted_pieces, 1)), 64), 2 ** 30) if method in ('warp', 'block', 'fitted') else 1
  pieces: ceil_div(cols, piece) if method in ('warp', 'block', 'fitted') else 1
  finish_lanes: min(1024, 1 << ceil(log2(ceil_div(pieces, 4))))
  finish_rows: max(1, 128 // finish_lanes)
  # Whole warps of rows where they fit, which keeps a tile's loads and stores on whole sectors.
  rows_that_fit: block * items * 16 // row_bytes if method == 'staged' else 1
  tile_rows: rows_that_fit // 32 * 32 if rows_that_fit >= 32 else rows_that_fit

cases:
  - when: method == 'thread'
    constraints:
      - ceil_div(rows, block) < 2 ** 31
    steps:
      - entry: row_sum_by_thread<term, dependent>
        launch: {grid: "ceil_div(rows, block)", block: block, dependent: dependent}
        arguments: [out, in, rows, cols]

  - when: method == 'staged'
    parameters: [items, together, streaming]
    constraints:
      - block * items <= 2048 and row_bytes <= block * items * 16
      - ceil_div(rows, tile_rows) < 2 ** 31
    steps:
      - entry: row_sum_staged<term, StagedRowsPolicy<block, items, together, streaming, dependent>>
        launch: {grid: "ceil_div(rows, tile_rows)", block: block, dependent: dependent}
        arguments: [out, in, rows, cols, tile_rows]

  # Three methods share a kernel. `warp` and `block` are its classic forms, which load one term at a time.
  - when: method in ('warp', 'block', 'fitted')
    constraints:
      - row_blocks < 2 ** 31
    steps:
      - entry: row_sum_by_lanes<term, LanesPolicy<vec, items, streaming, dependent>>
        when: pieces == 1
        launch: {grid: row_blocks, block: [lanes, block_rows], dependent: dependent}
        arguments: [out, in, rows, cols, piece]
      - entry: row_sum_by_lanes<term, LanesPolicy<vec, items, streaming, dependent>>
        when: pieces > 1
        launch: {grid: [row_blocks, pieces], block: [lanes, block_rows], dependent: dependent}
        arguments: [partial, in, rows, cols, piece]
      - entry: row_sum_by_lanes<sum_type, LanesPolicy<1, 4, false, dependent>>
        when: pieces > 1
        launch: {grid: "ceil_div(rows, finish_rows)", block: [finish_lanes, finish_rows], dependent: dependent}
        arguments: [out, partial, rows, partial_cols, partial_piece]

  - when: method == 'fitted'
    parameters: [load_bytes, items, rounds, fill, streaming]
    worth_trying:
      - items != 6 and (load_bytes == 16 or (items >= 4 and not streaming))
      - rounds == 1 or items >= 4
      # It takes about 40% of the multiprocessors to keep memory busy. Fewer may do to spare a second launch, which costs
      # as much as reading 8 MB.
      - row_blocks * pieces >= 0.4 * device.multiprocessors * rows * row_bytes / (rows * row_bytes + 2 ** 23)

arguments:
  # Rounding errors grow with the number of terms, each of which is at most 1 when it is checked.
  - {name: out, type: sum_type, role: out, count: rows, align: sizeof(sum_type), tolerance: {absolute: 4e-7 * cols, relative: 1e-6}}
  - {name: in, type: dtype, role: in, shape: [rows, cols], align: term_bytes}
  - {name: partial, type: sum_type, role: scratch, count: rows * pieces if pieces > 1 else 0, align: sizeof(sum_type)}
  - {name: rows, type: i64, value: rows}
  - {name: cols, type: i64, value: cols}
  - {name: tile_rows, type: i32, value: tile_rows}
  - {name: piece, type: i32, value: piece}
  - {name: partial_cols, type: i64, value: pieces}
  - {name: partial_piece, type: i32, value: pieces}

reference:
  source: ../kernel_templates/common/sum_reference.cu
  entry: row_sum_reference<term, exact_type>
  launch:
    grid: ceil_div(rows, 1024 // min(1024, ceil_div(cols, 16)))
    block: ["min(1024, ceil_div(cols, 16))", "1024 // min(1024, ceil_div(cols, 16))"]
  arguments: [out, in, rows, cols]

baseline: {method: thread, load_bytes: (term_bytes), items: 1, rounds: 1, fill: 2, together: 1, block: 256, streaming: 0, dependent: 0}

on_empty_input: zero
