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
  - {name: out, type: u8, role: out, count: n}
  - {name: in, type: u8, role: in, count: n}
  - {name: n, type: u64, value: n}
baseline: {BLOCK: 256}
