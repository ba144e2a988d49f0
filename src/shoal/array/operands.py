"""Turns what users pass into nodes: arrays, NumPy data, Python scalars and nested lists."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.array import foreign
from shoal.array.arguments import check_rank
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import dtypes, layout, oracles
from shoal.graph.constants import constant
from shoal.graph.dtypes import DType
from shoal.graph.elementwise import Operand, cast, type_of
from shoal.graph.node import Node, stored
from shoal.graph.ops import common_type
from shoal.runtime.growth import note_new_buffer
from shoal.targets.interface import Target
from shoal.targets.registry import resolve

# Exactly these types are weak. `np.float64` derives from `float`, and is not.
PYTHON_SCALARS = frozenset((bool, int, float, complex))
NUMPY_SCALARS = {dtype.type: dtype for dtype in dtypes.ALL}
_NESTING = (list, tuple)


def is_array_like(value: Any) -> bool:
    """Whether an operator should take `value`, and not leave the operation to it."""
    if type(value) in NUMPY_SCALARS:
        return True
    if getattr(type(value), "__array_ufunc__", True) is None:
        return False
    return hasattr(value, "__array__") or isinstance(value, (*PYTHON_SCALARS, *_NESTING, range))


def arrays_within(value: Any) -> list[Array]:
    """The Shoal arrays in a nested list. It looks at types a level at a time, to be quick."""
    if not isinstance(value, _NESTING):
        return [value] if isinstance(value, Array) else []
    found: list[Array] = []
    level: Sequence[Any] = value
    for _ in range(layout.MAX_RANK):
        types = set(map(type, level))
        if any(issubclass(kind, Array) for kind in types):
            found += [item for item in level if isinstance(item, Array)]
        if not any(issubclass(kind, _NESTING) for kind in types):
            break
        level = list(chain.from_iterable([item for item in level if isinstance(item, _NESTING)]))
    return found


def shared_target(name: str, values: Iterable[Any]) -> Target:
    """Where the Shoal arrays among `values` live, or where new arrays go if there are none."""
    target = None
    for value in values:
        for x in (value,) if type(value) is Array else arrays_within(value):
            if target is not None and x._target is not target:
                first, second = target.name, x._target.name
                if first == second:
                    first, second = repr(target), repr(x._target)
                raise ValueError(
                    f"{name}: the arrays are on different targets, {first} and {second}; "
                    "move one with x.to_device(target)"
                )
            target = x._target
    return target or resolve(None)


def as_array(name: str, value: Any) -> Array:
    if isinstance(value, Array):
        return value
    target = shared_target(name, [value])
    return wrap(to_node(name, value, target), target)


def as_nodes(name: str, values: Sequence[Any]) -> tuple[list[Node], Target]:
    target = shared_target(name, values)
    return [to_node(name, value, target) for value in values], target


def as_operands(name: str, values: Sequence[Any]) -> tuple[list[Operand], Target]:
    """Like `as_nodes`, but Python scalars stay weak if anything else is among the values."""
    if PYTHON_SCALARS.issuperset(map(type, values)):
        nodes, target = as_nodes(name, values)
        return [*nodes], target
    target = shared_target(name, values)
    return [_to_operand(name, value, target) for value in values], target


def promoted(operands: Sequence[Operand]) -> DType:
    return common_type(*map(type_of, operands))


def _to_operand(name: str, value: Any, target: Target) -> Operand:
    if isinstance(value, Array):
        return value._operand()
    return value if type(value) in PYTHON_SCALARS else to_node(name, value, target)


def to_node(name: str, value: Any, target: Target, dtype: DType | None = None) -> Node:
    """Host data are copied at once. Shoal arrays must already be on `target`."""
    if isinstance(value, Array):
        return node_of(value) if dtype is None else converted(node_of(value), dtype)
    if dtype is not None and type(value) in PYTHON_SCALARS:
        return constant(value, dtype)
    if dtype is None and type(value) in NUMPY_SCALARS:
        return constant(value, NUMPY_SCALARS[type(value)])
    if arrays_within(value):
        return stacked(name, [to_node(name, item, target, dtype) for item in value], 0)
    if target.exchange and foreign.home_of(value, target) is target:
        node = foreign.imported(name, value, target, copy=True)
        return node if dtype is None else converted(node, dtype)
    if target.gateway and foreign.is_dask_array(value):
        own = checked_dtype(name, value.dtype)
        buffer = target.gateway.from_dask(name, value, own)
        node = stored(buffer, tuple(map(int, value.shape)), own)
        return node if dtype is None else converted(node, dtype)
    host = to_host(name, value, dtype)
    is_python = type(value) in PYTHON_SCALARS or isinstance(value, _NESTING)
    if dtype is None and is_python and not target.has_float64:
        host = oracles.cast(host, target.default_dtype(dtypes.canonical(host.dtype)))
    if host.ndim == 0:
        return constant(host.item(), dtypes.canonical(host.dtype))
    return upload(host, target)


def to_host(name: str, value: Any, dtype: DType | None) -> NDArray[Any]:
    """A NumPy array of a dtype that Shoal has, in either byte order. It may be `value` itself."""
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise TypeError(f"{name}: masked arrays are not supported; pass a.filled(value)")
    is_python = type(value) in PYTHON_SCALARS or isinstance(value, _NESTING)
    with np.errstate(all="ignore"):
        host = np.asarray(value, dtype if is_python else None)
        if host.dtype.kind not in "biufc":
            raise TypeError(
                f"{name}: {type(value).__name__} of dtype {host.dtype} is not supported; "
                "Shoal arrays hold booleans and numbers of up to 64 bits a part"
            )
        if dtype is None or host.dtype == dtype:
            checked_dtype(name, host.dtype)
            return host
        _warn_if_imaginary_is_lost(host.dtype, dtype)
        return oracles.cast(host, dtype)


def upload(host: NDArray[Any], target: Target, borrow: bool = False) -> Node:
    node = stored(target.upload(host, borrow), host.shape, dtypes.canonical(host.dtype))
    note_new_buffer(host.nbytes)
    return node


def checked_dtype(name: str, spec: Any) -> DType:
    try:
        return dtypes.canonical(spec)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def converted(node: Node, dtype: DType) -> Node:
    """NumPy's unsafe cast."""
    _warn_if_imaginary_is_lost(node.dtype, dtype)
    return cast(node, dtype)


