"""`sh.target("cpu", executor=...)`."""

import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import shoal as sh

HOST = np.random.default_rng(0).random((1500, 1500), np.float32)


def _bits(target):
    x = sh.exp(sh.asarray(HOST, device=target))
    results = sh.evaluate(x + sh.shift(x, 1, 0), x.sum())
    return [np.asarray(each).tobytes() for each in results]


class _Immediate(ThreadPoolExecutor):
    """Finishes each job before `submit` returns, so its workers get every task."""

    jobs = 0

    def submit(self, function, *args):
        self.jobs += 1
        future = super().submit(function, *args)
        future.result()
        return future


@pytest.mark.parametrize("kind", [ThreadPoolExecutor, _Immediate])
def test_gives_the_same_bits(kind):
    with kind(3) as pool:
        assert _bits(sh.target("cpu", threads=4, executor=pool)) == _bits("cpu")
    assert kind is ThreadPoolExecutor or pool.jobs > 3


def test_the_only_worker_may_be_the_caller_or_busy():
    with ThreadPoolExecutor(1) as pool:
        target, expected = sh.target("cpu", threads=4, executor=pool), _bits("cpu")
        assert pool.submit(_bits, target).result() == expected
        released = threading.Event()
        pool.submit(released.wait)
        try:
            assert _bits(target) == expected
        finally:
            released.set()


def test_an_executor_that_has_shut_down_leaves_arrays_usable():
    with ThreadPoolExecutor(1) as pool:
        x = sh.asarray(HOST, device=sh.target("cpu", threads=2, executor=pool))
    x[1:] += 1
    with pytest.raises(RuntimeError, match="executor takes no more work"):
        sh.evaluate(x)
    np.testing.assert_array_equal(sh.to_numpy(x, target="cpu")[1:], HOST[1:] + 1)


def test_only_threads_will_do():
    with ProcessPoolExecutor(1) as processes:
        for executor in (processes, 4):
            with pytest.raises(TypeError, match="workers are threads"):
                sh.target("cpu", executor=executor)
