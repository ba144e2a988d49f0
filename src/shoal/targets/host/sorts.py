"""Stable sorts along the last axis, made from NumPy's unstable ones, which alone use SIMD."""

from collections.abc import Callable

import numpy as np

from shoal.targets.host.blocks import MIN_THREADED_SIZE, Host, in_blocks, in_threads
from shoal.targets.host.memory import pool

_MIN_PACKED_LENGTH = 64  # shorter rows are sorted by insertion, or nearly
_POSITION_BITS = 32


def sort(x: Host, out: Host, threads: int) -> None:
    _by_rows(_sort, x, out, threads)


def argsort(x: Host, out: Host, threads: int, stable: bool) -> None:
    pool.expect((3 if stable else 1) * out.shape[-1] * out.itemsize)  # for a row's positions
    _by_rows(_stable_argsort if stable else _unstable_argsort, x, out, threads)


def partition(x: Host, out: Host, threads: int, ranks: tuple[int, ...]) -> None:
    """Only the elements at the ascending `ranks` need be those of the sorted rows."""

    def routine(rows: Host, result: Host, threads: int) -> None:
        result[...] = rows
        _partition_in_place(result, ranks)

    _by_rows(routine, x, out, threads)


def _partition_in_place(x: Host, ranks: tuple[int, ...]) -> None:
    """One rank at a time, since NumPy uses SIMD only then."""
    if ranks == (0,):  # as is the second of two neighbours
        x[..., 0] = np.fmin.reduce(x, -1)
    elif ranks:
        middle = (len(ranks) - 1) // 2
        split = ranks[middle]
        x.partition(split)
        _partition_in_place(x[..., :split], ranks[:middle])
        _partition_in_place(x[..., split + 1 :], tuple(r - split - 1 for r in ranks[middle + 1 :]))


def _by_rows(routine: Callable[[Host, Host, int], None], x: Host, out: Host, threads: int) -> None:
    if out.size == out.shape[-1]:
        routine(x.reshape(-1), out.reshape(-1), threads)
    else:
        in_blocks(lambda rows, result: routine(rows, result, 1), x, out, x.ndim - 1, threads)


def _sort(x: Host, out: Host, threads: int) -> None:
    out[...] = x
    if x.dtype.kind == "c" or x.itemsize == 1:  # for bytes, the stable sort is a radix sort
        out.sort(kind="stable")
        return
    # Only zeros are equal and yet differ. As an integer, -0.0 is the least there is.
    bits = out.view(f"i{x.itemsize}")
    has_negative_zero = x.dtype.kind == "f" and bits.min() == np.iinfo(bits.dtype).min
    _sort_in_place(out, threads)
    if has_negative_zero:
        out[out == 0] = x[x == 0]


def _sort_in_place(x: Host, threads: int) -> None:
    """With several threads, `x` is a vector. It is split at its median, and so on."""
    if threads == 1 or x.size < 2 * MIN_THREADED_SIZE:
        x.sort()
        return
    share = threads // 2
    split = x.size * share // threads
    x.partition(split)
    parts = [(x[:split], share), (x[split:], threads - share)]
    in_threads(lambda part: _sort_in_place(*part), parts, 2)


def _unstable_argsort(x: Host, out: Host, threads: int) -> None:
    out[...] = np.argsort(x)


def _stable_argsort(x: Host, out: Host, threads: int) -> None:
    """Sorts integers that hold an element's rank above its position, and so are never equal."""
    length = x.shape[-1]
    if x.dtype.kind == "c" or x.itemsize < 4 or not _MIN_PACKED_LENGTH <= length < 2**31:
        out[...] = np.argsort(x, kind="stable")
        return
    if x.itemsize == 4:
        out[...], positions = _ordered_int32(x), np.arange(length)
    else:
        positions = np.argsort(x)
        ordered = np.take_along_axis(x, positions, -1)
        before, after = ordered[..., :-1], ordered[..., 1:]
        rises = (before != after) & (before == before)  # NaNs, which come last, are all equal
        if rises.all():
            out[...] = positions
            return
        out[..., 0] = 0
        np.cumsum(rises, -1, out=out[..., 1:])
    out <<= _POSITION_BITS
    out |= positions
    _sort_in_place(out, threads)
    out &= (1 << _POSITION_BITS) - 1


def _ordered_int32(x: Host) -> Host:
    """Integers that compare as these 32-bit elements sort."""
    if x.dtype.kind != "f":
        return x if x.dtype.kind == "i" else (x ^ (1 << 31)).view(np.int32)
    bits = x.view(np.int32)
    magnitudes, signs = np.minimum(bits & 0x7FFFFFFF, 0x7F800001), bits >> 31  # NaNs made equal
    signs[magnitudes == 0x7F800001] = 0
    return np.asarray((magnitudes ^ signs) - signs)
