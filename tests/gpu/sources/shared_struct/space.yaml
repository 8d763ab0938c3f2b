kernel:
  source: "k.cu"
  entry: k<T>
problem:
  n: 65536
  T: {default: f32, values: [f32, f64]}
parameters:
  scratch: [1, 2, 4]
  threads_x: [128, 256, 512, 1024]
constraints:
  - threads_x <= 1024
launch:
  grid: [ceil_div(n, threads_x)]
  block: [threads_x]
arguments:
  - {name: out, type: T, role: out, count: n, tolerance: 1e-6}
  - {name: n, type: i32, value: n}
baseline: {}
