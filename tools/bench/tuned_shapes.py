#!/usr/bin/env python3
"""Whether headers keep the tuner's times: each stored winner, called through its header and timed by another clock.

The stored times may be from another card, so `memtune gate` first has the tuner time the winners again on this one.
Results with pitches of their own are left out. Needs a GPU, nvcc and PyTorch.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tuned_headers import ARGUMENTS, ROOT, Problem, Tuner, one_for_each_library

TOLERANCE = 0.02


def tuners_times_us(tuner: Tuner) -> dict[Problem, float]:
    command = [tuner.program, "gate", *ARGUMENTS, "--results", str(tuner.results), "--json"]
    # Its exit code says whether the times are as stored, which does not matter here.
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise SystemExit(done.stderr)
    times = {}
    for finding in json.loads(done.stdout)["results"]:
        if "time_us" not in finding:
            raise SystemExit(f"{finding['title']}: {finding['objections']}")
        result = json.loads(Path(finding["file"]).read_text())
        kernel, sizes = result["kernel"], result["problem"]
        dtype = sizes.get("dtype", "u8" if kernel in ("copy", "window_sum") else "f32")
        problem = Problem(kernel, dtype, tuple(sizes[name] for name in Problem.extents_of(kernel)))
        as_called = problem.sizes | {"pitch": sizes.get("cols")}
        if result["cache"] == "cold" and all(as_called.get(name, size) == size for name, size in sizes.items()):
            times[problem] = finding["time_us"]
    return times


def print_summary(ratios: dict[Problem, float]) -> None:
    print(f"\n| kernel | problems | within {TOLERANCE:.0%} | median | least | most |\n|---|--:|--:|--:|--:|--:|")
    for kernel in dict.fromkeys(problem.kernel for problem in ratios):
        own = [ratio for problem, ratio in ratios.items() if problem.kernel == kernel]
        close = sum(abs(ratio - 1) <= TOLERANCE for ratio in own)
        print(f"| `{kernel}` | {len(own)} | {close} | {statistics.median(own):.3f} | {min(own):.3f} | {max(own):.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memtune", help="the program")
    parser.add_argument("--results", type=Path, default=ROOT / "results", help="it is only read")
    options = parser.parse_args()

    import one_clock

    tuner = Tuner(options.memtune, options.results)
    problems = tuners_times_us(tuner)
    ratios = {}
    faults = 0
    with tempfile.TemporaryDirectory() as temporary:
        folders = {problem: Path(temporary) / problem.dtype for problem in problems}
        with ThreadPoolExecutor() as pool:
            to_build = one_for_each_library(problems)
            list(pool.map(lambda problem: tuner.build_library(problem, folders[problem]), to_build))
        print("| problem | tuner | header | ratio |\n|---|--:|--:|--:|")
        for problem, folder in folders.items():
            through_header = partial(one_clock.Rig.through_header, folder=folder, as_tuned=True)
            race = one_clock.race(problem, {"header": through_header}, as_tuner=True)
            if race.faults:
                faults += 1
                print(f"| {problem} | failed: {race.faults['header']} | | |", flush=True)
            elif race.tuned_us > 0:
                ratios[problem] = race.us["header"] / problems[problem]
                cells = f"{problems[problem]:.2f} | {race.us['header']:.2f} | {ratios[problem]:.3f}"
                print(f"| {problem} | {cells} |", flush=True)
    print_summary(ratios)
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
