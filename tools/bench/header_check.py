#!/usr/bin/env python3
"""Checks generated headers on a GPU, as users build and call them. Needs nvcc, and compute-sanitizer for its parts.

shapes     each built-in at random shapes and pointer offsets, in graphs and in chains, built with -arch=native and
           with no -arch
selection  the host's time to choose an entry
examples   each kernel of examples/, tuned briefly if it has no result
memcheck   every entry of each built-in's table, and a few small shapes, under that tool
racecheck  the same
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tuned_headers import ARGUMENTS, BENCH, ROOT, Tuner, nvcc

BUILT_INS = sorted(ARGUMENTS)  # general_kernels.py checks the families' headers
SANITIZERS = ["memcheck", "racecheck"]


def build_builtin(tuner: Tuner, kernel: str, folder: Path, *options: str) -> None:
    tuner.write_header(kernel, folder / "tuned.cuh")
    nvcc(BENCH / "header_check/builtin.cu", folder / "check", f"-DKERNEL={kernel}", *options)


def example_spaces() -> list[Path]:
    return sorted([*ROOT.glob("examples/*/space.yaml"), *ROOT.glob("examples/*/*.json")])


def build_examples(tuner: Tuner, folder: Path, architecture: str) -> None:
    for space in example_spaces():
        header = folder / f"{space.parent.name}.cuh"
        if tuner.write_header(str(space), header)["results"] == 0:
            command = [tuner.program, str(space), "--budget", "4", "--results", str(tuner.results)]
            if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != 0:
                print(f"{space.parent.name} could not be tuned; its general variant is checked")
        tuner.write_header(str(space), header)
    nvcc(BENCH / "header_check/examples.cu", folder / "check", architecture)


def passes(title: str, command: list[str], limit_s: float) -> bool:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=limit_s, check=False)
    except subprocess.TimeoutExpired:
        print(f"FAILED {title}: over {limit_s:g} s", flush=True)
        return False
    verdict = "passed" if done.returncode == 0 else "FAILED"
    print(f"{verdict} {title}: {(done.stdout + done.stderr).strip()[-3000:]}", flush=True)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("memtune", help="the program")
    parser.add_argument("--results", type=Path, default=ROOT / "results", help="of the built-ins; it is only read")
    parser.add_argument("--parts", default="shapes,selection,examples,memcheck,racecheck")
    parser.add_argument("--kernels", default=",".join(BUILT_INS))
    parser.add_argument("--shapes", type=int, default=200)
    parser.add_argument("--arch", default="native", help="for nvcc")
    parser.add_argument("--limit", type=float, default=60, metavar="SECONDS", help="for each program")
    options = parser.parse_args()
    parts, kernels = options.parts.split(","), options.kernels.split(",")
    if unknown := set(parts) - {"shapes", "selection", "examples", *SANITIZERS}:
        parser.error(f"unknown part {unknown.pop()}")
    tuner = Tuner(options.memtune, options.results)
    architecture = f"-arch={options.arch}"

    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(os.cpu_count()) as pool:
        folder = Path(temporary)
        builds = {}
        if "examples" in parts:
            examples_tuner = Tuner(options.memtune, folder / "results")
            builds["examples"] = pool.submit(build_examples, examples_tuner, folder / "examples", architecture)
        for kernel in kernels if parts != ["examples"] else []:
            builds[kernel] = pool.submit(build_builtin, tuner, kernel, folder / kernel, architecture, "-lineinfo")
            if "shapes" in parts:
                name = f"{kernel} with no -arch"
                builds[name] = pool.submit(build_builtin, tuner, kernel, folder / name)
        programs = {name: str(folder / name / "check") for name, build in builds.items() if not build.exception()}
        for name in builds.keys() - programs.keys():
            print(f"FAILED to build {name}: {builds[name].exception()}", flush=True)

        runs = [("examples", [programs.pop("examples")])] if "examples" in programs else []
        if "shapes" in parts:
            runs += [(name, [program, "shapes", str(options.shapes)]) for name, program in programs.items()]
        for tool in sorted(set(SANITIZERS) & set(parts)):
            sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", "--print-limit", "3"]
            # The checking program's own kernels are in the namespace `checked`.
            sanitizer += ["--kernel-name-exclude", "kns=_ZN7checked"]
            runs += [
                (f"{k} under {tool}", [*sanitizer, programs[k], "winners", "12"]) for k in kernels if k in programs
            ]
        verdicts = list(pool.map(lambda run: passes(run[0], run[1], options.limit), runs))
        # One at a time, since this is timed.
        for kernel in kernels if "selection" in parts else []:
            if kernel in programs:
                verdicts.append(passes(f"{kernel}'s selection", [programs[kernel], "selection", "1000"], options.limit))
    sys.exit(0 if all(verdicts) and not any(build.exception() for build in builds.values()) else 1)


if __name__ == "__main__":
    main()
