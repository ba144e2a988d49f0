"""Tasks, transfers, failures and cancellation, as Dask's own scheduler and workers saw them."""

import _thread
import gc
import threading
import time
from collections import Counter
from contextlib import contextmanager

import distributed
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.runtime import growth
from shoal.targets.dask import history

GRID = np.random.default_rng(0).random((256, 512))
ROW_BYTES = GRID[0].nbytes


def _smoothed(xp, u, steps=1):
    for _ in range(steps):
        u = 0.5 * u + 0.25 * (xp.roll(u, 1, axis=0) + xp.roll(u, -1, axis=0))
    return u


def _tasks(target):
    """The state of each task that the scheduler knows."""

    def states(dask_scheduler):
        return [(task.key, task.state) for task in dask_scheduler.tasks.values()]

    return dict(target.client.run_on_scheduler(states))


def _until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def _busy(client):
    """No worker can start a task."""
    gate, started = distributed.Event(client=client), distributed.Queue(client=client)

    def block(gate, started):
        started.put(0)
        gate.wait(60)

    blocks = [
        client.submit(block, gate, started, workers=[address], pure=False)
        for address in client.nthreads()
    ]
    for _ in blocks:
        started.get(60)
    try:
        yield
    finally:
        gate.set()
        client.gather(blocks)


@pytest.fixture
def slabs(on_cluster):
    return on_cluster(chunks=(32, -1))


def test_one_task_for_each_chunk_and_only_borders_travel(slabs):
    def received(dask_worker):
        sizes = [transfer["total"] for transfer in dask_worker.transfer_incoming_log]
        dask_worker.transfer_incoming_log.clear()
        return sum(sizes)

    x = sh.asarray(GRID, device=slabs)
    before = _tasks(slabs)
    slabs.client.run(received)
    y = sh.evaluate(_smoothed(sh, x, steps=2))
    moved = sum(slabs.client.run(received).values())
    kinds = Counter(key[0].split("-")[1] for key in _tasks(slabs) if key not in before)
    assert kinds == {"chunk": 8, "border": 4}  # each way, in the middle and round the ends
    assert 8 * ROW_BYTES <= moved < 9 * ROW_BYTES
    assert_array_equal(y, _smoothed(np, GRID, steps=2))


def test_a_profile_counts_the_workers_launches_and_each_compiles_once(slabs, tmp_path):
    def use_cache(folder):
        import os

        old, os.environ["SHOAL_CACHE_DIR"] = os.environ.get("SHOAL_CACHE_DIR", ""), folder
        return old

    old = next(iter(slabs.client.run(use_cache, str(tmp_path)).values()))
    try:
        with sh.profile() as first:
            x = sh.asarray(GRID, device=slabs)
            sh.to_numpy(sh.cbrt(x * 3) - sh.tanh(x) * x)
        with sh.profile() as second:
            sh.evaluate(sh.cbrt(x * 4) - sh.tanh(x) * x)
    finally:
        slabs.client.run(use_cache, old)
    assert (first.launches, first.bytes_copied) == (8, 2 * GRID.nbytes)
    assert first.compiles in (1, 2)  # one worker may find the other's on disk
    assert (second.launches, second.compiles, second.peak_bytes) == (8, 0, GRID.nbytes)


def test_a_worker_killed_in_mid_run_changes_nothing(slabs):
    class Fuse(distributed.WorkerPlugin):
        def __init__(self, victim):
            self.victim, self.started = victim, 0

        def setup(self, worker):
            self.is_lit = worker.address == self.victim

        def transition(self, key, start, finish, **details):
            import os

            self.started += finish == "executing" and key[0].startswith("shoal-chunk")
            if self.is_lit and self.started == 3:
                os.kill(os.getpid(), 9)

    def work(x, y):
        z = _smoothed(sh, x * y)
        return sh.evaluate(z / z.sum())

    client = slabs.client
    client.wait_for_workers(2, 60)
    x = sh.asarray(GRID, device=slabs)
    y = sh.evaluate(_smoothed(sh, x))
    expected, victim = sh.to_numpy(work(x, y)), min(client.nthreads())
    assert {key[0].split("-")[1] for key in client.has_what()[victim]} >= {"upload", "chunk"}
    client.register_plugin(Fuse(victim), name="fuse")
    result = work(x, y)
    assert victim not in client.nthreads()
    assert_array_equal(result, expected)
    assert_array_equal(x, GRID)
    client.wait_for_workers(2, 60)
    client.unregister_worker_plugin("fuse")


