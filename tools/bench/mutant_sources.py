"""Seeded mutants of one variant of each of seven examples, and what the host needs to run and judge them."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

EXAMPLES_FOLDER = Path(__file__).resolve().parents[2] / "examples"
Sizes = dict[str, int]
Draw = Callable[[int], Any]  # that many random floats


@dataclass(frozen=True)
class Call:
    """One launch. The first argument is the output, with what it holds before; NaN in `answer` means "left alone"."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: list[Any]
    answer: Any
    tolerance: float = 0
    shared_bytes: int = 0
    weights: Any = None


@dataclass(frozen=True)
class Example:
    name: str
    source: str
    region: tuple[
        str, str
    ]  # the text that is mutated begins with the first, and ends before the second or with the file
    entry: str
    variant: dict[str, Any]
    macros: dict[str, int]
    tuned: Sizes
    others: list[Sizes]  # the first is small and ragged
    swaps: list[tuple[str, str]]
    call: Callable[[Sizes, Draw], Call]

    def parts(self) -> tuple[str, str, str]:
        text = (EXAMPLES_FOLDER / self.name / self.source).read_text()
        begin = text.index(self.region[0])
        end = text.index(self.region[1], begin) if self.region[1] else len(text)
        return text[:begin], text[begin:end], text[end:]


@dataclass(frozen=True)
class Mutant:
    kind: str
    region: str


