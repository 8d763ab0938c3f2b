"""Times several ways to compute one problem: CUDA graphs over buffer sets that rotate through four times L2."""

import ctypes
import functools
import math
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import torch
from tuned_headers import Problem, round_up

ROUNDS = 7
WINDOW_US = 2000
# A contender this many times slower than the fastest is timed in two rounds only.
FAR_BEHIND = 10
# As in the tuner's windows. In a graph of 1,800 calls, a kernel of 1.3 us can take 1.6.
TUNERS_MOST_GRAPH_CALLS = 512
# The sums of a window stay below 2^15, and PyTorch does little with uint16.
TYPES = {"u8": torch.uint8, "u16": torch.int16, "i32": torch.int32, "i64": torch.int64}
TYPES |= {"f16": torch.float16, "f32": torch.float32, "f64": torch.float64}

# Computes the problem on one set of buffers, in the current stream, and gives the output.
Contender = Callable[[int], torch.Tensor]


def window_sums(image: torch.Tensor) -> torch.Tensor:
    rows, cols = image.shape[0] - 4, image.shape[1] - 3
    total = image[:rows, :cols].to(torch.int16)
    for k in range(1, 20):
        total = total + image[k // 4 : k // 4 + rows, k % 4 : k % 4 + cols]
    return total


def stencil(volume: torch.Tensor) -> torch.Tensor:
    p = torch.nn.functional.pad(volume, (1, 1, 1, 1, 1, 1))
    along_x = p[1:-1, 1:-1, :-2] + p[1:-1, 1:-1, 2:]
    along_y = p[1:-1, :-2, 1:-1] + p[1:-1, 2:, 1:-1]
    along_z = p[:-2, 1:-1, 1:-1] + p[2:, 1:-1, 1:-1]
    return 0.4 * volume + 0.1 * (along_x + along_y + along_z)


def formula_of(problem: Problem) -> Callable[..., torch.Tensor]:
    sum_type = TYPES[problem.output_type]
    formulas: dict[str, Callable[..., torch.Tensor]] = {
        "copy": lambda x: x.clone(),
        "transpose": lambda x: x.t().clone(memory_format=torch.contiguous_format),
        "row_sum": lambda x: x.sum(1, dtype=sum_type),
        "column_sum": lambda x: x.sum(0, dtype=sum_type),
        "window_sum": window_sums,
        "subtract3d": lambda a, b: a - b,
        "stencil3d": stencil,
        "matmul": lambda a, b: a @ b,
    }
    return formulas[problem.kernel]


def shapes_of(problem: Problem) -> list[tuple[int, ...]]:
    """The output's, then the inputs'."""
    s = problem.shape
    if problem.kernel == "matmul":
        return [(s[0], s[1]), (s[0], s[2]), (s[2], s[1])]
    outputs = {"transpose": s[::-1], "row_sum": s[:1], "column_sum": s[1:], "window_sum": (s[0] - 4, s[-1] - 3)}
    return [outputs.get(problem.kernel, s), s] + ([s] if problem.kernel == "subtract3d" else [])


def random_tensor(shape: tuple[int, ...], pitch: int, dtype: torch.dtype) -> torch.Tensor:
    whole = torch.empty((*shape[:-1], pitch), dtype=dtype, device="cuda")
    whole = whole.uniform_(-1, 1) if dtype.is_floating_point else whole.random_()
    return whole if pitch == shape[-1] else whole[..., : shape[-1]]


def buffer_set(problem: Problem) -> list[torch.Tensor]:
    sizes = problem.sizes
    output, *inputs = shapes_of(problem)
    tensors = [random_tensor(output, sizes.get("out_pitch", output[-1]), TYPES[problem.output_type])]
    return tensors + [random_tensor(s, sizes.get("in_pitch", s[-1]), TYPES[problem.dtype]) for s in inputs]


def address(tensor: torch.Tensor) -> ctypes.c_void_p:
    return ctypes.c_void_p(tensor.data_ptr())


def current_stream() -> ctypes.c_void_p:
    return ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)


def require_success(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"it returned error {status}")


