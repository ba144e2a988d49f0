"""Binary morphology. Non-zero elements are true, and the default structure is a cross."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

import shoal as sh
from shoal.array import operands
from shoal.array.arguments import Axes, distinct_axes, integer
from shoal.array.handle import Array
from shoal.ndimage.filtering import (
    Integers,
    Output,
    Span,
    Table,
    delivered,
    real_array,
    table,
    window_spans,
)
from shoal.ndimage.footprints import extreme_within
from shoal.ndimage.labelling import label
from shoal.signal.inputs import flipped

# More steps than this run as a loop, which is compiled once.
_FUSED_STEPS = 8


def generate_binary_structure(rank: int, connectivity: int) -> Array:
    """Marks the neighbours that differ from the centre along at most `connectivity` axes.

    >>> import shoal as sh
    >>> sh.ndimage.generate_binary_structure(2, 1).astype(int).tolist()
    [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
    """
    return sh.asarray(_neighbours(integer("generate_binary_structure", "rank", rank), connectivity))


def binary_erosion(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    mask: ArrayLike | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: Integers = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Array:
    """True where all the elements under `structure` are.

    It is repeated `iterations` times, or if that is below 1, until nothing changes. Only elements
    where `mask` is true may change. `brute_force` never alters the result.

    >>> import shoal as sh
    >>> sh.ndimage.binary_erosion([0, 1, 1, 1, 0]).astype(int).tolist()
    [0, 0, 1, 0, 0]
    """
    name = "binary_erosion"
    x, steps = _prepared(name, input, structure, mask, border_value, origin, axes)
    return _delivered(name, steps.repeated(x, iterations, grows=False), output)


def binary_dilation(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    mask: ArrayLike | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: Integers = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Array:
    """True where any element under the mirrored `structure` is. See `binary_erosion`.

    >>> import shoal as sh
    >>> sh.ndimage.binary_dilation([0, 0, 1, 0, 0]).astype(int).tolist()
    [0, 1, 1, 1, 0]
    """
    name = "binary_dilation"
    x, steps = _prepared(name, input, structure, mask, border_value, origin, axes)
    return _delivered(name, steps.repeated(x, iterations, grows=True), output)


def binary_opening(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    output: Output = None,
    origin: Integers = 0,
    mask: ArrayLike | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Array:
    """Erosions and then as many dilations, which removes what the structure does not fit in.

    >>> import shoal as sh
    >>> sh.ndimage.binary_opening([1, 0, 1, 1, 1]).astype(int).tolist()
    [0, 0, 1, 1, 1]
    """
    name = "binary_opening"
    x, steps = _prepared(name, input, structure, mask, border_value, origin, axes)
    x = steps.repeated(x, iterations, grows=False)
    return _delivered(name, steps.repeated(x, iterations, grows=True), output)


def binary_closing(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    output: Output = None,
    origin: Integers = 0,
    mask: ArrayLike | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Array:
    """Dilations and then as many erosions, which fills gaps that the structure does not fit in.

    >>> import shoal as sh
    >>> sh.ndimage.binary_closing([0, 1, 0, 1, 0]).astype(int).tolist()
    [0, 1, 1, 1, 0]
    """
    name = "binary_closing"
    x, steps = _prepared(name, input, structure, mask, border_value, origin, axes)
    x = steps.repeated(x, iterations, grows=True)
    return _delivered(name, steps.repeated(x, iterations, grows=False), output)


def binary_fill_holes(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    output: Output = None,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Array:
    """Makes true the false elements that no path of them joins to the border.

    >>> import shoal as sh
    >>> sh.ndimage.binary_fill_holes([0, 1, 0, 0, 1]).astype(int).tolist()
    [0, 1, 1, 1, 1]
    """
    name = "binary_fill_holes"
    background = real_array(name, input) == 0
    nothing = sh.zeros_like(background)
    seeds, steps = _prepared(name, nothing, structure, background, 1, origin, axes)
    if not steps.joins_neighbours(background.ndim):
        outside = steps.repeated(seeds, 0, grows=True)
        return _delivered(name, ~outside, output)
    # Labelling takes the same time however far the outside winds in. In 1-D it has two parts.
    labels, _ = label(sh.pad(background, 1, constant_values=True), steps.structure)
    inner, last = labels[(slice(1, -1),) * labels.ndim], labels[(-1,) * labels.ndim]
    return _delivered(name, (inner != 1) & (inner != last), output)


@dataclass(frozen=True)
class _Steps:
    """They work on bytes of 0 or 255, which fill a vector register better than booleans."""

    name: str
    structure: Table
    spans: list[Span]
    mask: Array | None
    border: int

    def once(self, x: Array, grows: bool) -> Array:
        structure, spans = self.structure, self.spans
        if grows:
            structure = flipped(structure)
            spans = [span._replace(before=span.size - 1 - span.before) for span in spans]
        choose = sh.maximum if grows else sh.minimum
        after = extreme_within(x, structure, spans, "constant", self.border, choose)
        return after if self.mask is None else sh.where(self.mask, after, x)

    def repeated(self, x: Array, iterations: int, grows: bool) -> Array:
        count = integer(self.name, "iterations", iterations)
        if count < 1:
            return self._until_stable(x, grows)
        if count > _FUSED_STEPS:
            rounds, count = divmod(count, _FUSED_STEPS)
            x = sh.fori_loop(0, rounds, lambda _, y: self.repeated(y, _FUSED_STEPS, grows), x)
        for _ in range(count):
            x = self.once(x, grows)
        return x

    def _until_stable(self, x: Array, grows: bool) -> Array:
        def advanced(state: tuple[Array, Array]) -> tuple[Array, Array]:
            before = self.repeated(state[0], _FUSED_STEPS - 1, grows)
            after = self.once(before, grows)
            return after, sh.any(after != before)

        first = (x, sh.asarray(True, device=x.device))
        stable: Array = sh.while_loop(lambda state: state[1], advanced, first)[0]
        return stable

    def joins_neighbours(self, ndim: int) -> bool:
        """Whether it is a structure that `label` takes, and holds the cross."""
        return (
            self.spans == [Span(axis, 3, 1) for axis in range(ndim)]
            and ndim > 0
            and isinstance(self.structure, np.ndarray)
            and np.array_equal(self.structure, np.flip(self.structure) | _neighbours(ndim, 1))
        )


def _prepared(
    name: str,
    input: ArrayLike,
    structure: ArrayLike | None,
    mask: ArrayLike | None,
    border_value: int,
    origin: Integers,
    axes: Axes,
) -> tuple[Array, _Steps]:
    with operands.shared_target(name, (input, mask)):
        x = real_array(name, input).astype(sh.bool).astype(sh.uint8) * 255
        free = None if mask is None else real_array(name, mask).astype(sh.bool)
    if free is not None and free.shape != x.shape:
        raise RuntimeError(f"{name}: mask has shape {free.shape}, but input has {x.shape}")
    chosen = distinct_axes(name, axes, x.ndim)
    marks: Table = _neighbours(len(chosen), 1)
    if structure is not None:
        marks = table(name, structure).astype(sh.bool)
    spans = window_spans(name, "a structure", marks.shape, x.ndim, chosen, origin, False)
    return x, _Steps(name, marks, spans, free, 255 * bool(border_value))


def _neighbours(rank: int, connectivity: int) -> NDArray[np.bool_]:
    return np.asarray(abs(np.indices((3,) * rank) - 1).sum(axis=0) <= max(1, connectivity))


def _delivered(name: str, result: Array, output: Output) -> Array:
    """As in SciPy, a new array is boolean whatever dtype `output` names."""
    return delivered(
        name, result.astype(sh.bool), output if isinstance(output, Array | np.ndarray) else None
    )
