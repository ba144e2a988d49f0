"""Shifts by amounts that are not known yet: one gather, at positions that follow the mode."""

from collections.abc import Iterable

from shoal.graph import indexed, layout
from shoal.graph.dtypes import INT64, UINT64
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node, index


def shifted(
    source: Node, amounts: Iterable[tuple[int, Node]], mode: str, fill: Node | None = None
) -> Node:
    """`amounts` pairs axes with 0-d integers. `fill` is for "constant" mode."""
    shape = source.shape
    if 0 in shape:
        return source
    positions = [index(extent, INT64) for extent in shape]
    inside = []
    for axis, amount in amounts:
        extent = shape[axis]
        amount = amount if amount.dtype is UINT64 else cast(amount, INT64)
        if mode in ("edge", "constant"):
            # The amount is limited first, so that the subtraction cannot overflow.
            amount = apply("maximum", [cast(apply("minimum", [amount, extent]), INT64), -extent])
            wanted = apply("subtract", [positions[axis], amount])
            positions[axis] = apply("minimum", [apply("maximum", [wanted, 0]), extent - 1])
            inside.append(_spread(apply("equal", [wanted, positions[axis]]), source, axis))
        else:
            positions[axis] = _periodic(positions[axis], amount, extent, mode)
    indices = [_spread(each, source, axis) for axis, each in enumerate(positions)]
    result = indexed.gather(source, indices, shape)
    if fill is not None:
        for condition in inside:
            result = apply("where", [condition, result, fill])
    return result


def period_of(mode: str, extent: int) -> int:
    return max(1, {"wrap": extent, "reflect": 2 * extent - 2, "symmetric": 2 * extent}[mode])


def _periodic(positions: Node, amount: Node, extent: int, mode: str) -> Node:
    period = period_of(mode, extent)
    at = apply("subtract", [positions, cast(apply("remainder", [amount, period]), INT64)])
    at = apply("where", [apply("less", [at, 0]), apply("add", [at, period]), at])
    if mode == "wrap":
        return at
    return apply("minimum", [at, apply("subtract", [period - (mode == "symmetric"), at])])


def _spread(vector: Node, source: Node, axis: int) -> Node:
    return layout.reindex(vector, source.shape, (layout.ALONG[axis],))
