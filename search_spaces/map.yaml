name: map
description: An expression of up to eight arrays, point by point, with broadcasting
include: [parts/layout.yaml, parts/operands.yaml]
# Without fused multiply-adds every variant rounds as the expression is written, as NumPy does.
kernel: {source: ../kernel_templates/map/map.cu, macros: [TYPES, PARAMETERS], options: [--fmad=false]}

functions:
  with_first_at(xs, place): xs[1:place + 1] + xs[:1] + xs[place + 1:]
  of_inputs(xs): with_first_at(xs, position(inputs, in_place[0])) if in_place and in_place[0] in inputs else xs[1:]

problem:
  in_place:
    kind: list
    default: []
    help: the input that the result replaces
    rules:
      "len(in_place) <= 1 and all([name in inputs for name in in_place])": name one input
      "all([name not in strided and not or_empty(orders, position(inputs, name)) and or_empty(spans, position(inputs, name)) in [[], [1] * len(shape)] for name in in_place])": >-
        that input must be dense, and have the output's shape
  out_dtype:
    default: in_types[position(inputs, in_place[0])] if in_place else dtype
    values: [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]
    help: the output's type (default --dtype)
    from_arrays: arrays.types[0]
    rules: {"all([in_types[position(inputs, name)] == out_dtype for name in in_place])": "in place, it is the input's type"}

parameters:
  method: "['naive', 'direct'] + (['tiled'] if turned_axes else [])"
  vec: {values: "[1, tile_vec, usual_vec, min(2 * usual_vec, 16)]", otherwise: 1}
  whole_runs: [0, 1]
  items: [1, 2, 4]
  block: [256, 128, 512]
  tile_rows: {values: [2, 4, 8, 16, 32, 64, 128, 256], otherwise: 0}
  tile_cols: {values: [4, 8, 16, 32, 64, 128, 256, 512, 1024], otherwise: 0}
  seam: [0, 1]
  streaming: [none, loads, stores]
  dependent: "[0, 1] if device.compute_capability >= 90 else [0]"

