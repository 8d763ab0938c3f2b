#!/usr/bin/env python3
"""Times memtune's kernels, called through their generated headers, beside a plain copy and the libraries.

The libraries' side is compiled on all cores at once. Then each row in turn checks its contenders against PyTorch and
times them interleaved. Needs a GPU, nvcc and PyTorch.
"""

import argparse
import functools
import json
import math
import os
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from row_workers import Row, RowWorkers, compiled_or_fault
from tuned_headers import BENCH, ROOT, Problem, Tuner, one_for_each_library, shared_library

TABLE = [
    *(Problem("transpose", "f32", (n, n)) for n in (512, 1024, 2048, 8192)),
    Problem("transpose", "f32", (4099, 3001)),
    Problem("transpose", "f32", (4194304, 3)),
    Problem("transpose", "f16", (8192, 8192)),
    *(Problem("transpose", "u8", shape) for shape in ((8192, 8192), (4099, 3001), (8388608, 3))),
    Problem("row_sum", "i32", (1048576, 10)),
    Problem("column_sum", "i32", (10, 1048576)),
    Problem("column_sum", "f32", (1048576, 10)),
    Problem("row_sum", "f32", (8192, 8192)),
    Problem("column_sum", "f32", (8192, 8192)),
    Problem("subtract3d", "f32", (60, 256, 256)),
    Problem("window_sum", "u8", (1500, 1000)),
    Problem("window_sum", "u8", (8192, 8192)),
    Problem("matmul", "f32", (3200, 1600, 1600)),
]
STENCIL = Problem("stencil3d", "f32", (512, 512, 512))
LIBRARIES = ["PyTorch", "compiled", "cuBLAS", "CUB"]
COLUMNS = ["copy", *LIBRARIES, "memtune", "dependent", "tuner"]


def next_prime(number: int) -> int:
    while any(number % divisor == 0 for divisor in range(2, math.isqrt(number) + 1)):
        number += 1
    return number


def random_problems(seed: int) -> list[Problem]:
    """For each kernel: a small one with prime sides, a skinny one and a large one."""
    draw = random.Random(seed)
    problems = []
    types = {"transpose": ["f32", "f16", "u8"], "row_sum": ["f32", "i32", "f16"], "column_sum": ["f32", "i32", "f16"]}
    for kernel in ("transpose", "row_sum", "column_sum", "window_sum", "subtract3d", "stencil3d", "matmul"):
        rank = 3 if kernel in ("subtract3d", "stencil3d", "matmul") else 2
        for style, least, most in (("prime", 18, 21), ("skinny", 21, 24), ("large", 24, 26)):
            elements = 2 ** (draw.uniform(least, most) + (6 if kernel == "matmul" else 0))
            short = [draw.randint(5, 40)] if style == "skinny" else []
            side = (elements / math.prod(short)) ** (1 / (rank - len(short)))
            shape = short + [round(side * 2 ** draw.uniform(-0.5, 0.5)) for _ in range(rank - len(short))]
            draw.shuffle(shape)
            dtype = draw.choice(types.get(kernel, ["u8" if kernel == "window_sum" else "f32"]))
            problems.append(Problem(kernel, dtype, tuple(map(next_prime, shape) if style == "prime" else shape)))
    return problems


def prepare(folder: Path, compile_limit_s: float, problem: Problem) -> Callable[[], Row]:
    import one_clock

    formula = one_clock.formula_of(problem)
    # For a matrix product it only chooses between cuBLAS and templates that take minutes to compile.
    limit_s = 0 if problem.kernel == "matmul" else compile_limit_s
    compiled, compile_fault = compiled_or_fault(formula, lambda: one_clock.buffer_set(problem)[1:], folder, limit_s)

    def time_row() -> Row:
        race = one_clock.race(
            problem,
            {
                "copy": lambda rig: rig.plain_copy(folder / "peer_kernels.so"),
                "PyTorch": lambda rig: rig.through_torch(formula),
                "compiled": lambda rig: rig.through_torch(compiled) if compiled else None,
                "cuBLAS": one_clock.Rig.cublas,
                "CUB": lambda rig: rig.cub(folder / "peer_kernels.so"),
                "memtune": lambda rig: rig.through_header(folder, as_tuned=False),
                "dependent": lambda rig: rig.through_header(folder, as_tuned=True),
            },
        )
        times = race.us | ({"tuner": race.tuned_us} if race.tuned_us > 0 else {})
        return {"us": times, "faults": race.faults | compile_fault}

    return time_row


def best_library(row: Row) -> float | None:
    return min((row["us"][name] for name in LIBRARIES if name in row["us"]), default=None)


def table_line(problem: Problem, row: Row) -> str:
    us, best = row["us"], best_library(row)

    def ratio(over: float | None, under: float | None, form: str) -> str:
        return form.format(over / under) if over and under else ""

    cells = [str(problem)]
    cells += [f"{us[name]:.2f}" if name in us else "failed" if name in row["faults"] else "" for name in COLUMNS]
    cells += [ratio(best, us.get(name), "{:.3f}") for name in ("memtune", "dependent")]
    cells += [ratio(us.get("copy") if problem.kernel != "matmul" else None, us.get("memtune"), "{:.1%}")]
    cells += [ratio(us.get("dependent"), us.get("tuner"), "{:.3f}")]
    return f"| {' | '.join(cells)} |"


