"""Whole tunings. The compiler is real, and the GPU's worker is a stand-in that runs nothing."""

import _thread
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from sample_kernels import SCALE, scale_kernel

import memtune
from memtune.kernel_tuner import run_kernel, tune_kernel

x = np.arange(1000, dtype=np.float32)
SCRIPT = ("scale", SCALE.replace("BLOCK", "block_size_x"), 1000, [x, x, np.float32(2), np.int32(1000)])


def launches(stand_in):
    return [request["runnable"]["call"]["launches"][0] for request in stand_in.requests("screen")]


def test_a_tuning_gets_the_callers_data_and_stores_a_result(stand_in):
    seen = {}

    def look(done, fraction, best_us):
        out, given = next(r for r in stand_in.requests("open") if r["spec"]["verifies"])["spec"]["buffers"]
        seen.setdefault("in", np.fromfile(given["fill"]["text"], np.float32))
        seen.setdefault("out", np.fromfile(out["expected_file"], np.float32))

    scale = scale_kernel()
    # The answer is a view that runs backwards, in another type.
    tuning = scale.tune(x.copy(), x, 2.5, reference=lambda x, k: (k * x[::-1].astype(float))[::-1], progress=look)
    assert (seen["in"] == x).all() and (seen["out"] == 2.5 * x).all()
    assert launches(stand_in)[0]["operands"][2]["bits"] == np.float32(2.5).view(np.uint32)
    assert (tuning.result.problem, tuning.result.config["BLOCK"]) == ({"n": 1000}, 64)
    assert json.loads(Path(tuning.result.file).read_text())["oracle"] == "caller"
    assert [result.config for result in scale.results()] == [tuning.result.config]
    assert "winner" in tuning.summary


def test_trials_on_other_data_are_not_reused_and_the_worker_is(stand_in):
    scale = scale_kernel()
    resumed = ["from earlier runs" in scale.tune(x.copy(), data, 2).summary for data in (x, x + 1, x)]
    assert resumed == [False, False, True]
    assert len(stand_in.requests("attach")) == 1


def test_an_in_place_reference_leaves_the_callers_array(stand_in):
    y = x.copy()
    scale_kernel().tune(x.copy(), y, 2, reference=lambda y, factor: np.multiply(y, factor, out=y))
    assert (y == x).all()


def test_a_fork_does_not_keep_the_gpu_and_a_daemon_thread_does_not_spoil_the_exit(stand_in):
    program = """
import ctypes, os, threading
# This makes the exit slow. Handlers run in reverse order, so it comes after any of memtune's.
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(300_000), None)
from sample_kernels import scale_kernel
scale, (wake, waker), has_forked = scale_kernel(), os.pipe(), threading.Event()
def fork(*_):
    if not has_forked.is_set() and os.fork() == 0:
        os.close(waker), os.read(wake, 1), os._exit(0)
    has_forked.set()
scale.tune(n=10, progress=fork)
scale.tune(n=11)
has_begun = threading.Event()
def for_ever():
    while True:
        scale.tune(n=12, fresh=True, progress=lambda *_: has_begun.set())
threading.Thread(target=for_ever, daemon=True).start()
has_begun.wait()
"""
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": paths}, check=True, timeout=120)


