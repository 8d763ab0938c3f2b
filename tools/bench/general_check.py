"""Builds a general problem's header and CUB's rival into libraries, and checks the header against NumPy."""

import ctypes
import math
import random
from pathlib import Path

import numpy as np
from general_problems import PRECISION, STORED, Array, GeneralProblem, random_array, stored
from tuned_headers import BENCH, CPP_TYPES, Tuner, run_tool, shared_library

TYPES = CPP_TYPES | {"i16": "short", "u64": "unsigned long long", "bf16": "__nv_bfloat16"}

# The first three are those of tuned_headers.WRAPPER. `p` holds the output and the inputs, and `s` the sizes.
WRAPPER = """#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "tuned.cuh"
extern "C" int run(void** p, const long long* s, void* scratch, cudaStream_t stream, int as_tuned) {{
  return memtune::{kernel}({arguments}, stream, as_tuned ? memtune::Launch::as_tuned : memtune::Launch::ordinary);
}}
extern "C" std::size_t scratch_bytes(const long long* s) {{ return {scratch_bytes}; }}
extern "C" double tuned_us(void** p, const long long* s, void* scratch) {{
  const auto choice = memtune::{kernel}_choice({arguments});
  return choice.match == memtune::Match::model && choice.distance == 0 ? choice.entry->time_us : 0;
}}
// Runs on the host's arrays, and says what served: 2 for a winner, 1 for the fallback and 0 for the baseline.
extern "C" int run_from_host(void** host, const std::size_t* bytes, int count, const long long* s, int* served) {{
  void* p[10] = {{}};
  for (int i = 0; i < count; ++i) {{
    cudaMalloc(p + i, bytes[i]);
    cudaMemcpy(p[i], host[i], bytes[i], cudaMemcpyHostToDevice);
  }}
  void*& scratch = p[9];
  cudaMalloc(&scratch, scratch_bytes(s));
  const auto choice = memtune::{kernel}_choice({arguments});
  *served = choice.match == memtune::Match::model ? 2 : choice.entry != nullptr && choice.entry->time_us > 0;
  int error = run(p, s, scratch, nullptr, 1);
  if (error == 0) error = cudaMemcpy(host[0], p[0], bytes[0], cudaMemcpyDeviceToHost);
  for (void* memory : p) cudaFree(memory);
  return error;
}}
"""


def build_library(problem: GeneralProblem, tuner: Tuner, folder: Path) -> Path:
    tuner.write_header(problem.kernel, folder / "tuned.cuh", *problem.flags)
    sizes = ", ".join(f"s[{axis}]" for axis in range(len(problem.shape)))
    buffers = [f"({TYPES[problem.out_dtype]}*)p[0]"]
    buffers += [f"(const {TYPES[operand.dtype]}*)p[{i + 1}]" for i, operand in enumerate(problem.operands)]
    has_scratch = problem.kernel == "reduce"
    (folder / "call.cpp").write_text(
        WRAPPER.format(
            kernel=problem.kernel,
            arguments=", ".join([*buffers, *["scratch"] * has_scratch, sizes]),
            scratch_bytes=f"memtune::reduce_scratch_bytes({sizes})" if has_scratch else "0",
        )
    )
    library = folder / "call.so"
    run_tool(["nvcc", "-std=c++17", "-shared", "-Xcompiler=-fPIC", str(folder / "call.cpp"), "-o", str(library)])
    return library


def cub_sizes(problem: GeneralProblem) -> tuple[int, ...] | None:
    """As general_cub.cu takes them. CUB maps dense inputs of one shape, and reduces the last axes of one input."""
    points = math.prod(problem.shape)
    if problem.kernel == "map":
        is_dense = all(not o.transposed and o.shape_in(problem.shape) == problem.shape for o in problem.operands)
        return (points,) if is_dense else None
    if problem.kernel != "reduce" or problem.expression != "a":
        return None
    outputs = math.prod(problem.output_shape)
    return (outputs, points // outputs) if problem.axes[0] == len(problem.shape) - len(problem.axes) else None


def build_cub(problem: GeneralProblem, folder: Path) -> None:
    inputs = [TYPES[operand.dtype] for operand in problem.operands]
    macros = {"OUT": TYPES[problem.out_dtype], "IN": ", ".join(inputs), "OPERATION": problem.op}
    if problem.kernel == "map":
        parameters = ", ".join(f"Wide<{cpp_type}> {name}" for cpp_type, name in zip(inputs, "abc", strict=False))
        macros |= {"EXPRESSION": problem.expression, "PARAMETERS": parameters}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "problem.h").write_text("".join(f"#define {name} {text}\n" for name, text in macros.items()))
    shared_library(BENCH / "general_cub.cu", folder / "cub.so")


def run_from_host(library: ctypes.CDLL, problem: GeneralProblem, inputs: list[Array]) -> tuple[Array, int]:
    arrays = [np.full(problem.output_shape, 77, STORED[problem.out_dtype]), *inputs]
    pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
    sizes = (ctypes.c_size_t * len(arrays))(*(array.nbytes for array in arrays))
    shape = (ctypes.c_longlong * len(problem.shape))(*problem.shape)
    served = ctypes.c_int()
    if error := library.run_from_host(pointers, sizes, len(arrays), shape, ctypes.byref(served)):
        raise RuntimeError(f"at {problem.shape} the launcher returned error {error}")
    return arrays[0], served.value


def check_shape(library: ctypes.CDLL, problem: GeneralProblem, seed: int) -> int:
    """Raises if it is wrong or gives other bits a second time, and says what served, as run_from_host does."""
    draw = np.random.default_rng(seed)
    inputs = [random_array(s, o.dtype, draw) for s, o in zip(problem.input_shapes, problem.operands, strict=True)]
    first = problem.operands[0].dtype
    if problem.op not in ("sum", "mean") and first in PRECISION and seed % 2 == 1:
        inputs[0].reshape(-1)[draw.integers(0, inputs[0].size, 3)] = stored(np.array([np.nan]), first)[0]
    output, served = run_from_host(library, problem, inputs)
    if wrong := problem.count_wrong(output, problem.answer(inputs)):
        raise RuntimeError(f"at {problem.shape}, {wrong} of {output.size} outputs differ from NumPy's")
    if problem.kernel == "reduce" and run_from_host(library, problem, inputs)[0].tobytes() != output.tobytes():
        raise RuntimeError(f"at {problem.shape}, two runs give different bits")
    return served


def check(problem: GeneralProblem, path: Path, other_shapes: int, own_shape: bool) -> str:
    library = ctypes.CDLL(str(path))
    if own_shape and check_shape(library, problem, 0) != 2:
        raise RuntimeError("the header does not choose the winner at its own shape")
    draw = random.Random(1)
    others = [problem.resized(draw, round(2 ** draw.uniform(8, 19))) for _ in range(other_shapes)]
    served = [check_shape(library, other, seed) for seed, other in enumerate(others)]
    counts = f"the winner at {served.count(2)}, the fallback at {served.count(1)}"
    return f"right at {'its own and ' * own_shape}{other_shapes} other shapes; {counts}"
