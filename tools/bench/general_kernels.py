#!/usr/bin/env python3
"""Tunes problems of permute, map, reduce and stencil, checks their headers against NumPy, and times the libraries.

Needs a GPU, nvcc and NumPy; for the libraries, PyTorch and CuPy.
"""

import argparse
import functools
import json
import math
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path

import general_check
from general_problems import TABLE, GeneralProblem, random_problems
from peers import report_failure
from row_workers import Row, RowWorkers
from tuned_headers import BENCH, Tuner, run_tool, shared_library

LIBRARIES = ["PyTorch", "compiled", "CUB", "ndimage"]
START = time.monotonic()


def figures_of(result: Row) -> Row:
    best, ceiling = result["best"], result["ceiling"] or {"time_us": math.nan}
    return {"tuned_us": best["time_us"], "winner": best["config"], "ceiling_us": ceiling["time_us"]}


def tune_alone(problem: GeneralProblem, tuner: Tuner, cache: Path) -> Row:
    """As a user does, and with empty caches."""
    command = [tuner.program, problem.kernel, *problem.flags, "--results", str(tuner.results), "--json"]
    start = time.monotonic()
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, env=os.environ | {"MEMTUNE_CACHE_DIR": str(cache)}
    )
    if done.returncode != 0:
        return {"fault": done.stderr.strip()[-600:]}
    result = json.loads(done.stdout)
    return figures_of(result) | {"tuning_s": time.monotonic() - start, "failures": result["failures"]}


def tune_together(problems: list[GeneralProblem], tuner: Tuner) -> dict[GeneralProblem, Row]:
    """In one batch, where a problem is measured while others compile. None starts from another's winners."""
    tuner.run_batch([{"kernel": p.kernel, "sizes": p.entries} for p in problems], "--fresh", "--overlap=6")
    shown = json.loads(run_tool([tuner.program, "show", "--results", str(tuner.results), "--json"]))
    rows = {}
    for problem in problems:
        found = [result for result in shown["results"] if problem.has_result(result)]
        rows[problem] = figures_of(found[0]) if len(found) == 1 else {"fault": f"the batch left {len(found)} results"}
    return rows


def check(problem: GeneralProblem, folder: Path, tuner: Tuner, options: argparse.Namespace) -> str:
    library = general_check.build_library(problem, tuner, folder)
    return general_check.check(problem, library, options.shapes, not options.no_own_shape)


def prepare(folders: dict[GeneralProblem, Path], limit_s: float, problem: GeneralProblem) -> Callable[[], Row]:
    import general_peers

    return general_peers.prepare(problem, folders[problem], limit_s)


def check_and_time(rows: dict[GeneralProblem, Row], folder: Path, tuner: Tuner, options: argparse.Namespace) -> None:
    """Every build, check and compile shares the cores. Timing begins once they have all ended."""
    folders = {problem: folder / str(n) for n, (problem, row) in enumerate(rows.items()) if "fault" not in row}
    raced = [] if options.no_libraries else list(folders)
    limit_s = 0 if options.no_compiled else options.compile_limit
    # Stencils take the longest to compile, and come last in both lists of problems.
    workers = RowWorkers(reversed(raced), functools.partial(prepare, folders), limit_s)
    try:
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            builds: list[Future[None]] = [
                pool.submit(general_check.build_cub, p, folders[p]) for p in raced if general_check.cub_sizes(p)
            ]
            if raced:
                builds.append(pool.submit(shared_library, BENCH / "peer_kernels.cu", folder / "peer_kernels.so"))
            largest_first = sorted(folders, key=lambda problem: -math.prod(problem.input_shapes[0]))
            checks = {p: pool.submit(check, p, folders[p], tuner, options) for p in largest_first}
        for problem, future in checks.items():
            error = future.exception()
            rows[problem] |= {"fault": str(error)[-600:]} if error else {"check": future.result()}
        for build in builds:
            report_failure(build)
        note("checked")
        workers.wait()
        note("compiled")
        for problem in raced:
            rows[problem] |= workers.time(problem)
            write_log(rows, options.log)
        note("timed")
    finally:
        workers.end()


def note(step: str) -> None:
    print(f"{step} after {time.monotonic() - START:.0f} s", file=sys.stderr, flush=True)


def write_log(rows: dict[GeneralProblem, Row], path: Path | None) -> None:
    if path:
        path.write_text(json.dumps({str(problem): row for problem, row in rows.items()}, indent=1))


def lead_of(row: Row) -> float | None:
    us = row.get("us", {})
    best = min((us[name] for name in LIBRARIES if name in us), default=None)
    return best / us["memtune"] if best and "memtune" in us else None


