kernel:
  source: "smooth.cu"
  entry: smooth
problem:
  n: 16777216
parameters:
  threads_x: [128, 256, 512, 1024]
constraints:
  - threads_x <= 1024
launch:
  grid: [ceil_div(n, threads_x)]
  block: [threads_x]
arguments:
  - {name: out, type: f32, role: out, count: n, tolerance: 1e-4}
  - {name: in, type: f32, role: in, count: n}
  - {name: n, type: i32, value: n}
  - {name: weights, type: f32, role: in, count: 1, constant: true}
baseline: {}
