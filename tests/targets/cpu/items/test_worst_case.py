"""Which launches stay watched for Ctrl-C after one that was quick."""

import numpy as np
import pytest

import shoal as sh
from shoal.targets.cpu.items import runner

HUGE = 1 << 40


@sh.kernel
def breaks(i, x, n):
    for _ in range(n):
        if x[i] == 0:
            break
        x[i] += 1


@sh.kernel
def skips(i, x, n):
    if x[i] > 0:
        for _ in range(2 * n + 1):
            x[i] += 1


@sh.kernel
def triangle(i, x, n):
    for j in range(i, n):
        if x[i] == 0:
            return
        for _ in range(j):
            x[i] += 1


@sh.kernel
def counts(i, x, n):
    k = 0
    while k <= n and x[i] > 0:
        x[i] += 1
        k += 1


@sh.kernel
def counts_or(i, x, n):
    k = 0
    while k < n or x[i] > 0:
        x[i] *= 2
        k += 1


@sh.kernel
def stalls(i, x, n):
    k = 0
    while k < n:
        x[i] *= 2
        k += x[i] == 0


@sh.kernel
def wraps(i, x, n):
    k = sh.int8(0)
    while k <= sh.int8(n):
        x[i] *= 2
        k += 1


@sh.kernel
def reads_its_limit(i, x, n):
    for _ in range(x[i]):
        x[i] += n


@sh.kernel
def steady(i, x, n):
    for _ in range(min(n, 3)):
        x[i] += 1


@pytest.mark.parametrize(
    ("kernel", "n", "is_watched"),
    [
        *((kernel, 100, False) for kernel in (breaks, skips, triangle, counts)),
        *((kernel, HUGE, True) for kernel in (breaks, skips, counts)),
        (triangle, 100_000, True),
        *((kernel, 3, True) for kernel in (counts_or, stalls, wraps, reads_its_limit)),
        (steady, HUGE, False),
    ],
)
def test_a_launch_is_watched_if_other_data_could_make_it_long(kernel, n, is_watched, monkeypatch):
    watched, run = [], runner.CpuItemRunner._run_stoppably
    monkeypatch.setattr(runner, "SHORT_SECONDS", 1e6)  # however busy this machine is
    sh.parallel_for_each(4, kernel, np.zeros(4, np.int64), n, target="cpu")
    monkeypatch.setattr(
        runner.CpuItemRunner, "_run_stoppably", lambda *args: watched.append(run(*args))
    )
    sh.parallel_for_each(4, kernel, np.zeros(4, np.int64), n, target="cpu")
    assert len(watched) == is_watched
