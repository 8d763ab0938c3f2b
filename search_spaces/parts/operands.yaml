# The expression and its operands, for map and reduce. It needs layout.yaml before it, and a function
# of_inputs(xs), which takes what is the inputs' from a list about a call's arrays.
functions:
  broadcast(all_shapes, count): >-
    [max([one[k - count] for one in all_shapes if count - k <= len(one)]) for k in range(count)]
  can_broadcast(all_shapes, e): >-
    all([len(one) <= len(e) and all([one[-k] in [1, e[-k]] for k in range(1, len(one) + 1)]) for one in all_shapes])
  widest_bits(ts): 8 * max([sizeof(t) for t in ts])
  # What holds the values of all, as in NumPy. From 32 bits on the unsigned type wins, as it does in the expression.
  common_integer(ts): >-
    'i' + str(widest_bits(ts)) if 'u' + str(widest_bits(ts)) not in ts else
    'i' + str(2 * widest_bits(ts)) if widest_bits(ts) < 32 and ('i8' in ts or 'i16' in ts) else 'u' + str(widest_bits(ts))
  common_type(ts): >-
    ts[0] if ts == ts[:1] * len(ts) else 'f64' if 'f64' in ts else 'f32' if 'f32' in ts or ('f16' in ts and 'bf16' in ts) else
    'f16' if 'f16' in ts else 'bf16' if 'bf16' in ts else common_integer(ts)
  or_empty(table, i): table[i] if i < len(table) else []
  # The axes of an array from the slowest in memory to the fastest. Those with one element count as slow.
  memory_order(e, s): >-
    [pair[1] for pair in sorted([[-s[k] if e[k] > 1 and s[k] else -2 ** 62, k] for k in range(len(s))])]
  last_two_swapped(count): list(range(count - 2)) + [count - 1, count - 2]
  unless_usual(axes): "[] if axes == sorted(axes) else axes"

