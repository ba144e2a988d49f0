"""Ctrl-C stops each kind of long evaluation within a second, and leaves the arrays right."""

import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import shoal as sh

LIMIT_SECONDS = 1.0
HEAD_START_SECONDS = 1.0  # for compiling
FOR_EVER = 1 << 60


@sh.kernel
def churn(i: Any, x: Any, steps: Any) -> None:
    for _ in range(steps):
        x[i] = x[i] * 0.5 + 1


@sh.vectorize
def never_settles(value: Any) -> Any:
    while value >= 0:
        value = value * 0.5 + 1
    return value


def all_pairs(x: Any) -> Any:
    return sh.exp(-abs(x[:, None] - x)).sum()


def update(x: Any) -> Any:
    y = sh.evaluate(x + 1)
    y[0] = all_pairs(x)
    return y


def scan(x: Any) -> Any:
    y = sh.arange(1 << 27, dtype=sh.float32)
    for _ in range(12):
        y = sh.sin(y) + x[0]
    return sh.cumsum(y)


def many_kernels(x: Any) -> Any:
    part = x[:20_000]
    for _ in range(60):
        part = sh.materialize(sh.exp(-abs(part[:, None] - part)).mean(axis=1))
    return part


def with_executor(x: Any) -> Any:
    with ThreadPoolExecutor(2) as executor:
        return sh.evaluate(all_pairs(x), target=sh.target("cpu", executor=executor))


CASES: dict[str, Callable[[Any], Any]] = {
    "all pairs": all_pairs,
    "one thread": lambda x: sh.evaluate(all_pairs(x), target=sh.target("cpu", threads=1)),
    "executor": with_executor,
    "scan": scan,
    "many kernels": many_kernels,
    "jit": sh.jit(all_pairs),
    "fori_loop": lambda x: sh.fori_loop(0, FOR_EVER, lambda _, y: y * 0.5 + 1, x),
    "while_loop": lambda x: sh.while_loop(lambda y: y[0] >= 0, lambda y: y * 0.5 + 1, x),
    "kernel": lambda x: sh.parallel_for_each(len(x), churn, x, FOR_EVER),
    "vectorize": never_settles,
    "update": update,
    "future": lambda x: sh.race(all_pairs(x), ["cpu"]),
    "eigenvalues": lambda x: sh.linalg.eigvals(x[: 1400 * 1400].reshape(1400, 1400)),
}


def seconds_to_stop(case: Callable[[Any], Any]) -> float:
    values = np.random.default_rng(0).random(2_000_000, dtype=np.float32)
    x = sh.asarray(values, device="cpu")
    timer = threading.Timer(HEAD_START_SECONDS, signal.raise_signal, [signal.SIGINT])
    due = time.perf_counter() + HEAD_START_SECONDS
    timer.start()
    try:
        sh.evaluate(case(x))
    except KeyboardInterrupt:
        x.device.synchronize()
        seconds = time.perf_counter() - due
    else:
        timer.cancel()
        raise AssertionError("the evaluation ended before Ctrl-C; make it longer")
    np.testing.assert_array_equal(x + 1, values + 1)
    return seconds


def check() -> str:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    seconds = {name: seconds_to_stop(case) for name, case in CASES.items()}
    figures = ", ".join(f"{name} {1000 * each:.0f}" for name, each in seconds.items())
    if max(seconds.values()) > LIMIT_SECONDS:
        raise AssertionError(f"Ctrl-C took too long, in ms: {figures}")
    return f"ms from Ctrl-C to KeyboardInterrupt: {figures}"
