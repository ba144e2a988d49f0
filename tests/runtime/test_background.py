"""`evaluate_async` and `race`."""

import asyncio
import threading
from concurrent.futures import Future, wait

import numpy as np
import pytest

import shoal as sh
from shoal.targets import events
from shoal.targets.reference import ReferenceTarget


def test_gives_the_arrays_as_they_were(target):
    x = sh.arange(4) * 2
    with target.lock:
        future = sh.evaluate_async(x, x[1:])
        x[:] = 0
    assert isinstance(future, Future)
    assert [each.tolist() for each in future.result()] == [[0, 2, 4, 6], [2, 4, 6]]
    assert not future.cancel()


def test_can_be_awaited_and_sent_elsewhere():
    async def main():
        return await sh.evaluate_async(sh.arange(3) + 1, target="reference")

    found = asyncio.run(main())
    assert (found.tolist(), found.device.name) == ([1, 2, 3], "reference")


def test_errors_arrive(target):
    assert isinstance(sh.evaluate_async(sh.arange(3)[sh.arange(5)]).exception(), IndexError)
    with pytest.raises(TypeError, match="traced"):
        sh.evaluate_async(sh.parameter(3) + 1)


def test_cancel_stops_at_the_next_kernel(target, monkeypatch):
    x = sh.asarray(np.ones((4, 4)))
    for _ in range(5):
        x = (x + 1) @ sh.eye(4)
    record, futures = events.record, []

    def cancel_after_a_launch(kind, *details):
        record(kind, *details)
        if kind == "launch":
            assert futures[0].cancel()

    with monkeypatch.context() as patch, sh.profile() as profile:
        patch.setattr(events, "record", cancel_after_a_launch)
        with target.lock:
            futures.append(sh.evaluate_async(x))
        wait(futures)
    assert futures[0].cancelled()
    assert profile.launches == 1
    np.testing.assert_array_equal(x, np.full((4, 4), 6))


class _Stalled(ReferenceTarget):
    def __init__(self):
        super().__init__()
        self.may_go_on = threading.Event()

    def prepare(self, graph):
        self.may_go_on.wait()
        return super().prepare(graph)


class _Unable(ReferenceTarget):
    def prepare(self, graph):
        raise sh.UnsupportedError("no")


def test_the_race_does_not_wait_for_the_arrays_own_target(target):
    slow = _Stalled()
    try:
        winner = sh.race(sh.arange(3, device=slow) * 2, [slow, _Unable(), target])
    finally:
        slow.may_go_on.set()
    assert (winner.tolist(), winner.device) == ([0, 2, 4], target)


def test_a_race_without_a_winner():
    with pytest.raises(sh.UnsupportedError):
        sh.race(sh.arange(3) * 2, [_Unable(), _Unable()])
    with pytest.raises(ValueError, match="empty"):
        sh.race(sh.arange(3), [])
