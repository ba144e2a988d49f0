"""The values that a kernel takes from around it. They are compiled in, and watched for changes."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Hashable
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from shoal.errors import KernelError
from shoal.graph import dtypes
from shoal.graph.node import c_strides
from shoal.kernels.compiler.terms import WEAK_DTYPES, Array, Memory, Term, tuple_like
from shoal.transforms.streams import Source

MAX_TABLE_ENTRIES = 4096
_MISSING = object()
_LIBRARIES = ("math", "cmath", "numpy", "shoal")


class Captures:
    def __init__(self) -> None:
        # As first seen, by (function, name) or by (id of an object, name of its attribute).
        self.values: dict[Hashable, Any] = {}
        self._seen: dict[Hashable, tuple[Callable[[], Any], Any, Term]] = {}
        self._tables: list[tuple[np.ndarray[Any, Any], bytes]] = []

    def are_current(self) -> bool:
        for read, value, _ in self._seen.values():
            now = read()
            if now is not value and not (type(now) is type(value) and _is_same(now, value)):
                return False
        return all(table.tobytes() == contents for table, contents in self._tables)

    def name(self, function: FunctionType, name: str) -> Term:
        free = function.__code__.co_freevars
        if name in free and function.__closure__:
            read = functools.partial(_contents, function.__closure__[free.index(name)])
        elif name not in function.__globals__ and hasattr(builtins, name):
            return getattr(builtins, name)
        else:
            read = functools.partial(function.__globals__.get, name, _MISSING)
        return self._watch((function, name), name, read)

    def attribute(self, owner: object, name: str, text: str) -> Term:
        if isinstance(owner, ModuleType) and owner.__name__ in _LIBRARIES and hasattr(owner, name):
            return getattr(owner, name)
        read = functools.partial(getattr, owner, name, _MISSING)
        return self._watch((id(owner), name), text, read)

    def term(self, name: str, value: Any) -> Term:
        if isinstance(value, tuple):
            return tuple_like(type(value), [self.term(name, item) for item in value])
        if isinstance(value, np.ndarray):
            return self._table(name, value)
        if isinstance(value, np.number | np.bool_):
            _dtype(name, value)
            return value
        for kind in WEAK_DTYPES:
            if isinstance(value, kind):
                return kind(value)  # not a subclass, such as an IntEnum
        if isinstance(value, list | dict | set):
            raise KernelError(
                f"{name} is a {type(value).__name__}, which a kernel cannot capture; "
                "make it a tuple, a named tuple or a NumPy array"
            )
        if isinstance(value, Source):
            raise KernelError(
                f"a kernel cannot capture the generator {name}; pass it to parallel_for_each"
            )
        if hasattr(type(value), "__array__"):
            raise KernelError(f"a kernel cannot capture the array {name}; pass it as an argument")
        return value

    def _watch(self, key: Hashable, name: str, read: Callable[[], Any]) -> Term:
        if key not in self._seen:
            if (value := read()) is _MISSING:
                raise KernelError(f"{name} is not defined; define it before the launch")
            self._seen[key] = (read, value, self.term(name, value))
            self.values[key] = value.copy() if isinstance(value, np.ndarray) else value
        return self._seen[key][2]

    def _table(self, name: str, array: np.ndarray[Any, Any]) -> Term:
        if hasattr(array, "mask"):
            raise KernelError(f"a kernel cannot capture the masked array {name}; use its .filled()")
        if array.size > MAX_TABLE_ENTRIES:
            raise KernelError(
                f"{name} has {array.size} elements, and a kernel captures arrays of at most "
                f"{MAX_TABLE_ENTRIES}; pass it as an argument"
            )
        dtype = _dtype(name, array)
        self._tables.append((array, array.tobytes()))
        memory = Memory(table=np.array(array, dtype).ravel())
        strides = c_strides(array.shape)
        return Array(name, memory, dtype, array.shape, strides) if array.ndim else array[()]


def _dtype(name: str, value: Any) -> dtypes.DType:
    try:
        return dtypes.canonical(value.dtype)
    except TypeError as error:
        raise KernelError(f"{name}: {error}") from None


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _is_same(first: Any, second: Any) -> bool:
    if isinstance(first, tuple):
        return len(first) == len(second) and all(
            a is b or (type(a) is type(b) and _is_same(a, b)) for a, b in zip(first, second)
        )
    if isinstance(first, int | float | complex | np.generic):
        return repr(first) == repr(second)  # which tells the zeros apart
    return isinstance(first, str | np.dtype | MethodType) and bool(first == second)
