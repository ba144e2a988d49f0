"""100,000 lazy steps, in each of the ways that loops are written, with no `evaluate`.

Each loop yields after every step, and runs on NumPy too.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import shoal as sh
from benchmarks.loads import resident_bytes

STEPS = 100_000
MAX_COMPILES = 40
MAX_GROWTH_BYTES = 64 << 20  # over the last four fifths of a loop

Steps = Iterator[Any]


def _start(xp: Any, *shape: int) -> Any:
    return xp.asarray(np.random.default_rng(0).random(shape))


def coupled_arrays(xp: Any) -> Steps:
    x, v = _start(xp, 1000), _start(xp, 1000)
    for i in itertools.count():
        v -= 0.01 * x + 1 / (1 + i)
        x += 0.01 * v
        yield x


def stencil_with_residual(xp: Any) -> Steps:
    u = _start(xp, 32, 32)
    for i in itertools.count():
        new = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4
        if i % 500 == 0:
            float(abs(new - u[1:-1, 1:-1]).max())
        u[1:-1, 1:-1] = new
        yield u


def changing_index(xp: Any) -> Steps:
    x = _start(xp, 997)
    for i in itertools.count():
        x[i % 997] = x[i * i % 997] * 0.5 + 1
        yield x


def changing_shift(xp: Any) -> Steps:
    x = _start(xp, 1000)
    for i in itertools.count():
        x = xp.roll(x, i * i % 997) * 0.5 + x * 0.5
        yield x


def changing_divisor(xp: Any) -> Steps:
    x = xp.arange(100)
    for i in itertools.count():
        x = (x * 7 + i) % (i + 2)
        yield x


def random_branches(xp: Any) -> Steps:
    x, coin = _start(xp, 1000), np.random.default_rng(1)
    while True:
        x = x * 0.5 if coin.random() < 0.5 else x + 1
        yield x


def fresh_operands(xp: Any) -> Steps:
    total, frame = xp.zeros(1000), np.empty(1000)
    for i in itertools.count():
        frame[:] = i
        total += frame
        yield total


def random_draws(xp: Any) -> Steps:
    total, generator = xp.zeros(100, dtype=xp.int64), sh.random.default_rng(0)
    while True:
        total += xp.asarray(generator.integers(0, 9, 100))
        yield total


def scalar_total(xp: Any) -> Steps:
    x, total = _start(xp, 1000), 0
    for i in itertools.count():
        total += x[i % 1000]
        yield total


def recent_sums(xp: Any) -> Steps:
    x, sums = _start(xp, 10_000), list[Any]()
    while True:
        x = x * 0.999 + 0.01
        sums.append(x.sum())
        del sums[:-20_000]
        yield sums[len(sums) // 2]


def nested_views(xp: Any) -> Steps:
    x = _start(xp, 6, 10)
    while True:
        x = x.reshape(60)[::-1].reshape(10, 6)[::-1, ::-1].reshape(6, 10)
        x += 1
        yield x


LOOPS: tuple[Callable[[Any], Steps], ...] = (
    coupled_arrays, stencil_with_residual, changing_index, changing_shift, changing_divisor,
    random_branches, fresh_operands, random_draws, scalar_total, recent_sums, nested_views,
)  # fmt: skip


def advance(steps: Steps, count: int) -> Any:
    return next(itertools.islice(steps, count - 1, None))


def _measure(loop: Callable[[Any], Steps]) -> str:
    steps, seconds, resident, compiles = loop(sh), [], [], 0
    for _ in range(5):
        started = time.process_time()
        with sh.profile() as profile:
            last = advance(steps, STEPS // 5)
        seconds.append(time.process_time() - started)
        compiles += profile.compiles
        del profile
        resident.append(resident_bytes())
    np.testing.assert_allclose(last, advance(loop(np), STEPS), rtol=1e-9)
    name, growth = loop.__name__, resident[-1] - resident[0]
    assert compiles <= MAX_COMPILES, f"{name}: {compiles} compiles"
    assert growth <= MAX_GROWTH_BYTES, f"{name}: grew by {growth:,} bytes"
    assert seconds[-1] < 2.5 * seconds[1], f"{name}: its fifths took {seconds} seconds"
    return f"{name} {sum(seconds):.1f} s, {compiles} compiles, {growth / 2**20:+.0f} MB"


def check() -> str:
    return "; ".join(map(_measure, LOOPS))
