"""Options, the local cluster, users' clusters, and copies to and from the client."""

import os
import subprocess
import sys
import textwrap

import distributed
import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.targets import registry
from shoal.targets.dask import options, worker

CUBE = np.arange(11 * 9 * 7, dtype=np.int32).reshape(11, 9, 7)


@pytest.mark.parametrize(
    ("given", "error", "text"),
    [
        ({"workers": 0}, ValueError, "workers must be a whole number from 1 up, not 0"),
        ({"threads": 1.5}, TypeError, "threads must be a whole number"),
        ({"memory_limit": "lots"}, ValueError, "memory_limit is 'lots'; give a number of bytes"),
        ({"memory_limit": "1MB"}, ValueError, "a worker cannot start"),
        ({"chunks": 0}, ValueError, "chunks is 0"),
        ({"chunks": "3 parsecs"}, ValueError, "such as '512MB'"),
        ({"chunks": (4, 0)}, ValueError, "a positive extent for each axis"),
        ({"chunks": [4, 4]}, TypeError, "give a tuple"),
        ({"worker_target": "dask"}, ValueError, "worker_target is 'dask'; use cpu or"),
        ({"worker_target": 3}, TypeError, "give a name"),
        ({"progress": "yes"}, TypeError, "give True, False or None"),
        ({"client": "somewhere"}, TypeError, "give a distributed.Client"),
        ({"n_workers": 2}, TypeError, "no option 'n_workers'; it takes client=, workers="),
    ],
)
def test_bad_options(given, error, text):
    with pytest.raises(error, match=text):
        sh.target("dask", **given)


def test_a_client_has_its_own_workers(on_cluster):
    with pytest.raises(ValueError, match="workers= is for a local cluster"):
        on_cluster(workers=3)
    assert on_cluster().memory == 2 * 10**9


@pytest.mark.parametrize(
    ("cores", "gibibytes", "given", "expected"),
    [
        (2, 16, (None, None, None), (2, 1, 6 << 30)),
        (16, 64, (None, None, None), (4, 4, 12 << 30)),
        (4, 2, (None, None, None), (1, 4, 3 << 29)),
        (16, 64, (None, 2, None), (8, 2, 6 << 30)),
        (16, 64, (3, None, "1GB"), (3, 5, 10**9)),
    ],
)
def test_the_workers_fill_the_machine(monkeypatch, cores, gibibytes, given, expected):
    monkeypatch.setattr(registry.target("cpu"), "threads", cores)
    monkeypatch.setattr(options, "usable_memory", lambda: gibibytes << 30)
    assert options.local_options(*given) == expected