derived:
  out_type: cpp_type(out_dtype)
  out_bytes: sizeof(out_dtype)
  target: in_place or ['out']
  usual_vec: 16 // max(streamed_bytes, out_bytes)
  tile_vec: min(usual_vec, 4)

  # An input is turned if its memory runs along an axis before another that it has. Tiles suit those of the first such axis.
  turned_axes: "[path[-1] for path in paths if path and path[-1] < max(path)]"
  row_axis: turned_axes[0] if turned_axes else 0
  are_turned: "[bool(path) and path[-1] == row_axis and path[-1] < max(path) for path in paths]"
  first_row_axis: "max([0] + [k + 1 for k in flatten([breaks_in[i] for i in range(arrays) if are_turned[i]]) if k < row_axis])"
  plane_rows: prod(shape[first_row_axis:row_axis + 1])
  plane_cols: prod(shape[row_axis + 1:])
  grain: max(vec, 32 // out_bytes)
  seam_points: grain if seam else 0
  tiles_down: ceil_div(plane_rows, max(tile_rows, 1))
  tiles_across: ceil_div(plane_cols + (grain - 1 if seam else 0), max(tile_cols, 1))
  tile_numbers: "[plane_rows, plane_cols] + with_reciprocal(tiles_down) + with_reciprocal(tiles_across)"

  accesses: >-
    ['turned' if are_turned[i] and method == 'tiled' else
     access_of(shape, steps_along[i], breaks_in[i], vec, True, whole_runs, in_bytes[i]) for i in range(arrays)] + ['scalar'] * len(scalars)
  direct_slots: range(len(operands) + len(operand_spreads))
  tile_slots: range(len(direct_slots) + len(tile_numbers))

worth_trying:
  - method != 'naive'
  - dependent or device.compute_capability < 90

cases:
  - when: method != 'tiled'
    constraints:
      - ceil_div(points, block * items * vec) < 2 ** 31
    steps:
      - entry: >-
          map_direct<out_type, Operands<UsersExpression, index_type, List<accesses>, List<break_counts>, List<periods>>,
          DirectPolicy<vec, items, block, Streaming::streaming, dependent>, direct_slots>
        launch: {grid: "ceil_div(points, block * items * vec)", block: block, dependent: dependent}
        arguments: [target, point_count, operands, spreads]

  - when: method != 'naive'
    parameters: [vec, whole_runs, block, dependent]
    worth_trying:
      - whole_runs == has_whole_runs

  - when: method == 'direct'
    parameters: [items, streaming]
    worth_trying:
      - vec >= usual_vec and vec * items * arrays <= 8 * max(usual_vec, 4)
      - vec == usual_vec or (streaming == 'none' and items <= 2)
      # Where an operand is turned, one variant is enough to show what the cache alone does.
      - not turned_axes or min(plane_rows, plane_cols) < 16 or (items == 2 and block == 256 and streaming == 'none')
      - block >= 256 and (streaming == 'none' or (block == 256 and items <= 2))

  - when: method == 'tiled'
    parameters: [tile_rows, tile_cols, seam]
    constraints:
      - is_narrow and tile_rows <= block and tile_cols >= max(vec, seam_points) and tile_rows * tile_cols >= block * vec
      - seam or plane_cols % vec == 0
      - tile_rows * tile_cols <= 32 * block
      - tile_rows * (tile_cols + seam_points + 8) * sum([in_bytes[i] for i in range(arrays) if are_turned[i]]) <= 48000
    worth_trying:
      - vec in [1, tile_vec] and block >= 256 and tile_rows * tile_cols in [8 * block, 16 * block]
      - tile_rows < 2 * plane_rows and (tile_rows >= min(plane_rows, 32))
      - tile_cols < 2 * max(plane_cols, 4) and (tile_cols >= min(plane_cols, 32))
      - seam == (plane_cols % grain != 0 and plane_cols >= 32) or (plane_cols < 64 and not seam)
      - vec == tile_vec or tile_rows * tile_cols == 8 * block
    steps:
      - entry: >-
          map_tiled<out_type, Operands<UsersExpression, index_type, List<accesses>, List<break_counts>, List<periods>>,
          MapTilePolicy<vec, tile_rows, tile_cols, seam_points, block, dependent>, tile_slots>
        launch: {grid: "prod(shape[:first_row_axis]) * tiles_down * tiles_across", block: block, dependent: dependent}
        arguments: [target, operands, spreads, tiles]

arguments:
  - {only_if: not in_place, name: out, type: out_dtype, role: out, shape: shape, align: "min(vec * out_bytes, 16)"}
  - {each: replaced in in_place, name: replaced, type: out_dtype, role: inout, shape: shape, align: "min(vec * out_bytes, 16)"}
  - each: i in range(arrays)
    only_if: inputs[i] not in in_place
    name: inputs[i]
    type: (in_types[i])
    role: in
    shape: own_shapes[i]
    strides: own_strides[i]
    align: alignment_for(accesses[i], vec, in_bytes[i])
  - {each: i in range(len(scalars)), name: "scalars[i]", type: "(scalar_types[i])", value: "1.25 if is_real(scalar_types[i]) else 3"}
  - {name: point_count, type: i64, values: [points]}
  - {name: spreads, type: i64, values: operand_spreads}
  - {name: tiles, type: i64, values: tile_numbers}
  - {name: layout, type: i64, values: plain_layout}

reference:
  source: ../kernel_templates/map/reference.cu
  entry: map_reference<out_type, rank, arrays, plain_slots>
  launch: {grid: "ceil_div(points, 256)", block: 256}
  arguments: [target, operands, layout]

baseline: {method: naive, vec: 1, whole_runs: 0, items: 1, block: 256, tile_rows: 0, tile_cols: 0, seam: 0, streaming: none, dependent: 0}
# It needs no run to be whole vectors.
fallback:
  method: "'tiled' if turned_axes else 'direct'"
  vec: tile_vec if turned_axes else usual_vec
  tile_rows: 32 if turned_axes else 0
  tile_cols: 64 if turned_axes else 0
  seam: int(len(turned_axes) > 0)
  dependent: int(device.compute_capability >= 90)
bytes: operand_bytes + points * out_bytes
