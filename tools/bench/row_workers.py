"""Processes that compile the libraries' side of many rows at once, and then time one row at a time.

A row is timed by the process that prepared it. Each process serves several rows, since starting PyTorch and its
compiler costs more than a compile does.
"""

import contextlib
import fcntl
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

Row = dict[str, Any]
# Compiles what a problem needs, and gives the function that times it. Its first argument is the seconds that
# torch.compile may take, or 0 to leave that out.
Prepare = Callable[[float, Any], Callable[[], Row]]
# Beyond any limit of its own, a step that takes this long has hung.
HANG_S = 60


class OutOfTime(BaseException):
    """No Exception, or the compiler would catch it and go on without the candidate that it was building."""


def compiled_alone(formula: Callable[..., Any], inputs: list[Any], folder: Path, limit_s: float) -> Callable[..., Any]:
    """torch.compile at its best: one graph, fixed shapes, and max-autotune with the GPU to itself."""
    import torch
    from torch._inductor.runtime.benchmarking import benchmarker
    from torch.fx.experimental.proxy_tensor import make_fx

    def benchmark_alone(*arguments: Any, **options: Any) -> Any:
        with (folder / "gpu.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return type(benchmarker).benchmark_gpu(benchmarker, *arguments, **options)

    def give_up(*_: object) -> None:
        raise OutOfTime

    benchmarker.benchmark_gpu = benchmark_alone
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, limit_s)
    try:
        # Traced first, so that no Python in the formula can break the graph.
        traced = make_fx(formula, tracing_mode="fake")(*inputs)
        # CUDA graphs are captured later, for all contenders alike.
        compiled: Callable[..., Any] = torch.compile(
            traced.forward, mode="max-autotune-no-cudagraphs", dynamic=False, fullgraph=True
        )
        compiled(*inputs)
    except OutOfTime:
        raise TimeoutError("it was not ready within --compile-limit") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return compiled


def compiled_or_fault(
    formula: Callable[..., Any], new_inputs: Callable[[], list[Any]], folder: Path, limit_s: float
) -> tuple[Callable[..., Any] | None, dict[str, str]]:
    """With a limit of 0 it gives neither."""
    try:
        return compiled_alone(formula, new_inputs(), folder, limit_s) if limit_s > 0 else None, {}
    except Exception as error:  # noqa: BLE001  The row goes on without this column.
        return None, {"compiled": str(error)[:300]}


def serve(prepare: Prepare, parent: Connection) -> None:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    timers: dict[Hashable, Callable[[], Row]] = {}
    while True:
        limit_s, problem = parent.recv()
        row: Row = {}
        try:
            if problem in timers:
                row = timers.pop(problem)() | {"gpu": torch.cuda.get_device_name(0)}
            else:
                timers[problem] = prepare(limit_s, problem)
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        except Exception as error:  # noqa: BLE001  The other rows go on.
            row = {"faults": {"row": repr(error)[:600]}}
        parent.send(row)


def has_failed(row: Row) -> bool:
    return "row" in row.get("faults", {})


class Worker:
    def __init__(self, prepare: Prepare) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, child = context.Pipe()
        self.process = context.Process(target=serve, args=(prepare, child))
        self.process.start()
        child.close()

    def next_step(self, problem: Hashable, compile_limit_s: float) -> Row:
        """Prepares the problem, or times it if that is done. A failure ends the process and its context."""
        row: Row = {"faults": {"row": "its process failed or ran out of time"}}
        with contextlib.suppress(EOFError, OSError):
            self.connection.send((compile_limit_s, problem))
            if self.connection.poll(compile_limit_s + HANG_S):
                row = self.connection.recv()
        if has_failed(row):
            self.end()
        return row

    def end(self) -> None:
        self.process.kill()
        self.process.join()


class RowWorkers:
    """They begin to prepare at once. All live to the end, since tearing down a context would disturb a timing."""

    def __init__(self, problems: Iterable[Hashable], prepare: Prepare, compile_limit_s: float) -> None:
        # The rows are the parallelism.
        os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="1", OMP_NUM_THREADS="1")
        self.prepare = prepare
        self.limit_s = compile_limit_s
        self.waiting = deque(problems)
        self.workers: list[Worker] = []
        self.holders: dict[Hashable, Worker] = {}
        self.threads = ThreadPoolExecutor(os.cpu_count())
        for _ in range(min(len(self.waiting), os.cpu_count() or 1)):
            self.threads.submit(self.keep_preparing)

    def new_worker(self) -> Worker:
        worker = Worker(self.prepare)
        self.workers.append(worker)
        return worker

    def keep_preparing(self) -> None:
        worker = None
        while self.waiting:
            problem = self.waiting.popleft()
            worker = worker or self.new_worker()
            if not has_failed(worker.next_step(problem, self.limit_s)):
                self.holders[problem] = worker
                continue
            # What that process had prepared is lost with it.
            for other, holder in list(self.holders.items()):
                if holder is worker:
                    del self.holders[other]
                    self.waiting.append(other)
            worker = None

    def wait(self) -> None:
        self.threads.shutdown()

    def time(self, problem: Hashable) -> Row:
        """`us` and `faults` by contender. Nothing else may use the GPU meanwhile."""
        self.wait()
        row = self.holders[problem].next_step(problem, 0) if problem in self.holders else None
        # A row that failed is tried in a process of its own, and then once more without torch.compile.
        for limit_s in dict.fromkeys([self.limit_s, 0]):
            if row is not None and not has_failed(row):
                break
            earlier, worker = row, self.new_worker()
            row = worker.next_step(problem, limit_s) or worker.next_step(problem, 0)
            if earlier and limit_s < self.limit_s:
                row["faults"]["compiled"] = earlier["faults"]["row"]
        return {"us": {}} | (row or {})

    def end(self) -> None:
        for worker in self.workers:
            worker.end()
