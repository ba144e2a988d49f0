"""`einsum`: reads the subscripts, then contracts the operands a pair at a time."""

import itertools
import math
import re
import string
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from shoal.array.arguments import integer
from shoal.array.contraction import Factor, contract
from shoal.array.handle import Array, node_of, view_of, wrap
from shoal.array.operands import as_array, checked_dtype, promoted, shared_target
from shoal.array.outputs import Output, deliver, destination
from shoal.array.views import Reindex
from shoal.graph import layout
from shoal.graph.elementwise import cast
from shoal.graph.node import Node, Shape

# Letters, and for the axes that `...` stands for, negative numbers that count from its end.
Labels: TypeAlias = tuple[Hashable, ...]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


def einsum(
    *operands: Any, out: Output = None, dtype: DTypeLike | None = None, optimize: bool | str = False
) -> Array:
    """Sums of products, in Einstein's notation: `einsum("ij,jk->ik", a, b)` is `a @ b`.

    Without `->`, the result has the labels that occur once, in alphabetical order. `...` stands
    for axes that broadcast. Whatever `optimize` says, the pair with the smallest product is
    contracted first, as `matmul` would do it.

    >>> import shoal as sh
    >>> m = sh.asarray([[1, 2], [3, 4]])
    >>> sh.einsum("ii", m), sh.einsum("ij,ij->i", m, m)
    (Array(5, dtype=int64), Array([ 5, 25], dtype=int64))
    """
    if optimize not in (False, True, None, "greedy", "optimal"):
        raise ValueError(f"einsum: optimize={optimize!r} is not supported; pass optimize=True")
    subscripts, *values = _with_subscripts(operands)
    with shared_target("einsum", values) as target:
        arrays = [as_array("einsum", value) for value in values]
    inputs, output = _parse(subscripts, [x.shape for x in arrays])
    extents = _extents(inputs, [x.shape for x in arrays])
    shape, common = tuple([extents[label] for label in output]), promoted([*map(node_of, arrays)])
    if dtype is None and (into := destination("einsum", out)) is not None:
        dtype = into.dtype  # as in NumPy, the sums are as wide as `out`
    wanted = common if dtype is None else checked_dtype("einsum", dtype)
    if not all(np.can_cast(x.dtype, wanted) for x in arrays):
        raise TypeError(f"einsum: {common} cannot safely become {wanted}; convert with astype")
    is_view = len(arrays) == 1 and wanted is common and out is None
    if is_view and output and set(output) == set(inputs[0]):
        axes = tuple([layout.ALONG[output.index(label)] for label in inputs[0]])
        return view_of(arrays[0], Reindex(shape, axes), is_writable=len(output) == len(axes))
    factors = [_factor(cast(node_of(x), wanted), labels) for x, labels in zip(arrays, inputs)]
    result = _product(factors, output, extents).summed(output)
    return deliver("einsum", wrap(result.arranged(output), target, is_scalar=True), out, "safe")


def _with_subscripts(given: tuple[Any, ...]) -> tuple[Any, ...]:
    """NumPy's other form, `einsum(a, [0, 1], b, [1], [0])`, as the usual one."""
    if len(given) < 2:
        raise ValueError("einsum: needs subscripts and at least one array")
    if isinstance(given[0], str):
        return given
    subscripts = ",".join(map(_spelt, given[1::2]))
    if len(given) % 2:
        return (f"{subscripts}->{_spelt(given[-1])}", *given[:-1:2])
    return (subscripts, *given[::2])


def _spelt(labels: Sequence[Any]) -> str:
    for label in labels:
        if label is not ... and not 0 <= integer("einsum", "a label", label) < len(_LETTERS):
            raise ValueError(f"einsum: label {label} is not from 0 to {len(_LETTERS) - 1}")
    return "".join(["..." if label is ... else _LETTERS[label] for label in labels])


def _parse(subscripts: str, shapes: Sequence[Shape]) -> tuple[list[Labels], Labels]:
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        raise ValueError(f"einsum: {subscripts!r} is for {len(terms)} arrays, not {len(shapes)}")
    inputs = []
    for term, shape in zip(terms, shapes):
        before, dots, after = _split(term)
        unnamed = len(shape) - len(before) - len(after)
        if unnamed < 0 or (unnamed and not dots):
            raise ValueError(f"einsum: {term!r} does not label each axis of shape {shape}")
        inputs.append((*before, *range(-unnamed, 0), *after))
    used = [label for labels in inputs for label in labels]
    broadcast = sorted({label for label in used if isinstance(label, int)})
    if not arrow:
        return [*inputs], (*broadcast, *[letter for letter in _LETTERS if used.count(letter) == 1])
    before, dots, after = _split(right)
    if broadcast and not dots:
        raise ValueError(f"einsum: {subscripts!r} needs `...` in its result too")
    output = (*before, *broadcast, *after)
    if len(set(output)) < len(output) or not set(output) <= set(used):
        raise ValueError(
            f"einsum: each label of the result in {subscripts!r} must occur there only once, "
            "and be on an operand"
        )
    return [*inputs], output


def _split(term: str) -> tuple[str, ...]:
    if match := _TERM.fullmatch(term):
        return match.groups("")
    raise ValueError(f"einsum: {term!r} may hold only letters and one `...`")


def _extents(inputs: Sequence[Labels], shapes: Sequence[Shape]) -> dict[Hashable, int]:
    """An axis of length 1 broadcasts against other operands, but not within its own."""
    extents: dict[Hashable, int] = {}
    for labels, shape in zip(inputs, shapes):
        for label, extent in zip(labels, shape):
            if extents.get(label, 1) == 1:
                extents[label] = extent
            if extent not in (1, extents[label]) or extent != shape[labels.index(label)]:
                raise ValueError(
                    f"einsum: the axes labelled {label if isinstance(label, str) else '...'} "
                    f"differ in length, in shapes {' and '.join(map(str, shapes))}"
                )
    return extents


def _factor(node: Node, labels: Labels) -> Factor:
    """Takes the diagonal of each repeated label, and drops the axes of length 1."""
    long = {label: extent for label, extent in zip(labels, node.shape) if extent != 1}
    kept = tuple(long)
    axes = [layout.ALONG[kept.index(label)] if label in long else layout.FIRST for label in labels]
    return Factor(layout.reindex(node, tuple(long.values()), tuple(axes)), kept)


def _product(factors: list[Factor], output: Labels, extents: dict[Hashable, int]) -> Factor:
    def needed(pair: tuple[int, int]) -> set[Hashable]:
        return set(output).union(*[f.labels for n, f in enumerate(factors) if n not in pair])

    def size(pair: tuple[int, int]) -> int:
        labels = needed(pair) & {label for n in pair for label in factors[n].labels}
        return math.prod([extents[label] for label in labels])

    while len(factors) > 1:
        first, second = pair = min(itertools.combinations(range(len(factors)), 2), key=size)
        factors[first] = contract(factors[first], factors[second], needed(pair))
        del factors[second]
    return factors[0]