class Rig:
    """One problem's buffers, and the contenders that can work on them."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.allocate(lambda: buffer_set(problem), list(problem.sizes.values()))

    def allocate(self, new_set: Callable[[], list[torch.Tensor]], sizes: list[int]) -> None:
        self.sets = [new_set()]
        self.bytes = sum(tensor.numel() * tensor.element_size() for tensor in self.sets[0])
        count = math.ceil(4 * torch.cuda.get_device_properties(0).L2_cache_size / self.bytes)
        self.sets += [new_set() for _ in range(count - 1)]
        self.pointers = [(ctypes.c_void_p * 9)(*map(address, tensors)) for tensors in self.sets]
        self.sizes = (ctypes.c_longlong * 12)(*sizes)
        self.tuned_us = 0.0

    def through_header(self, folder: Path, as_tuned: bool) -> Contender:
        return self.through_library(self.problem.library(folder), as_tuned)

    def through_library(self, path: Path, as_tuned: bool) -> Contender:
        library = ctypes.CDLL(str(path))
        library.scratch_bytes.restype = ctypes.c_size_t
        library.tuned_us.restype = ctypes.c_double
        scratch = torch.empty(library.scratch_bytes(self.sizes) + 1, dtype=torch.uint8, device="cuda")
        self.tuned_us = library.tuned_us(self.pointers[0], self.sizes, address(scratch))

        def run(i: int) -> torch.Tensor:
            stream = current_stream()
            require_success(library.run(self.pointers[i], self.sizes, address(scratch), stream, int(as_tuned)))
            return self.sets[i][0]

        return run

    def through_torch(self, function: Callable[..., torch.Tensor]) -> Contender:
        # Outputs that stay alive make the allocator rotate through memory as the other buffers do.
        outputs: dict[int, torch.Tensor] = {}

        def run(i: int) -> torch.Tensor:
            outputs[i] = function(*self.sets[i][1:])
            return outputs[i]

        return run

    def plain_copy(self, peer_kernels: Path) -> Contender:
        library = ctypes.CDLL(str(peer_kernels))
        half = (ctypes.c_longlong * 1)(self.bytes // 2)
        pairs = torch.zeros((len(self.sets), 2, round_up(half[0], 4096)), dtype=torch.uint8, device="cuda")
        pairs[:, 1].random_()

        def run(i: int) -> torch.Tensor:
            pointers = (ctypes.c_void_p * 2)(address(pairs[i, 0]), address(pairs[i, 1]))
            require_success(library.plain_copy(pointers, half, current_stream()))
            return pairs[i, 0]

        return run

    def cub(self, peer_kernels: Path) -> Contender | None:
        return self.through_cub(peer_kernels, f"{self.problem.kernel}_{self.problem.dtype}", self.sizes)

    def through_cub(self, library: Path, name: str, sizes: ctypes.Array[ctypes.c_longlong]) -> Contender | None:
        function = getattr(ctypes.CDLL(str(library)), name, None)
        if function is None:
            return None
        scratch = torch.empty(2**20, dtype=torch.uint8, device="cuda")

        def run(i: int) -> torch.Tensor:
            room = ctypes.c_size_t(scratch.numel())
            require_success(function(self.pointers[i], sizes, address(scratch), room, current_stream()))
            return self.sets[i][0]

        return run

    def cublas(self) -> Contender | None:
        """geam, gemv or gemm from the cuBLAS that PyTorch has loaded. To cuBLAS, every matrix here is transposed."""
        kernel, s = self.problem.kernel, self.problem.shape
        if self.problem.dtype != "f32" or kernel == "stencil3d":
            return None
        torch.cuda.current_blas_handle()
        blas = ctypes.CDLL(re.findall(r"/\S*/libcublas\.so\S*", Path("/proc/self/maps").read_text())[0])
        one, zero, minus_one = (ctypes.pointer(ctypes.c_float(x)) for x in (1, 0, -1))
        ones = torch.ones(max(s), device="cuda")

        def run(i: int) -> torch.Tensor:
            handle = ctypes.c_void_p(torch.cuda.current_blas_handle())
            out, a, b = (ctypes.c_void_p(pointer) for pointer in self.pointers[i][:3])
            if kernel == "transpose":
                status = blas.cublasSgeam(handle, 1, 0, s[0], s[1], one, a, s[1], zero, out, s[0], out, s[0])
            elif kernel == "subtract3d":
                width = s[1] * s[2]
                status = blas.cublasSgeam(handle, 0, 0, width, s[0], one, a, width, minus_one, b, width, out, width)
            elif kernel == "matmul":
                status = blas.cublasSgemm_v2(handle, 0, 0, s[1], s[0], s[2], one, b, s[1], a, s[2], zero, out, s[1])
            else:
                by_rows = int(kernel == "row_sum")
                status = blas.cublasSgemv_v2(handle, by_rows, s[1], s[0], one, a, s[1], address(ones), 1, zero, out, 1)
            require_success(status)
            return self.sets[i][0]

        return run

    def check(self, contender: Contender) -> None:
        kernel, s = self.problem.kernel, self.problem.shape
        expected = formula_of(self.problem)(*self.sets[0][1:])
        self.sets[0][0].fill_(math.nan if expected.is_floating_point() else 77)
        actual = contender(0)
        terms = {"row_sum": s[-1], "column_sum": s[0], "matmul": s[-1], "stencil3d": 7}.get(kernel, 0)
        if terms > 0 and expected.is_floating_point():
            is_right = torch.allclose(actual, expected, rtol=1e-5, atol=5e-7 * terms)
        else:
            is_right = torch.equal(actual, expected)
        if not is_right:
            raise RuntimeError("its result differs from PyTorch's")

    def window_of(self, contender: Contender, most_graph_calls: int | None) -> tuple[Callable[[], None], int]:
        """A function that runs whole rotations for about a window's time, and their number of calls."""
        contender(0)
        # One call's time is mostly the host's, unless the call is slow.
        call_us = max(2, self.bytes / 4e6, elapsed_us(lambda: contender(0)) - 300)
        calls = round_up(math.ceil(WINDOW_US / call_us), len(self.sets))
        step = most_graph_calls or calls
        graphs = [self.graph_of(contender, range(calls)[first : first + step]) for first in range(0, calls, step)]

        def replay() -> None:
            for graph in graphs:
                graph.replay()

        return replay, calls

    def graph_of(self, contender: Contender, calls: range) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(capture_error_mode="relaxed")
        try:
            for call in calls:
                contender(call % len(self.sets))
        finally:
            graph.capture_end()
        return graph


