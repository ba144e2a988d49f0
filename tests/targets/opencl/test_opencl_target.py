"""Finding OpenCL devices, the user's queue, threads, and the life of the process."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.targets.gpu.target import GpuTarget
from shoal.targets.opencl.device import OpenclDevice
from shoal.targets.opencl.platforms import devices, pyopencl
from shoal.targets.opencl.staging import Staging

VALUES = np.arange(1000, dtype=np.float32)


def _output(script, **environment):
    """It must succeed, and write nothing to stderr."""
    done = subprocess.run(
        [sys.executable, "-c", "import numpy as np, shoal as sh\n" + textwrap.dedent(script)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_every_device_is_listed_and_has_a_name():
    names = [target.name for target in sh.targets() if target.name.startswith("opencl")]
    assert names[:2] == ["opencl", "opencl:1"] and len(names) == len(devices())
    assert sh.target("opencl:0") is sh.target("opencl")
    last = sh.target(names[-1])  # PoCL's, which come after any GPU
    assert last.is_emulated and "Portable Computing Language" in last.description
    with pytest.raises(sh.TargetUnavailableError, match=r"no opencl:99; use opencl:0 \("):
        sh.target("opencl:99")


@pytest.mark.parametrize("missing", ["package", "driver"])
def test_what_is_missing_is_named_with_its_install_line(missing):
    script = f"""
        import sys
        if {missing == "package"}:
            sys.modules["pyopencl"] = None
        assert not any(target.name.startswith("opencl") for target in sh.targets())
        try:
            sh.target("opencl")
        except sh.TargetUnavailableError as error:
            print(error)
    """
    message = _output(script, OCL_ICD_VENDORS="no-such-driver.so")
    assert "pip install 'shoal[opencl]'" in message
    assert ("needs PyOpenCL" if missing == "package" else "no OpenCL driver") in message


def test_two_devices_from_two_threads():
    def work(own, other):
        x = sh.asarray(VALUES, device=own)
        for _ in range(50):  # each thread also uses the other's device, in the opposite order
            x = sh.evaluate((x + 1).to_device(other) + 1, target=own)
        return x.device.name, sh.to_numpy(x)

    names = ["opencl", "opencl:1"]
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(work, names, names[::-1], timeout=120))
    assert [name for name, _ in results] == names
    assert_array_equal([values for _, values in results], [VALUES + 100] * 2)
    with pytest.raises(ValueError, match="to_device"):
        sh.zeros(3, device="opencl") + sh.zeros(3, device="opencl:1")


def test_work_goes_to_the_users_queue_and_the_caller_does_not_wait():
    cl = pyopencl()
    queue = cl.CommandQueue(cl.Context([devices()[1]]))
    target = sh.target("opencl", queue=queue)
    assert (target.name, target.queue) == ("opencl:1", queue)
    x = sh.asarray(VALUES, device=target)
    sh.evaluate(x + 1)
    gate = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, wait_for=[gate])
    with ThreadPoolExecutor(1) as thread:
        try:
            y = thread.submit(sh.evaluate, x + 2).result(timeout=60)
            reading = thread.submit(sh.to_numpy, y)
            with pytest.raises(TimeoutError):
                reading.result(timeout=0.1)
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)
        assert_array_equal(reading.result(), VALUES + 2)


def test_unsuitable_queues_are_refused():
    cl = pyopencl()
    context = cl.Context([devices()[0]])
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    with pytest.raises(ValueError, match="out of order"):
        sh.target("opencl", queue=cl.CommandQueue(context, properties=unordered))
    with pytest.raises(ValueError, match="not opencl:1"):
        sh.target("opencl:1", queue=cl.CommandQueue(context))
    with pytest.raises(TypeError, match=r"pyopencl\.CommandQueue, not 3"):
        sh.target("opencl", queue=3)


def test_a_device_says_what_it_lacks():
    class Modest:
        single_fp_config, extensions, max_work_group_size = 0, "cl_khr_icd", 96
        max_mem_alloc_size = 1_000_000_000  # which is no size class of the pool's

        def __getattr__(self, name):
            return getattr(devices()[0], name)

    device = OpenclDevice(Modest())
    assert "subnormals flushed" in device.description and "3 ULP" in device.description
    assert (device.limits.threads, device.limits.has_float64) == (64, False)
    target = GpuTarget("modest", device)
    assert target.accuracy.flushes_subnormals and target.accuracy.ulps["sqrt"] == 3
    assert target.pool.block_size(Modest.max_mem_alloc_size - 16) <= Modest.max_mem_alloc_size


@pytest.mark.parametrize("size", [1, 63, 64, 65, 128, 1000])
def test_staged_copies(size):
    device = sh.target("opencl").device
    staging, memory = Staging(device.queue, chunk_bytes=64), device.allocate(1024)
    values = np.random.default_rng(size).integers(0, 256, size, np.uint8)
    source, staged, direct = values.copy(), np.zeros_like(values), np.zeros_like(values)
    staging.upload(memory, source, 8)
    source[:] = 0
    staging.download(memory, staged, 8)
    device.download(memory, direct, 8)
    assert_array_equal([staged, direct], [values, values])


def test_a_process_forks_and_exits_with_work_pending_and_leaves_no_files(tmp_path):
    script = """
        import os, threading, warnings
        x = sh.asarray(np.ones(1 << 20, np.float32), device="opencl")
        x = sh.evaluate(x + 1)
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking a process with threads
        if not os.fork():
            for use in (lambda: sh.evaluate(x + 1), x.tolist, lambda: sh.target("opencl:1")):
                try:
                    use()
                except sh.TargetUnavailableError as error:
                    print("spawn" in str(error))
            raise SystemExit
        assert os.wait()[1] == 0

        def work_for_ever(y=x):
            while y.tolist():
                y = sh.evaluate(y + 1)

        threading.Thread(target=work_for_ever, daemon=True).start()
        for _ in range(200):
            x = sh.evaluate(x + 1)
    """
    assert _output(script, XDG_CACHE_HOME=str(tmp_path)).split() == ["True"] * 3
    assert not list(tmp_path.iterdir())
