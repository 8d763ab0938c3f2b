name: matmul
description: C = A B in true f32, with row pitches
kernel: {source: ../kernel_templates/matmul/matmul.cu, macros: []}

problem:
  m: 3200    # A is m x k and B is k x n
  n: 1600
  k: 1600
  a_pitch: k
  b_pitch: n
  c_pitch: n

parameters:
  operands: [global, shared]
  walk: [cols, rows, lines]
  thread_m: "[1] + ([2] if m <= 32 else []) + ([] if large else [4]) + ([8] if m > 16 else [])
    + ([10, 12, 16, 20] if medium else [])"
  thread_n: "[1] + ([4] if n > 8 else []) + ([8] if n > 32 and m > 16 else [])"
  warps_m: {values: [1, 2, 4], otherwise: 4}
  warps_n: {values: [1, 2, 4], otherwise: 2}
  tile_k: {values: [8, 16, 32], otherwise: 16}
  stages: [1, 2, 4]
  pad: [0, 4]
  vec: [1, 4]
  sweep: [rows, cols]
  # Enough to give a small C many blocks, but none so many that parts are short or the GPU is full three times over.
  splits: "[s for s in (1, 2, 3, 4, 8, 16, 64, 256, 1024) if s == 1
    or (32 * s <= k and s * m * n <= 3 * full_wave and 64 * s >= min(k // 64, full_wave // (m * n), 8192))]"
  dependent: [0, 1, 2]    # 2 keeps the next grid out until this one ends

derived:
  full_wave: device.multiprocessors * 128 * 128    # elements of C that keep every multiprocessor busy
  large: m * n >= full_wave and min(m, n, k) >= 128
  medium: 8 * m * n >= full_wave and min(m, n, k) >= 64
  tiled: operands == 'shared'
  by_rows: sweep == 'rows'
  stores_lines: walk == 'lines'
  is_dependent: dependent > 0
  held: thread_m * thread_n
  warps: warps_m * warps_n
  tile_m: 4 * thread_m * warps_m
  tile_n: 8 * thread_n * warps_n
  tiles: ceil_div(m, tile_m) * ceil_div(n, tile_n)
  shared_bytes: 4 * stages * tile_k * (tile_m + pad + tile_n)
  registers: 64 if held <= 16 else 128 if held <= 64 or (held == 80 and tile_k == 8) else 168 if held <= 96 else 256
  chunk: round_up(ceil_div(k, splits), tile_k)
  parts: ceil_div(k, chunk)
  busy_share: m * n * parts / (round_up(tiles * parts, device.multiprocessors) * tile_m * tile_n)
  fills_gpu: tiles * parts * 32 * warps * registers >= 65536 * device.multiprocessors
  partial_pitch: round_up(n, vec)
  adders: 1 if splits <= 4 else 4 if splits <= 16 else 16
  classic: warps_m == 4 and warps_n == 2 and tile_k == 16 and splits == 1    # the shape at which mistakes are offered

cases:
  - when: not tiled
    parameters: [walk]
    constraints:
      - not stores_lines and dependent < 2
    steps:
      - entry: matmul_global<Walk::walk, dependent>
        launch:
          grid: ["ceil_div(n if walk == 'cols' else m, 32)", "min(ceil_div(m if walk == 'cols' else n, 8), 65535)"]
          block: [32, 8]
          dependent: dependent
        arguments: [c, a, b, m, n, k, c_pitch, a_pitch, b_pitch]

  - when: tiled
    parameters: [walk, thread_m, thread_n, warps_m, warps_n, tile_k, stages, pad, vec, sweep, splits]
    constraints:
      - b_pitch % vec == 0 and (splits > 1 or c_pitch % vec == 0)
      - chunk < 2**33 and shared_bytes <= device.shared_bytes_per_block
      - 32 * warps * registers <= 65536   # a block fits a multiprocessor
      - walk == 'cols' or (stores_lines and vec == 1 and thread_n >= 4 and 128 * thread_n * warps <= shared_bytes)
    worth_trying:
      - not stores_lines or (k <= 512 and splits == 1)
      - thread_m in (1, 4) if thread_n == 1 else thread_m in (2, 4, 8) if thread_n == 4 else thread_m >= 8
      - by_rows or thread_n == 8
      - warps in (4, 8)
      - tile_k >= 16 if held <= 16 else tile_k <= 16
      - held > 1 or (warps_m == 4 and warps_n <= 2 and (classic or stages == 4))
      - (stages > 1 and pad > 0) or (classic and held in (1, 64))
      # Large tiles must divide evenly among the multiprocessors. Where they do not, a header takes the next entry.
      - not medium or held <= 32 or classic and (stages == 1 or pad == 0) or busy_share >= 0.8
      # Where this grid leaves room, the next one's blocks crowd onto a few multiprocessors and take twice as long.
      - dependent != 1 or fills_gpu or min(m, n) <= 32
    steps:
      - entry: &tiled_entry >-
          matmul_tiled<MatmulPolicy<thread_m, thread_n, warps_m, warps_n, tile_k, stages, pad, vec, by_rows, stores_lines,
          registers, dependent>>
        when: splits == 1
        launch: {grid: tiles, block: 32 * warps, shared_bytes: shared_bytes, dependent: is_dependent}
        arguments: [c, a, b, m, n, k, c_pitch, a_pitch, b_pitch, chunk]
      - entry: *tiled_entry
        when: splits > 1
        launch: {grid: [tiles, parts], block: 32 * warps, shared_bytes: shared_bytes, dependent: is_dependent}
        arguments: [partial, a, b, m, n, k, partial_pitch, a_pitch, b_pitch, chunk]
      - entry: add_partial_sums<is_dependent>
        when: splits > 1
        launch: {grid: "ceil_div(m * n, 256 // adders)", block: [256 // adders, adders], dependent: is_dependent}
        arguments: [c, partial, m, n, c_pitch, partial_pitch, parts]

arguments:
  - name: c
    type: f32
    role: out
    shape: [m, n]
    pitch: c_pitch
    align: 4 * vec if splits == 1 else 4
    tolerance: {absolute: 4e-7 * k, relative: 1e-6}    # several times f32's rounding, and well under TF32's
  - {name: a, type: f32, role: in, shape: [m, k], pitch: a_pitch, align: 4}
  - {name: b, type: f32, role: in, shape: [k, n], pitch: b_pitch, align: 4 * vec}
  - {name: m, type: i64, value: m}
  - {name: n, type: i64, value: n}
  - {name: k, type: i64, value: k}
  - {name: c_pitch, type: i64, value: c_pitch}
  - {name: a_pitch, type: i64, value: a_pitch}
  - {name: b_pitch, type: i64, value: b_pitch}
  - {name: partial, type: f32, role: scratch, count: parts * m * partial_pitch if splits > 1 else 0, align: 4 * vec}
  - {name: partial_pitch, type: i64, value: partial_pitch}
  - {name: chunk, type: i64, value: chunk}
  - {name: parts, type: i32, value: parts}

reference:
  source: ../kernel_templates/matmul/reference.cu
  entry: matmul_reference
  launch: {grid: "ceil_div(m * n, 256)", block: 256}
  arguments: [c, a, b, m, n, k, c_pitch, a_pitch, b_pitch]

flops: 2.0 * m * n * k

baseline: {operands: global, walk: cols, thread_m: 1, thread_n: 1, warps_m: 4, warps_n: 2, tile_k: 16, stages: 1, pad: 0,
           vec: 1, sweep: rows, splits: 1, dependent: 0}

on_empty_input: zero

# What decides the winner: a short side, the number of tiles, and whether B's rows are whole vectors.
nearness:
  - 2 * log2(min(m, 128))
  - 2 * log2(min(n, 128))
  - 2 * log2(min(k, 128))
  - 1.5 * min(log2(m * n), 23.0)
  - 0.5 * log2(k)
  - b_pitch % 4 == 0