AnyRig = TypeVar("AnyRig", bound=Rig)


def elapsed_us(work: Callable[[], object]) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    work()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1000


@dataclass
class Race:
    us: dict[str, float] = field(default_factory=dict)  # the median of each contender that is right
    faults: dict[str, str] = field(default_factory=dict)  # what went wrong with the others
    tuned_us: float = 0  # the tuner's own time, if a header had this very problem


@functools.cache
def only_stream() -> torch.cuda.Stream:
    """Once PyTorch has worked in a second one, every launch of the process can take up to 0.4 us longer."""
    return torch.cuda.Stream()


def fill_l2() -> None:
    """With lines that belong to no contender."""
    torch.empty(torch.cuda.get_device_properties(0).L2_cache_size, dtype=torch.uint8, device="cuda").clone()


def race(problem: Problem, makers: dict[str, Callable[[Rig], Contender | None]], as_tuner: bool = False) -> Race:
    return race_on(lambda: Rig(problem), makers, as_tuner)


def race_on(
    new_rig: Callable[[], AnyRig], makers: dict[str, Callable[[AnyRig], Contender | None]], as_tuner: bool = False
) -> Race:
    """Each contender has buffers of its own, since one's cache hints can keep its input in L2 for the next.

    `as_tuner` fills L2 with unrelated data before each window, and keeps graphs as short as the tuner's.
    """
    outcome = Race()
    windows: dict[str, tuple[Callable[[], None], int]] = {}
    contenders = []  # they own the buffers that the graphs use
    with torch.cuda.stream(only_stream()):
        for name, make in makers.items():
            try:
                rig = new_rig()
                if contender := make(rig):
                    contenders.append((rig, contender))
                    if name != "copy":
                        rig.check(contender)
                    windows[name] = rig.window_of(contender, TUNERS_MOST_GRAPH_CALLS if as_tuner else None)
                    outcome.tuned_us = max(outcome.tuned_us, rig.tuned_us)
            except Exception as error:  # noqa: BLE001  Whatever one library does, the others are still timed.
                outcome.faults[name] = str(error)[:300]
                try:
                    torch.cuda.synchronize()
                except RuntimeError:
                    raise RuntimeError(f"{name} spoiled the context: {error}") from None
        samples: dict[str, list[float]] = {name: [] for name in windows}
        for done in range(ROUNDS):
            for name, (replay, calls) in windows.items():
                rivals = [min(times) for other, times in samples.items() if times and other != "copy"]
                if done >= 2 and min(samples[name]) > FAR_BEHIND * min(rivals, default=math.inf):
                    continue
                if as_tuner:
                    fill_l2()
                replay()  # keeps the GPU busy while the host queues the timed one
                samples[name].append(elapsed_us(replay) / calls)
    outcome.us = {name: statistics.median(times) for name, times in samples.items()}
    return outcome
