"""Sums and centres of labelled regions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh
from shoal.array import operands
from shoal.array.handle import Array, node_of


def sum_labels(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Array:
    """The sum over each label in `index`, or with no index over all the positive labels.

    >>> import shoal as sh
    >>> sh.ndimage.sum_labels([1, 2, 3, 4], [1, 1, 0, 2], index=[1, 2])
    Array([3., 4.], dtype=float64)
    """
    with operands.shared_target("sum_labels", (input, labels, index)):
        values = operands.as_array("sum_labels", input)
        return _adder("sum_labels", values, labels, index)(values)


def center_of_mass(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Any:
    """The weighted mean position as a tuple, or a list of them if `index` is a sequence.

    The coordinates are floats, or under `jit` 0-d arrays. A region with no mass gives NaN.

    >>> import shoal as sh
    >>> sh.ndimage.center_of_mass([[0, 1, 1], [0, 1, 1]])
    (0.5, 1.5)
    """
    name = "center_of_mass"
    with operands.shared_target(name, (input, labels, index)):
        mass = operands.as_array(name, input)
        if not mass.ndim:
            raise ValueError(f"{name}: the input has no axes; pass an array and not a number")
        add = _adder(name, mass, labels, index)
        mass = mass.astype(mass.device.default_dtype(sh.result_type(mass.dtype, sh.float64)))
        total, positions = (
            add(mass),
            sh.indices(mass.shape, dtype=mass.device.default_dtype(), sparse=True),
        )
        centres = sh.stack([add(mass * position) / total for position in positions], axis=-1)
    rows: Any = centres if node_of(centres).is_traced else centres.tolist()
    return tuple(rows) if centres.ndim == 1 else [tuple(row) for row in rows]


def _adder(name: str, like: Array, labels: Any, index: Any) -> Callable[[Array], Array]:
    """A function that sums arrays of the shape of `like`, as `labels` and `index` ask."""
    if labels is None:
        return lambda values: values.sum()
    regions = operands.as_array(name, labels)
    try:
        shape = np.broadcast_shapes(like.shape, regions.shape)
    except ValueError:
        raise ValueError(
            f"{name}: labels of shape {regions.shape} do not fit an input of shape {like.shape}"
        ) from None
    if index is None or not operands.as_array(name, index).ndim:
        chosen = regions > 0 if index is None else regions == index
        return lambda values: sh.where(chosen, values, False).sum()
    if like.dtype.kind == "c":
        raise TypeError(f"{name}: {like.dtype} cannot be summed by label; take each part in turn")
    slots, wanted, count = _slots(sh.broadcast_to(regions, shape), index)

    def add(values: Array) -> Array:
        sums = sh.zeros(count)
        sh.add.at(sums, slots, values.astype(sums.dtype))
        return sums[wanted]

    return add


def _slots(labels: Array, index: Any) -> tuple[Array, Array, int]:
    """The slot of each element and of each index, and how many there are. The last is a sink."""
    wanted = sh.asarray(index)
    if not wanted.size:
        return sh.zeros(labels.shape, dtype=sh.int64), wanted.astype(sh.int64), 1
    are_integers = labels.dtype.kind in "biu" and wanted.dtype.kind in "iu"
    if are_integers and not node_of(wanted).is_traced:
        least, most = int(wanted.min()), int(wanted.max())
        if least >= 0 and most <= labels.size:  # then a label can be its own slot
            labels = labels.astype(sh.int64)
            return sh.where((labels >= 0) & (labels <= most), labels, most + 1), wanted, most + 2
    keys = sh.sort(wanted.reshape(-1))
    nearest = sh.searchsorted(keys, labels)
    slots = sh.where(sh.take(keys, nearest, mode="clip") == labels, nearest, keys.size)
    return slots, sh.searchsorted(keys, wanted), keys.size + 1
