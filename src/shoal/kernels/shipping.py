"""A vectorized function in another process, which gets its IR but not its source or globals."""

import io
import pickle
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np

from shoal.errors import UnsupportedError
from shoal.graph import dtypes
from shoal.ir.builder import Builder, Scope
from shoal.ir.program import Function

# The code for each kind of target, or why it has none. That for "cpu" serves any other kind.
Bodies: TypeAlias = Mapping[str, Function | Exception]


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Builder | Scope):  # finished code is only ever copied
            return tuple, ()
        if isinstance(value, np.dtype):  # they are compared by identity
            return dtypes.canonical, (value.str,)
        return NotImplemented


def packed(bodies: Bodies) -> bytes:
    file = io.BytesIO()
    _Packer(file).dump(bodies)
    return file.getvalue()


class ShippedDefinition:
    """Stands for a `vectorizing._Definition` once that has been pickled."""

    def __init__(self, name: str, bodies: bytes, parts: list[slice]) -> None:
        self._name, self._packed, self._parts = name, bodies, parts
        self._bodies: Bodies = {}

    def compile(
        self, kinds: tuple[str, ...], compute: Callable[..., Any]
    ) -> tuple[Function, list[slice]]:
        self._bodies = self._bodies or pickle.loads(self._packed)
        body = next(self._bodies[kind] for kind in (*kinds, "cpu") if kind in self._bodies)
        if isinstance(body, Exception):
            raise body
        return body, self._parts

    def interpret(self, *args: Any) -> NoReturn:
        raise UnsupportedError(
            f"{self._name}: the reference target runs a vectorized function's Python, which stays "
            "in the process that defined it; let the workers run cpu"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return ShippedDefinition, (self._name, self._packed, self._parts)
