"""`Array`, a mutable handle on an immutable node, and the ways to read, make and assign one."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Collection, Iterator
from types import ModuleType
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from shoal.array.methods import Methods
from shoal.array.views import Reindex, Step, View
from shoal.graph.dtypes import DType
from shoal.graph.elementwise import Operand
from shoal.graph.node import MAP, Node, Shape
from shoal.graph.ops import OPS
from shoal.graph.site import current_site
from shoal.runtime.growth import note_summary, relieve, watch
from shoal.targets.interface import Target

_Operator: TypeAlias = "Callable[[Array, ArrayLike], Array]"


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    """The methods behind `x + y`, `y + x` and `x += y`."""

    def forward(self: Array, other: Any) -> Any:
        is_known = type(other) in _USUAL_OPERANDS or operands.is_array_like(other)
        return recording.binary(name, self, other) if is_known else NotImplemented

    def reflected(self: Array, other: Any) -> Any:
        is_known = type(other) in _USUAL_OPERANDS or operands.is_array_like(other)
        return recording.binary(name, other, self) if is_known else NotImplemented

    def in_place(self: Array, other: Any) -> Any:
        with self._target.write_lock:  # or another thread's write could fall between the two
            return recording.in_place(name, self, recording.binary(name, self, other))

    return forward, reflected, in_place


class Array(Methods):
    """A lazy array: operations on it are recorded, and run fused when a value is needed.

    Each method does what the function of the same name does.

    >>> import shoal as sh
    >>> x = sh.asarray([1, 2, 3])
    >>> x[1:] *= 10
    >>> x + 1
    Array([ 2, 21, 31], dtype=int64)
    """

    __slots__ = ("__weakref__", "_is_scalar", "_node", "_target", "_version", "_view")
    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    _node: Node | None  # None for a view
    _view: View  # only on a view
    _version: int  # counts assignments; not on a view
    _target: Target
    # NumPy would have given a scalar here, so `+=` makes a new array and leaves this one alone.
    _is_scalar: bool

    def __init__(self, *args: object, **options: object) -> None:
        raise TypeError("Array: this type is not called; use sh.asarray, sh.zeros or the like")

    def _operand(self) -> Operand:
        """What this array is to an operation that promotes its operands."""
        return self._node or self._view.read()

    @property
    def shape(self) -> Shape:
        return (self._node or self._view).shape

    @property
    def dtype(self) -> DType:
        return (self._node or self._view).dtype

    @property
    def device(self) -> Target:
        return self._target

    @property
    def ndim(self) -> int:
        return len((self._node or self._view).shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def T(self) -> Array:
        return shaping.permute_dims(self)

    @property
    def mT(self) -> Array:
        return shaping.matrix_transpose(self)

    @property
    def real(self) -> Array:
        return elementwise.real(self)

    @real.setter
    def real(self, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        return elementwise.imag(self)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        self.imag[...] = value

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __lt__ = _operators("less")[0]
    __le__ = _operators("less_equal")[0]
    __gt__ = _operators("greater")[0]
    __ge__ = _operators("greater_equal")[0]
    __eq__ = _operators("equal")[0]  # type: ignore[assignment]
    __ne__ = _operators("not_equal")[0]  # type: ignore[assignment]

    def __neg__(self) -> Array:
        return recording.unary("negative", self)

    def __pos__(self) -> Array:
        return composites.positive(self)

    def __abs__(self) -> Array:
        return recording.unary("abs", self)

    def __invert__(self) -> Array:
        return recording.unary("bitwise_invert", self)

    def __divmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return recording.binary("floor_divide", other, self), self.__rmod__(other)

    def __matmul__(self, other: ArrayLike) -> Array:
        return products.matmul(self, other) if operands.is_array_like(other) else NotImplemented

    def __rmatmul__(self, other: ArrayLike) -> Array:
        return products.matmul(other, self) if operands.is_array_like(other) else NotImplemented

    def __imatmul__(self, other: ArrayLike) -> Array:
        with self._target.write_lock:
            return recording.in_place("matmul", self, products.matmul(self, other))

    def __getitem__(self, key: Any) -> Array:
        return indexing.get(self, key)

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        indexing.put(self, key, value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len: a 0-d array has no length and no items to iterate over")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[n] for n in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return operands.is_array_like(value) and bool(reductions.any(self == value))

    def __bool__(self) -> bool:
        return bool(reading.only_element("bool", self))

    def __int__(self) -> int:
        return int(reading.only_element("int", self))

    def __float__(self) -> float:
        return float(reading.only_element("float", self))

    def __complex__(self) -> complex:
        return complex(reading.only_element("complex", self))

    def __index__(self) -> int:
        return reading.as_index(self)

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item()) if ndigits is None else self.round(ndigits)

    def __repr__(self) -> str:
        return reading.represent(self)

    def __str__(self) -> str:
        return reading.as_text(self)

    def __format__(self, spec: str) -> str:
        return format(reading.shared(self), spec) if spec else str(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return interop.to_ndarray(self, dtype, copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return dispatch.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Any, types: Collection[type], args: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        return dispatch.call_function(function, types, args, options)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._target.exchange.device if self._target.exchange else dlpack.HOST

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return foreign.interface(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return interop.pickled(self)

    def __dask_tokenize__(self) -> bytes:
        return os.urandom(16)  # or Dask would evaluate and download the array, to hash it

    def to_dask_array(self) -> Any:
        """`to_dask`, by the name that `dask.array.asarray` looks for."""
        from shoal.array.dask_arrays import to_dask

        return to_dask(self)

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        return interop.namespace(api_version)

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def copy(self) -> Array:
        """An array that later writes to this one do not change. It costs nothing."""
        return wrap(node_of(self), self._target, self._is_scalar)

    __copy__ = copy

    def to_device(self, device: str | Target, /, *, stream: None = None) -> Array:
        """This array if it is on `device`, and otherwise a copy that is."""
        return evaluation.to_device(self, device, stream)


_USUAL_OPERANDS = frozenset((Array, float, int))
_new = object.__new__


def node_of(x: Array) -> Node:
    """The current contents of an array or a view."""
    return x._node or x._view.read()


def wrap(node: Node, target: Target, is_scalar: bool = False, kind: type[Array] = Array) -> Array:
    """A new array. `is_scalar` says that NumPy gives a scalar for a 0-d result such as this."""
    x = _new(kind)
    x._node = _adopt(node, target)
    x._target = target
    x._version = 0
    x._is_scalar = is_scalar and not node.shape
    return x


def view_of(x: Array, step: Step, dtype: DType | None = None, is_writable: bool = True) -> Array:
    """A view of an array or of a view. `dtype` is given if the step changes it."""
    view = _new(Array)
    if node := x._node:
        view._view = View(x, (step,), step.shape, dtype or node.dtype, is_writable)
    else:
        view._view = x._view.then(step, dtype or x._view.dtype, is_writable)
    if type(step) is Reindex and step.reorders():
        view._view.site = current_site(2)
    view._node = None
    view._target = x._target
    view._is_scalar = False
    return view


def assign(x: Array, node: Node) -> None:
    """Replaces all of an array or a view with a node of the same shape and dtype."""
    with x._target.write_lock:
        if x._node is None:
            if not x._view.is_writable:
                raise ValueError("assignment: this array is a read-only view; write to its .copy()")
            x, node = x._view.base, x._view.written(node)
        if node is not x._node:
            x._node = node = _adopt(node, x._target)
            x._version += 1


def _adopt(node: Node, target: Target) -> Node:
    """Gives an operation's new nodes the user's line, and keeps the pending graph bounded."""
    if node.site and node.buffer and node.buffer.is_borrowed:
        # A second array with borrowed contents. Once evaluated, it must not follow the lender.
        node = Node(MAP, OPS["cast"], (node,), node.shape, node.dtype)
    if node.site is None:
        node.site = site = current_site(3)
        fresh = [node]
        for parent in fresh:
            for arg in parent.args:
                if arg.site is None:
                    arg.site = site
                    fresh.append(arg)
        for parent in fresh:
            if (args := parent.args) and parent.shape != args[0].shape:
                note_summary(parent, args[0], target)
    if node.depth > watch.depth:
        relieve(node, target)
    return node


# Last, since each of them imports the names above.
from shoal.array import (  # noqa: E402
    composites,
    dispatch,
    dlpack,
    elementwise,
    evaluation,
    foreign,
    indexing,
    interop,
    operands,
    products,
    reading,
    recording,
    reductions,
    shaping,
)
