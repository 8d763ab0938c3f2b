"""The libraries' ways to compute a general problem, timed beside memtune's header on one clock."""

import contextlib
import ctypes
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import one_clock
import torch
from general_check import cub_sizes
from general_problems import PRECISION, GeneralProblem
from one_clock import Contender, Rig
from row_workers import Row, compiled_or_fault
from torch.nn import functional

TYPES = one_clock.TYPES | {"bf16": torch.bfloat16, "i16": torch.int16}
TORCH_MODES = {"zero": "constant", "clamp": "replicate", "mirror": "reflect", "wrap": "circular"}
SCIPY_MODES = {"valid": "constant", "zero": "constant", "clamp": "nearest"}


def padded(problem: GeneralProblem, x: torch.Tensor) -> torch.Tensor:
    """By PyTorch's own padding, which torch.compile fuses. That takes a batch and channels before the axes."""
    r, rank = problem.radius, len(problem.shape)
    if problem.border == "valid":
        return x
    if problem.border == "reflect":
        for axis in range(rank):
            x = torch.cat([x.narrow(axis, 0, r).flip(axis), x, x.narrow(axis, -r, r).flip(axis)], axis)
        return x
    planes = x.movedim(-1, 0)[None] if problem.channels > 1 else x[None, None]
    planes = functional.pad(planes, (r, r) * rank, TORCH_MODES[problem.border])[0]
    return planes.movedim(0, -1) if problem.channels > 1 else planes[0]


def formula_of(problem: GeneralProblem) -> Callable[..., torch.Tensor]:
    out_type = TYPES[problem.out_dtype]

    def terms(*arrays: torch.Tensor) -> Any:
        return problem.evaluated(list(arrays), {"silu": functional.silu, "relu": torch.relu})

    def reduced(*arrays: torch.Tensor) -> Any:
        if problem.op in ("sum", "mean"):
            return getattr(terms(*arrays), problem.op)(problem.axes, dtype=out_type)
        if problem.op in ("min", "max"):
            return getattr(terms(*arrays), "a" + problem.op)(problem.axes)
        return getattr(terms(*arrays), problem.op)(problem.axes[0])

    def permuted(x: torch.Tensor) -> Any:
        return x.permute(problem.axes).contiguous()

    def mapped(*arrays: torch.Tensor) -> Any:
        return terms(*arrays).to(out_type).contiguous()

    def stencil(x: torch.Tensor) -> Any:
        windows = problem.windows_of(padded(problem, x))
        if problem.op != "sum":
            return functools.reduce(torch.maximum if problem.op == "max" else torch.minimum, windows).contiguous()
        wide = torch.float64 if out_type == torch.float64 else torch.float32
        total: Any = sum(w.to(wide) * (k / problem.divisor) for w, k in zip(windows, problem.weights, strict=True))
        return (total if out_type.is_floating_point else total.round()).to(out_type).contiguous()

    formulas: dict[str, Callable[..., torch.Tensor]] = {
        "permute": permuted,
        "map": mapped,
        "reduce": reduced,
        "stencil": stencil,
    }
    return formulas[problem.kernel]


def buffer_set(problem: GeneralProblem) -> list[torch.Tensor]:
    shapes = [problem.output_shape, *problem.input_shapes]
    types = [problem.out_dtype, *(operand.dtype for operand in problem.operands)]
    return [one_clock.random_tensor(s, s[-1], TYPES[dtype]) for s, dtype in zip(shapes, types, strict=True)]


