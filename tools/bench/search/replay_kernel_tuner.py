#!/usr/bin/env python3
"""Replays Kernel Tuner's strategies over the recordings that search_bench takes, and scores them in the same way.

It uses Kernel Tuner's simulation mode, so it needs kernel_tuner and no GPU. A variant that a strategy asks for twice
counts once.
"""

import argparse
import csv
import json
import random
import statistics
import tempfile
import warnings
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np
from constraint import FunctionConstraint
from kernel_tuner.interface import strategy_map
from kernel_tuner.util import TuningBudget


def replay(recording: Path, strategy: str, budgets: list[int], seeds: int) -> list[float]:
    """For each budget, the mean of the optimum over the best time found."""
    rows = list(csv.DictReader(line for line in recording.read_text().splitlines() if not line.startswith("#")))
    names = [name for name in rows[0] if name not in ("time_ms", "status")]
    times = {tuple(int(row[name]) for name in names): float(row["time_ms"] or "inf") for row in rows}
    parameters = {name: sorted({variant[i] for variant in times}) for i, name in enumerate(names)}
    entries = {
        ",".join(map(str, variant)): dict(zip(names, variant, strict=True))
        | (
            {"time": time_ms}
            if time_ms < np.inf
            else {"time": "RuntimeFailedConfig", "__error__": "RuntimeFailedConfig"}
        )
        for variant, time_ms in times.items()
    }
    optimum = min(times.values())
    scores: list[list[float]] = []

    # One call of tune_kernel serves all the seeds, since building its search space takes longer than a search.
    def search_with_each_seed(space: Any, runner: Any, options: Any) -> list[Any]:
        for seed in range(seeds):
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002 - the strategies draw from the global generator
            runner.visited_results.clear()
            options["budget"] = TuningBudget(None, max(budgets))
            results = strategy_map[strategy].tune(space, runner, options)
            asked = dict.fromkeys(tuple(result[name] for name in names) for result in results)
            found = [times[variant] for variant in asked if variant in times]
            scores.append([optimum / min(found[:budget]) for budget in budgets])
        return []

    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "cache.json")
        heading = {"device_name": "replay", "kernel_name": "k", "tune_params_keys": names, "tune_params": parameters}
        cache.write_text(json.dumps(heading | {"objective": "time", "cache": entries}, indent=""))
        kernel_tuner.tune_kernel(
            "k",
            "__global__ void k() {}",
            1,
            [],
            parameters,
            restrictions=[FunctionConstraint(lambda *variant: variant in times)],
            strategy=type("EachSeed", (), {"tune": search_with_each_seed}),
            strategy_options={"max_fevals": max(budgets)},
            cache=str(cache),
            simulation_mode=True,
            quiet=True,
        )
    return [statistics.mean(column) for column in zip(*scores, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--strategy", default="hybrid_vndx")
    parser.add_argument("--budgets", nargs="+", type=int, default=[50, 100, 200])
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    def print_row(name: str, cells: list[str]) -> None:
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print(f"Replay: Kernel Tuner {kernel_tuner.__version__}, {options.strategy}, {options.seeds} seeds.\n")
    print_row("space", [f"at {budget}" for budget in options.budgets])
    print("|---" * (len(options.budgets) + 1) + "|")
    table = []
    for recording in options.recordings:
        table.append(replay(recording, options.strategy, options.budgets, options.seeds))
        print_row(recording.stem, [f"{score:.4f}" for score in table[-1]])
    print_row("**mean**", [f"{statistics.mean(column):.4f}" for column in zip(*table, strict=True)])


if __name__ == "__main__":
    main()