def print_table(rows: dict[GeneralProblem, Row]) -> None:
    timed = ["copy", *LIBRARIES, "memtune"] if any("us" in row for row in rows.values()) else []
    headings = ["problem", "tuning, s", "winner", "of ceiling", *timed, *["best library / memtune"] * bool(timed)]
    print(f"| {' | '.join(headings)} | header |\n|---|{'--:|' * (len(headings) - 1)}---|")
    for problem, row in rows.items():
        cells = [str(problem), f"{row['tuning_s']:.1f}" if "tuning_s" in row else "", "", ""]
        if "tuned_us" in row:
            cells[2:] = [f"{row['tuned_us']:.1f}", f"{row['ceiling_us'] / row['tuned_us']:.0%}"]
        us, faults = row.get("us", {}), row.get("faults", {})
        cells += [f"{us[name]:.1f}" if name in us else "failed" * (name in faults) for name in timed]
        cells += [f"{lead_of(row) or 0:.2f}"] * bool(timed)
        print(f"| {' | '.join(cells)} | {row.get('fault') or row.get('check', '')} |")
    print()


def print_summary(rows: dict[GeneralProblem, Row]) -> None:
    if gpus := {row["gpu"] for row in rows.values() if "gpu" in row}:
        print(f"Microseconds on {', '.join(gpus)}.\n")
    for kernel in dict.fromkeys(problem.kernel for problem in rows):
        shares = [r["ceiling_us"] / r["tuned_us"] for p, r in rows.items() if p.kernel == kernel and "tuned_us" in r]
        if shares:
            median = statistics.median(shares)
            print(f"- {kernel}: a median of {median:.0%} of the ceiling, and at least {min(shares):.0%}")
    leads = [(lead, row["us"]) for row in rows.values() if (lead := lead_of(row))]
    groups = {
        "over the best library": [lead for lead, _ in leads],
        "where it takes over twice a copy's time": [
            lead for lead, us in leads if lead * us["memtune"] > 2 * us.get("copy", math.inf)
        ],
    }
    for title, group in groups.items():
        if group:
            print(
                f"- {title}, {len(group)} rows: {statistics.geometric_mean(group):.2f}x, and at least {min(group):.2f}x"
            )
    if times := [row["tuning_s"] for row in rows.values() if "tuning_s" in row]:
        print(f"- tuning takes a median of {statistics.median(times):.1f} s, and at most {max(times):.1f} s")
    for problem, row in rows.items():
        for name, fault in row.get("faults", {}).items():
            print(f"- {problem}, {name}: {fault}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memtune", help="the program")
    parser.add_argument("--results", type=Path, help="where to keep the results (default: nowhere)")
    parser.add_argument("--rows", default="", metavar="REGEX", help="only the rows that match, as in 'permute u8'")
    parser.add_argument("--random", type=int, metavar="SEED", help="random problems, not the table")
    parser.add_argument("--each", type=int, default=15, metavar="N", help="random problems for each kernel")
    parser.add_argument("--together", action="store_true", help="tune in one batch: quicker, but no tuning is timed")
    parser.add_argument("--shapes", type=int, default=200, metavar="N", help="other shapes to check each header at")
    parser.add_argument("--no-own-shape", action="store_true", help="check only at those, which is much quicker")
    parser.add_argument("--no-libraries", action="store_true", help="time only against memtune's own ceiling")
    parser.add_argument("--no-compiled", action="store_true", help="leave out torch.compile")
    parser.add_argument("--compile-limit", type=float, default=100, metavar="SECONDS", help="for each torch.compile")
    parser.add_argument("--log", type=Path, help="write the rows to this file, as JSON")
    options = parser.parse_args()

    problems = TABLE if options.random is None else random_problems(options.random, options.each)
    problems = [problem for problem in problems if re.search(options.rows, str(problem))]
    if not problems:
        parser.error("no row matches --rows")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tuner = Tuner(options.memtune, options.results or folder / "results")
        if options.together:
            rows = tune_together(problems, tuner)
        else:
            rows = {problem: tune_alone(problem, tuner, folder / f"cache{n}") for n, problem in enumerate(problems)}
        note("tuned")
        write_log(rows, options.log)
        check_and_time(rows, folder, tuner, options)
    print_table(rows)
    print_summary(rows)
    write_log(rows, options.log)
    sys.exit(any("fault" in row or "memtune" not in row.get("us", {"memtune"}) for row in rows.values()))


if __name__ == "__main__":
    main()
