kernel: {source: k.cu, entry: k}
problem: {n: 65536}
parameters: {"BS": [256], "TILE": [32, 64]}
launch: {grid: "ceil_div(n, BS)", block: BS}
arguments:
  - {name: out, type: f32, role: out, count: n}
  - {name: in, type: f32, role: in, count: n + 3}
  - {name: n, type: i32, value: n}
