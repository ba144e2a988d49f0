"""The ways to run an array program. Each gives pairs of Shoal's results and NumPy's."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np

import shoal as sh
from fuzz.inputs import given, uploaded
from fuzz.oracle import Near, NumPy, Traced, compare, copied
from fuzz.targets import Untried, entered

_LANES = 3
_STEPS = 3


class _Trial:
    def __init__(self, program, inputs, target):
        self.program, self.inputs, self.target = program, inputs, target
        self.traced = partial(program, Traced())

    def host(self, draw=0):
        return [given(seed + 1000 * draw, *form) for seed, *form in self.inputs]

    def arguments(self, draw=0):
        return [uploaded(x, form[-1], self.target) for x, form in zip(self.host(draw), self.inputs)]

    def expected(self, arguments):
        try:
            with np.errstate(all="ignore"):
                return self.program(NumPy(), *map(copied, arguments))
        except Exception as error:
            raise Untried(f"NumPy raises {error!r}") from error

    def together(self, draw=0):
        expected, found = self.expected(self.host(draw)), self.program(sh, *self.arguments(draw))
        sh.evaluate(*found)
        yield found, expected

    def singly(self):
        expected = self.expected(self.host())
        yield self.program(sh, *self.arguments()), expected

    def threads(self):
        """Several threads record on the same inputs, and read the same pending results."""
        expected, arguments = self.expected(self.host()), self.arguments()
        shared = self.program(sh, *arguments)

        def run(number):
            with self.target:
                return [
                    sh.to_numpy(x) for x in (shared if number else self.program(sh, *arguments))
                ]

        with ThreadPoolExecutor(3) as pool:
            yield from [(found, expected) for found in pool.map(run, range(3))]

    def jit(self):
        compiled = sh.jit(lambda arguments: self.traced(*arguments))
        for draw in range(2):
            expected = self.expected(self.host(draw))
            yield compiled(self.arguments(draw)), expected

    def vmap(self, wrap=lambda function: function):
        """Every other input, or all of them, is mapped."""
        stride = 1 + self.inputs[0][0] % 2 if self.inputs else 1
        lanes = [self.host() for _ in range(_LANES)]
        for draw, lane in enumerate(lanes):
            lane[::stride] = self.host(draw)[::stride]
        expected = [self.expected(lane) for lane in lanes]

        def mapped(varying, _):
            arguments = self.arguments()
            arguments[::stride] = varying
            return self.traced(*arguments)

        stacked = [sh.asarray(np.stack(each)) for each in zip(*lanes)][::stride]
        found = [sh.to_numpy(x) for x in wrap(sh.vmap(mapped))(stacked, sh.arange(_LANES))]
        for lane, right in enumerate(expected):
            yield [x[lane, ...] for x in found], right

    def jit_vmap(self):
        return self.vmap(sh.jit)

    def loop(self, repeat=sh.fori_loop, wrap=lambda function: function):
        """Time steps: each input is replaced by an exact result of its form, or else reversed."""
        state = self.host()
        expected = self.expected(state)
        exact = {(x.shape, x.dtype): n for n, x in enumerate(expected) if not isinstance(x, Near)}

        def following(xp, state, results):
            sources = dict(exact)
            chosen = [sources.pop((x.shape, x.dtype), None) for x in state]
            return [xp.flip(x) if n is None else results[n] for x, n in zip(state, chosen)]

        for _ in range(_STEPS - 1):
            state = following(np, state, expected)
            expected = self.expected(state)

        def body(_, carried):
            results = self.traced(*carried[0])
            return following(sh, carried[0], results), results

        def run(state):
            blanks = [sh.zeros(x.shape, dtype=x.dtype) for x in expected]
            return repeat(0, _STEPS, body, (state, blanks))[1]

        yield wrap(run)(self.arguments()), expected

    def jit_loop(self):
        return self.loop(wrap=sh.jit)

    def while_loop(self):
        return self.loop(_while_loop, sh.jit)

    def lazy_loop(self):
        return self.loop(_python_loop)


def _while_loop(start, stop, body, state):
    def step(carried):
        return carried[0] + 1, body(*carried)

    return sh.while_loop(lambda carried: carried[0] < stop, step, (sh.asarray(start), state))[1]


def _python_loop(start, stop, body, state):
    for step in range(start, stop):
        state = body(step, state)
    return state


def check(program, inputs, way, target, seed, may_skip=False):
    """Raises unless `program(sh, *inputs)` gives NumPy's results."""
    slack = 1 if target == "cpu" else 2  # elsewhere, math functions may be the platform's
    with suppress(*[Untried] * may_skip), entered(target, seed) as opened:
        for found, expected in getattr(_Trial(program, inputs, opened), way)():
            found = [sh.to_numpy(x) if isinstance(x, sh.Array) else x for x in found]
            compare(found, expected, [f"result {n}" for n in range(len(expected))], slack)
