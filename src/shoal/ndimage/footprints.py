"""Windows of any outline, and their least or greatest element."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

import shoal as sh
from shoal.array.handle import Array
from shoal.graph.dtypes import value_range
from shoal.ndimage.filtering import Span, Table, extended, table
from shoal.ndimage.lines import Combine, Runs


def given_footprint(name: str, size: Any, footprint: Any) -> Table | None:
    """None means a box of `size`."""
    if footprint is None:
        if size is None:
            raise RuntimeError(f"{name}: there is no window; pass size= or footprint=")
        return None
    if size is not None:
        message = f"{name}: ignoring size because footprint is set"
        warnings.warn(message, UserWarning, stacklevel=4)
    return table(name, footprint).astype(sh.bool)


def neighbour(padded: Array, shape: Sequence[int], spans: Sequence[Span], at: Any) -> Array:
    """The element at one position in every window."""
    starts = {span.axis: int(start) for span, start in zip(spans, at)}
    return padded[tuple(slice(starts.get(a, 0), starts.get(a, 0) + n) for a, n in enumerate(shape))]


def extreme_within(
    x: Array,
    footprint: Table,
    spans: Sequence[Span],
    mode: str,
    cval: Any,
    choose: Combine,
) -> Array:
    """Each row of the footprint is cut into runs, so a disc costs its height and not its area."""
    padded = extended(x, spans, mode, cval)
    if isinstance(footprint, Array) or not spans or not footprint.any():
        taps = [(neighbour(padded, x.shape, spans, at), at) for at in np.ndindex(footprint.shape)]
        return combined([ignored_unless(footprint[at], tap, choose) for tap, at in taps], choose)
    runs = Runs(padded, spans[-1].axis, choose)
    steps = np.diff(footprint.astype(np.int8), prepend=0, append=0)
    terms = [
        neighbour(runs.of_length(int(stop[-1] - start[-1])), x.shape, spans, start)
        for start, stop in zip(np.argwhere(steps > 0), np.argwhere(steps < 0))
    ]
    return combined(terms, choose)


def ignored_unless(is_marked: Any, x: Array, choose: Combine) -> Array:
    """`x`, or a value that `choose` never prefers."""
    low, high = value_range(x.dtype)
    return sh.where(is_marked, x, x.dtype.type(high if choose is sh.minimum else low))


def combined(terms: Sequence[Array], combine: Combine) -> Array:
    """As a tree, which keeps the graph shallow."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return combine(combined(terms[:half], combine), combined(terms[half:], combine))
