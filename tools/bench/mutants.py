#!/usr/bin/env python3
"""How many wrong variants memtune stores as serving a size at which they are wrong. Needs a GPU and CuPy.

Every mutant that survives a search is tuned again among so few that it is stored, unless memtune objects.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from mutant_oracle import NARROW_TYPES, judge_all
from mutant_sources import EXAMPLES, EXAMPLES_FOLDER, Example, Mutant, Sizes, mutants_of

# A result keeps five variants, and one is the original.
GROUP_SIZE = 4


def write_space(example: Example, mutants: list[Mutant], groups: list[list[int]], folder: Path) -> Path:
    """The example at one variant. The mutant is chosen by GROUP, a problem entry, and SLOT, which is 0 for none."""
    shutil.copytree(EXAMPLES_FOLDER / example.name, folder)
    before, original, after = example.parts()
    text = before + "#if SLOT == 0\n" + original
    headers = []
    for group, numbers in enumerate(groups):
        for slot, number in enumerate(numbers, 1):
            text += f"#elif GROUP == {group} && SLOT == {slot}\n{mutants[number].region}"
            if mutants[number].kind == "narrower accumulator":
                headers.append(f"(GROUP == {group} && SLOT == {slot})")
    prelude = f"#if {' || '.join(headers)}\n{NARROW_TYPES}#endif\n" if headers else ""
    (folder / example.source).write_text(f"{prelude}{text}#else\n{original}#endif\n{after}")

    slots = max(map(len, groups)) + 1
    parameters = "".join(f"  {name}: [{value}]\n" for name, value in example.variant.items())
    space = (folder / "space.yaml").read_text().replace("macros: []", "macros: [GROUP, SLOT]")
    space = re.sub(
        r"^parameters:.*\n(  .*\n)+", f"parameters:\n{parameters}  SLOT: range({slots})\n", space, flags=re.M
    )
    space = re.sub(
        r"^problem:.*\n", f"problem:\n  GROUP: {{default: 0, values: {list(range(len(groups)))}}}\n", space, flags=re.M
    )
    (folder / "space.yaml").write_text(re.sub(r"^baseline:.*\n", "", space, flags=re.M))
    return folder / "space.yaml"


def tune(memtune: str, example: Example, mutants: list[Mutant], groups: list[list[int]], folder: Path) -> list[Any]:
    space = write_space(example, mutants, groups, folder)
    flags = [f"--{name}={size}" for name, size in example.tuned.items()]
    flags += ["--GROUP=" + ",".join(map(str, range(len(groups)))), "--strategy=exhaustive", "--cache=warm", "--json"]
    run = subprocess.run([memtune, str(space), *flags], cwd=folder, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        raise RuntimeError(f"{example.name}: {run.stderr[-1000:]}")
    results = json.loads(run.stdout)
    return results if isinstance(results, list) else [results]


def stored_mutants(memtune: str, example: Example, mutants: list[Mutant], folder: Path) -> dict[int, Any]:
    """Each stored mutant's entry in a result."""
    everyone = list(range(1, len(mutants)))
    search = tune(memtune, example, mutants, [everyone], folder / "search")[0]
    broken = [failure for failure in search["failures"] if failure["outcome"] == "compile_failed"]
    if broken:
        raise RuntimeError(f"{example.name}: a mutant does not compile: {broken[0]}")
    stored = {each["config"]["SLOT"]: each for each in [search["best"], *search["runners_up"]]}
    settled = set(stored) | {failure["config"]["SLOT"] for failure in search["failures"]}
    waiting = [number for number in everyone if number not in settled]
    groups = [waiting[i : i + GROUP_SIZE] for i in range(0, len(waiting), GROUP_SIZE)]
    for numbers, result in zip(
        groups, tune(memtune, example, mutants, groups, folder / "groups") if groups else [], strict=True
    ):
        for entry in [result["best"], *result["runners_up"]]:
            if 0 < entry["config"]["SLOT"] <= len(numbers):
                stored[numbers[entry["config"]["SLOT"] - 1]] = entry
    stored.pop(0, None)
    return stored


def serves(entry: Any, example: Example, sizes: Sizes) -> bool:
    most = entry.get("verified_up_to", {})
    is_within = all(size <= most.get(name, size) for name, size in sizes.items())
    return sizes == example.tuned or (entry["valid_at_other_sizes"] and is_within)


def verdicts_of(seed: int, uses_sanitizer: bool, kept: Path | None) -> dict[str, list[list[Sizes]]]:
    if kept and kept.exists():
        return dict(json.loads(kept.read_text()))
    # In a process of its own, whose context is gone before anything is tuned.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as pool:
        wrong, was_sanitized = pool.submit(judge_all, seed, Path(scratch), uses_sanitizer).result()
    print(f"compute-sanitizer {'ran' if was_sanitized else 'did not run in full'}", flush=True)
    for name, found in wrong.items():
        if found[0]:
            raise RuntimeError(f"the oracle calls the original {name} wrong at {found[0]}")
    if kept:
        kept.write_text(json.dumps(wrong))
    return wrong


def missed_by(program: str, example: Example, mutants: list[Mutant], wrong: list[list[Sizes]]) -> list[str]:
    """The kinds of the mutants that are stored as serving a size where they are wrong."""
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        stored = stored_mutants(str(Path(program).resolve()), example, mutants, Path(scratch))
    missed = [
        number
        for number, entry in sorted(stored.items())
        if any(serves(entry, example, sizes) for sizes in wrong[number])
    ]
    right = [number for number in range(1, len(mutants)) if not wrong[number]]
    print(
        f"{program}, {example.name}: {len(stored)} stored, {len(missed)} where wrong {missed}; never seen wrong: "
        f"{sum(number in stored for number in right)} of {len(right)} stored; {time.monotonic() - start:.0f} s",
        flush=True,
    )
    return [mutants[number].kind for number in missed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", help="the memtune programs to compare")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-sanitizer", action="store_true", help="count every dropped barrier as a race instead")
    parser.add_argument("--verdicts", type=Path, help="a file that keeps the oracle's verdicts for this seed")
    arguments = parser.parse_args()
    mutants = {example.name: mutants_of(example, arguments.seed) for example in EXAMPLES}
    wrong = verdicts_of(arguments.seed, not arguments.no_sanitizer, arguments.verdicts)
    judged = [pair for name, each in mutants.items() for pair in zip(each[1:], wrong[name][1:], strict=True)]
    columns = {
        "mutants": Counter(mutant.kind for mutant, _ in judged),
        "wrong somewhere": Counter(mutant.kind for mutant, found in judged if found),
    }
    for program in arguments.programs:
        columns[f"stored where wrong by {program}"] = Counter(
            kind
            for example in EXAMPLES
            for kind in missed_by(program, example, mutants[example.name], wrong[example.name])
        )
    print(f"\n| mutation | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for kind in sorted(columns["mutants"]):
        print(f"| {kind} | {' | '.join(str(column[kind]) for column in columns.values())} |")
    print(f"| all | {' | '.join(str(column.total()) for column in columns.values())} |")


if __name__ == "__main__":
    main()
