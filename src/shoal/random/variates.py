"""One random number from one block. Arrays and kernels draw with the same functions."""

import math
from typing import Any

import numpy as np

from shoal.kernels.functions import kernel, vectorize
from shoal.random.philox import LOW_HALF, block, branch_free, narrow_block

_FEISTEL_ROUNDS = 8


@kernel
def _fraction64(high: Any, low: Any) -> Any:
    """53 bits, in [0, 1). Vector units convert int32 much sooner than any wider type."""
    x = np.float64(np.int32(high >> 5)) * 2.0**-27 + np.float64(np.int32(low >> 6)) * 2.0**-53
    return x - (x == 1) * 2.0**-24  # only a device that computes this in float32 rounds up to 1


@kernel
def _fraction32(word: Any) -> Any:
    return np.float32(np.int32(word >> 8)) * 2.0**-24


@kernel
def _exponential64(high: Any, low: Any) -> Any:
    return 0.0 - np.log(1.0 - _fraction64(high, low))


@kernel
def _exponential32(high: Any, low: Any) -> Any:
    """The second word lengthens the tail, which 24 bits would end at 16.6."""
    return 0.0 - np.log(_fraction32(high) + (_fraction32(low) + 2.0**-24) * 2.0**-24)


@branch_free
def uniform64(key: Any, counter: Any, position: Any) -> Any:
    a, b, _, _ = block(key, counter, position)
    return _fraction64(a, b)


@branch_free
def uniform32(key: Any, counter: Any, position: Any) -> Any:
    return _fraction32(narrow_block(key, counter, position)[0])


@branch_free
def exponential64(key: Any, counter: Any, position: Any) -> Any:
    a, b, _, _ = block(key, counter, position)
    return _exponential64(a, b)


@branch_free
def exponential32(key: Any, counter: Any, position: Any) -> Any:
    a, b, _, _ = narrow_block(key, counter, position)
    return _exponential32(a, b)


@branch_free
def normal64(key: Any, counter: Any, position: Any) -> Any:
    """Box and Muller's method. Half a turn is enough, as only one of their pair is used."""
    a, b, c, d = block(key, counter, position)
    return np.sqrt(2.0 * _exponential64(a, b)) * np.sin((_fraction64(c, d) - 0.5) * math.pi)


@branch_free
def normal32(key: Any, counter: Any, position: Any) -> Any:
    a, b, c, _ = narrow_block(key, counter, position)
    turn = _fraction32(c) - (0.5 - 2.0**-25)
    return np.sqrt(2.0 * _exponential32(a, b)) * np.sin(turn * math.pi)


@branch_free
def up_to(key: Any, counter: Any, position: Any, most: Any) -> Any:
    """A uint64 in [0, most]: the block as a fraction, times `most + 1`. Bias is under 2^-64."""
    carried = np.uint64(0)
    for word in block(key, counter, position):
        lower = word * (most & LOW_HALF) + word + (carried & LOW_HALF)
        carried = word * (most >> 32) + (carried >> 32) + (lower >> 32)
    return carried


@branch_free
def sort_key(key: Any, counter: Any, position: Any) -> Any:
    a, b, _, _ = block(key, counter, position)
    return a | b << 32


@vectorize
def permuted(key: Any, counter: Any, position: Any, most: Any, half_bits: Any) -> Any:
    """Where a random permutation of [0, most] takes `position`, without building the rest of it.

    A Feistel network permutes the numbers of `2 * half_bits` bits. It is applied until the result
    is in range.
    """
    mask = (np.uint64(1) << half_bits) - 1
    while True:
        left, right = position >> half_bits, position & mask
        for number in range(_FEISTEL_ROUNDS):
            mixed = block(key, counter, right | np.uint64(number) << 32)[0]
            left, right = right, left ^ (mixed & mask)
        position = left << half_bits | right
        if position <= most:
            return position
