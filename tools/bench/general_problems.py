"""Problems for permute, map, reduce and stencil: the benchmark's table, random ones, and their answers by NumPy."""

import itertools
import math
import random
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Shape = tuple[int, ...]

# NumPy has no bfloat16, so its bits are kept as integers.
STORED = {"u8": "uint8", "u16": "uint16", "i16": "int16", "i32": "int32", "i64": "int64", "u64": "uint64"}
STORED |= {"f16": "float16", "bf16": "uint16", "f32": "float32", "f64": "float64"}
# The part of an answer by which rounding may move it.
PRECISION = {"f16": 2e-3, "bf16": 1.6e-2, "f32": 2e-5, "f64": 1e-12}
PADDING = {"zero": "constant", "clamp": "edge", "mirror": "reflect", "reflect": "symmetric", "wrap": "wrap"}


def stored(values: Array, dtype: str) -> Array:
    if dtype != "bf16":
        return np.ascontiguousarray(values.astype(STORED[dtype]))
    bits = np.ascontiguousarray(values, dtype=np.float32).view(np.uint32)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def computed(array: Array, dtype: str) -> Array:
    """As an expression sees it: 16-bit floats are float, and small integers int."""
    if dtype == "bf16":
        return (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype({"f16": np.float32, "u8": np.int32, "u16": np.int32, "i16": np.int32}.get(dtype, array.dtype))


def random_array(shape: Shape, dtype: str, draw: np.random.Generator) -> Array:
    if dtype in PRECISION:
        return stored(draw.random(shape, dtype=np.float32) * 2 - 1, dtype)
    limits = np.iinfo(STORED[dtype])
    return np.asarray(draw.integers(limits.min, limits.max, shape, dtype=STORED[dtype], endpoint=True))


def text_of(items: Any, separator: str = "x") -> str:
    return separator.join(map(str, items))


@dataclass(frozen=True)
class Operand:
    dtype: str
    spans: Shape = ()  # 1 for each of its axes that has the problem's extent, and 0 for one of extent 1; none for all
    transposed: bool = False

    def shape_in(self, shape: Shape) -> Shape:
        spans = self.spans or (1,) * len(shape)
        return tuple(extent if span else 1 for extent, span in zip(shape[-len(spans) :], spans, strict=True))

    def memory_shape(self, shape: Shape) -> Shape:
        own = self.shape_in(shape)
        return (*own[:-2], own[-1], own[-2]) if self.transposed else own


@dataclass(frozen=True)
class GeneralProblem:
    kernel: str
    shape: Shape
    operands: tuple[Operand, ...]
    out_dtype: str
    axes: Shape = ()  # the order, or those that are reduced
    expression: str = "a"  # of a, b and c; the same text is C++ and Python
    op: str = "sum"
    channels: int = 1
    radius: int = 1
    footprint: str = "box"
    weights: tuple[float, ...] = ()  # one for each tap
    divisor: float = 1
    border: str = "valid"

    def __str__(self) -> str:
        what = {
            "permute": f"to {text_of(self.axes, ',')}",
            "map": self.expression + "".join(" turned" for operand in self.operands if operand.transposed),
            "reduce": f"{self.op} of {self.expression} over {text_of(self.axes, ',')}",
            "stencil": f"{self.op}, {self.footprint} {self.radius}, {self.channels} ch, {self.border}",
        }[self.kernel]
        return f"{self.kernel} {text_of((o.dtype for o in self.operands), ',')} {text_of(self.shape)} {what}"

    @property
    def entries(self) -> dict[str, str]:
        first = self.operands[0].dtype
        entries = {"shape": text_of(self.shape)}
        if self.kernel == "permute":
            return entries | {"order": text_of(self.axes, ","), "dtype": first}
        entries["out_dtype"] = self.out_dtype
        if self.kernel == "stencil":
            entries |= {key: str(getattr(self, key)) for key in ("op", "channels", "radius", "footprint", "border")}
            sums = {"weights": text_of(self.weights, ","), "divisor": str(self.divisor)} if self.weights else {}
            return entries | sums | {"dtype": first}
        entries |= {"expression": self.expression, "types": text_of((o.dtype for o in self.operands), ",")}
        if any(operand.spans for operand in self.operands):
            entries["spans"] = str([list(operand.spans or (1,) * len(self.shape)) for operand in self.operands])
        if turned := [name for name, operand in zip("abc", self.operands, strict=False) if operand.transposed]:
            entries["transposed"] = text_of(turned, ",")
        return entries | ({"axes": text_of(self.axes, ","), "op": self.op} if self.kernel == "reduce" else {})

    @property
    def flags(self) -> list[str]:
        return [f"--{name}={value}" for name, value in self.entries.items()]

    def has_result(self, result: dict[str, Any]) -> bool:
        """Whether a stored result is this problem's. Problems of one kernel and shape differ in these entries."""
        filed = result["problem"]
        shape = tuple(extent for name, extent in filed.items() if name.startswith("shape."))
        same = all(
            str(filed[key]) == self.entries.get(key) for key in ("expression", "op", "out_dtype") if key in filed
        )
        return result["kernel"] == self.kernel and shape == self.shape and same

    @property
    def taps(self) -> list[Shape]:
        box = itertools.product(range(-self.radius, self.radius + 1), repeat=len(self.shape))
        return [tap for tap in box if self.footprint == "box" or sum(map(bool, tap)) <= 1]

    @property
    def input_shapes(self) -> list[Shape]:
        """As they lie in memory."""
        channels = (self.channels,) if self.channels > 1 else ()
        return [operand.memory_shape(self.shape) + channels for operand in self.operands]

    @property
    def output_shape(self) -> Shape:
        if self.kernel == "permute":
            return tuple(self.shape[axis] for axis in self.axes)
        if self.kernel == "reduce":
            return tuple(extent for axis, extent in enumerate(self.shape) if axis not in self.axes) or (1,)
        lost = 2 * self.radius if self.kernel == "stencil" and self.border == "valid" else 0
        return tuple(extent - lost for extent in self.shape) + ((self.channels,) if self.channels > 1 else ())

    def windows_of(self, padded: Any) -> list[Any]:
        """For each tap, what it sees of an array that has its border already."""
        extents = self.output_shape[: len(self.shape)]
        starts = [[offset + self.radius for offset in tap] for tap in self.taps]
        return [padded[tuple(slice(s, s + e) for s, e in zip(start, extents, strict=True))] for start in starts]

    def evaluated(self, arrays: list[Any], functions: dict[str, Any]) -> Any:
        views = [x.swapaxes(-1, -2) if o.transposed else x for x, o in zip(arrays, self.operands, strict=True)]
        return eval(self.expression, functions | {"square": lambda x: x * x}, dict(zip("abc", views, strict=False)))

    def answer(self, inputs: list[Array]) -> Array:
        """Before it is rounded to a floating-point output's type."""
        if self.kernel == "permute":
            return computed(inputs[0], self.out_dtype).transpose(self.axes)
        values = [computed(array, operand.dtype) for array, operand in zip(inputs, self.operands, strict=True)]
        if self.kernel == "stencil":
            return self.stencil_answer(values[0])
        if any(value.dtype.kind == "f" for value in values):
            values = [value.astype(np.float32) if value.dtype.kind != "f" else value for value in values]
        functions = {"silu": lambda x: x / (1 + np.exp(-x)), "relu": lambda x: np.maximum(x, 0)}
        terms = np.broadcast_to(self.evaluated(values, functions), self.shape)
        if self.kernel == "map":
            return terms if self.out_dtype in PRECISION else terms.astype(STORED[self.out_dtype])
        kept = [axis for axis in range(len(self.shape)) if axis not in self.axes]
        rows = terms.transpose(*kept, *sorted(self.axes)).reshape(math.prod(self.output_shape), -1)
        wide = {"dtype": np.float64 if self.out_dtype in PRECISION else np.int64} if self.op in ("sum", "mean") else {}
        return np.asarray(getattr(rows, self.op)(axis=1, **wide)).reshape(self.output_shape)

    def stencil_answer(self, values: Array) -> Array:
        if self.border != "valid":
            widths = [(self.radius, self.radius)] * len(self.shape) + [(0, 0)] * (self.channels > 1)
            mode: Any = PADDING[self.border]
            values = np.pad(values, widths, mode=mode)
        windows = self.windows_of(values)
        total = np.zeros(windows[0].shape) if self.op == "sum" else windows[0].copy()
        for window, weight in zip(windows, self.weights or itertools.repeat(1), strict=False):
            if self.op == "sum":
                total += window * np.float64(weight)
            else:
                (np.maximum if self.op == "max" else np.minimum)(total, window, out=total)
        if self.op == "sum":
            total /= self.divisor if self.weights else len(windows)
        if self.out_dtype in PRECISION:
            return total
        limits = np.iinfo(STORED[self.out_dtype])
        return np.asarray(np.clip(np.rint(total), limits.min, limits.max))

    def count_wrong(self, output: Array, answer: Array) -> int:
        actual = computed(output, self.out_dtype)
        if self.out_dtype not in PRECISION:
            return int(np.count_nonzero(actual != answer))
        precision = 0 if self.kernel == "permute" else PRECISION[self.out_dtype]
        sample = np.abs(answer.reshape(-1)[:100000])
        finite = sample[np.isfinite(sample)]
        typical = max(float(finite.mean(dtype=np.float64)) if finite.size else 0, 0.25)
        close = np.isclose(actual, answer, rtol=precision, atol=precision * typical, equal_nan=True)
        return int(np.count_nonzero(~close))

    def resized(self, draw: random.Random, elements: int) -> "GeneralProblem":
        """Another shape of the same rank. Its short axes often stay, so that a header's winner serves it."""
        least = 2 * self.radius + 1 if self.kernel == "stencil" and self.border == "valid" else 1
        keeps_short = draw.random() < 0.6
        shape = [e if keeps_short and e <= 64 else draw.choice([e, draw.randint(1, 2 * e)]) for e in self.shape]
        while math.prod(shape) > elements:
            longest = shape.index(max(shape))
            step = 16 if shape[longest] % 16 == 0 and shape[longest] >= 64 else 1
            shape[longest] = max(shape[longest] // 2 // step * step, 1)
        return replace(self, shape=tuple(max(extent, least) for extent in shape))


def permutation(dtype: str, shape: Shape, order: Shape) -> GeneralProblem:
    return GeneralProblem("permute", shape, (Operand(dtype),), dtype, order)


def mapping(expression: str, shape: Shape, out_dtype: str, *operands: Operand) -> GeneralProblem:
    return GeneralProblem("map", shape, operands, out_dtype, expression=expression)


def reduction(op: str, dtype: str, shape: Shape, axes: Shape, out_dtype: str) -> GeneralProblem:
    return GeneralProblem("reduce", shape, (Operand(dtype),), out_dtype, axes, op=op)


def stencil(dtype: str, shape: Shape, **details: Any) -> GeneralProblem:
    return GeneralProblem("stencil", shape, (Operand(dtype),), dtype, **details)


FRAMES = (32, 1080, 1920, 3)
FEATURES = (64, 255, 31, 31)
F32 = Operand("f32")
BINOMIAL = tuple(y * x for y in (1, 4, 6, 4, 1) for x in (1, 4, 6, 4, 1))
TABLE = [
    permutation("f32", (60, 256, 256), (2, 1, 0)),
    permutation("bf16", (8, 2048, 32, 128), (0, 2, 1, 3)),
    permutation("u8", FRAMES, (0, 3, 1, 2)),
    permutation("f16", (8, 16, 2, 2, 270, 480), (0, 1, 4, 2, 5, 3)),
    permutation("f32", (15, 17, 19, 21, 23, 11), (5, 3, 1, 4, 2, 0)),
    permutation("f32", (4,) * 12, tuple(reversed(range(12)))),
    permutation("u8", (201, 203, 205), (1, 2, 0)),
    mapping("(a - b) * c", FRAMES, "f16", Operand("u8"), Operand("f32", (1,)), Operand("f32", (1,))),
    mapping("silu(a) * b", (4097, 11007), "bf16", Operand("bf16"), Operand("bf16")),
    mapping("a + b", (4099, 4099), "f32", F32, Operand("f32", transposed=True)),
    mapping("a + b", FEATURES, "f16", Operand("f16"), Operand("f16", (1, 0, 0))),
    reduction("sum", "f32", (256, 129, 513), (1,), "f32"),
    reduction("sum", "f16", FEATURES, (0, 2, 3), "f32"),
    reduction("max", "u8", FRAMES, (1, 2), "u8"),
    reduction("argmax", "bf16", (256, 50257), (1,), "i64"),
    reduction("argmin", "f32", (2000003, 7), (1,), "i64"),
    GeneralProblem("reduce", (1000003, 33), (F32, Operand("f32", (1,))), "f32", (1,), "square(a - b)"),
    stencil("u8", (4320, 7680), channels=3, radius=2, weights=BINOMIAL, divisor=256),
    stencil("u8", (4320, 7680), op="max"),
    stencil("f32", (8191, 8191), footprint="star", weights=(0.15, 0.1, 0.5, 0.12, 0.13)),
    stencil("f32", (384,) * 3, footprint="star", radius=4, weights=tuple(round(1 / (2 + k), 4) for k in range(25))),
]


def random_shape(draw: random.Random, rank: int, elements: float) -> Shape:
    shares = [draw.uniform(0.15, 1) for _ in range(rank)]
    shape = [max(2, round(elements ** (share / sum(shares)))) for share in shares]
    return tuple(-(-extent // 8) * 8 if extent > 24 and draw.random() < 0.4 else extent for extent in shape)


def random_problem(kernel: str, draw: random.Random) -> GeneralProblem:
    dtype = draw.choice(["u8", "f16", "bf16", "f32", "f32", "f64"])
    elements = 2 ** draw.uniform(24.5, 26.5) / np.dtype(STORED[dtype]).itemsize
    if kernel == "stencil":
        rank = draw.choice([1, 2, 2, 2, 3])
        channels = draw.choice([1, 1, 3, 4]) if rank == 2 else 1
        side = (elements / channels) ** (1 / rank)
        shape = tuple(round(side * 2 ** draw.uniform(-0.5, 0.5)) for _ in range(rank))
        footprint = draw.choice(["box", "star"])
        radius = draw.randint(1, 7 if rank == 1 else 4 if footprint == "star" else 5 - rank)
        problem = stencil(dtype, shape, channels=channels, radius=radius, footprint=footprint)
        problem = replace(
            problem, border=draw.choice(["valid", *PADDING]), op=draw.choice(["sum"] * 4 + ["min", "max"])
        )
        weights = tuple(draw.randint(1, 9) for _ in problem.taps)
        return replace(problem, weights=weights, divisor=sum(weights)) if problem.op == "sum" else problem
    rank = draw.randint(2, 7 if kernel == "permute" else 4)
    shape = random_shape(draw, rank, elements)
    axes = draw.sample(range(rank), rank)
    if kernel == "permute":
        return permutation(dtype, shape, tuple(axes if axes != sorted(axes) else reversed(axes)))
    if kernel == "reduce":
        op = draw.choice(["sum", "sum", "mean", "min", "max", "argmin", "argmax"])
        out_dtype = {"sum": "i64", "mean": "f32"}.get(op, dtype) if dtype == "u8" else dtype
        reduced = tuple(sorted(axes[: 1 if "arg" in op else draw.randint(1, rank)]))
        return reduction(op, dtype, shape, reduced, "i64" if "arg" in op else out_dtype)
    expression = draw.choice(["a + b", "relu(a * b + c)", "(a - b) * c", "square(a - b)"])
    real = "f32" if dtype == "u8" else dtype
    others = [
        draw.choice([Operand(real, transposed=True), *[Operand(real, tuple(draw.choices((0, 1), k=rank)))] * 3])
        for _ in range(2 if "c" in expression else 1)
    ]
    return mapping(expression, shape, real, Operand(dtype), *others)


def random_problems(seed: int, each: int) -> list[GeneralProblem]:
    draw = random.Random(seed)
    return [random_problem(kernel, draw) for kernel in ("permute", "map", "reduce", "stencil") for _ in range(each)]