def test_ctrl_c_ends_a_tuning_that_waits_and_the_next_one_works(stand_in):
    stand_in.follow({"kind": "stalls", "amount": 9, "times": 1})
    scale = scale_kernel(results=memtune.Tuner(timeout_s=60))

    def interrupt_once_it_waits():
        while not (stand_in.folder / "tallies" / "0").exists():
            threading.Event().wait(0.01)
        _thread.interrupt_main()

    threading.Thread(target=interrupt_once_it_waits, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        scale.tune(n=1000)
    # The stalled request was never answered, so no trial is logged.
    assert not list(Path("results").rglob("*.jsonl"))
    assert scale.tune(n=1000).result.config["BLOCK"] == 64


def test_the_drop_in_gives_kernel_tuners_results_and_cache(stand_in, capsys):
    keywords = {"metrics": {"rate": lambda p: 8 / p["time"], "twice": "2 * rate"}, "cache": "scale", "iterations": 3}
    blocks = {"block_size_x": [256, 64, 128, 2048]}
    results, env = tune_kernel(*SCRIPT, blocks, restrictions=lambda p: p["block_size_x"] != 128, **keywords)
    assert [(row["block_size_x"], row["times"]) for row in results] == [(256, [0.104] * 3), (64, [0.101] * 3)]
    assert results[0]["twice"] == pytest.approx(16 / 0.104)
    assert env["best_config"] is results[1]
    assert "block_size_x=64, time=0.101ms, rate=" in capsys.readouterr().out
    assert set(json.loads(Path("scale.json").read_text())["cache"]) == {"256", "64"}

    # As Kernel Tuner leaves it when it is interrupted.
    Path("scale.json").write_text(Path("scale.json").read_text()[:-3] + ",")
    before = len(launches(stand_in))
    results, _ = tune_kernel(*SCRIPT, blocks, quiet=True, **keywords)
    assert [row["block_size_x"] for row in results] == [256, 64, 128]
    assert {launch["block"][0] for launch in launches(stand_in)[before:]} == {128}
    assert capsys.readouterr().out == ""
    with pytest.raises(memtune.InputError, match="problem_size 1000, not 999"):
        tune_kernel(*SCRIPT[:2], 999, SCRIPT[3], blocks, cache="scale")


def test_the_drop_in_launches_and_compiles_as_kernel_tuner_would(stand_in):
    def generate(p):
        return f"""template <typename T, int N> __global__ void scale(float*, const float*, float, int) {{
          static_assert(sizeof(T) == {4 if p["kind"] == "unsigned int" else 8} && N == tile && grid_size_y == 3, "");
          #pragma unroll loop_unroll_factor_i
          for (int i = 0; i < 4; ++i) __syncthreads();
        }}"""

    parameters = {"bx": [32], "kind": ["unsigned int", "float2"], "tile": [2], "loop_unroll_factor_i": [0, 2]}
    results, _ = tune_kernel(
        "scale<kind, tile>", generate, (1000, "tile + 1"), SCRIPT[3], parameters, grid_div_x=["bx", "tile / 2"],
        block_size_names=["bx"], smem_args={"size": lambda p: 4 * p["bx"]}, quiet=True,
    )  # fmt: skip
    assert len(results) == 4 and not any("__error__" in row for row in results)
    assert {(*each["grid"], *each["block"], each["shared_bytes"]) for each in launches(stand_in)} == {
        (32, 3, 1, 32, 1, 1, 128)
    }


def test_the_drop_in_raises_at_a_wrong_variant(stand_in):
    stand_in.follow({"kind": "wrong", "block": 128})
    with pytest.raises(RuntimeError, match="verification failed for: block_size_x=128"):
        tune_kernel(*SCRIPT, {"block_size_x": [64, 128]}, answer=[2 * x, None, None, None], quiet=True)
    with pytest.raises(RuntimeError, match="block_size_x=64: verify returned False"):
        tune_kernel(*SCRIPT, {"block_size_x": [64]}, verify=lambda answer, found: False, cache="c", quiet=True)
    assert not Path("c.json").exists()


def test_what_verify_has_passed_is_cached_when_the_run_is_interrupted(stand_in):
    def verify(answer, found):
        if len(stand_in.requests("fetch")) == 3:
            raise KeyboardInterrupt
        return True

    with pytest.raises(KeyboardInterrupt):
        tune_kernel(*SCRIPT, {"block_size_x": [32, 64, 128, 256]}, verify=verify, cache="c", quiet=True)
    assert len(json.loads(Path("c.json").read_text())["cache"]) == 2


def test_the_scripts_own_headers_and_options_see_every_macro(stand_in):
    Path("own").mkdir()
    Path("own/own.h").write_text('static_assert(block_size_y == 1 && grid_size_x == 16 && W == 3, "");')
    options = ["-I", "own", "-DW=w", "-arch", "native", "-gencode=arch=compute_80,code=sm_80"]
    script = (SCRIPT[0], lambda p: f"// {json.dumps(p)}\n#include <own.h>\n{SCRIPT[1]}", *SCRIPT[2:])
    _, env = tune_kernel(*script, {"block_size_x": [64], "w": [3]}, compiler_options=options, quiet=True)
    assert len(run_kernel(*script, env["best_config"], compiler_options=options)) == 4


def test_the_general_kernels_take_their_problem_from_the_arrays(stand_in):
    def problem(name, *arrays, **entries):
        return memtune.Kernel(name, **entries).tune(*arrays, most_variants=1, progress=False).result.problem

    block = np.zeros((5, 6, 7), np.float32)
    sizes = {"shape.0": 5, "shape.1": 6, "shape.2": 7}
    turned = problem("permute", np.zeros((7, 5, 6), np.float32), block, order=(2, 0, 1))
    assert turned == sizes | {"order": "2,0,1", "dtype": "f32"}
    assert problem("reduce", np.zeros((5, 7), np.float32), block, op="sum", axes=[1]).items() >= sizes.items()
    spread = problem("map", block.copy(), block, block[0, 0].copy(), expression="a * b")
    assert spread.items() >= (sizes | {"spans": "1x1x1,1"}).items()
    assert problem("transpose", np.zeros((7, 6), np.float32), block[0])["rows"] == 6
