kernel:
  source: "normalise.cu"
  entry: normalise
problem:
  rows: 256
  cols: 50257
parameters:
  BLOCK: [32, 64, 128]
constraints:
  - BLOCK <= 1024
launch:
  grid: [rows]
  block: [BLOCK]
arguments:
  - {name: out, type: f32, role: out, count: rows * cols, tolerance: 1e-4}
  - {name: in, type: f32, role: in, count: rows * cols}
  - {name: rows, type: i32, value: rows}
  - {name: cols, type: i32, value: cols}
baseline: {BLOCK: 32}