def test_a_script_with_no_guard_starts_a_cluster_at_first_use_and_leaves_nothing(tmp_path):
    script = """
        import os, sys
        import shoal as sh

        print("once")
        assert "dask" in [target.name for target in sh.targets()]
        assert "distributed" not in sys.modules
        target = sh.target("dask", workers=1)
        before = dict(os.environ)
        print(int(sh.arange(10, device=target).sum()), dict(os.environ) == before)
        print(*target.client.run(os.getpid).values())
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    (scratch := tmp_path / "scratch").mkdir()
    environment = {**os.environ, "TMPDIR": str(scratch), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-W", "error::ResourceWarning", "script.py"]
    ended = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
    )
    *printed, pid = ended.stdout.split()
    assert (ended.returncode, ended.stderr, printed) == (0, "", ["once", "45", "True"])
    assert not psutil.pid_exists(int(pid))
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["scratch", "script.py"]


def test_a_client_of_threads(tmp_path):
    local = {"host": "127.0.0.1", "protocol": "tcp://", "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=3,
            processes=False,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            **local,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        values = CUBE.copy()
        x = sh.asarray(values, device=sh.target("dask", client=client, chunks=(2, -1, -1)))
        values[:] = 0
        with sh.profile() as profile:
            y = sh.evaluate(x * 3)
        sh.to_numpy(y)[:] = 0
        assert_array_equal(y, CUBE * 3)
        assert profile.launches == 6
    with pytest.raises(sh.TargetUnavailableError, match="client is closed"):
        sh.to_numpy(x + 1)


def test_a_worker_with_another_shoal_is_named(cluster, monkeypatch):
    monkeypatch.setattr(worker, "version", lambda: "0.0 (build 0)")
    target = sh.target("dask", client=cluster.client, chunks=12345)
    with pytest.raises(sh.TargetUnavailableError, match=r"worker at tcp://.* has Shoal .* 0\.0 "):
        sh.asarray(CUBE, device=target)


def test_a_worker_without_shoal_is_named(cluster):
    def swap(module):
        import sys

        name = "shoal.targets.dask.worker"
        sys.modules["hidden"], sys.modules[name] = sys.modules[name], sys.modules.get(module)

    sh.asarray(CUBE, device=cluster)
    cluster.client.run(swap, "nothing")
    try:
        with pytest.raises(sh.TargetUnavailableError, match=r"cannot import Shoal .* install"):
            sh.asarray(CUBE, device=sh.target("dask", client=cluster.client, chunks=12346))
    finally:
        cluster.client.run(swap, "hidden")


def test_workers_on_a_gpu(on_cluster):
    x = sh.asarray(CUBE, device=on_cluster(worker_target="opencl", chunks=(-1, -1, -1)))
    with sh.profile() as profile:
        assert_array_equal(x * 3 + 1, CUBE * 3 + 1)
    has_opencl = x.device.client.run(lambda: "pyopencl" in __import__("sys").modules)
    assert profile.launches == 1 and any(has_opencl.values())


@pytest.mark.parametrize(
    "values",
    [CUBE, CUBE.T, CUBE.astype(">f8"), CUBE[::-2] > 99, CUBE * 1j, CUBE[:, :0], np.array([1.5])],
)
def test_round_trips(on_cluster, values):
    x = sh.asarray(values, device=on_cluster(chunks=(4, 5, 6)))
    assert_array_equal(sh.to_numpy(x), values)
    out = np.zeros(values.shape[::-1], x.dtype).T
    assert_array_equal(sh.to_numpy(x, out=out), values)
    assert_array_equal(x.to_device("cpu"), values)


@pytest.mark.parametrize(
    "key", [np.s_[0, 0, :3], np.s_[3:9], np.s_[4, 3:8], np.s_[10, 8, 6], np.s_[2, ::-1, 1::4]]
)
def test_a_part_is_downloaded_by_itself(on_cluster, key):
    x = sh.asarray(CUBE, device=on_cluster(chunks=(4, 5, 6)))
    with sh.profile() as profile:
        assert_array_equal(sh.to_numpy(x[key]), CUBE[key])
    assert profile.launches == 0
    assert 0 < profile.bytes_copied <= max(CUBE[key].nbytes, CUBE[0].nbytes)


def test_targets_on_one_cluster_share_chunks(on_cluster):
    x = sh.asarray(CUBE, device=on_cluster(chunks=(4, 5, 6)))
    with sh.profile() as profile:
        moved = x.to_device(on_cluster())
    assert profile.bytes_copied == 0
    assert_array_equal(moved, CUBE)


def test_an_array_larger_than_any_memory_is_printed_but_not_fetched(cluster):
    line = sh.arange(10**6, device=cluster)
    table = line[:, None] * line
    with sh.profile() as profile:
        text = repr(table)
    assert "999998000001]]" in text and profile.bytes_copied == 7 * 7 * 8
    for fetch in (sh.to_numpy, np.asarray, lambda x: x.to_device("cpu")):
        with pytest.raises(MemoryError, match=r"8,000,000,000,000 bytes .* sh\.save"):
            fetch(table)


def test_a_stored_array_prints_as_numpys_does(on_cluster):
    values = np.arange(200 * 5 * 30).reshape(200, 5, 30)
    assert str(sh.asarray(values, device=on_cluster(chunks=(64, 5, 20)))) == str(values)
