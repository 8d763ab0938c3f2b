"""The way from a problem to a loadable library, as a user goes it: tune, write the header, build it with nvcc."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent.parent
CPP_TYPES = {"u8": "unsigned char", "u16": "unsigned short", "i32": "int", "i64": "long long"}
CPP_TYPES |= {"f16": "__half", "f32": "float", "f64": "double"}

# A launcher's arguments: `p` holds the output and the inputs, and `s` the sizes.
ARGUMENTS = {
    "copy": "(Out*)p[0], (In*)p[1], s[0]",
    "transpose": "(Out*)p[0], (In*)p[1], s[0], s[1], 1",
    "row_sum": "(Out*)p[0], (In*)p[1], scratch, s[0], s[1]",
    "column_sum": "(Out*)p[0], (In*)p[1], scratch, s[0], s[1]",
    "window_sum": "(Out*)p[0], (In*)p[1], s[0], s[1], s[2], s[3]",
    "subtract3d": "(Out*)p[0], (In*)p[1], (In*)p[2], s[0], s[1], s[2], s[2]",
    "stencil3d": "(Out*)p[0], (In*)p[1], s[0], s[1], s[2], s[2], 0.4f, 0.1f",
    "matmul": "(Out*)p[0], (In*)p[1], (In*)p[2], s[0], s[1], s[2], s[1], s[2], s[1], scratch",
}
SCRATCH_SIZES = {"row_sum": "s[0], s[1]", "column_sum": "s[0], s[1]", "matmul": "s[0], s[1], s[2], s[1], s[2], s[1]"}

WRAPPER = """#include "{kernel}_tuned.cuh"
using In = const {input_type};
using Out = {output_type};
extern "C" int run(void** p, const long long* s, void* scratch, cudaStream_t stream, int as_tuned) {{
  return memtune::{kernel}({arguments}, stream, as_tuned ? memtune::Launch::as_tuned : memtune::Launch::ordinary);
}}
extern "C" std::size_t scratch_bytes(const long long* s) {{ return {scratch_bytes}; }}
// The tuner's time, if this very problem was tuned on this GPU model.
extern "C" double tuned_us(void** p, const long long* s, void* scratch) {{
  const auto choice = memtune::{kernel}_choice({arguments});
  return choice.match == memtune::Match::model && choice.distance == 0 ? choice.entry->time_us : 0;
}}
"""


def round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


@dataclass(frozen=True)
class Problem:
    kernel: str
    dtype: str
    shape: tuple[int, ...]  # n; rows and cols; planes, rows and cols; or m, n and k

    def __str__(self) -> str:
        return f"{self.kernel} {self.dtype} {' x '.join(map(str, self.shape))}"

    @property
    def output_type(self) -> str:
        if self.kernel == "window_sum":
            return "u16"
        return {"i32": "i64", "f16": "f32"}.get(self.dtype, self.dtype) if "sum" in self.kernel else self.dtype

    @staticmethod
    def extents_of(kernel: str) -> tuple[str, ...]:
        if kernel in ("subtract3d", "stencil3d"):
            return ("planes", "rows", "cols")
        return {"copy": ("n",), "matmul": ("m", "n", "k")}.get(kernel, ("rows", "cols"))

    @property
    def sizes(self) -> dict[str, int]:
        sizes = dict(zip(self.extents_of(self.kernel), self.shape, strict=True))
        if self.kernel == "window_sum":
            sizes |= {"in_pitch": round_up(sizes["cols"], 512), "out_pitch": round_up(sizes["cols"] - 3, 256)}
        return sizes

    def library(self, folder: Path) -> Path:
        return folder / f"{self.kernel}_{self.dtype}.so"


def one_for_each_library(problems: Iterable[Problem]) -> list[Problem]:
    return list({(problem.kernel, problem.dtype): problem for problem in problems}.values())


def run_tool(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)}\n{done.stdout[-1500:]}{done.stderr[-3000:]}")
    return done.stdout


def nvcc(source: Path, output: Path, *options: str) -> None:
    run_tool(["nvcc", "-std=c++17", "-O2", f"-I{output.parent}", *options, str(source), "-o", str(output)])


def shared_library(source: Path, output: Path) -> None:
    nvcc(source, output, "-arch=native", "-shared", "-Xcompiler=-fPIC")


@dataclass(frozen=True)
class Tuner:
    program: str
    results: Path

    def tune_missing(self, problems: Iterable[Problem]) -> None:
        """A problem whose job fails gets the header's nearest entry."""
        self.run_batch(
            [
                {"kernel": problem.kernel, "sizes": problem.sizes}
                | ({"types": problem.dtype} if problem.kernel in ("transpose", "row_sum", "column_sum") else {})
                for problem in problems
            ]
        )

    def run_batch(self, jobs: list[dict[str, Any]], *flags: str) -> None:
        """memtune reports those that fail."""
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as plan:
            json.dump({"kernels": jobs}, plan, indent=1)
            plan.flush()
            command = [self.program, "batch", plan.name, "--results", str(self.results), *flags]
            subprocess.run(command, stdout=sys.stderr, check=False)

    def write_header(self, space: str, path: Path, *form: str) -> dict[str, Any]:
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = ["--results", str(self.results), "--no-shipped", "--json", *form]
        report: dict[str, Any] = json.loads(run_tool([self.program, "header", space, "-o", str(path), *flags]))
        return report

    def build_library(self, problem: Problem, folder: Path) -> None:
        """It serves every problem of that kernel and type."""
        kernel = problem.kernel
        self.write_header(kernel, folder / f"{kernel}_tuned.cuh")
        source = problem.library(folder).with_suffix(".cu")
        scratch = f"memtune::{kernel}_scratch_bytes({SCRATCH_SIZES[kernel]})" if kernel in SCRATCH_SIZES else "0"
        source.write_text(
            WRAPPER.format(
                kernel=kernel,
                input_type=CPP_TYPES[problem.dtype],
                output_type=CPP_TYPES[problem.output_type],
                arguments=ARGUMENTS[kernel],
                scratch_bytes=scratch,
            )
        )
        shared_library(source, problem.library(folder))