def print_summary(rows: dict[Problem, Row]) -> None:
    timed = {p: r for p, r in rows.items() if best_library(r) and {"memtune", "dependent", "copy"} <= r["us"].keys()}
    bound = [problem for problem in timed if problem.kernel != "matmul"]
    groups = {
        "memory-bound rows of the table": [problem for problem in bound if problem in TABLE],
        "of them without window sums": [p for p in bound if p in TABLE and p.kernel != "window_sum"],
        "random memory-bound rows": [problem for problem in bound if problem not in [*TABLE, STENCIL]],
    }
    print("\nSpeed-up over the best library of each row (geometric mean):\n")
    for title, problems in groups.items():
        if problems:
            means = [
                statistics.geometric_mean((best_library(rows[p]) or 0) / rows[p]["us"][name] for p in problems)
                for name in ("memtune", "dependent", "copy")
            ]
            form = "- the {} {}: {:.3f}x, and {:.3f}x with dependent launch; a plain copy scores {:.3f}x"
            print(form.format(len(problems), title, *means))
    products = [problem for problem in timed if problem.kernel == "matmul" and "cuBLAS" in rows[problem]["us"]]
    for problems, peer in ((bound, "copy"), (products, "cuBLAS")):
        if problems:
            mean = statistics.geometric_mean(rows[p]["us"][peer] / rows[p]["us"]["dependent"] for p in problems)
            print(f"- as tuned, {len(problems)} rows average {mean:.3f} of the speed of {peer}")
    if leads := {p: (best_library(row) or 0) / row["us"]["dependent"] for p, row in timed.items()}:
        last = min(leads, key=lambda problem: leads[problem])
        print(f"- the least lead over the best library is {leads[last]:.3f}x, at {last}")
    for problem, row in rows.items():
        for name, fault in row["faults"].items():
            print(f"- {problem}, {name}: {fault}")


def report_failure(build: Future[None]) -> None:
    if error := build.exception():
        print(error, file=sys.stderr)


def measure(problems: list[Problem], tuner: Tuner, options: argparse.Namespace, folder: Path) -> dict[Problem, Row]:
    start = time.monotonic()
    limit_s = 0 if options.no_compiled else options.compile_limit
    workers = RowWorkers(problems, functools.partial(prepare, folder), limit_s)
    rows = {}
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            builds = [pool.submit(shared_library, BENCH / "peer_kernels.cu", folder / "peer_kernels.so")]
            for problem in one_for_each_library(problems):
                builds.append(pool.submit(tuner.build_library, problem, folder))
        for build in builds:
            report_failure(build)
        workers.wait()
        print(f"compiled in {time.monotonic() - start:.0f} s", file=sys.stderr)

        headings = ["problem", *COLUMNS, "best library / memtune", "/ dependent", "of copy", "dependent / tuner"]
        print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}", flush=True)
        for problem in problems:
            row = rows[problem] = workers.time(problem)
            print(table_line(problem, row), flush=True)
            if options.log:
                with options.log.open("a") as log:
                    print(json.dumps({"problem": str(problem)} | row), file=log)
    finally:
        workers.end()
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memtune", help="the program")
    parser.add_argument("--results", type=Path, default=ROOT / "results")
    parser.add_argument("--rows", default="", metavar="REGEX", help="only the rows that match, as in 'transpose u8'")
    parser.add_argument(
        "--random", type=int, nargs="+", metavar="SEED", help="three shapes a kernel for each seed, not the table"
    )
    parser.add_argument("--no-tune", action="store_true", help="an untuned problem gets the header's nearest entry")
    parser.add_argument("--no-compiled", action="store_true", help="leave out torch.compile")
    parser.add_argument("--compile-limit", type=float, default=100, metavar="SECONDS", help="for each torch.compile")
    parser.add_argument("--log", type=Path, help="append each row to this file, as a line of JSON")
    options = parser.parse_args()

    problems = [p for seed in options.random for p in random_problems(seed)] if options.random else [*TABLE, STENCIL]
    problems = [problem for problem in problems if re.search(options.rows, str(problem))]
    if not problems:
        parser.error("no row matches --rows")
    tuner = Tuner(options.memtune, options.results)
    if not options.no_tune:
        tuner.tune_missing(problems)
    with tempfile.TemporaryDirectory() as folder:
        rows = measure(problems, tuner, options, Path(folder))
    gpus = {row["gpu"] for row in rows.values() if "gpu" in row}
    print(f"\nMicroseconds on {', '.join(gpus)}. `memtune` is the winner with Launch::ordinary, `dependent` as tuned.")
    print_summary(rows)
    sys.exit(0 if all({"memtune", "dependent"} <= row["us"].keys() for row in rows.values()) else 1)


if __name__ == "__main__":
    main()
