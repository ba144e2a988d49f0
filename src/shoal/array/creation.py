"""New arrays, from data or filled with one value. A filled array takes no memory until needed."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from shoal.array import evaluation, foreign, operands, shaping
from shoal.array.arguments import Device, ShapeLike, checked_shape
from shoal.array.handle import Array, node_of, wrap
from shoal.graph.dtypes import DType
from shoal.graph.node import Node
from shoal.targets.interface import Target
from shoal.targets.registry import resolve

_NEVER_FOREIGN = frozenset((np.ndarray, Array, list, tuple, float, int))


def asarray(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
    copy: bool | None = None,
) -> Array:
    """A Shoal array with the contents of an array, a number or nested lists of them.

    NumPy data are copied at once. `copy=False` shares their memory instead: Shoal only reads it,
    and you must not write to it while expressions are pending. The same holds for CuPy's and
    PyTorch's arrays on a GPU, which stay on it. On `dask`, a `dask.array` keeps its chunks.

    >>> import shoal as sh
    >>> sh.asarray([1, 2, 3], dtype=sh.float32)
    Array([1., 2., 3.], dtype=float32)
    """
    wanted = None if dtype is None else operands.checked_dtype("asarray", dtype)
    target = _target_for("asarray", obj, device)
    if type(obj) not in _NEVER_FOREIGN and (home := foreign.home_of(obj, target)):
        target = home if device is None else target
        obj = wrap(foreign.imported("asarray", obj, home, copy is not False), home)
    elif target.gateway and foreign.is_dask_array(obj):
        obj = wrap(operands.to_node("asarray", obj, target), target)
    if isinstance(obj, Array) and obj._target is target and (wanted or obj.dtype) is obj.dtype:
        if copy is False or not (copy or obj._is_scalar):
            return obj
    elif copy is False:
        return wrap(_borrowed(obj, wanted, target), target)
    return wrap(_node_on("asarray", obj, wanted, target), target)


def array(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
    copy: bool | None = True,
) -> Array:
    """`asarray`, except that by default the result is never the array that was passed.

    >>> import shoal as sh
    >>> sh.array([[1, 2], [3, 4]]).shape
    (2, 2)
    """
    return asarray(obj, dtype, device=device, copy=copy)


def copy(x: ArrayLike, /) -> Array:
    """An array that later writes to `x` do not change. Copying a Shoal array costs nothing.

    >>> import shoal as sh
    >>> sh.copy(sh.arange(2))
    Array([0, 1], dtype=int64)
    """
    return asarray(x, copy=True)


def ascontiguousarray(x: ArrayLike, /, dtype: DTypeLike | None = None) -> Array:
    """`asarray`, but with at least one axis, and a copy if `x` is a view with gaps or transposed.

    >>> import shoal as sh
    >>> sh.ascontiguousarray(sh.eye(2).T).shape
    (2, 2)
    """
    x = asarray(x, dtype)
    return x if x._node and x.ndim else shaping.reshape(shaping.ravel(x), x.shape or 1)


def _target_for(name: str, value: Any, device: Device) -> Target:
    return operands.shared_target(name, [value]) if device is None else resolve(device)


def _node_on(name: str, value: Any, dtype: DType | None, target: Target) -> Node:
    """Unlike an operand, `value` may hold arrays of another target."""
    if all(x._target is target for x in operands.arrays_within(value)):
        return operands.to_node(name, value, target, dtype)
    home = operands.shared_target(name, [value])
    at_home = wrap(operands.to_node(name, value, home, dtype), home)
    return node_of(evaluation.to_device(at_home, target))


def _borrowed(obj: Any, dtype: DType | None, target: Target) -> Node:
    if isinstance(obj, (Array, list, tuple, range, np.generic, *operands.PYTHON_SCALARS)):
        reason = f"this {type(obj).__name__} has no memory of the right dtype and target to share"
    elif (host := operands.to_host("asarray", obj, None)).dtype != (dtype or host.dtype):
        reason = f"{host.dtype} has to be converted to {dtype}"
    elif target.is_remote:
        reason = f"{target.name} has its own memory, and cannot share the host's"
    else:
        node = operands.upload(host, target, borrow=True)
        if node.buffer and node.buffer.is_borrowed:
            return node
        reason = f"{target.name} cannot read {host.dtype} with strides {host.strides} in place"
    raise ValueError(f"asarray: {reason}; leave out copy=False")


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """An array filled with `fill_value`, whose dtype it has by default.

    >>> import shoal as sh
    >>> sh.full(2, 7)
    Array([7, 7], dtype=int64)
    """
    return _filled("full", shape, fill_value, dtype, _target_for("full", fill_value, device))


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """An array of zeros, float64 by default.

    >>> import shoal as sh
    >>> sh.zeros(2)
    Array([0., 0.], dtype=float64)
    """
    return _floats("zeros", shape, 0, dtype, resolve(device))


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """An array of ones, float64 by default.

    >>> import shoal as sh
    >>> sh.ones(2, sh.int8)
    Array([1, 1], dtype=int8)
    """
    return _floats("ones", shape, 1, dtype, resolve(device))


def empty(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """An array whose elements are yet to be assigned, float64 by default.

    >>> import shoal as sh
    >>> sh.empty((2, 3)).shape
    (2, 3)
    """
    return _floats("empty", shape, 0, dtype, resolve(device))


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: Device = None,
) -> Array:
    """`full`, by default with the shape, dtype and target of `x`.

    >>> import shoal as sh
    >>> sh.full_like(sh.arange(2), 7.5)
    Array([7, 7], dtype=int64)
    """
    return _filled_like("full_like", x, fill_value, dtype, shape, device)


def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: Device = None,
) -> Array:
    """`zeros`, by default with the shape, dtype and target of `x`.

    >>> import shoal as sh
    >>> sh.zeros_like(sh.arange(2))
    Array([0, 0], dtype=int64)
    """
    return _filled_like("zeros_like", x, 0, dtype, shape, device)


def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: Device = None,
) -> Array:
    """`ones`, by default with the shape, dtype and target of `x`.

    >>> import shoal as sh
    >>> sh.ones_like(sh.arange(2))
    Array([1, 1], dtype=int64)
    """
    return _filled_like("ones_like", x, 1, dtype, shape, device)


def empty_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: Device = None,
) -> Array:
    """`empty`, by default with the shape, dtype and target of `x`.

    >>> import shoal as sh
    >>> sh.empty_like(sh.arange(2)).shape
    (2,)
    """
    return _filled_like("empty_like", x, 0, dtype, shape, device)


def _floats(
    name: str, shape: ShapeLike, value: int, dtype: DTypeLike | None, target: Target
) -> Array:
    return _filled(name, shape, value, target.default_dtype() if dtype is None else dtype, target)


def _filled(
    name: str, shape: ShapeLike, value: Any, dtype: DTypeLike | None, target: Target
) -> Array:
    wanted = None if dtype is None else operands.checked_dtype(name, dtype)
    fill = _node_on(name, value, wanted, target)
    return wrap(operands.broadcast_into(name, fill, checked_shape(name, shape)), target)


def _filled_like(
    name: str, x: Any, value: Any, dtype: DTypeLike | None, shape: ShapeLike | None, device: Device
) -> Array:
    model = x if isinstance(x, np.ndarray) else operands.as_array(name, x)  # no upload for a shape
    target = operands.shared_target(name, (x, value)) if device is None else resolve(device)
    extents = model.shape if shape is None else shape
    return _filled(name, extents, value, model.dtype if dtype is None else dtype, target)
