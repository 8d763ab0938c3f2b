name: const_ns
kernel: {source: k.cu, entry: "k"}
problem: {n: 65536}
parameters: {B: [256]}
launch: {grid: "ceil_div(n, B)", block: B}
arguments:
  - {name: out, type: f32, role: out, count: n}
  - {name: in, type: f32, role: in, count: n}
  - {name: n, type: i32, value: n}
  - {name: taps, type: f32, role: in, count: 4, constant: true}