def blocks(size: int, each: int) -> int:
    return -(-size // each)


def unwritten(count: int) -> Any:
    return np.full(count, np.nan, np.float32)


def saxpy(sizes: Sizes, draw: Draw) -> Call:
    n = sizes["n"]
    y, x = draw(n), draw(n)
    return Call((blocks(n, 512),), (256,), [y, x, np.float32(2.5), np.int32(n)], 2.5 * x.astype(float) + y, 3e-7)


def histogram(sizes: Sizes, draw: Draw) -> Call:
    n = sizes["n"]
    keys = ((draw(n) + 1) * 8191.5).astype(np.uint16)
    answer = np.bincount(keys, minlength=16384)
    return Call((132,), (512,), [np.zeros(16384, np.uint32), keys, np.int64(n)], answer, shared_bytes=2 * 65536)


def reduction(sizes: Sizes, draw: Draw) -> Call:
    n = sizes["n"]
    terms = draw(n)
    total = terms.sum(dtype=float)
    tolerance = max(2e-5 * n**0.5, 1e-5 * abs(total))
    return Call((64,), (256,), [np.zeros(1, np.float32), terms, np.int64(n)], np.array([total]), tolerance)


def convolution(sizes: Sizes, draw: Draw) -> Call:
    rows, cols = sizes["rows"], sizes["cols"]
    image, weights = draw((rows + 4) * (cols + 4)), draw(25)
    padded = image.reshape(rows + 4, cols + 4).astype(float)
    answer = sum(weights[5 * y + x] * padded[y : y + rows, x : x + cols] for y in range(5) for x in range(5))
    arguments = [unwritten(rows * cols), image, np.int32(rows), np.int32(cols)]
    return Call((blocks(cols, 32), blocks(rows, 32)), (32, 8), arguments, answer, 2.5e-5, weights=weights)


def spmv(sizes: Sizes, draw: Draw) -> Call:
    rows = sizes["rows"]
    row = np.arange(rows + 1)
    offsets = (16 * row + 7 * row * row % 13).astype(np.int32)
    columns = ((draw(offsets[-1]).astype(float) + 1) / 2 * (rows - 1)).astype(np.int32)
    values, x = draw(offsets[-1]), draw(rows)
    answer = np.add.reduceat(values.astype(float) * x[columns], offsets[:-1])
    return Call(
        (blocks(rows * 4, 256),), (256,), [unwritten(rows), offsets, columns, values, x, np.int32(rows)], answer, 2e-5
    )


def jacobi(sizes: Sizes, draw: Draw) -> Call:
    rows, cols = sizes["rows"], sizes["cols"]
    cells = draw(rows * cols)
    grid, answer = cells.reshape(rows, cols).astype(float), np.full((rows, cols), np.nan)
    answer[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
    arguments = [unwritten(rows * cols), cells, np.int32(rows), np.int32(cols)]
    return Call((blocks(cols, 32), blocks(rows, 8)), (32, 4), arguments, answer, 3e-7)


def centre_and_turn(sizes: Sizes, draw: Draw) -> Call:
    n = sizes["n"]
    cells = draw(n * n)
    tiles = cells.reshape(n // 64, 64, n)
    answer = (tiles - tiles.max(axis=1, keepdims=True)).reshape(n, n).T
    return Call((n // 64, n // 64), (64,), [unwritten(n * n), cells, np.int32(n)], answer)


def lengths(name: str, tuned: int, step: int = 1) -> list[Sizes]:
    """Ragged and round, from tiny to 64 times the tuned length."""
    wanted = [1003, 1, 2, 33, 256, 4097, tuned // 2 + 5, tuned - 1, tuned + 1]
    wanted += [tuned * factor + extra for factor in (2, 3, 5, 17, 64) for extra in (0, 19)]
    return [{name: size} for size in dict.fromkeys(blocks(size, step) * step for size in wanted) if size != tuned]


SHAPES = [
    (45, 83),
    (3, 3),
    (4, 700),
    (700, 4),
    (64, 64),
    (255, 255),
    (257, 256),
    (256, 257),
    (300, 1100),
    (1100, 300),
    (1024, 1024),
    (9001, 33),
    (33, 9001),
]
MATRICES = [{"rows": rows, "cols": cols} for rows, cols in SHAPES]
SQUARE = {"rows": 256, "cols": 256}
C_KERNEL = 'extern "C" __global__ void '

EXAMPLES = [
    Example(
        "saxpy",
        "saxpy.cu",
        ("extern", ""),
        "saxpy",
        {"BLOCK": 256, "VEC": 2},
        {"BLOCK": 256, "VEC": 2},
        {"n": 65536},
        lengths("n", 65536, 2),
        [
            ("xs.at[k]", "xs.at[VEC - 1 - k]"),
            ("(x)[pack]", "(x)[pack ^ 1]"),
            ("xs.at[k], ys.at[k]", "ys.at[k], xs.at[k]"),
        ],
        saxpy,
    ),
    Example(
        "histogram",
        "histogram.cu",
        ("extern", C_KERNEL + "histogram_ref"),
        "histogram",
        {"waves": 1, "block": 512, "COPIES": 2, "UNROLL": 1},
        {"COPIES": 2, "UNROLL": 1, "BINS": 16384},
        {"n": 131072},
        lengths("n", 131072),
        [
            ("copy * BINS + bin", "bin * COPIES + copy"),
            ("keys[i]", "keys[i ^ 1]"),
            ("counts + bin", "counts + (bin ^ 1)"),
        ],
        histogram,
    ),
    Example(
        "reduction",
        "sum.cu",
        ("template <int block, typename", "// One block"),
        "sum_shares<256, 4, true>",
        {"blocks": 64, "block": 256, "unroll": 4, "finish": "atomics"},
        {},
        {"n": 131072},
        lengths("n", 131072),
        [
            ("warp_sums[warp]", "warp_sums[warp - 1]"),
            ("in[i + k * stride]", "in[i + k]"),
            ("warp_sums[threadIdx.x / 32]", "warp_sums[threadIdx.x % 8]"),
        ],
        reduction,
    ),
    Example(
        "convolution",
        "convolution.cu",
        ("__global__", "__global__ void convolution_ref"),
        "convolution",
        {"block_x": 32, "block_y": 8, "STRIP": 4, "registers": 0},
        {"STRIP": 4, "WIDTH": 5},
        SQUARE,
        MATRICES,
        [
            ("(line - s) * WIDTH + dx", "dx * WIDTH + line - s"),
            ("x >= cols || top >= rows", "x >= rows || top >= cols"),
            ("* cols + x]", "* rows + x]"),
            ("(cols + WIDTH - 1)", "(rows + WIDTH - 1)"),
            ("top + s < rows", "top + s < cols"),
        ],
        convolution,
    ),
    Example(
        "spmv",
        "spmv.cu",
        ("template", "}  // namespace"),
        "sparse::spmv<4>",
        {"lanes": 4, "block": 256},
        {},
        {"rows": 4096},
        lengths("rows", 4096),
        [("x[columns[k]]", "x[row]"), ("values[k]", "values[k - lane]"), ("y[row]", "y[row ^ 1]")],
        spmv,
    ),
    Example(
        "jacobi",
        "jacobi.cu",
        ("__global__", "static void check"),
        "jacobi",
        {"BLOCK_X": 32, "BLOCK_Y": 4, "ROWS_PER_THREAD": 2},
        {"BLOCK_X": 32, "BLOCK_Y": 4, "ROWS_PER_THREAD": 2},
        SQUARE,
        MATRICES,
        [
            ("{y} * cols", "{y} * rows"),
            ("i - cols", "i - rows"),
            ("i + cols", "i + rows"),
            ("x >= cols - 1", "x >= rows - 1"),
            ("y >= rows - 1", "y >= cols - 1"),
        ],
        jacobi,
    ),
    Example(
        "planted_faults",
        "centre_and_turn.cu",
        ("extern", C_KERNEL + "reference"),
        "centre_and_turn",
        {"COALESCED": 1, "PAD": 1, "REGISTERS": 128},
        {"COALESCED": 1, "PAD": 1},
        {"n": 256},
        [{"n": n} for n in (192, 64, 128, 320, 512, 1088, 2048)],
        [
            ("tile[c][r]", "tile[r][c]"),
            ("out[c * n + r]", "out[r * n + c]"),
            ("in[r * n + thread]", "in[thread * n + r]"),
        ],
        centre_and_turn,
    ),
]

# Statements that add to a variable or store a value, as the text before the value, the value and the text after it.
UPDATE = re.compile(r"(\b(?:sum|sums\[s\]|value|count) \+= |\b(?:ys\.at\[k\]|next\[i\]|largest) = )([^;]+)(;)")
COMPARISON = re.compile(r"(?<= )(<|>=)(?= )")


def replaced(text: str, match: re.Match[str], new: str) -> str:
    return text[: match.start()] + new + text[match.end() :]


def with_first_line(text: str, line: str) -> str:
    body = text.index("{\n", text.index("__global__")) + 2
    return f"{text[:body]}  {line}\n{text[body:]}"


def all_mutants(example: Example, draw: random.Random) -> Iterator[Mutant]:
    text = example.parts()[1]
    for barrier in re.finditer(r"__syncthreads\(\);", text):
        for weaker in ("", "__syncwarp();", "__threadfence_block();", "if (blockIdx.x > 0) __syncthreads();"):
            yield Mutant("dropped barrier", replaced(text, barrier, weaker))
    for bound in COMPARISON.finditer(text):
        narrowing, widening = ("+ 1", "- 1") if bound[1] == "<" else ("- 1", "+ 1")
        # Past the end of an array that the compiler can see, it may emit anything, an endless loop included.
        is_array_bound = re.match(r" (VEC|STRIP|WIDTH|side|block / 32|0)\b", text[bound.end() :])
        for step in [narrowing] if is_array_bound else [narrowing, widening]:
            yield Mutant("bound off by one", replaced(text, bound, f"{step} {bound[1]}"))
    for old, new in example.swaps:
        yield Mutant("swapped index", text.replace(old, new, 1))
    for update in UPDATE.finditer(text):
        target = update[1].split()[0]
        statement = update[0]
        for narrow in ("unsigned char", "unsigned short") if target == "count" else ("__half", "__nv_bfloat16"):
            rounded = f"({narrow}){target}" if target == "count" else f"float({narrow}(float({target})))"
            # A declaration must stay in its scope.
            if not text[: update.start()].endswith("float "):
                yield Mutant("narrower accumulator", replaced(text, update, f"{{ {statement} {target} = {rounded}; }}"))
    updates = [each for each in UPDATE.finditer(text) if not text[: each.start()].endswith("float ")]
    for _ in range(22):
        update = draw.choice(updates)
        thread = f"threadIdx.x == {draw.randrange(32)}"
        block = draw.choice(["true", f"blockIdx.x == {draw.randrange(4)}", "blockIdx.x == gridDim.x - 1"])
        # Every thread still computes the term: one that skipped a shuffle would hang its warp.
        dropped = f"{{ const auto term = {update[2]}; if (!({thread} && {block})) {update[1]}term; }}"
        yield Mutant("dropped term", replaced(text, update, dropped))
    size = draw.choice(list(example.tuned))
    is_by_blocks = example.name == "planted_faults"
    for multiple in draw.sample([2, 4, 8, 16, 32, 64, 128, 256], 4):
        unit = 2 * multiple if example.name == "saxpy" else multiple
        line = (
            f"if (blockIdx.x >= n / 128 * 2 && blockIdx.y % {unit} == 0) return;"
            if is_by_blocks
            else f"{size} -= {size} % {unit};"
        )
        yield Mutant("skipped tail", with_first_line(text, line))
    for factor in draw.sample([1, 1.01, 1.5, 2, 3, 4, 7, 16, 32], 5):
        most = int(example.tuned[size] * factor) // 2 * 2
        line = f"if (blockIdx.x * 64 >= {most}) return;" if is_by_blocks else f"if ({size} > {most}) {size} = {most};"
        yield Mutant("fixed capacity", with_first_line(text, line))


def mutants_of(example: Example, seed: int) -> list[Mutant]:
    """The first is the variant itself."""
    original = example.parts()[1]
    distinct = {mutant.region: mutant for mutant in all_mutants(example, random.Random(f"{example.name} {seed}"))}
    return [Mutant("none", original), *(mutant for mutant in distinct.values() if mutant.region != original)]
