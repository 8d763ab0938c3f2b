kernel:
  source: "k.cu"
  entry: k
problem:
  rows: 4096
  cols: 4096
parameters:
  BLOCK_X: [16, 32, 64]
  BLOCK_Y: [4, 8, 16]
constraints:
  - BLOCK_X * BLOCK_Y <= 1024
launch:
  grid: [ceil_div(cols, BLOCK_X), ceil_div(rows, BLOCK_Y)]
  block: [BLOCK_X, BLOCK_Y]
arguments:
  - {name: out, type: u8, role: out, count: rows * cols}
  - {name: in, type: u8, role: in, count: rows * cols}
  - {name: rows, type: i32, value: rows}
  - {name: cols, type: i32, value: cols}
baseline: {BLOCK_X: 32, BLOCK_Y: 8}
