"""`custom_op`: the user's own deferred operation."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, overload

import numpy as np

from shoal.array import operands
from shoal.array.arguments import checked_shape
from shoal.array.handle import Array, wrap
from shoal.graph import layout
from shoal.graph.node import Node, parameter
from shoal.graph.site import current_site
from shoal.runtime.finiteness import checked_results
from shoal.targets.interface import Target
from shoal.transforms.custom_calls import Form, Implementation, RecordedCall

_Function = TypeVar("_Function", bound=Callable[..., Any])


class CustomOp:
    """What `custom_op` returns. Call it with arrays by position, and options by keyword."""

    def __init__(self, shape_rule: Callable[..., Any], name: str | None) -> None:
        if not callable(shape_rule):
            raise TypeError(
                f"custom_op: the shape rule must be a function, not {shape_rule!r}; "
                "write sh.custom_op(shape_rule, name=...)"
            )
        functools.update_wrapper(self, shape_rule, updated=())
        own = getattr(shape_rule, "__name__", "")
        self.__name__ = name or (own if own.isidentifier() else "custom_op")
        self._rule, self._signature = shape_rule, inspect.signature(shape_rule)
        self._implementations: dict[str, Implementation] = {}

    @overload
    def register(self, target: str | Target) -> Callable[[_Function], _Function]: ...
    @overload
    def register(self, target: str | Target, function: _Function) -> _Function: ...
    def register(self, target: str | Target, function: Any = None) -> Any:
        """Makes `function` the implementation for the targets of this name. Also a decorator."""
        name = target.name if isinstance(target, Target) else target
        if not isinstance(name, str):
            raise TypeError(
                f"{self.__name__}.register: expected a target's name, not {target!r}; "
                f"write @{self.__name__}.register('cpu')"
            )
        if name == "gpu":
            raise ValueError(
                f"{self.__name__}.register: each kind of GPU has its own arrays; "
                "name 'cuda', 'opencl' or 'webgpu', not 'gpu'"
            )
        if function is None:
            return functools.partial(self.register, name)
        if not callable(function):
            raise TypeError(f"{self.__name__}.register: {function!r} is not a function")
        self._implementations[name.removesuffix(":0")] = Implementation(function)
        return function

    def __call__(self, *arrays: Any, **options: Any) -> Any:
        name = self.__name__
        options = self._with_defaults(arrays, options)
        args, target = operands.as_nodes(name, arrays)
        blanks = [
            wrap(parameter(x.shape, x.dtype, f"argument {n} of {name}"), target)
            for n, x in enumerate(args)
        ]
        with target:
            described = self._rule(*blanks, **options)
        is_single = _is_one_result(described)
        forms = [_form(name, each) for each in ([described] if is_single else described)]
        given = [(x.shape, x.dtype) for x in args]
        call = RecordedCall(
            name, current_site(), given, forms, is_single, options, self._implementations
        )
        nodes = checked_results(call.record(args), target)
        results = tuple([wrap(_unless_empty(node), target) for node in nodes])
        return results[0] if is_single else results

    def _with_defaults(self, arrays: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
        for key, value in options.items():
            try:
                hash(value)  # one that can change might do so before the operation runs
            except TypeError:
                raise TypeError(
                    f"{self.__name__}: the option {key} is a {type(value).__name__}, and options "
                    "must be hashable; pass arrays and traced numbers by position, and a tuple "
                    "in place of a list"
                ) from None
        try:
            bound = self._signature.bind(*arrays, **options)
        except TypeError as error:
            raise TypeError(f"{self.__name__}{self._signature}: {error}") from None
        return options | {
            key: each.default
            for key, each in self._signature.parameters.items()
            if key not in bound.arguments and each.default is not each.empty
            if each.kind is not each.POSITIONAL_ONLY
        }

    def __reduce__(self) -> str:
        return str(getattr(self, "__qualname__", self.__name__))  # by name, as a function is

    def __repr__(self) -> str:
        return f"<shoal.custom_op {self.__name__}>"


def _unless_empty(node: Node) -> Node:
    return node if node.size else layout.full(node.shape, 0, node.dtype)


def _is_one_result(described: Any) -> bool:
    if not isinstance(described, tuple | list) or not described:
        return True
    return not isinstance(described[-1], tuple | list | Array | np.ndarray)


def _form(name: str, described: Any) -> Form:
    if isinstance(described, Array | np.ndarray):
        described = described.shape, described.dtype
    is_pair = isinstance(described, tuple | list) and len(described) == 2
    if not is_pair or described[1] is None or isinstance(described[1], int | np.integer):
        raise TypeError(
            f"{name}: the shape rule returned {described!r}; return (shape, dtype), an array that "
            "is like the result, or a tuple of those for several results"
        )
    return checked_shape(name, described[0]), operands.checked_dtype(name, described[1])


@overload
def custom_op(shape_rule: Callable[..., Any], /, *, name: str | None = None) -> CustomOp: ...
@overload
def custom_op(*, name: str | None = None) -> Callable[[Callable[..., Any]], CustomOp]: ...
def custom_op(shape_rule: Callable[..., Any] | None = None, /, *, name: str | None = None) -> Any:
    """Makes a lazy operation from a shape rule. `@op.register(target)` adds an implementation.

    The rule runs at each call, on arrays that have no values and on the keyword options. It
    returns `(shape, dtype)`, an array that is like the result, or a tuple of those. An
    implementation runs when a result is needed. It takes and returns its target's own arrays:
    NumPy's on "cpu", CuPy's on "cuda", PyOpenCL's on "opencl" and wgpu's buffers on "webgpu".
    One for "host" takes NumPy's on any other target, by a round trip.

    >>> import numpy as np
    >>> import shoal as sh
    >>> @sh.custom_op
    ... def tally(x, *, length):
    ...     return (length,), sh.int64
    >>> @tally.register("cpu")
    ... def _(x, *, length):
    ...     return np.bincount(x, minlength=length)
    >>> tally(sh.arange(5, device="cpu") % 3, length=4) * 10
    Array([20, 20, 10,  0], dtype=int64)
    """
    if not isinstance(name, str | None):
        raise TypeError(f"custom_op: name must be a string, not {name!r}")
    return (
        functools.partial(CustomOp, name=name) if shape_rule is None else CustomOp(shape_rule, name)
    )
