name: column_sum
description: The sum of each column of a matrix
kernel: {source: ../kernel_templates/column_sum.cu, macros: []}

problem:
  n: {default: 0, min: 0}   # a square matrix, if given
  rows: n if n else 10
  cols: n if n else 1048576
  dtype: {default: i32, values: [i32, f32, f16]}

# Lists leave out what cannot win at a problem. The cases below say which parameters each method has.
parameters:
  # A thread to a column; or a block to a tile, read with wide loads or one term at a time.
  method: [thread, packed, striped]
  # Columns a thread sums.
  vec: "[1, widest] + ([2, 4] if rows <= 64 or (cols % widest and cols >= 256) else [])"
  # Rows a thread has in flight.
  items: "[1, 2, 4] if rows <= 4 else [1, 2, 4, 8, 5, 10] if rows <= 20 else [1, 4, 8]"
  # The most threads side by side; the rest of a block lies below them.
  lanes: >-
    [1024] + [k for k in (4, 8, 16, 32, 64, 128) if (k >= 64 or k * rows >= 256) and
    (k < cols if rows * cols <= 2 ** 22 else 8 <= k < cols // gcd(cols, widest))]
  # Split the rows across blocks until the GPU is filled this often; 0: never.
  fill: "[0, 1, 2, 3, 4] if rows > 64 and rows * cols > 16384 else [0]"
  block: [128, 256, 512, 1024]
  streaming: "[0, 1] if rows * cols >= 2 ** 20 else [0]"
  dependent: [0, 1]

derived:
  term_bytes: sizeof(dtype)
  widest: 16 // term_bytes
  term: "'HalfBits' if dtype == 'f16' else dtype"
  sum_type: "'i64' if dtype == 'i32' else 'f32'"
  exact_type: "'i64' if dtype == 'i32' else 'f64'"
  is_packed: method == 'packed'
  per_load: vec if is_packed else 1
  # Rows that are read as one line, so that it is a whole number of packets.
  fold: per_load // gcd(cols, per_load)
  width: cols * fold
  line_lanes: ceil_div(width, vec)
  lines: ceil_div(rows, fold)
  most_lanes: min(lanes, block)
  tiles: ceil_div(line_lanes, most_lanes)
  # Tiles of about one width, on whole cache lines.
  across: line_lanes if tiles == 1 else min(most_lanes, round_up(ceil_div(line_lanes, tiles), 32))
  room: block // across
  down: min(lines, room // 8 * 8 if room >= 32 else room)
  splits: max(1, min(fill * device.multiprocessors * 1024 // block // tiles, ceil_div(lines, down * items)))
  # A block that spans the line folds it back into one row.
  out_width: cols if tiles == 1 else width
  partials: splits * out_width if method != 'thread' and (splits > 1 or out_width > cols) else 0
  partial_rows: splits * out_width // cols
  finish_across: cols if cols <= 16 else 8 if partial_rows > 128 else 32 if partial_rows > 8 else 256
  finish_down: min(1024 // finish_across, ceil_div(partial_rows, 8))

cases:
  - when: method == 'thread'
    constraints:
      - ceil_div(cols, block) < 2 ** 31
    steps:
      - entry: column_sum_by_thread<term, dependent>
        launch: {grid: "ceil_div(cols, block)", block: block, dependent: dependent}
        arguments: [out, in, rows, cols]

  - when: method in ('packed', 'striped')
    parameters: [vec, items, lanes, fill, streaming]
    constraints:
      - tiles < 2 ** 31
    worth_trying:
      - vec > 1 if is_packed else vec * items <= 20 and not streaming
      - lanes == 1024 or lanes < block   # the others are the same as 1024
      - block < 1024 or items * vec * term_bytes <= 128   # a block of 1024 threads has 64 registers for each
      # Wide tiles would leave multiprocessors idle. A tall matrix has no better choice if the caller gives no scratch.
      - cols <= rows or tiles * splits >= min(device.multiprocessors // 2, rows * cols * term_bytes // 2 ** 15)
    steps:
      - entry: column_sum_by_tiles<term, TilesPolicy<vec, is_packed, items, block, streaming, dependent>>
        when: partials == 0
        launch: {grid: tiles, block: [across, down], dependent: dependent}
        arguments: [out, in, total, width, out_width, ragged]
      - entry: column_sum_by_tiles<term, TilesPolicy<vec, is_packed, items, block, streaming, dependent>>
        when: partials > 0
        launch: {grid: [tiles, splits], block: [across, down], dependent: dependent}
        arguments: [partial, in, total, width, out_width, ragged]
      - entry: column_sum_by_tiles<sum_type, TilesPolicy<1, false, 8, 1024, false, dependent>>
        when: partials > 0
        launch: {grid: "ceil_div(cols, finish_across)", block: [finish_across, finish_down], dependent: dependent}
        arguments: [out, partial, partials, cols, cols, ragged]

arguments:
  - name: out
    type: sum_type
    role: out
    count: cols
    align: min(16, per_load * sizeof(sum_type))
    # Rounding errors grow with the number of terms, each of which is at most 1 when it is checked.
    tolerance: {absolute: 4e-7 * rows, relative: 1e-6}
  - {name: in, type: dtype, role: in, shape: [rows, cols], align: per_load * term_bytes}
  - {name: partial, type: sum_type, role: scratch, count: partials, align: "min(16, per_load * sizeof(sum_type))"}
  - {name: rows, type: i64, value: rows}
  - {name: cols, type: i64, value: cols}
  - {name: total, type: i64, value: rows * cols}
  - {name: width, type: i64, value: width}
  - {name: out_width, type: i64, value: out_width}
  - {name: ragged, type: i64, value: rows * cols // per_load * per_load % width if rows * cols % per_load else -1}
  - {name: partials, type: i64, value: partials}

reference:
  source: ../kernel_templates/common/sum_reference.cu
  entry: column_sum_reference<term, exact_type>
  launch:
    grid: ceil_div(cols, 1024 // min(1024, ceil_div(rows, 64)))
    block: ["min(1024, ceil_div(rows, 64))", "1024 // min(1024, ceil_div(rows, 64))"]
  arguments: [out, in, rows, cols]

baseline: {method: thread, vec: 1, items: 1, lanes: 1024, fill: 0, block: 256, streaming: 0, dependent: 0}

on_empty_input: zero