class GeneralRig(Rig):
    def __init__(self, problem: GeneralProblem) -> None:
        self.general = problem
        self.allocate(lambda: buffer_set(problem), list(problem.shape))

    def check(self, contender: Contender) -> None:
        """Loosely, since the libraries round as they like. general_check holds memtune to NumPy's answer."""
        expected = formula_of(self.general)(*self.sets[0][1:]).double()
        actual = contender(0).double().reshape(expected.shape)
        precision = 4 * PRECISION.get(self.general.out_dtype, 0)
        slack = 1 if precision == 0 and self.general.kernel == "stencil" else precision * float(expected.abs().mean())
        if not torch.allclose(actual, expected, rtol=precision, atol=slack):
            raise RuntimeError("its result differs from PyTorch's")

    def ndimage(self) -> Contender | None:
        """For a valid border it computes the whole image, and the inside is a view."""
        problem = self.general
        if problem.kernel != "stencil" or problem.out_dtype == "bf16":
            return None
        # A footprint would make it wait for the GPU, which a graph cannot hold.
        if problem.op != "sum" and problem.footprint != "box":
            return None
        import cupy
        from cupyx.scipy import ndimage

        # Its check that the border's value is finite would wait for the GPU too.
        ndimage._util._check_cval = lambda *_: None

        extents = (2 * problem.radius + 1,) * len(problem.shape) + (1,) * (problem.channels > 1)
        weights = np.zeros(extents, "float64" if problem.out_dtype == "f64" else "float32")
        for tap, weight in zip(problem.taps, problem.weights, strict=False):
            weights[tuple(offset + problem.radius for offset in tap)] = weight / problem.divisor
        window = cupy.asarray(weights)
        mode = SCIPY_MODES.get(problem.border, problem.border)
        wholes = [torch.empty_like(tensors[1]) for tensors in self.sets]
        views = [(cupy.asarray(t[1]), cupy.asarray(whole)) for t, whole in zip(self.sets, wholes, strict=True)]
        inside = (slice(problem.radius, -problem.radius) if problem.border == "valid" else slice(None),) * len(
            problem.shape
        )

        torch.cuda.synchronize()  # CuPy has filled the window in a stream of its own

        def run(i: int) -> torch.Tensor:
            source, target = views[i]
            with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
                if problem.op == "sum":
                    ndimage.correlate(source, window, target, mode)
                else:
                    getattr(ndimage, f"{problem.op}imum_filter")(source, size=extents, output=target, mode=mode)
            return wholes[i][inside]

        return run

    def general_cub(self, library: Path) -> Contender | None:
        sizes = cub_sizes(self.general)
        if sizes is None:
            return None
        if self.general.op.startswith("arg"):
            # Room for CUB's pairs of a 4-byte position and a value, which is aligned.
            words = 4 if self.general.operands[0].dtype == "f64" else 2
            for tensors, pointers in zip(self.sets, self.pointers, strict=True):
                tensors[0] = torch.zeros((sizes[0], words), dtype=torch.int32, device="cuda")[:, 0]
                pointers[0] = tensors[0].data_ptr()
        return self.through_cub(library, "run", (ctypes.c_longlong * len(sizes))(*sizes))


def prepare(problem: GeneralProblem, folder: Path, compile_limit_s: float) -> Callable[[], Row]:
    """`folder` is the problem's own, and has its libraries by the time that it is timed."""
    formula = formula_of(problem)
    compiled, compile_fault = compiled_or_fault(
        formula, lambda: buffer_set(problem)[1:], folder.parent, compile_limit_s
    )
    # CuPy compiles on a first call, which is made here so that timing need not wait for it.
    with contextlib.suppress(Exception):
        if problem.kernel == "stencil" and (first_call := GeneralRig(problem).ndimage()):
            first_call(0)

    def time_row() -> Row:
        race = one_clock.race_on(
            lambda: GeneralRig(problem),
            {
                "copy": lambda rig: rig.plain_copy(folder.parent / "peer_kernels.so"),
                "PyTorch": lambda rig: rig.through_torch(formula),
                "compiled": lambda rig: rig.through_torch(compiled) if compiled else None,
                "CUB": lambda rig: rig.general_cub(folder / "cub.so"),
                "ndimage": GeneralRig.ndimage,
                "memtune": lambda rig: rig.through_library(folder / "call.so", as_tuned=True),
            },
        )
        return {"us": race.us, "faults": race.faults | compile_fault}

    return time_row
