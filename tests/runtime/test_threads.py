"""Python threads that share arrays, views, jit functions, generators and kernels."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh

THREADS, STEPS = 4, 25


@pytest.fixture(autouse=True)
def switching_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def in_threads(work):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, range(THREADS)))


@sh.kernel
def store(_, x, at):
    x[at] = 1


@sh.kernel
def increment(i, x):
    x[i] += 1


@sh.jit
def store_traced(x, at):
    x[at] = 1


def store_in_a_loop(x, at):
    def body(i, state):
        x[i] = 1
        return state

    sh.fori_loop(at, at + 1, body, 0.0)


def store_and_materialize(x, at):
    x[at] = 1
    sh.evaluate(sh.materialize(x))


def is_at(x, at):
    return np.arange(len(x)) == at


WRITES = {
    "index": lambda x, at: x.__setitem__(np.array([at]), 1),
    "put": lambda x, at: np.put(x, at, 1),
    "putmask": lambda x, at: np.putmask(x, is_at(x, at), 1),
    "+=": lambda x, at: x.__iadd__(is_at(x, at)),
    "out": lambda x, at: sh.add(x, is_at(x, at), out=x),
    "jit": lambda x, at: store_traced(x, np.array(at)),
    "kernel": lambda x, at: sh.parallel_for_each(1, store, x, at),
    "loop": store_in_a_loop,
    "materialize": store_and_materialize,
}


@pytest.mark.parametrize("write", WRITES)
def test_no_write_to_a_shared_array_is_lost(write):
    x = sh.zeros(THREADS * STEPS, dtype=sh.int32)

    def work(thread):
        for at in range(thread, len(x), THREADS):
            WRITES[write](x, at)
            sh.evaluate(x)

    in_threads(work)
    assert_array_equal(x, 1)


@pytest.mark.parametrize("how", ["update", "kernel"])
def test_a_copy_never_changes_while_another_thread_writes_in_place(how):
    x = sh.asarray(np.zeros(100_000, np.int32))
    part = x[:1000]

    def work(thread):
        for _ in range(4 * STEPS):
            if thread % 2:
                copy = part.copy()[::2] if how == "update" else x.copy()
                first = sh.to_numpy(copy + 0)[:500]
                assert_array_equal(first, first[0])
                assert_array_equal(sh.to_numpy(copy + 0)[:500], first)
            elif how == "kernel":
                sh.parallel_for_each(1000, increment, x)
            else:
                part.__iadd__(1)
                sh.evaluate(x)

    in_threads(work)
    assert_array_equal(part, 4 * STEPS * THREADS // 2)


def test_threads_share_a_jit_function_and_each_draw_is_made_once():
    rng, alone = sh.random.default_rng(3), sh.random.default_rng(3)
    draw = sh.jit(lambda rng, scale: rng.random(2) * scale)
    drawn = in_threads(lambda _: [draw(rng, 2.0).tolist() for _ in range(STEPS)])
    expected = [draw(alone, 2.0).tolist() for _ in range(THREADS * STEPS)]
    assert sorted(pair for pairs in drawn for pair in pairs) == sorted(expected)
