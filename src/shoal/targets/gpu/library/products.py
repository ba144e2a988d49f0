"""Matrix products: in tiles through shared memory, or a thread for each element if they are thin.

Where the result is too small to occupy the device, the inner axis is dealt out into parts, which
a further launch adds up.
"""

import itertools
import math
from collections.abc import Callable, Sequence

from shoal.ir.builder import Builder, Values
from shoal.ir.program import ALIGNED
from shoal.ir.value import Value, multiply_add, select
from shoal.schedule.plan import Operand
from shoal.targets.gpu.library.launcher import Launcher, Stack, ceiling, digits_upward, moved_last

_BUSY_THREADS = 1 << 17  # about what a large GPU runs at once
_MIN_TERMS = 32  # in a part
_MAX_PARTIALS = 1 << 24  # that are stored only to make loads adjacent
_WARP = 32
_RUN = 128  # terms summed apart from the total, which keeps long sums as accurate as BLAS's
_PATCH = 4  # each thread of a tile holds this many rows and columns of the result
_SLAB_BYTES = 64  # of the inner axis, in shared memory at a time
_MIN_TILED = 17  # a side that is shorter wastes three quarters of a tile


def matvec(launcher: Launcher, matrices: Operand, vectors: Operand, out: Operand) -> None:
    matmul(launcher, matrices, _as_columns(vectors), _as_columns(out))


