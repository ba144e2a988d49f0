"""Filters given by their difference equations."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh
from shoal.array import operands
from shoal.array.arguments import one_axis
from shoal.array.guards import failing_late
from shoal.array.handle import Array
from shoal.signal import correlation, recursion
from shoal.signal.correlation import Weights
from shoal.signal.inputs import as_weights
from shoal.signal.methods import padded_for


def lfilter(
    b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None
) -> Array | tuple[Array, Array]:
    """Filters `x` along an axis by the transfer function `b / a`, as in `scipy.signal.lfilter`.

    Given the initial delays `zi`, it also returns the final ones. If `a` is one number the filter
    is a convolution, which is lazy and fuses. Otherwise it is a kernel launch.

    >>> import shoal as sh
    >>> sh.signal.lfilter([1.0], [1.0, -0.5], [8.0, 0.0, 0.0]).tolist()
    [8.0, 4.0, 2.0]
    """
    name = "lfilter"
    (top, bottom), signal, delays = _arguments(name, (b, a), x, zi)
    axis = one_axis(name, axis, signal.ndim)
    for letter, each in (("b", top), ("a", bottom)):
        if each.ndim > 1 or not each.size:
            raise ValueError(
                f"{name}: {letter} must be 1-D and not empty, not of shape {each.shape}"
            )
    top, bottom = top.reshape(-1), bottom.reshape(-1)
    message = f"{name}: a[0] is zero; drop the leading zeros of a"
    lead = _unless(bottom[0] == 0, ValueError(message), bottom)[0]
    order = max(top.size, bottom.size) - 1
    shape = _with_length(signal, axis, order)
    if delays is not None:
        if delays.ndim != signal.ndim or delays.shape[axis] != order:
            raise ValueError(f"{name}: zi must have shape {shape}, not {delays.shape}")
        operands.check_broadcast(f"{name}: zi", delays.shape, shape)
        delays = sh.broadcast_to(delays, shape)
    if bottom.size == 1:
        y, final = _finite(top / lead, signal, axis, delays)
    else:
        start = sh.zeros_like(signal, shape=shape) if delays is None else delays
        rows = [sh.asarray(each / lead, device=signal.device) for each in (top, bottom)]
        rows = [sh.pad(row, (0, order + 1 - row.size))[None] for row in rows]
        y, finals = recursion.cascade(rows[0], rows[1], signal, axis, start[None])
        final = finals[0]
    return y if zi is None else (y, final)


def sosfilt(
    sos: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None
) -> Array | tuple[Array, Array]:
    """Filters `x` by second-order sections, each a row `b0, b1, b2, 1, a1, a2` of `sos`.

    Given the initial delays `zi`, it also returns the final ones, as `scipy.signal.sosfilt` does.

    >>> import shoal as sh
    >>> sh.signal.sosfilt([[1.0, 0, 0, 1, -0.5, 0]], [8.0, 0.0, 0.0]).tolist()
    [8.0, 4.0, 2.0]
    """
    name = "sosfilt"
    (rows,), signal, delays = _arguments(name, (sos,), x, zi)
    axis = one_axis(name, axis, signal.ndim)
    if rows.ndim > 2 or rows.shape[-1:] != (6,) or not rows.size:
        raise ValueError(f"{name}: sos must have shape (n_sections, 6), not {rows.shape}")
    rows = rows.reshape(-1, 6)
    message = f"{name}: sos[:, 3] must be all ones; divide each row by that element"
    rows = _unless((rows[:, 3] != 1).any(), ValueError(message), rows)
    shape = (len(rows), *_with_length(signal, axis, 2))
    if delays is None:
        delays = sh.zeros_like(signal, shape=shape)
    elif delays.shape != shape:
        raise ValueError(f"{name}: zi must have shape {shape}, not {delays.shape}")
    table = sh.asarray(rows, device=signal.device)
    y, final = recursion.cascade(table[:, :3], table[:, 3:], signal, axis, delays)
    return y if zi is None else (y, final)


def _arguments(
    name: str, coefficients: tuple[Any, ...], x: Any, zi: Any
) -> tuple[list[Weights], Array, Array | None]:
    """All in one floating dtype."""
    with operands.shared_target(name, (*coefficients, x, zi)) as target:
        tables = [as_weights(name, each, target) for each in coefficients]
        arrays = [operands.as_array(name, each) for each in ((x,) if zi is None else (x, zi))]
    if not arrays[0].ndim:
        raise ValueError(f"{name}: x is a single number; give an array with at least one axis")
    dtype = np.result_type(*[each.dtype for each in tables], *[each.dtype for each in arrays])
    dtype = arrays[0].device.default_dtype(dtype if dtype.kind in "fc" else np.dtype(np.float64))
    signal, *delays = [each.astype(dtype) for each in arrays]
    return [each.astype(dtype) for each in tables], signal, delays[0] if delays else None


def _unless(is_wrong: Any, error: Exception, table: Weights) -> Weights:
    """The table, or the error: at once for host data, and otherwise when the table is computed."""
    if isinstance(table, Array):
        return failing_late(is_wrong, error, table)
    if is_wrong:
        raise error
    return table


def _with_length(x: Array, axis: int, length: int) -> tuple[int, ...]:
    return (*x.shape[:axis], length, *x.shape[axis + 1 :])


def _finite(taps: Weights, x: Array, axis: int, delays: Array | None) -> tuple[Array, Array]:
    """The head of the full convolution is the output, and its tail is the final delays."""
    length, order = x.shape[axis], taps.size - 1
    weights = taps[::-1].reshape([-1 if each == axis else 1 for each in range(x.ndim)])

    def part(start: int, stop: int) -> Array:
        region = [range(start, stop) if n == axis else range(e) for n, e in enumerate(x.shape)]
        if not x.size or start == stop:
            total = sh.zeros_like(x, shape=_with_length(x, axis, stop - start))
        else:
            total = correlation.valid(padded_for(x, weights, region), weights, skip_zeros=False)
        if delays is None:
            return total
        due = delays[(*[slice(None)] * axis, slice(start, stop))]
        widths = np.subtract(total.shape, due.shape).tolist()
        return total + sh.pad(due, [(0, width) for width in widths])

    head = part(0, length)
    return head, head if delays is None else part(length, length + order)