problem:
  expression:
    kind: code
    default: a + b
    file: ../kernel_templates/operands/expression.inc
    help: a CUDA C++ expression of the inputs and scalars
    rules: {"len(expression) > 0": it is empty}
  scalars:
    kind: list
    default: []
    help: the names in the expression that are passed by value
  inputs:
    kind: list
    default: "[name for name in identifiers(expression) if len(name) == 1 and name not in scalars]"
    help: the names of the arrays, in order (default the expression's one-letter names, by the alphabet)
    rules:
      len(inputs) >= 1: the expression has no array; name here those whose names have more than one letter
      len(inputs) <= 8: there may be at most eight arrays
      len(scalars) <= 8: there may be at most eight scalars
      "all([identifiers(name) == [name] for name in inputs + scalars]) and are_distinct(inputs + scalars)": >-
        the inputs and scalars need names, each of its own
      "all([name not in ['out', 'partial', 'stream'] for name in inputs + scalars])": out, partial and stream are taken
  shapes:
    kind: table
    default: []
    filed: false
    help: each input's shape, broadcast as in NumPy (default --shape for all)
    from_arrays: of_inputs(arrays.shapes)
    rules:
      len(shapes) in [0, len(inputs)]: give a shape for each input; --inputs names those of more than one letter
      are_whole(flatten(shapes)) and min(flatten(shapes) + [1]) >= 1: extents are whole numbers from 1
      "not shapes or can_broadcast(shapes, broadcast(shapes, max([len(one) for one in shapes])))": >-
        they cannot be broadcast together; counted from the last axis, extents must be equal or 1
  shape:
    kind: sizes
    default: "broadcast(shapes, max([len(one) for one in shapes])) or [1] if shapes else [4096, 4096]"
    help: the shape of the expression (default that of --shapes together, or else 4096x4096)
    rules:
      1 <= len(shape) <= 12: give one to twelve extents
      is_countable(shape): that is over 2^48 elements
      can_broadcast(shapes, shape): the inputs' shapes cannot be broadcast to it
  spans:
    kind: table
    default: >-
      [[int(one[k] == shape[k - len(one)]) for k in range(len(one))] or [0] for one in shapes]
      if any([one != shape for one in shapes]) else []
    help: in place of --shapes, 1 for each axis of each input that has the extent in --shape, and 0 for each that has 1
    rules:
      "len(spans) in [0, len(inputs)] and all([1 <= len(one) <= len(shape) for one in spans]) and all([x in [0, 1] for x in flatten(spans)])": >-
        give each input a 0 or a 1 for each of its axes
  strides:
    kind: table
    default: []
    filed: false
    help: each input's strides in elements, and nothing between the commas for a dense one
    from_arrays: of_inputs(arrays.strides)
    rules:
      are_whole(flatten(strides)) and min(flatten(strides) + [0]) == 0: strides are whole numbers from 0, so an input cannot run backwards
      "len(strides) <= len(inputs) and all([len(strides[i]) in [0, len(or_empty(spans, i) or shape)] for i in range(len(strides))])": >-
        give an input a stride for each of its axes, or none
  transposed:
    kind: list
    default: []
    filed: false
    help: the inputs whose last two axes have changed places in memory
    rules:
      "all([name in inputs and len(or_empty(spans, position(inputs, name)) or shape) >= 2 for name in transposed])": >-
        name inputs that have at least two axes
  orders:
    kind: table
    default: >-
      [last_two_swapped(len(or_empty(spans, i) or shape)) if inputs[i] in transposed else
       unless_usual(memory_order(or_empty(shapes, i) or shape, or_empty(strides, i))) for i in range(len(inputs))]
      if transposed or flatten(strides) else []
    help: each input's axes from the slowest in memory to the fastest, as 0x2x3x1 for channels last
    rules:
      "len(orders) <= len(inputs) and all([sorted(orders[i]) in [[], range(len(or_empty(spans, i) or shape))] for i in range(len(orders))])": >-
        name each of an input's axes once, from 0, or none
  strided:
    kind: list
    default: "[inputs[i] for i in range(len(strides)) if strides[i]]"
    help: in place of --strides, the inputs that have strides of their own
    rules: {"[name for name in inputs if name in strided] == strided": "name inputs, in their order"}
  stride:
    kind: sizes
    default: flatten(strides)
    min: 0
    help: the strides of those, one input after another
    rules:
      "len(stride) == sum([len(or_empty(spans, position(inputs, name)) or shape) for name in strided])": >-
        give a stride for each axis of each input in --strided
  types:
    kind: list
    default: []
    values: &element_types [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]
    filed: false
    help: each input's type (default --dtype for all)
    from_arrays: of_inputs(arrays.types)
    rules: {"len(types) in [0, len(inputs)]": give a type for each input}
  dtype:
    default: common_type(types) if types else 'f32'
    values: *element_types
    filed: false
    help: the usual type (default f32, or what holds all of --types, with reals first)
  in_types:
    kind: list
    default: types or [dtype] * len(inputs)
    values: *element_types
    help: the same as --types
    rules: {"len(in_types) == len(inputs)": give a type for each input}
  scalar_types:
    kind: list
    default: "['f32' if dtype in ['f16', 'bf16'] else dtype if is_real(dtype) or sizeof(dtype) == 8 else 'i32'] * len(scalars)"
    values: [i32, u32, i64, u64, f32, f64]
    help: each scalar's type (default the 4- or 8-byte type of the kind of --dtype)
    rules: {"len(scalar_types) == len(scalars)": give a type for each scalar}

derived:
  rank: len(shape)
  arrays: len(inputs)
  points: prod(shape)
  operands: inputs + scalars
  TYPES: "[cpp_type(type) for type in in_types + scalar_types]"
  PARAMETERS: "['[[maybe_unused]] const Value<' + str(i) + '> ' + operands[i] for i in range(len(operands))]"
  in_bytes: "[sizeof(type) for type in in_types]"

  # Each input on its own axes.
  own_spans: "[or_empty(spans, i) or [1] * rank for i in range(arrays)]"
  own_shapes: "[[shape[k - len(one)] if one[k] else 1 for k in range(len(one))] for one in own_spans]"
  own_orders: "[or_empty(orders, i) or range(len(own_spans[i])) for i in range(arrays)]"
  first_strides: "[sum([len(own_spans[j]) for j in range(i) if inputs[j] in strided]) for i in range(arrays)]"
  own_strides: >-
    [stride[first_strides[i]:first_strides[i] + len(own_spans[i])] if inputs[i] in strided else
     [prod([own_shapes[i][j] for j in own_orders[i][position(own_orders[i], k) + 1:]]) for k in range(len(own_spans[i]))]
     for i in range(arrays)]

  # Each input on the problem's axes: those that it runs along, from the slowest in memory, and its stride along each.
  paths: "[[k + rank - len(own_spans[i]) for k in own_orders[i] if own_spans[i][k]] for i in range(arrays)]"
  steps_along: "[[own_strides[i][k - rank] if k in paths[i] else 0 for k in range(rank)] for i in range(arrays)]"
  breaks_in: >-
    [[k for k in range(rank - 1) if (k in paths[i] or k + 1 in paths[i]) and not (
       k in paths[i] and k + 1 in paths[i] and inputs[i] not in strided and
       position(paths[i], k) + 1 == position(paths[i], k + 1))] for i in range(arrays)]
  break_counts: "[len(breaks) for breaks in breaks_in] + [0] * len(scalars)"
  operand_spreads: "flatten([spread(shape, steps_along[i], breaks_in[i]) for i in range(arrays)]) + [0] * len(scalars)"
  periods: "[period_of(shape, steps_along[i], breaks_in[i], vec) for i in range(arrays)] + [0] * len(scalars)"
  has_whole_runs: "vec > 1 and any([run_of(shape, breaks) % vec == 0 for breaks in breaks_in if breaks])"
  operand_bytes: "sum([prod(own_shapes[i]) * in_bytes[i] for i in range(arrays)])"
  # Small operands stay in the cache, so the large ones set the length of a vector.
  streamed_bytes: "max([in_bytes[i] for i in range(arrays) if len(paths[i]) == max([len(path) for path in paths])])"
  plain_layout: shape + flatten(steps_along)
  plain_slots: range(len(operands) + len(plain_layout))
  # Divisors work on 31 bits, and places on 32.
  is_narrow: >-
    points < 2 ** 31 - 2 ** 20 and
    all([sum([shape[k] * steps_along[i][k] for k in range(rank)]) < 2 ** 32 for i in range(arrays) if inputs[i] in strided])
  index_type: "'u32' if method != 'naive' and is_narrow else 'u64'"
