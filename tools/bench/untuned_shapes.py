#!/usr/bin/env python3
"""What a header loses at shapes that were not tuned: its nearest entry against tuning each shape directly.

Both are called through a header, and timed interleaved. Needs a GPU, nvcc and PyTorch.
"""

import argparse
import random
import shutil
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tuned_headers import ROOT, Problem, Tuner, round_up


def random_shapes(kernel: str, count: int, seed: int) -> list[Problem]:
    """From 2^18 to 2^25 elements, with sides in a ratio of up to 2^14; every other one has multiples of 16."""
    draw = random.Random(f"{kernel} {seed}")
    problems = []
    for i in range(count):
        area, ratio = draw.uniform(18, 25), draw.triangular(-14, 14)
        shape = tuple(round_up(round(2 ** ((area + sign * ratio) / 2)), 16 if i % 2 else 1) for sign in (1, -1))
        problems.append(Problem(kernel, "f32", shape))
    return problems


def compare(problems: list[Problem], nearest: Path, direct: Path) -> None:
    import one_clock

    ratios = []
    print("\n| problem | nearest entry | tuned directly | ratio | its time in tuning |\n|---|--:|--:|--:|--:|")
    for problem in problems:
        through_header = partial(one_clock.Rig.through_header, as_tuned=True)
        race = one_clock.race(problem, {each.name: partial(through_header, folder=each) for each in (nearest, direct)})
        us = race.us
        if race.faults or race.tuned_us == 0:
            print(f"| {problem} | failed: {race.faults or 'it was not tuned'} | | | |", flush=True)
            continue
        ratios.append(us["nearest"] / us["direct"])
        cells = f"{us['nearest']:.2f} | {us['direct']:.2f} | {ratios[-1]:.3f} | {race.tuned_us:.2f}"
        print(f"| {problem} | {cells} |", flush=True)
    if ratios:
        print(f"\nGeometric mean of {len(ratios)}: {statistics.geometric_mean(ratios):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memtune", help="the program")
    parser.add_argument("--results", type=Path, default=ROOT / "results", help="the tuned shapes; it is only read")
    parser.add_argument("--direct-results", type=Path, help="keep the direct tunings here, for another run")
    parser.add_argument("--kernels", default="transpose,row_sum")
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    groups = [random_shapes(kernel, options.count, options.seed) for kernel in options.kernels.split(",")]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        direct = Tuner(options.memtune, options.direct_results or folder / "results")
        # The direct tunings start from the same hints as a user's would.
        shutil.copytree(options.results, direct.results, dirs_exist_ok=True, ignore=shutil.ignore_patterns("trials"))
        direct.tune_missing(problem for problems in groups for problem in problems)
        tuners = {"nearest": Tuner(options.memtune, options.results), "direct": direct}
        with ThreadPoolExecutor() as pool:
            builds = [
                pool.submit(tuner.build_library, problems[0], folder / name)
                for name, tuner in tuners.items()
                for problems in groups
            ]
        for build in builds:
            build.result()
        for problems in groups:
            compare(problems, folder / "nearest", folder / "direct")
            tuned = list(options.results.glob(f"*/{problems[0].kernel}/*dtype=f32*.json"))
            print(f"The results hold {len(tuned)} tuned f32 shapes of {problems[0].kernel}, over all GPUs.")


if __name__ == "__main__":
    main()
