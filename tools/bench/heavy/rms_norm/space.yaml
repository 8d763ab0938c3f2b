# Tuners are compared on this space. Do not change it.
name: heavy_rms_norm
kernel: {source: kernel.cu, entry: rms_norm}
problem: {rows: 8192, cols: 4096}

parameters:
  block_size_x: [32, 64, 96, 128, 192, 256, 384, 512, 768, 1024]
  block_size_y: [1, 2, 4, 8]
  PAIRS: [1, 2, 4]
  KEPT: [0, 1, 2, 4, 8]
  UNROLL: [1, 2, 4, 8]
  GROUP: [8, 16, 32]

constraints:
  - block_size_x * block_size_y <= 1024
  - cols % (2 * PAIRS) == 0

launch:
  grid: ceil_div(rows, block_size_y)
  block: [block_size_x, block_size_y]

arguments:
  - name: out
    type: f16
    role: out
    count: rows * cols
    tolerance: {absolute: 1e-4, relative: 2e-3}     # two right answers may round to neighbouring halves
    exact_on_integers: false
  - {name: in, type: f16, role: in, count: rows * cols}
  - {name: gain, type: f16, role: in, count: cols, fill: {range: [0.5, 1.5]}}
  - {name: rows, type: i32, value: rows}
  - {name: cols, type: i32, value: cols}

reference:
  source: reference.cu
  entry: reference
  launch: {grid: rows, block: 1}

baseline: {block_size_x: 256, block_size_y: 1, PAIRS: 1, KEPT: 0, UNROLL: 1, GROUP: 32}
