name: reduce
description: A sum, mean, extreme, its place or your own operation, over any axes of an expression
include: [parts/layout.yaml, parts/operands.yaml]
# Without fused multiply-adds every variant has the same terms, so all agree on which is the least.
kernel: {source: ../kernel_templates/reduce/reduce.cu, macros: [TYPES, PARAMETERS], options: [--fmad=false]}

functions:
  of_inputs(xs): xs[1:]
  # The Spread of some of the merged axes.
  spread_over(some): >-
    spread([extents[g] for g in some], [group_strides[g] for g in some], range(len(some) - 1)) if some else [0]
  # Pieces into which an output's `count` loads are cut, so that `blocks` become enough to fill the GPU. A second launch
  # costs more than a few batches do, so short runs stay whole. No thread takes so many terms that a float loses them.
  # Eight loads are a cache line.
  piece_length(count, threads, blocks, terms_each): >-
    round_up(ceil_div(count, max(min(fill * device.multiprocessors * 1024 // (blocks * block), count // (2 * threads * items)),
                                 ceil_div(terms_each, threads * 8192), 1)), 8)

problem:
  expression:
    kind: code
    default: a
    file: ../kernel_templates/operands/expression.inc
    help: a CUDA C++ expression of the inputs and scalars, which gives the terms (default a)
    rules: {"len(expression) > 0": it is empty}
  axes:
    kind: list
    default: range(len(shape))
    help: the axes to reduce (default all)
    rules: {"len(axes) > 0 and are_axes(axes, len(shape))": "name axes of --shape, each once, from 0"}
  combine:
    kind: code
    default: ""
    file: ../kernel_templates/reduce/combine.inc
    help: your own operation, as an expression of x and y that is associative and commutative
  identity:
    kind: code
    default: ""
    file: ../kernel_templates/reduce/identity.inc
    help: the value that --combine leaves any other unchanged with
    rules: {"bool(combine) == bool(identity)": "give both --combine and --identity, or neither"}
  op:
    default: "'custom' if combine else 'sum'"
    values: [sum, mean, min, max, argmin, argmax, custom]
    help: the operation (default sum)
    rules: {"(op == 'custom') == bool(combine)": "custom goes with --combine, and nothing else does"}
  out_dtype:
    default: >-
      'i64' if op in ['argmin', 'argmax'] else dtype if is_real(dtype) or op not in ['sum', 'mean'] else
      'f64' if op == 'mean' else 'u64' if dtype in ['u8', 'u16', 'u32', 'u64'] else 'i64'
    values: [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]
    help: the output's type (default as in NumPy)
    from_arrays: arrays.types[0]
    rules:
      op != 'mean' or is_real(out_dtype): a mean needs a floating-point type
      op != 'sum' or out_dtype != 'bool': a sum needs a number; for "any", take the max
      op not in ['argmin', 'argmax'] or out_dtype in ['i32', 'u32', 'i64', 'u64']: a position needs an integer of 4 or 8 bytes
      "op not in ['argmin', 'argmax'] or sizeof(out_dtype) == 8 or prod([shape[int(axis)] for axis in axes]) < 2 ** 31": >-
        positions among 2^31 terms or more need 8 bytes

parameters:
  method: "['naive'] + (['rows'] if ends_reduced else []) + (['columns'] if has_columns else []) + (['staged'] if is_stageable else [])"
  vec: {values: "[1, max(usual_vec // 4, 1), max(usual_vec // 2, 1), usual_vec]", otherwise: 1}
  items: [4, 2, 8]
  rounds: [1, 2, 4, 16]       # batches of loads that a thread should get
  fill: [0, 1, 2, 4]          # split outputs among blocks to fill the GPU this often; 0: only where floats need it
  folded: [0, 1]
  aligned: [1, 0]             # rows or lines are whole vectors
  whole_runs: [0, 1]
  lanes: [1, 2, 4, 8, 16, 32] # staged: threads to an output
  across: [32, 16, 8]         # columns: the fewest threads side by side
  wide: [0, 1]                # 64-bit indices even where 32 would do
  block: [256, 128, 512, 1024]
  streaming: [none, loads]
  dependent: "[0, 1] if device.compute_capability >= 90 else [0]"

derived:
  out_type: cpp_type(out_dtype)
  out_bytes: sizeof(out_dtype)
  finds: op in ['argmin', 'argmax']
  usual_vec: 16 // streamed_bytes
  is_reduced: "[k in [int(axis) % rank for axis in axes] for k in range(rank)]"
  reduced_mask: sum([1 << k for k in range(rank) if is_reduced[k]])
  out_shape: "[shape[k] for k in range(rank) if not is_reduced[k]] or [1]"
  outputs: prod(out_shape)
  terms: prod([shape[k] for k in range(rank) if is_reduced[k]])
  total_bytes: 16 if finds else max(out_bytes, 4)

  # Neighbouring axes that are both kept or both reduced become one group.
  bounds: "[k for k in range(rank) if k == 0 or is_reduced[k] != is_reduced[k - 1]] + [rank]"
  groups: len(bounds) - 1
  extents: "[prod(shape[bounds[g]:bounds[g + 1]]) for g in range(groups)]"
  group_strides: dense_strides(extents)
  kept_groups: "[g for g in range(groups) if not is_reduced[bounds[g]]]"
  reduced_groups: "[g for g in range(groups) if is_reduced[bounds[g]]]"
  ends_reduced: is_reduced[-1]
  has_columns: not ends_reduced or groups >= 3
  is_stageable: reduced_groups == [1]

  # naive and rows
  length: extents[reduced_groups[-1]]
  has_step: not ends_reduced
  row_segments: prod([extents[g] for g in reduced_groups[:-1]])
  row_breaks: "[max(len(kept_groups) - 1, 0), len(reduced_groups) - 2]"
  rows_are_vectors: length % vec == 0
  row_vectors: max(length // vec, 1) if aligned else max((length + 1) // vec - 1, 1)
  row_ends: max(length - row_vectors * vec, 1)
  row_loads: row_segments * row_vectors
  # With `vec` lanes, the ends of a row take a load or two each. Fewer than two would read a sector in halves.
  row_lanes: >-
    min(block, power_of_two_from(ceil_div(terms, 64) if method == 'naive' else
        max(ceil_div(row_loads, items * rounds), 1 if aligned else vec // 2, min(row_vectors, 4 if rounds == 1 else 2))))
  row_blocks: ceil_div(outputs, block // row_lanes)
  row_piece: row_loads if method == 'naive' else piece_length(row_loads, row_lanes, row_blocks, terms)
  row_pieces: ceil_div(row_loads, row_piece)
  rows_are_partial: method == 'rows' and (fill > 0 or row_pieces > 1)
  row_numbers: >-
    spread_over(kept_groups) + spread_over(reduced_groups[:-1]) +
    [outputs, terms, rows_are_partial, length, group_strides[reduced_groups[-1]], row_segments] +
    with_reciprocal(row_vectors) + with_reciprocal(row_ends) + [row_piece]

  # columns. A last group that is reduced counts among the columns, and is the `width` of each output.
  slab_group: reduced_groups[-2] if ends_reduced and has_columns else reduced_groups[-1]
  width: extents[-1] if ends_reduced else 1
  slab_rows: extents[slab_group]
  slab_cols: group_strides[slab_group]
  outer_kept: "[g for g in kept_groups if g < slab_group]"
  outer_reduced: "[g for g in reduced_groups if g < slab_group]"
  column_breaks: "[max(len(outer_kept) - 1, 0), len(outer_reduced) - 1]"
  slabs: prod([extents[g] for g in outer_kept])
  column_segments: prod([extents[g] for g in outer_reduced])
  fold: vec // gcd(slab_cols, vec) if folded else 1
  lines_are_vectors: (slab_rows * slab_cols if folded else slab_cols) % vec == 0
  line_vectors: ceil_div(fold * slab_cols, vec)
  lines: column_segments * ceil_div(slab_rows, fold)
  least_lanes: min(line_vectors, block if folded else across)
  depth: min(ceil_div(lines, items * rounds), block // least_lanes // 8 * 8 or block // least_lanes)
  column_lanes: least_lanes if folded else block // depth // least_lanes * least_lanes
  column_blocks: ceil_div(slabs * line_vectors, column_lanes)
  column_piece: piece_length(lines, depth, column_blocks, lines)
  column_pieces: ceil_div(lines, column_piece)
  columns_are_partial: ends_reduced or fill > 0 or column_pieces > 1
  column_numbers: >-
    spread_over(outer_kept) + spread_over(outer_reduced) +
    [slabs * slab_cols, terms, columns_are_partial, points, slabs, column_segments, slab_rows] + with_reciprocal(slab_cols) +
    [fold] + with_reciprocal(line_vectors) + with_reciprocal(ceil_div(slab_rows, fold)) + [column_piece]

  # staged
  slab_points: slab_rows * slab_cols
  slab_unit: vec // gcd(slab_points, vec)
  tile_slabs: block * items * vec // slab_points // slab_unit * slab_unit
  known_rows: slab_rows if slab_rows <= 40 * lanes else 0
  staged_numbers: "[points, slab_rows] + with_reciprocal(slab_cols) + [tile_slabs, outputs]"

  # The second launch.
  pieces: column_pieces if method == 'columns' else row_pieces if method == 'rows' else 1
  partial_width: width if method == 'columns' else 1
  finish_lanes: min(1024, power_of_two_from(ceil_div(pieces * partial_width, 4)))
  finish_rows: max(128 // finish_lanes, 1)
  finish_numbers: "[outputs, terms, pieces] + with_reciprocal(partial_width)"
  has_finish: columns_are_partial if method == 'columns' else rows_are_partial

  place_type: "'u64' if wide else index_type"
  is_even: aligned or method != 'columns'
  is_brief: method != 'naive'
  accesses: >-
    [access_of(shape, steps_along[i], breaks_in[i], vec, is_even, whole_runs, in_bytes[i]) for i in range(arrays)] + ['scalar'] * len(scalars)
  operand_slots: len(operands) + len(operand_spreads)
  row_slots: range(operand_slots + len(row_numbers))
  column_slots: range(operand_slots + len(column_numbers))
  staged_slots: range(operand_slots + len(staged_numbers))

  reference_piece: ceil_div(terms, max(min(2 ** 18 // outputs, ceil(sqrt(terms))), 1))
  reference_states: outputs * ceil_div(terms, reference_piece)
  rounds_off: is_real(out_dtype) and op not in ['min', 'max']

constraints:
  - not finds or out_bytes == 8 or terms < 2 ** 31

worth_trying:
  - method != 'naive' and not wide
  - dependent or device.compute_capability < 90
  - items * sum([in_bytes[i] for i in range(arrays) if len(paths[i]) == rank]) * vec <= 128 or items == 2

cases:
  - when: method != 'naive'
    parameters: [vec, whole_runs, items, wide, streaming, dependent]
    worth_trying:
      - whole_runs == has_whole_runs

  - when: method in ['naive', 'rows']
    constraints:
      - (rows_are_vectors if aligned else length >= 2 * vec - 1) and row_blocks < 2 ** 31 and row_pieces <= 65535
    steps:
      - entry: &rows >-
          reduce_rows<Reduction<Operation::op, Operands<UsersExpression, place_type, List<accesses>, List<break_counts>, List<periods>>,
          out_type, is_brief>, OuterAxes<row_breaks>, ReducePolicy<vec, items, aligned, Streaming::streaming, dependent>, has_step, row_slots>
        when: not has_finish
        launch: &row_launch {grid: [row_blocks, row_pieces], block: [row_lanes, block // row_lanes], dependent: dependent}
        arguments: [out, operands, spreads, rows]

  - when: method == 'rows'
    parameters: [rounds, fill, aligned]
    worth_trying:
      - aligned == rows_are_vectors
      # The longest vector that the rows have room for, or the longest that divides short ones.
      - vec == usual_vec or length < 8 * usual_vec and (2 * vec > gcd(length, usual_vec) or 4 * vec > length)
      - aligned or length >= 4 * vec
      - not is_stageable or length * streamed_bytes >= 64 or aligned and vec == usual_vec
      - rounds == 1 or (rounds == 2 and aligned and 2 < row_loads <= 16) or (rounds <= 4 and ceil_div(row_loads, items * rounds // 2) > 4 and row_loads < block * items * rounds)
      - fill == 0 or (outputs * block < fill * device.multiprocessors * 512 and row_loads >= 4 * block * items)
      - fill > 0 or outputs * 4 >= device.multiprocessors or row_loads < 16 * block * items
      - block == 256 or (block >= 512 and row_loads >= block * items)
      - items >= 4 or block != 256 or row_loads < 1024 or arrays > 2
      - streaming == 'loads' or items == 4
    steps:
      - {entry: *rows, when: has_finish, launch: *row_launch, arguments: [partial, operands, spreads, rows]}

  - when: method == 'columns'
    parameters: [rounds, fill, folded, aligned, across]
    constraints:
      - not aligned or lines_are_vectors
      - block <= 512 and (not folded or (fold > 1 and line_vectors <= block))
      - block * vec * total_bytes <= 49152 and column_blocks < 2 ** 31 and column_pieces <= 65535
      - column_pieces * width < 2 ** 31
    worth_trying:
      - aligned == lines_are_vectors
      - not ends_reduced or width * streamed_bytes < 512
      - (line_vectors <= 64 and lines >= 16) if folded else (vec < 2 * slab_cols or vec == 1)
      - vec == usual_vec or (not folded and (2 * vec == usual_vec or aligned and slab_cols % (2 * vec) != 0))
      - not (slab_cols < 8 and slab_rows >= 256 and not folded and vec < usual_vec)
      - rounds == 1 or (rounds != 2 and lines >= 2 * items * rounds // 4 and lines < block // least_lanes * items * rounds)
      # Narrower blocks are more, and may fill the GPU without a second launch.
      - across == 32 or (not folded and fill == 0 and across < line_vectors and across * vec * streamed_bytes >= 64 and
                         slabs * line_vectors < 256 * device.multiprocessors and lines >= 64)
      - fill == 0 or (column_blocks * block < fill * device.multiprocessors * 512 and lines >= 4 * depth * items)
      - fill > 0 or column_blocks * 2 >= device.multiprocessors or lines < 16 * depth * items
      - block == 256 or (block == 512 and lines >= 64 and items >= 4)
      - (streaming == 'loads') == (aligned and vec > 1) or (items == 4 and streaming == 'none')
      - items >= 4 or vec * arrays > 16 or lines <= 2
    steps:
      - entry: &columns >-
          reduce_columns<Reduction<Operation::op, Operands<UsersExpression, place_type, List<accesses>, List<break_counts>, List<periods>>,
          out_type, is_brief>, OuterAxes<column_breaks>, ReducePolicy<vec, items, aligned, Streaming::streaming, dependent>, folded, column_slots>
        when: not has_finish
        launch: &column_launch
          grid: [column_blocks, column_pieces]
          block: [column_lanes, depth]
          shared_bytes: block * vec * total_bytes
          dependent: dependent
        arguments: [out, operands, spreads, columns]
      - {entry: *columns, when: has_finish, launch: *column_launch, arguments: [partial, operands, spreads, columns]}

  - when: method in ['rows', 'columns']
    steps:
      - entry: >-
          reduce_finish<Reduction<Operation::op, Operands<UsersExpression, place_type, List<accesses>, List<break_counts>, List<periods>>,
          out_type, is_brief>, dependent>
        when: has_finish
        launch: {grid: "ceil_div(outputs, finish_rows)", block: [finish_lanes, finish_rows], dependent: dependent}
        arguments: [out, partial, finish]

  - when: method == 'staged'
    parameters: [lanes]
    constraints:
      - tile_slabs > 0 and block * items * vec * (max(in_bytes + [4]) if expression != inputs[0] or is_real(in_types[0]) else in_bytes[0]) <= 32768
      - ceil_div(slabs, max(tile_slabs, 1)) < 2 ** 31
    worth_trying:
      - vec == usual_vec and block <= 256 and items <= 4 and 4 * tile_slabs * slab_points >= 3 * block * items * vec
      - slab_cols * streamed_bytes < 256 and (not ends_reduced or length * streamed_bytes <= 1024)
      - block < 4 * lanes * tile_slabs * slab_cols and (lanes == 1 or lanes * tile_slabs * slab_cols <= block) and lanes <= slab_rows
      - streaming == 'loads' or (items == 4 and block == 256)
    steps:
      - entry: >-
          reduce_staged<Reduction<Operation::op, Operands<UsersExpression, place_type, List<accesses>, List<break_counts>, List<periods>>,
          out_type, is_brief>, ReducePolicy<vec, items, true, Streaming::streaming, dependent>, block, lanes, known_rows, has_step, staged_slots>
        launch: {grid: "ceil_div(slabs, max(tile_slabs, 1))", block: block, dependent: dependent}
        arguments: [out, operands, spreads, stage]

arguments:
  - &out
    only_if: rounds_off
    name: out
    type: out_dtype
    role: out
    shape: out_shape
    align: min(vec * out_bytes, 16) if method == 'columns' and aligned and not folded else out_bytes
    tolerance: auto
  - {<<: *out, only_if: not rounds_off, tolerance: 0}
  - each: i in range(arrays)
    name: inputs[i]
    type: (in_types[i])
    role: in
    shape: own_shapes[i]
    strides: own_strides[i]
    align: alignment_for(accesses[i], vec, in_bytes[i])
  - {each: i in range(len(scalars)), name: "scalars[i]", type: "(scalar_types[i])", value: "1.25 if is_real(scalar_types[i]) else 3"}
  # Only the reference needs it beside the baseline.
  - name: partial
    type: u8
    role: scratch
    count: 16 * reference_states if method == 'naive' else outputs * pieces * partial_width * total_bytes if has_finish else 0
    align: 16
  - {name: spreads, type: i64, values: operand_spreads}
  - {name: rows, type: i64, values: row_numbers}
  - {name: columns, type: i64, values: column_numbers}
  - {name: stage, type: i64, values: staged_numbers}
  - {name: finish, type: i64, values: finish_numbers}
  - {name: counts, type: i64, values: [outputs, terms, reference_piece]}
  - {name: layout, type: i64, values: plain_layout}

reference:
  source: ../kernel_templates/reduce/reference.cu
  steps:
    - entry: reduce_reference<Operation::op, out_type, rank, arrays, reduced_mask, plain_slots>
      launch: {grid: "ceil_div(reference_states, 64)", block: 64}
      arguments: [partial, counts, operands, layout]
    - entry: reduce_reference_finish<Operation::op, out_type, rank, arrays>
      launch: {grid: "ceil_div(outputs, 64)", block: 64}
      arguments: [out, partial, counts]

baseline: {method: naive, vec: 1, items: 4, rounds: 1, fill: 0, folded: 0, aligned: 1, whole_runs: 0, lanes: 1, across: 32, wide: 0, block: 1024, streaming: none, dependent: 0}
fallback:
  - &by_vectors
    method: "'rows' if ends_reduced else 'columns'"
    vec: usual_vec if ends_reduced else max(usual_vec // 2, 1)
    rounds: 4
    fill: 1
    aligned: 0
    block: 256
    dependent: int(device.compute_capability >= 90)
  # For any pointer and any size. Without it, the baseline would reduce to one output in a single block.
  - {<<: *by_vectors, vec: 1, items: 8, aligned: 1, wide: 1}
bytes: operand_bytes + outputs * out_bytes
