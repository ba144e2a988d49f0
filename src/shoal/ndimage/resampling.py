"""Reads an array between its elements: at scattered points, or on a grid, an axis at a time."""

import functools
import itertools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import shoal as sh
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import indexed
from shoal.graph.dtypes import DType
from shoal.ndimage.filtering import Span, converted, extended
from shoal.ndimage.splines import coefficients, is_inexact, working_dtype
from shoal.ndimage.taps import Tap, Taps, position_dtype, taps_at

_PADDING = 12  # SciPy's, for the modes that its prefilter has no formula for


@dataclass(frozen=True)
class Sampler:
    order: int
    mode: str
    cval: Any
    prefilter: bool
    dtype: DType  # of the result
    is_convolution: bool = False  # scikit-image's orders 1 and 3, which need no prefilter

    def at_points(self, x: Array, coordinates: Mapping[int, Array], shape: Sequence[int]) -> Array:
        """Coordinates broadcast to `shape`. An axis that has none is the same axis of `shape`."""
        if not x.size or 0 in shape:
            return self._finished(sh.full(shape, self.cval, device=x.device), [])
        source, axes = self._prepared(x, coordinates)
        return self._finished(self._gathered(source, axes, tuple(shape)), axes.values())

    def on_grid(self, x: Array, lines: Sequence[Array | None]) -> Array:
        """Each axis has a 1-D array of coordinates, or None to stay as it is."""
        shape = tuple(n if line is None else len(line) for n, line in zip(x.shape, lines))
        coordinates = {}
        for axis, line in enumerate(lines):
            if line is None and self._blurs(shape[axis]):
                line = sh.arange(float(shape[axis]), device=x.device)
            if line is not None:
                coordinates[axis] = line.reshape(-1, *[1] * (x.ndim - 1 - axis))
        if not x.size or 0 in shape:
            return self.at_points(x, coordinates, shape)
        source, axes = self._prepared(x, coordinates)
        # An order of 1 often gives exact halves, and the order of the sum decides how they round.
        if self.order == 0 or (self.order == 1 and self.dtype.kind not in "fc"):
            return self._finished(self._gathered(source, axes, shape), axes.values())
        # Whole rows are cheap to pick, so the last axis is done while the array is smallest.
        shrinking = [axis for axis in axes if shape[axis] < x.shape[axis]]
        for axis in shrinking + [axis for axis in reversed(axes) if axis not in shrinking]:
            source = self._along(source, axis, axes[axis].taps, shape[axis])
        return self._finished(source, axes.values())

    def _blurs(self, length: int) -> bool:
        """Whether reading an axis at its own elements changes them."""
        return self.order > 1 and (not self.prefilter or is_inexact(length, self.mode))

    def _prepared(
        self, x: Array, coordinates: Mapping[int, Array]
    ) -> tuple[Array, dict[int, Taps]]:
        """The array that the taps read, and the taps."""
        if self.prefilter and self.order > 1:
            if self.mode in ("nearest", "grid-constant"):
                x = self._padded(x, coordinates)
                coordinates = {axis: c + _PADDING for axis, c in coordinates.items()}
            x = x.astype(working_dtype(x, self.dtype))
            for axis in coordinates:
                x = sh.materialize(coefficients(x, self.order, axis, self.mode))
        like = x.astype(working_dtype(x, self.dtype))
        return x, {
            axis: taps_at(c, x.shape[axis], self.order, self.mode, self.is_convolution, like)
            for axis, c in coordinates.items()
        }

    def _padded(self, x: Array, axes: Iterable[int]) -> Array:
        spans = [Span(axis, 2 * _PADDING + 1, _PADDING) for axis in axes]
        cval = converted(sh.asarray(self.cval, device=x.device), x.dtype)
        return extended(x, spans, "edge" if self.mode == "nearest" else "constant", cval)

    def _gathered(self, x: Array, axes: Mapping[int, Taps], shape: tuple[int, ...]) -> Array:
        flat, dtype = x.reshape(-1), working_dtype(x, self.dtype)
        every = []
        for axis, length in enumerate(x.shape):
            if axis in axes:
                taps = axes[axis].taps
            else:
                own = sh.arange(length, dtype=position_dtype(x), device=x.device)
                taps = [Tap(own.reshape(-1, *[1] * (x.ndim - 1 - axis)))]
            stride = math.prod(x.shape[axis + 1 :])
            every.append([tap._replace(position=tap.position * stride) for tap in taps])

        def read(chosen: Sequence[Tap]) -> Array:
            position = _total(tap.position for tap in chosen)
            value = gather(flat, {0: position}, shape).astype(dtype)
            return self._or_cval(value, [tap.is_inside for tap in chosen])

        def nested(chosen: list[Tap]) -> Array:
            if len(chosen) == len(every):
                return read(chosen)
            return _total(_weighed(nested([*chosen, tap]), [tap]) for tap in every[len(chosen)])

        if self.order > 1:
            return nested([])
        return _total(_weighed(read(chosen), chosen) for chosen in itertools.product(*every))

    def _along(self, x: Array, axis: int, taps: list[Tap], length: int) -> Array:
        shape = (*x.shape[:axis], length, *x.shape[axis + 1 :])
        dtype = working_dtype(x, self.dtype)
        values = [gather(x, {axis: tap.position}, shape).astype(dtype) for tap in taps]
        return _total(
            _weighed(self._or_cval(value, [tap.is_inside]), [tap])
            for value, tap in zip(values, taps)
        )

    def _or_cval(self, values: Array, conditions: list[Array | None]) -> Array:
        known = [condition for condition in conditions if condition is not None]
        if not known:
            return values
        return sh.where(functools.reduce(operator.and_, known), values, self.cval)

    def _finished(self, values: Array, axes: Iterable[Taps]) -> Array:
        values = values.astype(working_dtype(values, self.dtype))
        values = self._or_cval(values, [taps.is_inside for taps in axes])
        if self.dtype.kind == "b":
            return abs(values) >= 1
        if self.dtype.kind in "iu":  # halves round away from zero, and the cast saturates
            values = values + sh.copysign(0.5, values)
        return values.astype(self.dtype)


def gather(x: Array, positions: Mapping[int, Array], shape: tuple[int, ...]) -> Array:
    """Indexing without its checks, which a tap's position does not need."""
    indices = [
        node_of(positions[axis].astype(sh.int64))
        if axis in positions
        else indexed.along(shape, axis)
        for axis in range(x.ndim)
    ]
    return wrap(indexed.gather(node_of(x), indices, shape), x.device)


def _weighed(value: Array, taps: Iterable[Tap]) -> Array:
    return functools.reduce(operator.mul, [t.weight for t in taps if t.weight is not None], value)


def _total(terms: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, terms)
