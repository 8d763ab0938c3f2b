name: reduction
description: A sum in two stages or with atomics, each timed as one call
kernel: {source: sum.cu, macros: []}

problem:
  n: 10**7

parameters:         # template arguments, wherever an entry names them
  blocks: "[k * device.multiprocessors for k in (2, 4, 8)]"
  block: [256, 512]
  unroll: [1, 4, 8]
  finish: [kernel, atomics]

steps:
  - entry: sum_shares<block, unroll, false>
    when: finish == 'kernel'
    launch: &wide {grid: blocks, block: block}
    arguments: [partial, in, n]
  - entry: sum_in_one_block
    when: finish == 'kernel'
    launch: &one_block {grid: 1, block: 1024}
    arguments: [total, partial, blocks]
  - zero: total     # every real call needs this, so it is timed too
    when: finish == 'atomics'
  - entry: sum_shares<block, unroll, true>
    when: finish == 'atomics'
    launch: *wide
    arguments: [total, in, n]

arguments:
  # Rounding errors grow as the square root of n. A dropped term shows anyway, in the exact check on whole numbers.
  - {name: total, type: f32, role: out, count: 1, tolerance: {absolute: 2e-5 * sqrt(n)}}
  - {name: in, type: f32, role: in, count: n}
  - {name: n, type: i64, value: n}
  - {name: partial, type: f32, role: scratch, count: blocks}
  - {name: blocks, type: i64, value: blocks}

reference: {entry: sum_in_one_block, launch: *one_block, arguments: [total, in, n]}
baseline: {block: 256, unroll: 1, finish: kernel}

on_empty_input: zero
