# Tuners are compared on this space. Do not change it.
name: heavy_convolution
kernel: {source: kernel.cu, entry: convolution}
problem: {n: 4096}

parameters:
  block_size_x: [16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256]
  block_size_y: [1, 2, 4, 8, 16]
  TILE_X: [1, 2, 3, 4]
  TILE_Y: [1, 2, 3, 4]
  READ_ONLY: [0, 1]
  STAGED: [0, 1]
  PAD: [0, 2]

constraints:
  - 32 <= block_size_x * block_size_y <= 1024
  - STAGED == 1 or PAD == 0
  - STAGED * (block_size_y * TILE_Y + 14) * (block_size_x * TILE_X + 14 + PAD) * 4 <= 49152

launch:
  grid: [ceil_div(n, block_size_x * TILE_X), ceil_div(n, block_size_y * TILE_Y)]
  block: [block_size_x, block_size_y]

arguments:
  - {name: out, type: f32, role: out, count: n * n, tolerance: {absolute: 1e-3}}
  - {name: in, type: f32, role: in, count: (n + 14) * (n + 14)}
  - {name: n, type: i32, value: n}
  - {name: weights, type: f32, role: in, count: 225, constant: true}

reference:
  source: reference.cu
  entry: reference
  launch: {grid: "ceil_div(n * n, 256)", block: 256}

baseline: {block_size_x: 32, block_size_y: 8, TILE_X: 1, TILE_Y: 1, READ_ONLY: 0, STAGED: 0, PAD: 0}
flops: 450 * n * n
