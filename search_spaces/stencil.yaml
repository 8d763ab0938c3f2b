name: stencil
description: A weighted sum, least or greatest of the neighbours of each point, in one to three dimensions
include: parts/layout.yaml
kernel:
  source: ../kernel_templates/stencil/stencil.cu
  macros: [IN, OUT, OPERATION, BORDER, CHANNELS, WINDOW, BEFORE, TAP_COUNT, TAPS, WEIGHTS, DIVISOR]

functions:
  box_taps(w): "[[k // prod(w[a + 1:]) % w[a] - w[a] // 2 for a in range(len(w))] for k in range(prod(w))]"
  is_in_footprint(tap): >-
    footprint == 'box' or (len([d for d in tap if d]) <= 1 if footprint == 'star' else
                           sum([(tap[a] / (window[a] // 2)) ** 2 for a in range(len(tap)) if tap[a]]) <= 1.000001)
  every_tap(): taps or [tap for tap in box_taps(window) if is_in_footprint(tap)]
  is_factor(ws): footprint == 'box' and all([w in [1, len(ws)] for w in window])
  # How far the taps reach before and after a point.
  before_in(all_taps): "[-min([tap[a] for tap in all_taps] + [0]) for a in range(len(shape))]"
  after_in(all_taps): "[max([tap[a] for tap in all_taps] + [0]) for a in range(len(shape))]"
  in_three(xs, filler): "[filler] * (3 - len(xs)) + xs"
  with_channels(xs): xs + ([channels] if channels > 1 else [])

problem:
  channels:
    kind: constant
    default: 1
    help: interleaved values at each point, as a further, last axis (default 1)
    rules: {"channels in range(1, 65)": give a whole number from 1 to 64}
  shape:
    kind: sizes
    default: [4096, 4096]
    help: the input's one to three extents, without its channels (default 4096x4096)
    from_arrays: "arrays.shapes[1][:-1] if channels > 1 else arrays.shapes[1]"
    rules: {1 <= len(shape) <= 3: "give one to three extents; for a batch, an axis of radius 0", is_countable(shape): that is over 2^48 elements}
  op: {default: sum, values: [sum, min, max], help: the operation (default sum)}
  taps:
    kind: table
    default: []
    help: the offsets of the neighbours, such as '[(0,0),(-1,0),(1,0)]', in place of a footprint
    rules:
      "all([len(tap) == len(shape) for tap in taps])": give each tap an offset along each axis of --shape
      "all([d in range(-7, 8) for d in flatten(taps)])": offsets are whole numbers from -7 to 7
  radius:
    kind: list
    default: [1]
    filed: false
    help: how far the footprint reaches, along all axes or along each (default 1)
    rules: {"len(radius) in [1, len(shape)] and all([r in range(8) for r in radius])": "give one whole number from 0 to 7, or one for each axis"}
  window:
    kind: list
    default: "[] if taps else [2 * int(r) + 1 for r in (radius * len(shape))[:len(shape)]]"
    help: the footprint's extents, in place of --radius; an even one has more before its point than after
    rules:
      not (taps and window): give --taps or a window
      "radius == [1] or window == [2 * r + 1 for r in (radius * len(shape))[:len(shape)]]": give only one of --radius, --window and --taps
      "len(taps) > 0 or len(window) == len(shape) and all([w in range(1, 16) for w in window])": give a whole number from 1 to 15 for each axis
  footprint:
    default: "'taps' if taps else 'box'"
    values: [box, star, disc, taps]
    help: which points of the window are taps (default box)
    rules: {"(footprint == 'taps') == (len(taps) > 0)": give --taps or a footprint}
  weights:
    kind: list
    default: []
    help: one for each tap, row by row; or for a box, those along one axis, which all axes share (default 1 each)
    rules:
      op == 'sum' or not weights: only a sum has weights
      not weights or len(weights) == len(every_tap()) or is_factor(weights): give one for each tap, or for a box those along one axis
      not weights or sum([abs(w) for w in weights]) > 0: give numbers, not all 0
      # A float must hold them, and the products of those along one axis.
      "all([abs(w) < 10 ** (30 / (1 if len(weights) == len(every_tap()) else len(shape))) for w in [max(weights + [0]), min(weights + [0])]])": >-
        a tap's weight must be under 1e30
  divisor:
    kind: constant
    default: len(every_tap()) if op == 'sum' and not weights else 1
    help: what the sum is divided by (default 1, or without --weights the number of taps)
    rules: {1e-30 < abs(divisor) < 1e30: give a number between 1e-30 and 1e30 in size, op == 'sum' or divisor == 1: only a sum has one}
  border:
    default: valid
    values: [valid, zero, clamp, mirror, reflect, wrap]
    help: what lies outside (default valid, which makes the output smaller)
    rules:
      "border != 'valid' or all([shape[a] > before_in(every_tap())[a] + after_in(every_tap())[a] for a in range(len(shape))])": >-
        the window is larger than --shape, so no output is left
  dtype:
    default: f32
    values: &element_types [u8, i8, u16, i16, u32, i32, f16, bf16, f32, f64]
    help: the input's type (default f32)
    from_arrays: arrays.types[1]
  out_dtype: {default: (dtype), values: *element_types, help: the output's type (default --dtype), from_arrays: "arrays.types[0]"}

parameters:
  method: "['naive', 'tiled'] + (['marching'] if rank == 2 and WINDOW[1] > 1 else [])"
  vec: {values: "[1, 2, 4, 8, 16]", otherwise: 1}
  height: [1, 2, 4, 8, 16]
  spans: [1, 2, 4, 8]
  lanes: [32, 8, 16, 64, 128, 256]
  block: [256, 64, 128, 512]
  stages: [1, 2, 3, 4, 8]
  depth: [1, 8, 16, 32, 64, 128]
  packing: "['none'] + (['pairs'] if may_pair else []) + (['dots'] if may_dot else [])"
  planned: "[0, 1] if WINDOW[0] > 1 else [0]"
  cached: [0, 1]
  load_bytes: [4, 8, 16]
  aligned_in: [0, 1]
  aligned_out: [1, 0]
  dependent: "[0, 1] if device.compute_capability >= 90 else [0]"

derived:
  rank: len(shape)
  offsets: every_tap()
  reach_before: in_three([int(d) for d in before_in(offsets)], 0)
  reach_after: in_three([int(d) for d in after_in(offsets)], 0)
  IN: cpp_type(dtype)
  OUT: cpp_type(out_dtype)
  OPERATION: op
  BORDER: border
  CHANNELS: int(channels)
  WINDOW: "[reach_before[a] + 1 + reach_after[a] for a in range(3)]"
  BEFORE: "[0, 0, 0] if border == 'valid' else reach_before"
  TAP_COUNT: len(offsets)
  TAPS: "flatten([[int(in_three(tap, 0)[a]) + reach_before[a] for a in range(3)] for tap in offsets])"
  WEIGHTS: >-
    [float(w) for w in ([1] * TAP_COUNT if not weights else weights if len(weights) == TAP_COUNT else
     [prod([weights[tap[a] + window[a] // 2] for a in range(rank) if window[a] > 1]) for tap in offsets])]
  DIVISOR: float(divisor)

  in_bytes: sizeof(dtype)
  out_bytes: sizeof(out_dtype)
  in_extents: in_three(shape, 1)
  out_extents: "[in_extents[a] - (WINDOW[a] - 1 if border == 'valid' else 0) for a in range(3)]"
  width: in_extents[2] * CHANNELS
  out_width: out_extents[2] * CHANNELS
  weight_sum: sum([abs(w) for w in WEIGHTS])
  sums_bytes: dtype == 'u8' and op == 'sum' and all([w in range(256) for w in WEIGHTS])
  may_pair: sums_bytes and weight_sum <= 256 or op != 'sum' and (dtype == 'u8' or in_bytes == 2 and out_dtype == dtype)
  # A word holds under two taps of an output where there are more channels, and a tap may be listed twice.
  may_dot: sums_bytes and CHANNELS <= 2 and footprint != 'taps'
  usual_vec: max(16 // max(in_bytes, out_bytes), 4 // in_bytes)
  shifts_stores: WINDOW[0] == 1 and (in_bytes < 4 or in_bytes == out_bytes == 4)   # in the fallback

  # As StencilPolicy has them.
  has_one_row: method == 'marching'
  window_planes: WINDOW[1] if has_one_row else WINDOW[0]
  window_rows: 1 if has_one_row else WINDOW[1]
  planes: out_extents[1] if has_one_row else out_extents[0]
  rows: 1 if has_one_row else out_extents[1]
  held_bytes: max(in_bytes, 4) if planned else in_bytes
  overlap: 0 if aligned_out else 32 // out_bytes
  widest_load: gcd(gcd(width, overlap) * in_bytes, 16)
  tile_cols: spans * (lanes * vec - lanes // 32 * overlap)
  tile_rows: max(block // lanes, 1) * height
  # A chunk before the tile, one for the shift and a vector for rounding are more than the kernel takes.
  held_rows: tile_rows + window_rows - 1
  held_cols: tile_cols + overlap + (WINDOW[2] - 1) * CHANNELS
  shared_bytes: stages * held_rows * round_up(held_cols * held_bytes + 36, 16)
  planned_chunks: ceil_div(held_rows * held_cols * held_bytes, load_bytes * block)
  block_depth: evened(planes, depth)
  tiles_across: ceil_div(out_width, max(tile_cols, 1))
  tiles_down: ceil_div(rows, tile_rows)
  blocks: tiles_across * tiles_down * ceil_div(planes, block_depth)
  grid_numbers: >-
    [in_extents[1] if has_one_row else in_extents[0], 1 if has_one_row else in_extents[1], width, planes, rows, out_width] +
    with_reciprocal(tiles_across) + with_reciprocal(tiles_down) + [block_depth]
  grid_slots: range(len(grid_numbers))
  cells: vec // (2 if packing == 'pairs' else 1)
  # About the operations that an output takes, once lines of one kind have shared their pass.
  cost: (sum(WINDOW) if footprint == 'box' and len(weights) < TAP_COUNT else TAP_COUNT) // (2 if packing == 'dots' else 1)

  # The most that a sum can be when it is checked, and whether it is then exact.
  largest_sum: weight_sum * (1 if is_real(dtype) else 2 ** (8 * in_bytes))
  precision: 2 ** -52 if dtype in ['i32', 'u32', 'f64'] or out_dtype in ['i32', 'u32', 'f64'] else 2 ** -23
  rounding: 0 if op != 'sum' else (4 + sqrt(TAP_COUNT)) * precision * largest_sum / abs(divisor)
  is_exact: op != 'sum' or (not is_real(dtype) and are_whole(WEIGHTS + [DIVISOR]) and largest_sum * precision < 0.5)

worth_trying:
  - method != 'naive'
  - dependent or device.compute_capability < 90

cases:
  - when: method == 'naive'
    constraints:
      - ceil_div(prod(out_extents) * CHANNELS, block) < 2 ** 31
    steps:
      - entry: stencil_by_point
        launch: {grid: "ceil_div(prod(out_extents) * CHANNELS, block)", block: block}
        arguments: [out, in, extent]

  - when: method != 'naive'
    parameters: [vec, height, spans, lanes, block, stages, depth, packing, planned, cached, load_bytes, aligned_in, aligned_out, dependent]
    constraints:
      - not aligned_out or out_width % vec == 0
      - lanes <= block and 4 <= vec * held_bytes <= 16 and vec * out_bytes <= 32
      - aligned_out or (lanes >= 32 and 4 <= vec * out_bytes <= 16 and out_width >= 2 * vec)
      - (stages == 1) == (window_planes == 1) and (stages == 1) == (depth == 1)
      - spans == 1 or stages == 1
      - not has_one_row or (lanes == block and height == 1)
      - all([in_extents[a] >= WINDOW[a] for a in range(3)]) and width >= 16
      - width < 2 ** 30 and in_extents[0] * in_extents[1] < 2 ** 30 and blocks < 2 ** 31
      - shared_bytes <= min(device.shared_bytes_per_block, 100000)
    worth_trying:
      - aligned_out == (out_width % vec == 0)
      - not cached or load_bytes == 16
      - spans == 1 or (rows < 4 and tile_cols < out_width)
      # Registers, and code that is quick to compile.
      - min(height, window_rows if window_planes == 1 else height) * window_planes * cells * (2 if precision < 1e-9 else 1) <= 96
      - height * cells * cost <= 1600 or height == 1
      - tile_cols < 2 * out_width or lanes == (8 if aligned_out else 32)
      - tile_rows < 2 * rows or (lanes == block and height == 1)
    steps:
      - entry: >-
          stencil_tiled<StencilPolicy<vec, height, spans, lanes, block, stages, has_one_row, Packing::packing, planned, load_bytes, cached,
          aligned_in, aligned_out, dependent>, grid_slots>
        launch: {grid: blocks, block: block, shared_bytes: shared_bytes, dependent: dependent}
        arguments: [out, in, tiles]

  - when: method != 'naive' and not planned
    constraints:
      - (in_bytes <= load_bytes <= widest_load) if aligned_in else (load_bytes == 4 and in_bytes < 4 and overlap * in_bytes % 4 == 0)
    worth_trying:
      - packing == ('pairs' if may_pair else 'dots' if may_dot else 'none') or (packing == 'dots' and footprint != 'star')
      - aligned_in == (widest_load >= 4) and load_bytes == max(widest_load, 4)
      - vec == usual_vec or (vec == 1 and cost <= 16 and out_width % usual_vec != 0) or (2 * vec == usual_vec and (in_bytes < 4 or cost > 100 or out_width % usual_vec == vec))

  - when: planned
    constraints:
      - aligned_in and packing == 'none' and stages >= 3 and in_extents[1] * width < 2 ** 31 and planned_chunks <= 32
      - load_bytes == held_bytes or (in_bytes >= 4 and border in ['valid', 'zero'] and in_bytes < load_bytes <= widest_load)
    worth_trying:
      - load_bytes == (widest_load if in_bytes >= 4 and border in ['valid', 'zero'] else held_bytes)
      - aligned_out and (vec * held_bytes == 16 or out_width % (2 * vec) != 0) or vec * held_bytes == 16 and tiles_across * tile_cols <= 1.35 * out_width
      # More would be mostly halo, or mostly outside the array.
      - held_rows <= 2 * tile_rows and tile_cols <= 256 and lanes <= (128 if in_bytes < 4 else 32) and planned_chunks <= 16
      - tiles_across * tile_cols <= 1.35 * out_width or tile_cols <= 32
      # Memory is slow to move rows in pieces under a cache line.
      - tile_cols * in_bytes >= 128 or tile_cols == 32 or (tile_cols == 64 and out_width > 48)
      - height * vec in [4, 8] or (height * vec == 2 and window_planes * held_bytes > 20) or (height * vec == 16 and window_planes <= 3)

  - when: method == 'tiled' and WINDOW[0] == 1
    worth_trying:
      - block in [128, 256] and shared_bytes <= 40000 and (height <= 8 or vec == 1 or WINDOW[1] > 5)
      - height > 1 or rows < 4 or 2 * cells * cost > 800
      - rows < 4 or (height >= 4 or 2 * cells * cost > 100) and lanes * vec * in_bytes in ([512] if out_width * in_bytes >= 512 else [128, 256, 512])

  - when: method == 'tiled' and WINDOW[0] > 1
    worth_trying:
      - (block in [128, 256] or block == 512 and lanes > 32 and planned) and stages == 3 and depth <= 64
      - depth >= min(2 * (WINDOW[0] - 1), planes // 2) and (depth <= 16 or 2 * blocks >= device.multiprocessors and depth < 2 * planes)
      - depth >= 4 * (WINDOW[0] - 1) and depth > 8 or blocks * block <= 4096 * device.multiprocessors

  # Without a plan, only packed arithmetic makes up for the work of loading each plane.
  - when: method == 'tiled' and WINDOW[0] > 1 and not planned
    worth_trying:
      - packing != 'none' or not all([WINDOW[a] <= 9 for a in range(3)]) or CHANNELS > 4
      - height in [2, 4] or (height == 1 and (2 * window_planes * cells > 48 * (2 if precision > 1e-9 else 1) or 2 * cells * cost > 800))
      - lanes == 32 or (lanes in [8, 16] and lanes * vec * in_bytes >= 128) or (vec == 1 and lanes == 64)

  - when: method == 'marching'
    worth_trying:
      # It is slower, but for windows so large that a tile would be mostly halo.
      - WINDOW[1] > 9
      - stages == 4 + 4 * (block * vec * in_bytes < 2048) and block in [64, 128] and vec > 1
      - depth >= 4 * (WINDOW[1] - 1) and depth in [32, 64]

arguments:
  - name: out
    type: out_dtype
    role: out
    shape: with_channels(out_extents[-rank:])
    align: min(vec * out_bytes, 16) if aligned_out else out_bytes
    tolerance:
      absolute: rounding
      ulps: int(op == 'sum') if is_real(out_dtype) else 0 if is_exact else 1 + int(rounding)
  - name: in
    type: dtype
    role: in
    shape: with_channels(shape)
    align: load_bytes if method != 'naive' and aligned_in and held_bytes == in_bytes else in_bytes
  - {name: extent, type: i64, values: in_extents}
  - {name: tiles, type: i64, values: grid_numbers}

reference:
  source: ../kernel_templates/stencil/reference.cu
  entry: stencil_reference
  launch: {grid: "ceil_div(prod(out_extents) * CHANNELS, 256)", block: 256}
  arguments: [out, in, extent]

baseline: {method: naive, vec: 1, height: 1, spans: 1, lanes: 32, block: 256, stages: 1, depth: 1, packing: none, planned: 0, cached: 0, load_bytes: 4, aligned_in: 0,
           aligned_out: 1, dependent: 0}
# It needs no alignment of rows or pointers.
fallback:
  method: tiled
  vec: min(8, usual_vec) if shifts_stores else 1
  height: 1 if rank == 1 else 2 if TAP_COUNT > 100 else 4
  spans: 2 if rank == 1 else 1
  lanes: 256 if rank == 1 else 32
  stages: 3 if WINDOW[0] > 1 else 1
  depth: 32 if WINDOW[0] > 1 else 1
  packing: "'none' if WINDOW[0] > 1 else 'pairs' if may_pair else 'dots' if may_dot else 'none'"
  planned: int(WINDOW[0] > 1)
  load_bytes: max(in_bytes, 4)
  aligned_in: int(WINDOW[0] > 1 or in_bytes >= 4)
  aligned_out: int(not shifts_stores)
  dependent: int(device.compute_capability >= 90)
