name: permute
description: An array of up to twelve axes, copied with its axes in another order
include: parts/layout.yaml
kernel: {source: ../kernel_templates/permute/permute.cu, macros: []}

functions:
  # A tile first takes a run of the input's last axes, and then as much of the output's as its bytes allow.
  run_part(a, run): min(widest_extents[a], ceil_div(max(run // widest, 1), prod(widest_extents[a + 1:])))
  room_along(a, bytes, run): >-
    bytes // widest // prod([widest_extents[b] if places[b] > places[a] else run_part(b, run) for b in range(n) if b != a])
  # Rounded up by at most a quarter, so that an aligned axis has aligned tiles.
  aligned_part(extent, part): round_up(part, gcd(extent, min(32, 1 << floor(log2(max(part // 4, 1))))))
  tile_of(bytes, run): >-
    packed([aligned_part(widest_extents[a], evened(widest_extents[a], max(run_part(a, run), room_along(a, bytes, run))))
            for a in range(n)])
  with_last_in(unit): merged[:-1] + [merged[-1] * element // unit if keeps_last else merged[-1]]

problem:
  shape:
    kind: sizes
    default: [60, 256, 256]
    help: the input's shape (default 60x256x256)
    from_arrays: arrays.shapes[1]
    rules: {1 <= len(shape) <= 12: give one to twelve extents, is_countable(shape): that is over 2^48 elements}
  order:
    kind: list
    default: reversed(range(len(shape)))
    help: the input's axis for each of the output's, as in NumPy's transpose (default reversed)
    rules: {"len(order) == len(shape) and are_axes(order, len(shape))": "name each axis of --shape once, from 0"}
  dtype:
    default: f32
    values: [bool, u8, i8, f8e4m3, f8e5m2, u16, i16, f16, bf16, u32, i32, f32, u64, i64, f64, c64, c128]
    help: the elements' type (default f32)
    from_arrays: arrays.types[1]

parameters:
  method: "['naive', 'indexed', 'tiled'] + (['direct'] if keeps_last else [])"
  size: {values: "[element, widest]", otherwise: (element)}  # bytes that move as one
  vec: {values: [1, 2, 4, 8, 16], otherwise: 1}
  items: [1, 2, 4]
  whole_runs: [0, 1]
  tile:
    values:
      - tile_of(8192, 64)
      - tile_of(8192, 128)
      - tile_of(16384, 64)
      - tile_of(16384, 128)
      - tile_of(16384, 256)
      - tile_of(28672, 128)
      - tile_of(32768, 64)
      - tile_of(32768, 256)
      - tile_of(32768, 512)
      - tile_of(45056, 384)
    otherwise: 0
  load_bytes: [16, 8, 4]
  store_bytes: [4, 8, 16]
  cached: [0, 1]
  seam: [0, 1]
  aligned_in: [0, 1]
  aligned_out: [0, 1]
  short_rows: [0, 1]
  block: [256, 128, 512]
  streaming: [none, stores]
  dependent: "[0, 1] if device.compute_capability >= 90 else [0]"

derived:
  rank: len(shape)
  all_axes: range(rank)
  axes: "[int(axis) % rank for axis in order]"
  element: 16 if dtype == 'c128' else 8 if dtype == 'c64' else sizeof(dtype)

  # Axes that stay neighbours become one. From here on there are `n`, and `moved` is their order.
  heads: "[axes[k] for k in range(rank) if k == 0 or axes[k] != axes[k - 1] + 1]"
  n: len(heads)
  bounds: sorted(heads) + [rank]
  merged: "[prod(shape[bounds[a]:bounds[a + 1]]) for a in range(n)]"
  moved: "[position(bounds, axis) for axis in heads]"
  places: "[position(moved, a) for a in range(n)]"
  # Where the last axis stays, its neighbouring elements move as one.
  keeps_last: moved[-1] == n - 1
  widest: gcd(merged[-1] * element, 16) if keeps_last else element
  widest_extents: with_last_in(widest)
  extents: with_last_in(size)
  elements: prod(extents)
  in_strides: dense_strides(extents)
  out_extents: "[extents[a] for a in moved]"
  out_strides: "[prod(out_extents[places[a] + 1:]) for a in range(n)]"
  is_narrow: elements < 2 ** 31 - 2 ** 20

  # direct
  source_steps: "[in_strides[a] for a in moved]"
  all_breaks: range(n - 1)
  break_count: n - 1
  access: access_of(out_extents, source_steps, all_breaks, vec, True, whole_runs, size)
  index_type: "'u32' if method != 'naive' and is_narrow else 'u64'"
  source_spread: spread(out_extents, source_steps, all_breaks)
  direct_slots: range(1 + len(source_spread))

  merged_axes: range(n)

  # tiled; see Box and BoxPolicy
  parts: unpacked(tile if method == 'tiled' else packed([1] * n), n)
  output_cut: max([k if parts[moved[k]] != out_extents[k] else 0 for k in range(n)])
  overlaps: >-
    [ceil_div(32 // size, out_strides[a])
     if seam and parts[a] != extents[a] and prod([parts[b] for b in moved[places[a] + 1:]]) == out_strides[a] else 0
     for a in range(n)]
  overlap: sum(overlaps)
  box: "[parts[a] + overlaps[a] for a in range(n)]"
  box_bytes: prod(box) * size
  # Neighbouring lanes gather along this axis. If it lay inside an input row at a very even stride, they would share banks.
  gather_axis: moved[-1] if n == 1 else moved[-1] if extents[moved[-1]] > 1 else moved[-2]
  gather_stride: in_strides[gather_axis]
  input_cut: >-
    max([a if parts[a] != extents[a] else 0 for a in range(n)] + [min(gather_axis + 1, n - 1) if short_rows else 0])
  row_bytes: box[input_cut] * in_strides[input_cut] * size
  rows_are_chunks: >-
    [gcd(gcd(extents[a], parts[a]), overlaps[a]) * in_strides[a] for a in range(n)][input_cut] * size % load_bytes == 0
  rows_are_sectors: "[gcd(extents[a], parts[a]) * out_strides[a] for a in moved][output_cut] * size % 32 == 0"
  output_row_bytes: "[parts[a] * out_strides[a] for a in moved][output_cut] * size"
  # The most that a seam would add to a tile, as a part of it.
  seam_share: "[ceil_div(32 // size, out_strides[a]) / min(parts[a], max(extents[a] - parts[a], 0.5) * 2) for a in moved][output_cut]"
  shared_bytes: box_bytes + (box_bytes // row_bytes * (1 if aligned_in else 4) + 2) * load_bytes
  tile_counts: "[max(ceil_div(extents[a] - overlaps[a], parts[a]), 1) for a in range(n)]"
  grid_numbers: >-
    [elements] + flatten([with_reciprocal(tile_counts[a]) + [extents[a] - box[a], in_strides[a], out_strides[a]] for a in range(n)])
  grid_slots: range(len(grid_numbers))

constraints:
  - merged[-1] * element % size == 0

worth_trying:
  - method != 'naive' and size == widest
  - dependent or device.compute_capability < 90

cases:
  - when: method in ['naive', 'direct']
    constraints:
      - vec * size <= 16 and ceil_div(elements, block * items * vec) < 2 ** 31
    steps:
      - entry: >-
          map_direct<Unsigned<size>, Operands<Unchanged<size>, index_type, List<access>, List<break_count>, List<0>>,
          DirectPolicy<vec, items, block, Streaming::streaming, dependent>, direct_slots>
        launch: {grid: "ceil_div(elements, block * items * vec)", block: block, dependent: dependent}
        arguments: [out, element_count, in, spread]

  - when: method != 'naive'
    parameters: [size, block, streaming, dependent]

  - when: method == 'direct'
    parameters: [vec, items, whole_runs]
    constraints:
      - access != 'periodic'
    worth_trying:
      - merged[-1] * element >= 32
      - vec * size == 16 and items <= 2 or vec * size == max(size, 4) and items == 4
      - block == 256 or items == 1
      - whole_runs == (extents[-1] % vec == 0)

  - when: method == 'indexed'
    constraints:
      - block >= 256 and (block == 256 or size <= 4) and streaming == 'none'
    worth_trying:
      - block == (512 if size < 4 else 256)
    steps:
      - entry: permute_indexed<List<moved>, IndexedPolicy<index_type, size, 8, block, dependent>, merged_axes>
        launch:
          grid: min(ceil_div(elements, 8 * block), device.multiprocessors * (1024 // block))
          block: block
          dependent: dependent
        arguments: [out, in, merged_extent]

  - when: method == 'tiled'
    parameters: [tile, cached, load_bytes, store_bytes, seam, aligned_in, aligned_out, short_rows]
    constraints:
      - prod(tile_counts) < 2 ** 31 and elements >= 16 and min(load_bytes, store_bytes) >= size
      - all([box[a] <= extents[a] for a in range(n)]) and (not seam or overlap > 0)
      - not aligned_out or (rows_are_sectors and not seam)
      - not aligned_in or rows_are_chunks
      - prod(box) < 65000 and shared_bytes <= min(device.shared_bytes_per_block, 75000)
    worth_trying:
      # Long rows that stay rows need no shared memory, unless they are ragged.
      - not keeps_last or size < 16 or merged[-1] * element < 256
      - block == (512 if box_bytes > 24000 else 128 if box_bytes < 5000 else 256)
      - store_bytes in [max(size, 4), 16]
      - load_bytes == 16 or (load_bytes == 4 and size < 4 and gather_stride % 2 == 0)
      - short_rows == (gather_stride % 8 == 0)
      - aligned_out == rows_are_sectors and aligned_in == rows_are_chunks
      # Short rows that end inside a sector take up to half as long again without a seam.
      - (not rows_are_sectors and seam_share <= 0.5) if seam else (rows_are_sectors or output_row_bytes >= 1024 or seam_share > 0.25)
      - streaming == 'none'
      - not cached or load_bytes == 16
    steps:
      - entry: >-
          permute_tiled<Box<List<moved>, List<box>, input_cut, output_cut>,
          BoxPolicy<index_type, size, load_bytes, cached, aligned_in, store_bytes, aligned_out, overlap, block, Streaming::streaming, dependent>, grid_slots>
        launch: {grid: prod(tile_counts), block: block, shared_bytes: shared_bytes, dependent: dependent}
        arguments: [out, in, tiles]

arguments:
  - name: out
    type: dtype
    role: out
    shape: "[shape[axis] for axis in axes]"
    align: (store_bytes if aligned_out else size) if method == 'tiled' else vec * size
  - name: in
    type: dtype
    role: in
    shape: shape
    align: (load_bytes if aligned_in else size) if method == 'tiled' else alignment_for(access, vec, size)
  - {name: element_count, type: i64, values: [elements]}
  - {name: spread, type: i64, values: source_spread}
  - {name: tiles, type: i64, values: grid_numbers}
  - {name: merged_extent, type: i64, values: extents}
  - {name: extent, type: i64, values: shape}

reference:
  source: ../kernel_templates/permute/reference.cu
  entry: permute_reference<element, List<axes>, all_axes>
  launch: {grid: "ceil_div(prod(shape), 256)", block: 256}
  arguments: [out, in, extent]

baseline: {method: naive, size: (element), vec: 1, items: 1, whole_runs: 0, tile: 0, load_bytes: 16, cached: 0, store_bytes: 4, seam: 0, aligned_in: 0,
           aligned_out: 0, short_rows: 0, block: 256, streaming: none, dependent: 0}
fallback: {method: indexed, block: 512 if element < 4 else 256, dependent: int(device.compute_capability >= 90)}
