"""Records any of the transforms as a call on the last axes, which already have their lengths."""

from collections.abc import Sequence
from typing import SupportsIndex

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.arguments import Axes, distinct_axes, integers
from shoal.array.calls import call, from_last, to_last
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import dtypes, layout
from shoal.graph.constants import constant
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Axis, Node, Shape

_OPPOSITE_NORMS = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def along_axis(
    name: str, x: ArrayLike, n: SupportsIndex | None, axis: SupportsIndex, norm: str | None
) -> Array:
    x, norm = operands.as_array(name, x), _checked_norm(name, norm)
    axes = distinct_axes(name, (axis,), x.ndim)
    lengths = None if n is None else integers(name, "n", (n,))
    # The Hermitian transforms are the real ones, conjugated and scaled the other way round.
    if name == "hfft":
        node = _transform(name, "irfft", _conj(node_of(x)), lengths, axes, _OPPOSITE_NORMS[norm])
    elif name == "ihfft":
        node = _conj(_transform(name, "rfft", node_of(x), lengths, axes, _OPPOSITE_NORMS[norm]))
    else:
        node = _transform(name, name, node_of(x), lengths, axes, norm)
    return wrap(node, x._target)


def over_axes(
    name: str, x: ArrayLike, s: Sequence[int] | None, axes: Axes, norm: str | None
) -> Array:
    """`name` is a one-axis transform's, followed by "2" or "n"."""
    x, norm, routine = operands.as_array(name, x), _checked_norm(name, norm), name[:-1]
    lengths = None if s is None else integers(name, "each entry of s", s)
    if axes is None and lengths is not None:
        axes = range(-len(lengths), 0)
    axes = distinct_axes(name, axes, x.ndim)
    if lengths is not None:
        if len(lengths) != len(axes):
            raise ValueError(f"{name}: s is {lengths} and axes is {axes}; give one length per axis")
        lengths = tuple([x.shape[axis] if n == -1 else n for n, axis in zip(lengths, axes)])
    if axes:
        return wrap(_transform(name, routine, node_of(x), lengths, axes, norm), x._target)
    if routine in ("rfft", "irfft"):
        raise IndexError(f"{name}: needs at least one axis to transform")
    return x.copy()


def _transform(
    name: str, routine: str, node: Node, lengths: Shape | None, axes: Sequence[int], norm: str
) -> Node:
    """`lengths` are the signal's, of which a real transform's spectrum holds just over half."""
    if routine == "rfft" and node.dtype.kind == "c":
        raise TypeError(f"{name}: needs real input, not {node.dtype}; take .real, or use fft")
    node, rank = to_last(node, axes), len(axes)
    if lengths is None:
        lengths = node.shape[-rank:]
        if routine == "irfft":
            lengths = (*lengths[:-1], 2 * (lengths[-1] - 1))
    if min(lengths) < 1:
        raise ValueError(f"{name}: a transform needs at least one point, not {min(lengths)}")
    real = dtypes.component(node.dtype) if node.dtype.kind in "fc" else dtypes.FLOAT64
    complex_ = dtypes.of_kind("c", 2 * real.itemsize)
    signal = node.shape[:-rank] + lengths
    half = (*signal[:-1], signal[-1] // 2 + 1)
    if routine == "irfft":
        operand, shape, dtype = _fitted(cast(node, complex_), half), signal, real
    else:
        operand = _fitted(node if node.dtype.kind == "c" else cast(node, real), signal)
        shape, dtype = half if routine == "rfft" else signal, complex_
    return from_last(call(routine, [operand], shape, dtype, rank=rank, norm=norm), axes)


def _fitted(node: Node, shape: Shape) -> Node:
    """Cropped, or padded with zeros, at the end of each axis."""
    axes = [
        Axis(((axis, 1),), 0, "constant" if wanted > extent else None)
        for axis, (extent, wanted) in enumerate(zip(node.shape, shape))
    ]
    fill = constant(0, node.dtype) if any(axis.mode for axis in axes) else None
    return layout.reindex(node, shape, tuple(axes), fill)


def _conj(node: Node) -> Node:
    return apply("conj", [node]) if node.dtype.kind == "c" else node


def _checked_norm(name: str, norm: str | None) -> str:
    if norm is not None and norm not in _OPPOSITE_NORMS:
        raise ValueError(f'{name}: norm must be "backward", "ortho" or "forward", not {norm!r}')
    return norm or "backward"
