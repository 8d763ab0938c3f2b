# Tuners are compared on this space. Do not change it.
name: heavy_row_scan
kernel: {source: kernel.cu, entry: row_scan}
problem: {rows: 2048, cols: 8192}

parameters:
  block_size_x: [64, 128, 192, 256, 384, 512, 768, 1024]
  ITEMS: [1, 2, 3, 4, 5, 6, 7, 8, 12, 16]
  # CUB's numbers for direct, vectorised, transposed, warp-transposed and time-sliced. Striped items would be out of order.
  LOAD: [0, 2, 3, 4, 5]
  STORE: [0, 2, 3, 4, 5]
  SCAN: [0, 1, 2]     # raking, raking with registers, and warp scans

constraints:
  - block_size_x * ITEMS <= 8192
  - cols % 4 == 0

launch: {grid: rows, block: block_size_x}

arguments:
  - {name: out, type: i32, role: out, count: rows * cols}
  - {name: in, type: i32, role: in, count: rows * cols, fill: {range: [-1000, 1000]}}
  - {name: cols, type: i32, value: cols}

reference:
  source: reference.cu
  entry: reference
  launch: {grid: rows, block: 1}

baseline: {block_size_x: 256, ITEMS: 4, LOAD: 0, STORE: 0, SCAN: 0}
