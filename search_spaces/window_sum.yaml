name: window_sum
description: The 16-bit sum of each 5-high, 4-wide window of a byte image
kernel: {source: ../kernel_templates/window_sum/window_sum.cu, macros: []}

# The image's size. The output has rows - 4 rows of cols - 3 sums. Pitches count elements.
problem:
  n: {default: 0, min: 0}   # a square image, if given
  rows: {default: n if n else 1500, min: 5}
  cols: {default: n if n else 1000, min: 4}
  in_pitch: round_up(cols, 512)
  out_pitch: round_up(cols - 3, 256)

# Lists leave out what cannot win at a problem. The cases below say which parameters each method has.
parameters:
  staging: [none, shared, registers]
  load_bytes: [1, 4, 8, 16]
  height: [1, 2, 3, 4, 6, 8]                           # rows of sums a thread makes
  layout: [striped, blocked]                           # shared: how a warp's columns are dealt to its lanes
  shift_in: "[0, 1] if in_pitch % 8 else [0]"          # registers: input rows need not be aligned
  shift_out: "[0, 1] if out_pitch % 8 else [0]"        # registers: nor need output rows
  lanes: "[32] + [k for k in (2, 4, 8, 16, 64, 128, 256) if min(cols / 16, 32) <= k <= max(cols / 2, 2)]"
  block: {values: [64, 128, 256, 512], otherwise: 256}   # threads, `lanes` of them side by side
  dependent: [0, 1]

derived:
  # Columns a thread sums.
  span: 1 if staging == 'none' else max(load_bytes, 8 if staging == 'shared' else 4)
  row_lanes: ceil_div(cols - 3, span)
  group: min(lanes, 32)
  # With shift_out, the last lane of each group stores nothing, and a row needs one more lane before its first column.
  col_blocks: ceil_div(ceil_div(row_lanes + 1, group - 1) * group if shift_out else row_lanes, lanes)
  row_blocks: ceil_div(rows - 4, block // lanes * height)
  layers: ceil_div(row_blocks, 65535)
  in_align: 4 if shift_in else load_bytes
  out_align: 2 * min(span, 8) if staging == 'registers' and not shift_out else 2

constraints:
  - shift_in or in_pitch % load_bytes == 0
  - col_blocks < 2 ** 31 and layers <= 65535

cases:
  - when: staging == 'none'
    steps:
      - entry: window_sum_direct<dependent>
        launch: &launch
          grid: [col_blocks, "ceil_div(row_blocks, layers)", layers]
          block: [lanes, block // lanes]
          dependent: dependent

  - when: staging == 'shared'
    parameters: [load_bytes, height, layout]
    steps:
      - entry: window_sum_shared<SharedWindowsPolicy<load_bytes, height, Layout::layout, dependent>>
        launch: *launch

  - when: staging == 'registers'
    parameters: [load_bytes, height, shift_in, shift_out, lanes, block]
    constraints:
      - lanes <= block
      - load_bytes > 1 or not shift_in
      - load_bytes < 16 or not shift_out
      - 2 * out_pitch % out_align == 0
      # Columns are counted in 32 bits, those of a last block's idle threads included.
      - in_pitch <= 2 ** 31 - 2 ** 16
    worth_trying:
      - load_bytes > 1 or height <= 4
    steps:
      - entry: window_sum_registers<RegisterWindowsPolicy<load_bytes, height, shift_in, shift_out, dependent>>
        launch: *launch

arguments:
  - {name: out, type: u16, role: out, shape: [rows - 4, cols - 3], pitch: out_pitch, align: out_align}
  - {name: in, type: u8, role: in, shape: [rows, cols], pitch: in_pitch, align: in_align}
  - {name: rows, type: i64, value: rows}
  - {name: cols, type: i64, value: cols}
  - {name: in_pitch, type: i64, value: in_pitch}
  - {name: out_pitch, type: i64, value: out_pitch}

reference:
  source: ../kernel_templates/window_sum/reference.cu
  entry: window_sum_reference
  launch: {grid: "min(ceil_div((rows - 4) * (cols - 3), 256), 65536)", block: 256}

baseline: {staging: none, load_bytes: 1, height: 1, layout: striped, shift_in: 0, shift_out: 0, lanes: 32, block: 256, dependent: 0}
