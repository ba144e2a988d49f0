"""`x[key]` and `x[key] = value`.

| The key's arrays | Reading                 | Writing                                      |
|------------------|-------------------------|----------------------------------------------|
| none             | a view                  | an update; a scatter at a computed integer   |
| one mask         | a deferred `Selection`  | a `where`, if the value needs no compaction  |
| any others       | a gather                | a scatter                                    |
"""

from typing import Any

from shoal.array import compaction, keys, operands, selection
from shoal.array.arguments import check_rank
from shoal.array.handle import Array, assign, node_of, view_of, wrap
from shoal.array.keys import Index, Located
from shoal.array.views import Reindex
from shoal.graph import indexed, layout
from shoal.graph.elementwise import apply
from shoal.graph.node import Node, Shape


def get(x: Array, key: Any) -> Array:
    if parsed := keys.basic_step(key, (x._node or x._view).shape):
        step, is_copy = parsed
        if is_copy:
            return wrap(step.read(node_of(x)), x._target, is_scalar=True)
        return view_of(x, step)
    return read(keys.locate(x, key))


def put(x: Array, key: Any, value: Any) -> None:
    if parsed := keys.basic_step(key, x.shape):
        _overwrite(view_of(x, parsed[0]), value)
    else:
        write(keys.locate(x, key), value)


def read(located: Located) -> Array:
    region, arrays, place, is_copy = located
    if not arrays:
        return wrap(node_of(region), region._target, is_scalar=True) if is_copy else region
    if mask := only_mask(located):
        return selection.select(_with_mask_in_place(located, mask), mask, place)
    gathered = indexed.gather(node_of(region), *positions(located))
    return wrap(gathered, region._target, is_scalar=True)


def write(located: Located, value: Any) -> None:
    region = located.region
    if not located.arrays:
        _overwrite(region, value)
        return
    target = operands.shared_target("assignment", (region, value))
    if not isinstance(value, Array):
        value = wrap(operands.to_node("assignment", value, target, region.dtype), target)
    mask = only_mask(located)
    if mask and _blend(_with_mask_in_place(located, mask), mask, located.place, value):
        return
    indices, shape = positions(located)
    node = operands.to_node("assignment", value, target, region.dtype)
    values = operands.broadcast_into("assignment", node, shape)
    with target.write_lock:
        assign(region, indexed.scatter(node_of(region), indices, values))


def only_mask(located: Located) -> Node | None:
    first, *others = located.arrays.values()
    return first if isinstance(first, Node) and first.dtype.kind == "b" and not others else None


def positions(located: Located, name: str = "indexing") -> tuple[list[Node], Shape]:
    """An index for each axis of the region, and the shape that they select. Evaluates masks."""
    region, arrays, place, _ = located
    given: dict[int, Index] = {}
    found: dict[int, Node] = {}
    for axis, index in arrays.items():
        if isinstance(index, Node) and index.dtype.kind == "b":
            found.update(enumerate(compaction.coordinates(name, index, region._target), axis))
        else:
            given[axis] = index
    shapes = [index.shape for index in given.values()] + [node.shape for node in found.values()]
    try:
        block = layout.broadcast_shapes(name, *shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise IndexError(
            f"{name}: index arrays of shapes {listed} cannot be broadcast together"
        ) from None
    others = [axis for axis in range(region.ndim) if axis not in given and axis not in found]
    extents = [region.shape[axis] for axis in others]
    shape = (*extents[:place], *block, *extents[place:])
    check_rank(name, len(shape))
    if 0 in block:  # as in NumPy, indices that select nothing are not checked
        return [], shape
    for axis, index in given.items():
        found[axis] = keys.positions(name, index, region.shape[axis], region._target)
    after = (1,) * (len(others) - place)
    found = {axis: layout.reshape(node, node.shape + after) for axis, node in found.items()}
    for number, axis in enumerate(others):
        found[axis] = indexed.along(shape, number if number < place else number + len(block))
    return [found[axis] for axis in range(region.ndim)], shape


def _overwrite(region: Array, value: Any) -> None:
    if isinstance(value, Array) and value._node is None and value._view.aliases(region._view):
        return  # the write-back that ends `x[key] += v`
    target = operands.shared_target("assignment", (region, value))
    node = operands.to_node("assignment", value, target, region.dtype)
    assign(region, operands.broadcast_into("assignment", node, region.shape))


def _with_mask_in_place(located: Located, mask: Node) -> Array:
    """The region, with the mask's axes moved to where NumPy puts the axis that they become."""
    region, (first,), place, _ = located
    if first == place:
        return region
    end = first + len(mask.shape)
    order = [*range(first, end), *range(first), *range(end, region.ndim)]
    axes = tuple([layout.ALONG[order.index(axis)] for axis in range(region.ndim)])
    return view_of(region, Reindex(tuple([region.shape[axis] for axis in order]), axes))


def _blend(region: Array, mask: Node, axis: int, value: Array) -> bool:
    """Assigns with a `where`, unless that would take knowing where the mask is true."""
    trailing = region.ndim - axis - len(mask.shape)
    dense = selection.aligned(value, mask, trailing)
    if dense is None:
        return False
    node = operands.converted(node_of(dense), region.dtype)
    values = operands.broadcast_into("assignment", node, region.shape)
    condition = layout.reshape(mask, mask.shape + (1,) * trailing)
    with region._target.write_lock:
        assign(region, apply("where", [condition, values, node_of(region)]))
    return True