def matmul(launcher: Launcher, a: Operand, b: Operand, out: Operand) -> None:
    factors = [a, moved_last(b, -2)]  # so that the inner axis is the last of both
    if min(out.shape[-2:]) < _MIN_TILED:
        _by_elements(launcher, factors, out)
        return
    side = 1 << (launcher.threads.bit_length() - 1) // 2
    *batch, height, width = out.shape
    tiles = math.prod(batch) * ceiling(height, side * _PATCH) * ceiling(width, side * _PATCH)
    parts = max(1, min(_BUSY_THREADS // (tiles * side**2), a.shape[-1] // _RUN))
    partials = _partials(launcher, factors, out, parts)
    operands = [partials, *factors]
    launcher.launch(_product_tile, tiles * parts, operands, side, rank=2, team=side**2, parts=parts)
    _add_up(launcher, partials, out)


def _by_elements(launcher: Launcher, factors: Sequence[Operand], out: Operand) -> None:
    size, larger = math.prod(out.shape), max(factors, key=lambda factor: factor.shape[-2])
    most = max(1, larger.shape[-1] // _MIN_TERMS)
    adjacent = 1  # threads that share an element, and so read neighbouring terms
    if abs(larger.strides[-1]) < abs(larger.strides[-2]):
        adjacent = max(1, min(_WARP, most, _MAX_PARTIALS // size))
    parts = adjacent * max(1, min(most, _BUSY_THREADS // size) // adjacent)
    partials = _partials(launcher, factors, out, parts)
    define = _product_element if len(factors) == 2 else _sum_element
    operands = [partials, *factors]
    launcher.launch(define, size * parts, operands, rank=2, parts=parts, adjacent=adjacent)
    _add_up(launcher, partials, out)


def _partials(launcher: Launcher, factors: Sequence[Operand], out: Operand, parts: int) -> Operand:
    shape = (*out.shape[:-2], parts, *out.shape[-2:])
    return out if parts == 1 else launcher.scratch(shape, out.dtype, *factors)


def _add_up(launcher: Launcher, partials: Operand, out: Operand) -> None:
    """Both are contiguous."""
    if partials is not out:
        *batch, parts, height, width = partials.shape
        items, size = math.prod(batch), height * width
        terms = partials._replace(shape=(items, size, parts), strides=(size * parts, 1, size))
        _by_elements(launcher, [terms], out._replace(shape=(items, size, 1), strides=(size, 1, 1)))


def _as_columns(vectors: Operand) -> Operand:
    return vectors._replace(shape=(*vectors.shape, 1), strides=(*vectors.strides, 0))


def _product_element(
    b: Builder, number: Value, out: Stack, *factors: Stack, parts: Value, adjacent: Value
) -> None:
    height, width = out.shape
    low, column, row, high, item = digits_upward(number, adjacent, width, height, parts / adjacent)
    part, matrices = high * adjacent + low, [factor.item(item) for factor in factors]

    def add_term(k: Value, *total: Value) -> Sequence[Value]:
        x, *y = (matrix.read(line, k) for matrix, line in zip(matrices, (row, column)))
        return _multiply_add(x, y[0], total) if y else [t + field for t, field in zip(total, x)]

    zeros = [b.literal(0, out.pointer.dtype)] * out.fields
    total = _summed(part, factors[0].shape[1], parts, _RUN, zeros, add_term)
    out.item(item * parts + part).write(total, row, column)


def _sum_element(b: Builder, number: Value, out: Stack, terms: Stack, **split: Value) -> None:
    _product_element(b, number, out, terms, **split)


def _product_tile(
    b: Builder, number: Value, side: int, out: Stack, *factors: Stack, parts: Value
) -> None:
    dtype, fields, (height, width) = out.pointer.dtype, out.fields, out.shape
    tile, slab = side * _PATCH, _SLAB_BYTES // (dtype.itemsize * fields)
    pitch = tile + _PATCH  # the padding spreads a column over the banks
    across, down, part, item = digits_upward(
        number, ceiling(width, tile), ceiling(height, tile), parts
    )
    thread = b.thread().to(number.dtype)
    corner, patch = (down * tile, across * tile), (thread / side * _PATCH, thread % side * _PATCH)
    slabs = [b.shared(dtype, slab * pitch * fields) for _ in factors]

    def stage(matrix: Stack, shared: Value, first: Value, start: Value) -> None:
        lines, depth = matrix.shape
        is_along = abs(matrix.strides[1]) < abs(matrix.strides[0])
        for slot in (thread + n for n in range(0, tile * slab, side**2)):
            line = select(is_along, slot / slab, slot % tile)
            k = select(is_along, slot % slab, slot / tile)
            element = matrix.read((first + line).min(lines - 1), (start + k).min(depth - 1))
            padded = [select(start + k < depth, field, 0) for field in element]
            b.store(shared, (k * pitch + line) * fields, *padded)

    def fetch(shared: Value, first: Value) -> list[Values]:
        step = 16 // dtype.itemsize
        starts = range(0, _PATCH * fields, step)
        loaded = [v for n in starts for v in b.load(shared, first * fields + n, step, ALIGNED)]
        return _elements(loaded, fields)

    def add_term(k: Value, *totals: Value) -> list[Value]:
        pairs = itertools.product(*(fetch(s, k * pitch + p) for s, p in zip(slabs, patch)))
        sums = zip(pairs, _elements(totals, fields))
        return [field for (x, y), total in sums for field in _multiply_add(x, y, total)]

    def add_slab(start: Value, *totals: Value) -> Values:
        for factor, shared, first in zip(factors, slabs, corner):
            stage(factor.item(item), shared, first, start)
        b.barrier()
        totals = b.loop(0, start.like(slab), 1, totals, add_term)
        b.barrier()
        return totals

    def write(total: Values, row: Value, column: Value) -> None:
        b.branch((row < height) & (column < width), lambda: result.write(total, row, column))

    zeros = [b.literal(0, dtype)] * (_PATCH**2 * fields)
    totals = _summed(part * slab, factors[0].shape[1], parts * slab, _RUN // slab, zeros, add_slab)
    result = out.item(item * parts + part)
    for n, total in enumerate(_elements(totals, fields)):
        write(total, corner[0] + patch[0] + n // _PATCH, corner[1] + patch[1] + n % _PATCH)


def _summed(
    start: Value,
    stop: Value,
    step: Value,
    run: int,
    zeros: Sequence[Value],
    add: Callable[..., Sequence[Value]],
) -> Values:
    """A loop of `add`, which starts from zero again after each `run` steps."""
    b = start.builder

    def add_run(first: Value, *totals: Value) -> list[Value]:
        sums = b.loop(first, (first + step * run).min(stop), step, zeros, add)
        return [total + value for total, value in zip(totals, sums)]

    return b.loop(start, stop, step * run, zeros, add_run)


def _multiply_add(x: Values, y: Values, total: Values) -> Values:
    real = multiply_add(x[0], y[0], total[0])
    if len(x) == 1:
        return (real,)
    return multiply_add(-x[1], y[1], real), multiply_add(
        x[1], y[0], multiply_add(x[0], y[1], total[1])
    )


def _elements(values: Sequence[Value], fields: int) -> list[Values]:
    return [tuple(values[n : n + fields]) for n in range(0, len(values), fields)]
