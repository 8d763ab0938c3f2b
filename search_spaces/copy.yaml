name: copy
description: A plain copy, the ceiling for every other kernel
kernel: {source: ../kernel_templates/copy.cu, macros: []}

problem:
  n: 16777216       # bytes

parameters:
  width: [1, 16]    # bytes an access
  items: [1, 2, 4]
  block: [128, 256, 512, 1024]
  streaming: [0, 1]
  dependent: [0, 1]

cases:
  - when: width == 16
    parameters: [items, streaming, dependent]
    steps:
      - entry: copy<CopyPolicy<items, streaming, dependent>>
        launch: {grid: "ceil_div(n, 16 * items * block)", block: block, dependent: dependent}
  - when: width == 1
    worth_trying:
      - block == 256
    steps:
      - entry: copy_bytes
        launch: {grid: "ceil_div(n, block)", block: block}

arguments:
  - {name: out, type: u8, role: out, count: n, align: width}
  - {name: in, type: u8, role: in, count: n, align: width}
  - {name: n, type: i64, value: n}

reference:
  entry: copy_bytes
  launch: {grid: "ceil_div(n, 256)", block: 256}

baseline: {width: 1, items: 1, block: 256, streaming: 0, dependent: 0}
