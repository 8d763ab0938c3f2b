kernel:
  source: "k.cu"
  entry: k
problem:
  n: 16777216
parameters:
  BLOCK: [128, 256, 512]
  ITEMS: [1, 2, 4]
constraints:
  - BLOCK <= 1024
launch:
  grid: [ceil_div(n, BLOCK * ITEMS)]
  block: [BLOCK]
arguments:
  - {name: x, type: f32, role: inout, count: n, tolerance: 1e-6}
  - {name: n, type: i32, value: n}
baseline: {BLOCK: 256, ITEMS: 1}
