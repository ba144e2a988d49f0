"""Makes element-wise functions that take NumPy's options and have its ufuncs' methods."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, Protocol, SupportsIndex, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from shoal.array import accumulation, operands, outputs, recording, ufunc_methods
from shoal.array.arguments import Axes
from shoal.array.handle import Array, wrap
from shoal.array.outputs import Output
from shoal.graph.elementwise import as_node, type_of
from shoal.runtime.finiteness import checking_only


class Unary(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        /,
        out: Output = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Array: ...


class Binary(Protocol):
    def __call__(
        self,
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: Output = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Array: ...

    def outer(self, x1: ArrayLike, x2: ArrayLike, /, **options: Any) -> Array: ...

    def at(self, x: Array, key: Any, values: ArrayLike, /) -> None: ...


class Associative(Binary, Protocol):
    def reduce(
        self,
        x: ArrayLike,
        /,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Output = None,
        **options: Any,
    ) -> Array: ...

    def accumulate(
        self,
        x: ArrayLike,
        /,
        axis: SupportsIndex = 0,
        dtype: DTypeLike | None = None,
        out: Output = None,
    ) -> Array: ...


def unary(
    name: str,
    summary: str,
    arguments: str,
    printed: str,
    record: Callable[..., Array] | None = None,
) -> Unary:
    """`record` is given for a function that is not in the op table."""
    plain = record or partial(recording.unary, name)

    def function(
        x: ArrayLike,
        /,
        out: Output = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Array:
        if out is None and where is True and dtype is None and casting == "same_kind":
            return plain(x)
        return _with_options(name, plain, (x,), out, where, dtype, casting)

    _describe(function, name, summary, arguments, printed)
    return function


def binary(
    name: str,
    summary: str,
    arguments: str,
    printed: str,
    record: Callable[..., Array] | None = None,
) -> Binary:
    plain = record or partial(recording.binary, name)

    def function(
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: Output = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Array:
        if out is None and where is True and dtype is None and casting == "same_kind":
            return plain(x1, x2)
        return _with_options(name, plain, (x1, x2), out, where, dtype, casting)

    _describe(function, name, summary, arguments, printed)
    vars(function)["outer"] = partial(ufunc_methods.outer, function)
    vars(function)["at"] = partial(accumulation.at, name)
    return cast(Binary, function)


def associative(name: str, summary: str, arguments: str, printed: str) -> Associative:
    summary += " It has the methods `reduce`, `accumulate`, `outer` and `at`."
    function = binary(name, summary, arguments, printed)
    for method in (ufunc_methods.reduce, ufunc_methods.accumulate):
        setattr(function, method.__name__, partial(method, name))
    return cast(Associative, function)


def _describe(function: Any, name: str, summary: str, arguments: str, printed: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__module__ = "shoal.array.ufuncs"  # where pickle and doctest look for it
    function.__doc__ = (
        f"{summary}\n\n>>> import shoal as sh\n>>> print(sh.{name}({arguments}))\n{printed}\n"
    )


def _with_options(
    name: str,
    record: Callable[..., Array],
    values: tuple[Any, ...],
    out: Output,
    where: ArrayLike,
    dtype: DTypeLike | None,
    casting: Any,
) -> Array:
    target = operands.shared_target(name, (*values, out, where))  # `out` may be the only array
    if selected := outputs.mask(name, where, target):
        where = wrap(selected, target)
    # `out` may be an operand too, and no other thread's write may fall between its two uses.
    with target.write_lock, target, checking_only(selected, 0) if selected else nullcontext():
        if dtype is not None or casting != "same_kind":
            values = _cast_for_loop(name, values, dtype, casting)
        return outputs.deliver_elements(name, record(*values), out, where, casting)


def _cast_for_loop(
    name: str, values: tuple[Any, ...], dtype: DTypeLike | None, casting: Any
) -> tuple[Array, ...]:
    """The operands, in the dtypes that NumPy would compute a result of `dtype` from."""
    given, target = operands.as_operands(name, values)
    types = [type_of(operand) for operand in given]
    wanted = None if dtype is None else operands.checked_dtype(name, dtype)
    try:
        *inputs, _ = getattr(np, name).resolve_dtypes(
            (*types, None), signature=(*[None] * len(types), wanted), casting=casting
        )
    except TypeError:
        names = " and ".join(getattr(kind, "__name__", str(kind)) for kind in types)
        raise TypeError(
            f"{name}: {names} cannot give {wanted or 'a result'} with casting={casting!r}; "
            "convert with astype"
        ) from None
    inputs = [operands.checked_dtype(name, "f4" if kind == np.float16 else kind) for kind in inputs]
    return tuple([wrap(as_node(operand, kind), target) for operand, kind in zip(given, inputs)])
