"""Signals during cpu work. Work that is not stopped takes minutes, so a pass needs no clock."""

import _thread
import asyncio
import inspect
import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from interrupting import interrupted_when, signalled_when
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.targets import interrupts
from shoal.targets.host import library

pytestmark = pytest.mark.host_memory
VALUES = np.arange(100_000, dtype=np.float32)
FOR_EVER = 1 << 60


@pytest.fixture
def is_running(monkeypatch):
    """Says whether work has begun on the thread that takes what may be long."""
    begun, run = threading.Event(), interrupts._Errand.run
    monkeypatch.setattr(interrupts._Errand, "run", lambda errand: (begun.set(), run(errand)))
    return begun.is_set


@sh.kernel
def churn(i, x, steps):
    for _ in range(steps):
        x[i] = x[i] * 0.5 + 1


@sh.kernel
def wait_for_flag(i, x, flag):
    while sh.atomic_add(flag, 0, 0) == 0:
        pass
    x[i] += 1


@sh.vectorize
def never_settles(value):
    while value >= 0:
        value = value * 0.5 + 1
    return value


def all_triples(x):
    x = x[:10_000]
    return sh.sin(x[:, None, None] - x[:, None] * x).sum()


ENDLESS = {
    "one kernel": all_triples,
    "jit": sh.jit(all_triples),
    "vectorize": never_settles,
    "scan": lambda x: sh.cumsum(never_settles(x)),
    "loop step": lambda x: sh.fori_loop(0, 2, lambda _, y: y + all_triples(y), x),
    "kernel": lambda x: sh.parallel_for_each(len(x), churn, x, FOR_EVER),
    "race": lambda x: sh.race(all_triples(x), [x.device]),
}


@pytest.mark.parametrize("case", ENDLESS)
@pytest.mark.parametrize("kind", ["one thread", "threads", "executor"])
def test_ctrl_c_stops_long_work_and_changes_no_array(case, kind, is_running):
    with ThreadPoolExecutor(1) as executor:
        options = {"executor": executor} if kind == "executor" else {}
        target = sh.target("cpu", threads=1 if kind == "one thread" else 2, **options)
        x = sh.asarray(VALUES, device=target)
        with interrupted_when(is_running):
            sh.evaluate(ENDLESS[case](x))
        assert_array_equal(x + 1, VALUES + 1)


def test_an_interrupted_update_leaves_its_array_pending_and_right(is_running):
    flag = np.ones((), np.float32)
    x = sh.asarray(VALUES)
    x[:100] += 1
    x[-1] = never_settles(sh.asarray(flag, copy=False))
    with interrupted_when(is_running, send=_thread.interrupt_main):  # as Jupyter does on Windows
        sh.evaluate(x)
    flag[...] = -1
    assert_array_equal(x, np.r_[VALUES[:100] + 1, VALUES[100:-1], -1])


def test_a_kernel_that_was_quick_with_few_steps_is_still_undone():
    x, begun = sh.asarray(VALUES), np.zeros(1, np.float32)

    @sh.kernel
    def count(i, x, begun, steps):
        for _ in range(steps):
            x[i] += 1
            begun[0] = steps

    sh.parallel_for_each(1, count, x, begun, 2)
    with interrupted_when(lambda: begun[0] > 2):
        sh.parallel_for_each(1, count, x, begun, FOR_EVER)
    assert x[:2].tolist() == [2, 1]


def test_a_handler_that_returns_lets_work_go_on_and_may_use_shoal(is_running):
    x, flag, seen = sh.zeros(4, dtype=sh.int32), np.zeros(1, np.int32), []

    def handler(*_):
        y = sh.zeros(4, dtype=sh.int32)
        sh.parallel_for_each(4, wait_for_flag, y, np.ones(1, np.int32))
        seen.append(int(y.sum()))
        flag[0] = 1

    with signalled_when(is_running, handler):
        sh.parallel_for_each(4, wait_for_flag, x, flag)
        assert signal.getsignal(signal.SIGINT) is handler
    assert (seen, x.tolist()) == ([4], [1] * 4)


def test_cancelling_an_awaited_evaluation_stops_its_kernel(is_running):
    x = sh.asarray(VALUES)

    async def main():
        task = asyncio.ensure_future(sh.evaluate_async(all_triples(x)))
        await asyncio.sleep(0)
        while not is_running():
            await asyncio.sleep(0.002)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    assert_array_equal(x + 1, VALUES + 1)


def test_a_library_call_is_left_to_finish_by_itself(monkeypatch):
    begun, may_end = threading.Event(), threading.Event()
    x = sh.linalg.inv(sh.asarray(2 * np.eye(200)))
    with monkeypatch.context() as patch, interrupted_when(begun.is_set):
        patch.setitem(library._ROUTINES, "inv", lambda *_, out: (begun.set(), may_end.wait()))
        sh.evaluate(x)
    try:
        assert_array_equal(x, np.eye(200) / 2)
    finally:
        may_end.set()


def test_a_signal_at_any_call_is_not_lost_and_repeats_no_update():
    """Python runs handlers as a function starts and after a built-in returns; so does this."""
    x, twice = sh.evaluate(sh.asarray(VALUES) * 0), sh.jit(lambda v: v * 2)

    def step(signal_at):
        nonlocal calls
        calls = 0

        def count(frame, event, _):
            nonlocal calls
            if frame.f_code.co_flags & inspect.CO_GENERATOR:  # closing one runs no handlers
                return
            calls += event in ("call", "c_return")
            if calls == signal_at:
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)

        x[:10] += 1
        sys.setprofile(count)
        try:
            twice(sh.evaluate(x))
        finally:
            sys.setprofile(None)

    calls = 0
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(4):
            step(-1)
        places = random.Random(0).sample(range(1, calls - 2), 150)
        for done, place in enumerate(places, 5):
            with suppress(KeyboardInterrupt):
                step(place)
                assert calls < place  # this step was shorter, so no signal came
            assert float(x[0]) == done
            sh.evaluate(x)
            assert not x.device.lock._is_owned() and not x.device._pool.is_busy
    finally:
        signal.signal(signal.SIGINT, previous)
