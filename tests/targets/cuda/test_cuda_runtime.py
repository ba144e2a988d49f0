"""Transfers, streams, devices, graphs and memory on the cuda target."""

import sys
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.targets.cuda import compiler, driver, launches, staging

HOST = np.arange(1000, dtype=np.float32)
STREAMS = {}  # a target that was given only a handle outlives the test, and so must its stream


def chain(x, scale):
    """Four kernels, of which only the last reads `scale`."""
    for _ in range(3):
        x = sh.materialize(sh.flip(x) + 1)
    return sh.flip(x) * scale


@pytest.mark.parametrize("chunks", [0, 0.001, 1, 4, 9.5])
def test_transfers_of_any_number_of_chunks(cuda, chunks):
    sources = np.random.default_rng(0).integers(
        0, 256, (2, int(chunks * staging.CHUNK_BYTES)), "u1"
    )
    wanted = sources.copy()
    uploaded = [sh.asarray(source) for source in sources]
    sources[:] = 0
    assert all(np.array_equal(sh.to_numpy(x), row) for x, row in zip(uploaded, wanted))
    assert_array_equal(uploaded[1][-7:], wanted[1][-7:])


@pytest.mark.parametrize(
    "spell",
    [
        lambda stream: stream,
        lambda stream: stream.ptr,
        lambda stream: type("Torch", (), {"cuda_stream": stream.ptr})(),
        lambda stream: type("Other", (), {"__cuda_stream__": lambda _: (0, stream.ptr)})(),
    ],
)
def test_work_goes_on_the_given_stream(cuda, delay, spell):
    stream = STREAMS.setdefault(cuda, cupy.cuda.Stream(non_blocking=True))
    source = cupy.asarray(HOST)
    cupy.cuda.runtime.deviceSynchronize()
    with sh.target("cuda", stream=spell(stream)):
        x = sh.asarray(source, copy=False)
        sh.evaluate(x + 1)  # loading a kernel may wait for the device
        delay(stream)
        cupy.cuda.runtime.memsetAsync(source.data.ptr, 0, source.nbytes, stream.ptr)
        assert_array_equal(x + 1, np.ones(1000))


@pytest.mark.parametrize(
    ("stream", "error"), [("0", TypeError), (True, TypeError), (2, ValueError), (-5, ValueError)]
)
def test_bad_streams(cuda, stream, error):
    with pytest.raises(error, match=r"target: .*stream"):
        sh.target("cuda", stream=stream)


def test_moving_between_streams_stays_on_the_device_and_in_order(cuda, delay):
    stream = cupy.cuda.Stream(non_blocking=True)
    other = sh.target("cuda", stream=stream)
    delay(stream)
    x = sh.asarray(HOST).to_device(other)
    sh.asarray(-HOST)  # reuses the source's memory
    cuda.synchronize()
    with sh.profile() as p:
        x = x.to_device(cuda)
    assert p.bytes_copied == 0
    assert_array_equal(x, HOST)


def test_each_device_from_its_own_thread(cuda):
    count = cupy.cuda.runtime.getDeviceCount()

    def work(index):
        stream = cupy.cuda.Stream(non_blocking=True)
        stream.use()
        x = sh.sort(sh.asarray(HOST[::-1], device=f"cuda:{index % count}") + 1)
        assert_array_equal(x, HOST + 1)
        assert cupy.cuda.runtime.getDevice() == 0
        assert cupy.cuda.get_current_stream() is stream
        return x

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(work, range(2))
    assert_array_equal(first + second.to_device("cuda"), 2 * HOST + 2)
    with pytest.raises(sh.TargetUnavailableError, match="use 'cuda:0'"):
        sh.target(f"cuda:{count}")


def test_a_stream_of_another_device_is_refused(machine):
    with pytest.raises(ValueError, match="on device 0, not 1"):
        sh.target("cuda:1", stream=cupy.cuda.Stream())


def test_replays_follow_new_addresses_and_scalars(cuda):
    step, inputs = sh.jit(chain), [sh.asarray(HOST + n) for n in range(3)]
    cases = [(n % 3, float(n // 2)) for n in range(10)]
    results = [step(inputs[n], scale) for n, scale in cases]  # all queued before any is read
    for result, (n, scale) in zip(results, cases):
        assert_array_equal(result, (HOST + n + 3) * scale)


def test_a_repeated_plan_is_one_graph_launch(machine):
    step, x = sh.jit(chain), sh.asarray(HOST, device="cuda")
    for _ in range(launches.RUNS_BEFORE_GRAPH + 1):
        step(x, 2.0)
    machine.calls.clear()
    assert_array_equal(step(x, 3.0), (HOST + 3) * 3)
    assert (machine.calls["graph launches"], machine.calls["launches"]) == (1, 0)


def test_graphs_are_bounded(machine, monkeypatch):
    monkeypatch.setattr(launches, "MAX_GRAPHS", 2)
    step = sh.jit(chain)
    for length in (1000, 996, 992, 1000):
        for _ in range(launches.RUNS_BEFORE_GRAPH + 1):
            result = step(sh.asarray(HOST[:length], device="cuda"), 2.0)
        assert_array_equal(result, (HOST[:length] + 3) * 2)
    assert (machine.calls["graphs"], machine.calls["graph launches"]) == (2, 4)


def test_running_out_of_memory_frees_the_pools_and_then_raises(machine):
    machine.free_bytes = 5 << 20
    with sh.target("cuda"):
        cupy.from_dlpack(sh.asarray(np.zeros(3 << 20, "u1")))  # a loan that has ended
        held = sh.asarray(np.ones(4 << 20, "u1"))
        with pytest.raises(MemoryError, match="on cuda"):
            sh.asarray(np.ones(2 << 20, "u1"))
        assert_array_equal(sh.asarray(HOST) + 1, HOST + 1)
        assert int(held[-1]) == 1


def test_asking_for_all_the_memory_leaves_the_target_usable(cuda):
    x = sh.asarray(HOST)
    with pytest.raises(MemoryError, match="on cuda"):
        sh.evaluate(sh.broadcast_to(x, (cuda.memory // HOST.nbytes, 1000)) + 1)
    assert_array_equal(x + 1, HOST + 1)


def no_library():
    raise OSError("libcuda.so.1: cannot open")


@pytest.mark.parametrize(
    ("where", "name", "replacement", "message"),
    [
        (vars(driver), "library", no_library, "no NVIDIA driver"),
        (sys.modules, "shoal.targets.cuda.target", None, "needs CuPy"),
        (vars(compiler), "version", no_library, "needs NVRTC"),
    ],
    ids=["driver", "cupy", "nvrtc"],
)
def test_what_is_missing_is_named(machine, monkeypatch, where, name, replacement, message):
    monkeypatch.setitem(where, name, replacement)
    with pytest.raises(sh.TargetUnavailableError, match=rf"{message}.*pip install 'shoal\[cuda\]'"):
        sh.target("cuda")


def test_a_driver_without_a_device(machine, monkeypatch):
    def count():
        raise cupy.cuda.runtime.CUDARuntimeError(100)

    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", count)
    with pytest.raises(sh.TargetUnavailableError, match=r"cudaErrorNoDevice.*pip install"):
        sh.target("cuda")
