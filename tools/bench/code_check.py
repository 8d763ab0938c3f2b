#!/usr/bin/env python3
"""Tunes each source in tests/gpu/sources, and holds its header to nvcc's build of the untouched file.

The header is built by the host compiler, after macros that the sources use. Needs a GPU, nvcc and pyyaml.
"""

import argparse
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import yaml
from tuned_headers import CPP_TYPES, ROOT, Tuner, nvcc, run_tool

TYPES = CPP_TYPES | {"bf16": "__nv_bfloat16", "T": "float", "elem": "__nv_bfloat16"}

ORIGINAL = """#define main unused_main
#include "{source}"
#undef main
void run_original(void** buffers, int n) {{
  {fills}
  {entry}<<<n / {block}, {block}>>>({arguments});
}}
"""

CALLER = """#include <cuda_runtime_api.h>
#include <cstdio>
#include <vector>
#define EPS 0.5f
#define BLOCK 7
#define GAIN 9
#include "tuned.cuh"
void run_original(void** buffers, int n);
int main() {{
  const int n = {n};
  std::vector<float> data(n + 64), answers[2] = {{data, data}};
  void* buffers[4];
  for (int with_header = 0; with_header < 2; ++with_header) {{
    // The output is filled last, so `data` ends as what it held before the call.
    for (int b = 3; b >= 0; --b) {{
      void*& buffer = buffers[b];
      for (int i = 0; i < n + 64; ++i) data[i] = ((i + b) * 37 % 101 - 50) / 7.0f;
      cudaMalloc(&buffer, data.size() * 4);
      cudaMemcpy(buffer, data.data(), data.size() * 4, cudaMemcpyHostToDevice);
    }}
    if (!with_header) run_original(buffers, n);
    cudaError_t error = with_header ? memtune::{launcher}({arguments}) : cudaGetLastError();
    if (!error) error = cudaMemcpy(answers[with_header].data(), buffers[0], data.size() * 4, cudaMemcpyDeviceToHost);
    if (error) return std::puts(cudaGetErrorString(error)), 1;
  }}
  const bool is_same = std::memcmp(answers[0].data(), answers[1].data(), data.size() * 4) == 0;
  return is_same && answers[0] != data ? 0 : (std::puts("the answers differ, or nothing was written"), 1);
}}
"""


def write_programs(source: Path, space: dict[str, Any], launcher: str, folder: Path) -> list[str]:
    """Returns what nvcc needs besides the untouched file."""
    text = source.read_text()
    passed, to_kernel, fills = [], [], ""
    for position, argument in enumerate(space["arguments"]):
        name = argument["name"]
        passed.append(f"({TYPES[argument['type']]}*)buffers[{position}]" if "role" in argument else "n")
        if argument.get("constant"):
            scope = "".join(f"{each}::" for each in re.findall(r"namespace (\w+) \{", text))
            fills += f"cudaMemcpyToSymbol({scope}{name}, {passed[-1]}, sizeof {scope}{name}, 0, cudaMemcpyDefault);"
        else:
            to_kernel.append(passed[-1])
    block_name = str(space["launch"]["block"]).strip("[']")
    block = (space.get("baseline") or {}).get(block_name, space["parameters"][block_name][0])
    entry = re.sub(r"<(T|elem)>", lambda name: f"<{TYPES[name[1]]}>", space["kernel"]["entry"])
    original = ORIGINAL.format(source=source, fills=fills, entry=entry, block=block, arguments=", ".join(to_kernel))
    (folder / "original.cu").write_text(original)
    arguments = ", ".join(passed if "n" in passed else [*passed, "n"])
    (folder / "caller.cpp").write_text(CALLER.format(n=space["problem"]["n"], launcher=launcher, arguments=arguments))
    expects_macro = block_name in text and not re.search(rf"(define {block_name}|{block_name} =)", text)
    macros = [f"-D{block_name}={block}"] if expects_macro and len(block_name) > 2 else []
    return macros + (["--pre-include=cuda_bf16.h"] if "elem" in space["problem"] else [])


def check(case: Path, program: str, folder: Path, architecture: str, tunes: bool) -> str:
    space = yaml.safe_load(re.sub(r"ceil_div\(n, \w+\)", "0", (case / "space.yaml").read_text()))
    tuner = Tuner(program, folder / "results")
    try:
        # The tunings take turns at the GPU, so as much as possible is compiled before.
        run_tool([program, "check", str(case)])
        if tunes:
            run_tool([program, str(case), "--results", str(tuner.results)])
        tuner.write_header(str(case), folder / "tuned.cuh")
        options = write_programs(case / "k.cu", space, space.get("name", "k"), folder)
        target = f"-gencode=arch=compute_{architecture},code=sm_{architecture}"
        nvcc(folder / "original.cu", folder / "check", "-w", target, *options, str(folder / "caller.cpp"))
        if tunes:
            run_tool([str(folder / "check")])
    except RuntimeError as error:
        return f"FAILED {case.name}: {error}"
    return f"{'passed' if tunes else 'built'} {case.name}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memtune", help="the program")
    parser.add_argument("--only", default="*", metavar="PATTERN")
    parser.add_argument("--arch", default="90a", help="for the untouched files")
    parser.add_argument("--build-only", action="store_true", help="neither tune nor run, which needs no GPU")
    options = parser.parse_args()
    cases = sorted(path.parent for path in (ROOT / "tests/gpu/sources").glob(f"{options.only}/space.yaml"))
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(
            pool.map(
                lambda case: check(
                    case, options.memtune, Path(temporary) / case.name, options.arch, not options.build_only
                ),
                cases,
            )
        )
    print("\n".join(verdicts))
    sys.exit(1 if any(verdict.startswith("FAILED") for verdict in verdicts) else 0)


if __name__ == "__main__":
    main()