def test_chunks_and_their_history_go_when_the_arrays_do(slabs):
    before = _tasks(slabs).keys()
    u = sh.asarray(GRID, device=slabs)
    for _ in range(3):
        u = sh.evaluate(_smoothed(sh, u))
    gc.disable()
    try:
        _until(
            lambda: Counter(s for k, s in _tasks(slabs).items() if k not in before)["memory"] == 8
        )
        del u
        _until(lambda: _tasks(slabs).keys() <= before)
    finally:
        gc.enable()


def test_the_scheduler_forgets_the_start_of_a_long_loop(on_cluster, monkeypatch):
    monkeypatch.setattr(history, "MAX_BYTES", 0)
    target = on_cluster(chunks=(4,))
    before = _tasks(target).keys()
    total = sh.asarray(np.zeros(7), device=target)
    for step in range(17):
        total = sh.evaluate(total + np.full(7, step + 0.0))
    _until(lambda: len(_tasks(target).keys() - before) <= 6)  # two uploads and a step
    assert total.tolist() == [sum(range(17))] * 7


def test_a_workers_error_is_raised_as_itself_with_the_line(slabs):
    x = sh.asarray(GRID, device=slabs)
    table = sh.asarray([1.0, 2.0], device=slabs)
    with pytest.raises(IndexError, match=r"(?s)index 2 is out of bounds.*test_running\.py"):
        sh.evaluate(table[(x * 3).astype(sh.int64)])
    assert_array_equal(x + 1, GRID + 1)


@pytest.mark.parametrize("how", ["cancel", "interrupt"])
def test_stopping_cancels_the_tasks_and_leaves_the_arrays_usable(slabs, how):
    x = sh.asarray(GRID, device=slabs)
    y = _smoothed(sh, x)

    def interrupt():
        _until(lambda: _tasks(slabs).keys() - before)
        _thread.interrupt_main()

    with _busy(slabs.client):
        before = _tasks(slabs).keys()
        if how == "cancel":
            future = sh.evaluate_async(y)
            _until(lambda: _tasks(slabs).keys() - before)
            assert future.cancel()
        else:
            with pytest.raises(KeyboardInterrupt):
                threading.Thread(target=interrupt).start()
                sh.evaluate(y)
        _until(lambda: _tasks(slabs).keys() <= before)
    assert_array_equal(y, _smoothed(np, GRID))


def test_an_array_that_the_cluster_dropped_says_so(slabs):
    x = sh.asarray(GRID, device=slabs)
    slabs.client.cancel(list(x._node.buffer.futures.values()))
    for use in (sh.to_numpy, lambda x: sh.evaluate(x + 1)):
        with pytest.raises(sh.ShoalError, match="load or upload the arrays again"):
            use(x)


def test_dask_queues_the_tasks_that_stream_a_file(slabs, tmp_path):
    np.save(tmp_path / "a.npy", GRID)
    x = sh.load(tmp_path / "a.npy", device=slabs)
    with _busy(slabs.client):
        future = sh.evaluate_async(x.max())
        _until(lambda: Counter(_tasks(slabs).values())["queued"] >= 4)
    assert float(future.result()) == GRID.max()


def test_an_array_too_large_to_keep_is_not_stored_unasked(slabs, tmp_path, monkeypatch):
    monkeypatch.setattr(slabs, "can_keep", lambda nbytes: nbytes < GRID.nbytes)
    np.save(tmp_path / "a.npy", GRID)
    y = sh.load(tmp_path / "a.npy", device=slabs) * 2
    with sh.profile() as profile:
        assert (float(y.max()), float(y.min())) == (2 * GRID.max(), 2 * GRID.min())
    assert profile.peak_bytes < 1000


def test_a_file_does_not_count_as_memory_that_a_graph_keeps_alive(slabs, tmp_path, monkeypatch):
    monkeypatch.setattr(growth, "MAX_PINNED_BYTES", 1000)
    np.save(tmp_path / "a.npy", GRID)
    growth.note_new_buffer(1 << 30)
    with sh.profile() as profile:
        _smoothed(sh, sh.load(tmp_path / "a.npy", device=slabs) + 1, steps=8)
    assert profile.launches == 0


def test_random_numbers_do_not_depend_on_the_chunks(on_cluster):
    def draws():
        rng, shape = sh.random.default_rng(3), (15, 10)
        return rng.random(shape, sh.float32), rng.integers(1000, size=shape)[::-1].T

    with sh.target("reference"):
        expected = draws()
    with on_cluster(chunks=(9, 5)):
        drawn = draws()
    assert sh.explain(drawn[0]).kernels[0].spread.tasks > 2
    for found, wanted in zip(sh.evaluate(*drawn), expected):
        assert_array_equal(sh.to_numpy(found), sh.to_numpy(wanted), strict=True)
