description: A histogram whose counters take 64 KiB or more of dynamic shared memory
kernel: {source: histogram.cu}

problem:
  n: 2**25

parameters:
  waves: [1, 2, 3]
  block: [512, 1024]
  COPIES: [1, 2]
  UNROLL: [1, 8]

derived:
  BINS: 16384       # a macro, being in capitals
  shared: COPIES * BINS * sizeof(u32)

constraints:
  - shared <= device.shared_bytes_per_block

steps:
  - zero: counts
  - entry: histogram
    launch: {grid: waves * device.multiprocessors, block: block, shared_bytes: shared}

arguments:
  - {name: counts, type: u32, role: out, count: BINS}
  - {name: keys, type: u16, role: in, count: n, fill: {range: [0, BINS - 1]}}
  - {name: n, type: i64, value: n}

reference:
  steps:
    - zero: counts
    - {entry: histogram_reference, launch: {grid: ceil_div(n, 256), block: 256}}

on_empty_input: zero
