kernel:
  source: "k.cu"
  entry: k
problem:
  n: 65536
parameters:
  threads_x: [128, 256, 512, 1024]
constraints:
  - threads_x <= 1024
launch:
  grid: [ceil_div(n, threads_x)]
  block: [threads_x]
arguments:
  - {name: out, type: f32, role: out, count: n, tolerance: 1e-6}
  - {name: n, type: i32, value: n}
baseline: {}
