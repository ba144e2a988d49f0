"""Finding adapters, the user's device, copies, threads, and the life of the process."""

import gc
import os
import struct
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.targets.gpu.device import Step
from shoal.targets.gpu.source import Source
from shoal.targets.webgpu import adapters

VALUES = np.arange(1000, dtype=np.float32)


def _output(script, **environment):
    """It must succeed, and write nothing to stderr."""
    inherited = {name: value for name, value in os.environ.items() if name != "XDG_RUNTIME_DIR"}
    done = subprocess.run(
        [sys.executable, "-c", "import numpy as np, shoal as sh\n" + textwrap.dedent(script)],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_names_and_options():
    target, portable = sh.target("webgpu"), sh.target("webgpu", portable=True)
    assert target is sh.target("webgpu:0") is sh.target("webgpu", portable=False)
    assert target.is_emulated == (target.wgpu_device.adapter.info["adapter_type"] == "CPU")
    assert "OpenGL" not in target.description and target.memory > 1 << 28
    assert sh.float64 not in portable.dtypes and not portable.wgpu_device.features
    assert portable.wgpu_device.limits["max-storage-buffers-per-shader-stage"] == 8
    own = sh.target("webgpu", device=portable.wgpu_device)
    assert own.wgpu_device is portable.wgpu_device and sh.float64 not in own.dtypes


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("webgpu:99", {}, sh.TargetUnavailableError, r"no webgpu:99; use webgpu:0 \("),
        ("webgpu", {"device": "gpu"}, TypeError, "must be a wgpu.GPUDevice, not 'gpu'"),
        ("webgpu", {"portable": "yes"}, TypeError, "True or False, not 'yes'"),
        ("webgpu", {"threads": 2}, TypeError, "threads"),
    ],
)
def test_bad_options(name, options, error, message):
    with pytest.raises(error, match=message):
        sh.target(name, **options)


def test_each_card_is_listed_once_and_the_best_first(monkeypatch):
    offered = [
        ("software", "CPU", "D3D12"),
        ("built in", "IntegratedGPU", "Vulkan"),
        ("card", "DiscreteGPU", "D3D12"),
        ("card", "DiscreteGPU", "Vulkan"),
        ("card", "DiscreteGPU", "Vulkan"),  # a second one
        ("old", "DiscreteGPU", "OpenGL"),
    ]
    keys = "device_id", "adapter_type", "backend_type"
    found = [SimpleNamespace(info=dict(zip(keys, each), vendor_id=1)) for each in offered]
    monkeypatch.setattr(adapters.wgpu().gpu, "enumerate_adapters_sync", lambda: found)
    monkeypatch.setattr(adapters, "_chosen_default", lambda: None)
    assert adapters.adapters.__wrapped__() == [found[n] for n in (3, 4, 1, 0)]


def test_without_wgpu_the_error_gives_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "wgpu.backends.auto", None)
    with pytest.raises(sh.TargetUnavailableError, match=r"pip install 'shoal\[webgpu\]'"):
        adapters.wgpu.__wrapped__()


def test_without_an_adapter_the_error_names_a_driver(monkeypatch):
    monkeypatch.setattr(adapters, "adapters", list)
    with pytest.raises(sh.TargetUnavailableError, match="apt install mesa-vulkan-drivers"):
        adapters.numbered_device.__wrapped__(0, False)


@pytest.mark.parametrize(("offset", "count"), [(0, 3), (1, 2), (3, 1), (2, 11), (4, 8), (255, 7)])
def test_copies_touch_only_their_own_bytes(offset, count):
    device, expected = sh.target("webgpu").device, np.full(272, 0xFF, np.uint8)
    memory, whole, part = device.allocate(272), np.empty_like(expected), np.empty(count, np.uint8)
    device.upload(memory, expected)
    expected[offset : offset + count] = new = np.arange(1, count + 1, dtype=np.uint8)
    device.upload(memory, new, offset)
    device.download(memory, whole)
    device.download(memory, part, offset)
    assert_array_equal(whole, expected)
    assert_array_equal(part, new)