def _warn_if_imaginary_is_lost(source: DType, dtype: DType) -> None:
    if source.kind == "c" and dtype.kind not in "bc":
        message = f"casting {source} to {dtype} discards the imaginary part; take .real first"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=4)


def stacked(name: str, nodes: Sequence[Node], axis: int) -> Node:
    shape = nodes[0].shape
    for node in nodes:
        if node.shape != shape:
            raise ValueError(f"{name}: shapes {shape} and {node.shape} differ; all must be equal")
    check_rank(name, len(shape) + 1)
    dtype, slab = promoted(nodes), (*shape[:axis], 1, *shape[axis:])
    return layout.concat([layout.reshape(cast(node, dtype), slab) for node in nodes], axis)


def broadcast_into(name: str, node: Node, shape: tuple[int, ...]) -> Node:
    """The value of an assignment, which as in NumPy may have extra leading axes of length one."""
    extra = max(0, len(node.shape) - len(shape))
    if extra and node.shape[:extra] == (1,) * extra:
        node = layout.reshape(node, node.shape[extra:])
    check_broadcast(name, node.shape, shape)
    return layout.broadcast(node, shape)


def check_broadcast(name: str, source: tuple[int, ...], shape: tuple[int, ...]) -> None:
    pairs = zip(source[::-1], shape[::-1])
    if len(source) > len(shape) or any(have not in (1, want) for have, want in pairs):
        raise ValueError(f"{name}: shape {source} cannot be broadcast to shape {shape}")
