kernel:
  source: "k.cu"
  entry: k<elem>
problem:
  n: 65536
  elem: {default: bf16, values: [f16, bf16]}
parameters:
  threads_x: [128, 256, 512, 1024]
launch:
  grid: [ceil_div(n, threads_x)]
  block: [threads_x]
arguments:
  - {name: out, type: elem, role: out, count: n}
  - {name: n, type: i32, value: n}
baseline: {}
