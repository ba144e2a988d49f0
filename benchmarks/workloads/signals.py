"""Signal processing, along one axis."""

import functools
import operator
from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.workload import Array, Namespace, Workload

_LOW_PASS = (np.hamming(31) / np.hamming(31).sum()).tolist()


def total(terms: Iterable[Array]) -> Array:
    """Python's `sum` starts from 0, which would cost NumPy one more pass."""
    return functools.reduce(operator.add, terms)


def convolve(xp: Namespace, x: Array, kernel: Sequence[float], axis: int) -> Array:
    """With a centred kernel of odd length. The ends of `x` repeat."""
    reach = len(kernel) // 2
    delayed = xp.shifts(x, range(-reach, reach + 1), axis)
    return total([gain * term for gain, term in zip(kernel, delayed)])


def stack(xp: Namespace, *recordings: Array) -> Array:
    """Averages repeated recordings. There is nothing to do but wait for memory."""
    return total(recordings) / len(recordings)


def fir(xp: Namespace, samples: Array) -> Array:
    """Low-pass filters a long recording, reading each sample 31 times."""
    return convolve(xp, samples, _LOW_PASS, axis=0)


STACK = Workload(stack, lambda data: [data.reals(data.shape(4_000_000)) for _ in range(10)])
FIR = Workload(fir, lambda data: [data.reals(data.shape(8_000_000))])
