# Functions that describe arrays to the kernels. `e` is a list of extents, and `s` one of strides, in elements.
functions:
  # As Divisor in common/spread.cuh.
  with_reciprocal(d): "[d, 2 ** 62 // d + 1]"
  dense_strides(e): "[prod(e[k + 1:]) for k in range(len(e))]"
  is_whole(x): x == int(x)
  are_whole(xs): all([is_whole(x) for x in xs])
  are_distinct(xs): all([position(xs, xs[k]) == k for k in range(len(xs))])
  are_axes(xs, count): are_whole(xs) and all([-count <= x < count for x in xs]) and are_distinct([x % count for x in xs])
  # In floats, since the product itself may overflow.
  is_countable(e): "prod([float(x) for x in e]) < 2 ** 48"
  is_real(type): type in ['f16', 'bf16', 'f32', 'f64']
  # As common/elements.cuh knows it, which spares every variant the toolkit's headers.
  cpp_type(type): "'HalfBits' if type == 'f16' else 'BrainBits' if type == 'bf16' else type"
  power_of_two_from(x): 1 << ceil(log2(x))
  # Equal parts of an extent, as few as there can be of at most that length.
  evened(extent, most): ceil_div(extent, ceil_div(extent, most))

  # The numbers of a Spread. `breaks` lists the axes that do not move together with the next.
  spread(e, s, breaks): >-
    [s[-1]] + flatten([with_reciprocal(prod(e[b + 1:])) + [s[b] - e[b + 1] * s[b + 1]] for b in breaks])
  run_of(e, breaks): "prod(e[breaks[-1] + 1:])"

  # An Access of operands/operands.cuh for vectors of `n` points, which start at multiples of `n` if `even`.
  # Without `whole`, it is one that does not need runs to be whole vectors, and so serves more shapes.
  access_of(e, s, breaks, n, even, whole, bytes): >-
    'scattered' if n == 1 else
    ('constant' if s[-1] == 0 else 'scattered' if s[-1] != 1 else 'aligned' if even else
     'shifted' if 4 <= n * bytes <= 16 else 'scattered') if not breaks else
    'constant' if whole and even and s[-1] == 0 and run_of(e, breaks) % n == 0 else
    'aligned' if whole and even and s[-1] == 1 and run_of(e, breaks) % n == 0 and all([s[b] % n == 0 for b in breaks]) else
    'two_runs' if run_of(e, breaks) >= n else
    'periodic' if len(breaks) == 1 and s[-1] == 1 and s[breaks[0]] == 0 else 'scattered'
  # The elements of one run, where the access needs to know them.
  period_of(e, s, breaks, n): >-
    0 if not breaks else 0 if n == 1 else 1 if s[-1] == 0 else
    run_of(e, breaks) if len(breaks) == 1 and s[breaks[0]] == 0 and run_of(e, breaks) < n else 0
  alignment_for(access, n, bytes): min(n * bytes, 16) if access in ['aligned', 'shifted'] else bytes