def test_memory_from_a_cycle_of_garbage_is_not_used_again():
    sh.target("webgpu").pool.clear()
    gc.freeze()  # so that the collection is quick
    cycle = [sh.asarray(VALUES, device="webgpu")]
    cycle.append(cycle)
    del cycle
    gc.collect()
    gc.unfreeze()
    assert_array_equal(sh.asarray(-VALUES, device="webgpu"), -VALUES)


ADD = """
@group(0) @binding(0) var<storage, read> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> b: array<u32>;
@group(0) @binding(2) var<uniform> arguments: array<vec4<u32>, 2>;
@compute @workgroup_size(1) fn add() { b[1] += a[0] + arguments[1].x; }
"""


def test_one_buffer_as_two_pointers_with_scalars_that_change_while_runs_are_queued():
    device, words = sh.target("webgpu").device, np.array([100, 0, 0, 0], np.uint32)
    code, _ = device.compile(Source(ADD, "add", struct.Struct("<I"), (False, True)))
    memory, run = device.allocate(16), device.bind([Step(code, 1, 1, (0, 0), bytes)])
    device.upload(memory, words.view(np.uint8))
    for n in range(100):
        run([memory], struct.pack("<I", n // 2))
    assert device.queue.queued < 100
    device.download(memory, words.view(np.uint8))
    assert words[1] == sum(100 + n // 2 for n in range(100))


def test_a_shader_that_does_not_compile_is_an_exception():
    source = Source(ADD.replace("a[0]", "absent"), "add", struct.Struct("<I"), (False, True))
    with pytest.raises(sh.ShoalError, match=r"(?s)the webgpu target failed.*absent"):
        sh.target("webgpu").device.compile(source)


def test_two_targets_on_one_device_from_four_threads():
    first = sh.target("webgpu")
    second = sh.target("webgpu", device=first.wgpu_device)

    def work(own, other, start):
        x = sh.asarray(VALUES + start, device=own)
        for _ in range(10):
            x = sh.asarray(sh.to_numpy((x + 1).to_device(other) + 1), device=own)
        return sh.to_numpy(x)

    with ThreadPoolExecutor(4) as threads:
        results = threads.map(work, [first, second] * 2, [second, first] * 2, range(4), timeout=120)
        assert_array_equal(list(results), [VALUES + 20 + start for start in range(4)])


def test_pygfx_gets_the_same_device_and_the_process_ends_quietly_with_work_queued():
    script = """
        import os, warnings
        target = sh.target("webgpu")
        x = sh.evaluate(sh.ones(1 << 20, dtype=sh.float32, device=target) + 1)
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        if not os.fork():
            try:
                float(x[0])
            except sh.TargetUnavailableError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
        import pygfx
        assert pygfx.renderers.wgpu.get_shared().device is target.wgpu_device
        assert "XDG_RUNTIME_DIR" not in os.environ
        for _ in range(20):
            x = sh.evaluate(x + 1)
    """
    assert "forked after WebGPU started" in _output(script)


def test_an_earlier_default_device_is_shared_and_its_loss_is_an_exception():
    script = """
        import logging, wgpu
        logging.getLogger("wgpu").setLevel("CRITICAL")
        device = wgpu.get_default_device()
        target = sh.target("webgpu")
        assert target.wgpu_device is device
        sh.target("opencl")  # whose LLVM meets the one that OpenGL has loaded
        x = sh.evaluate(sh.asarray(np.ones(4, "f4"), device=target) + 1)
        device.destroy()
        for use in x.tolist, target.synchronize, lambda: sh.evaluate(x + 1):
            try:
                use()
            except sh.ShoalError as error:
                print("device is lost" in str(error))
    """
    assert _output(script, XDG_RUNTIME_DIR=os.devnull).split() == ["True"] * 3
