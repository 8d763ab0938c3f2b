kernel:
  source: "k.cu"
  entry: k
problem:
  n: 65536
parameters:
  BLOCK: [128, 256, 512]
constraints:
  - BLOCK <= 1024
launch:
  grid: [ceil_div(n, BLOCK)]
  block: [BLOCK]
arguments:
  - {name: out, type: f32, role: out, count: n, tolerance: 1e-6}
  - {name: in, type: f32, role: in, count: n}
  - {name: n, type: i32, value: n}
baseline: {BLOCK: 256}
