"""NumPy's functions, called on Shoal arrays.

A call goes to Shoal's function of the same name, and stays lazy. If there is none, or it does not
take these arguments, the arrays are evaluated and NumPy does the work, since it was NumPy that
was asked.
"""

import functools
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from inspect import Parameter, Signature, signature
from typing import Any, TypeAlias

import numpy as np

from shoal.array import accumulation, guards, interop, operands, outputs, reading
from shoal.array.handle import Array, assign
from shoal.errors import UnsupportedError

Function: TypeAlias = Callable[..., Any]
Arguments: TypeAlias = tuple[tuple[Any, ...], dict[str, Any]]

# NumPy's modules, and the attribute of `shoal` that mirrors each.
_MIRRORS = {
    "numpy": "",
    "numpy.lib.stride_tricks": "",
    "numpy.linalg": "linalg",
    "numpy.fft": "fft",
}
_LEFT_TO_NUMPY = frozenset((
    "save", "savez", "savez_compressed",  # Shoal's never pickle
    "eig", "eigvals",  # Shoal's are complex even when NumPy's would be real
    "broadcast_arrays",  # libraries call it to get ndarrays, as Matplotlib's `plot_surface` does
))  # fmt: skip
# Programs rely on these giving NumPy's arrays and scalars, so Shoal's serve only in a trace.
_LEFT_UNLESS_TRACED = frozenset((
    "median", "quantile", "percentile", "nanmedian", "nanquantile", "nanpercentile", "cov",
    "corrcoef", "bincount", "digitize", "histogram", "histogram_bin_edges", "union1d",
    "intersect1d", "setdiff1d", "setxor1d", "convolve", "correlate",
))  # fmt: skip
# NumPy's own code for these needs no values: it reads attributes, or calls ufuncs and methods.
_DUCK_TYPED = frozenset((
    "iscomplexobj", "isrealobj", "common_type", "isposinf", "isneginf", "rollaxis",
    "tril_indices_from", "triu_indices_from",
))  # fmt: skip
_WRITE_TO_FIRST = frozenset(
    ("copyto", "put", "put_along_axis", "place", "putmask", "fill_diagonal")
)
_PLAIN_DEFAULTS = (bool, int, float, str)


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`np.sin(x)` and `ndarray + x`. `ndarray += x` arrives here too, with `out=`."""
    values = inputs[:1] + inputs[2:] if method in ("at", "reduceat") else inputs
    if not all(map(operands.is_array_like, values)):
        return NotImplemented
    own = _own_ufunc(ufunc, method)
    if own and not options and method == "__call__":
        return own(*inputs)
    if own and _is_recordable(ufunc, method, inputs, options):
        name = ufunc.__name__
        if ufunc.signature and "out" in options:  # `matmul` and `vecdot` have no `out=` here
            rest = {key: value for key, value in options.items() if key != "out"}
            if _accepts(own, (inputs, rest)):
                with operands.shared_target(name, (*inputs, options["out"])):
                    return outputs.deliver(name, own(*inputs, **rest), options["out"])
        elif _accepts(own, (inputs, options)):
            return own(*inputs, **options)
    return _in_numpy(getattr(ufunc, method), inputs, options, writes_first=method == "at")


def _is_recordable(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> bool:
    if method == "at":
        return isinstance(inputs[0], Array) and ufunc.__name__ in accumulation.OPERATIONS
    try:
        operands.checked_dtype("ufunc", options.get("dtype"))
    except TypeError:
        return False
    if method == "reduce" and "initial" in options:
        return ufunc not in (np.logical_and, np.logical_or)
    return method != "outer" or options.keys() <= {"out", "where", "dtype", "casting"}


@functools.lru_cache(maxsize=512)
def _own_ufunc(ufunc: np.ufunc, method: str) -> Function | None:
    if getattr(np, ufunc.__name__, None) is not ufunc:  # SciPy's, or another library's
        return None
    own = getattr(interop.namespace(), ufunc.__name__, None)
    return own if method == "__call__" else getattr(own, method, None)


def call_function(
    function: Any, types: Collection[type], args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`np.mean(x)`, `np.linalg.solve(a, b)` and whatever else is not a ufunc."""
    if not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return NotImplemented
    name = function.__name__
    if name in _DUCK_TYPED:
        return function._implementation(*args, **options)
    own = _own_function(function) if all(map(_is_plain, types)) else None
    given = (*args, *options.values())
    if name in _LEFT_UNLESS_TRACED and not guards.is_traced(given):
        own = None
    arguments = own and _translated(function, args, options)
    if own and arguments and _accepts(own, arguments):
        with operands.shared_target(name, given):
            try:
                return own(*arguments[0], **arguments[1])
            except (TypeError, ValueError, UnsupportedError):
                # Perhaps a mode or a dtype that only NumPy has. If it is misuse, NumPy raises too.
                if guards.is_traced(given):
                    raise
    return _in_numpy(function, args, options, writes_first=name in _WRITE_TO_FIRST)


def _is_plain(kind: Any) -> bool:
    """Not a subclass of `ndarray` that has its own meaning, such as units or a mask."""
    return issubclass(kind, Array) or kind in (np.ndarray, np.memmap)


@functools.lru_cache(maxsize=512)
def _own_function(function: Function) -> Function | None:
    mirror = _MIRRORS.get(function.__module__)
    if mirror is None or function.__name__ in _LEFT_TO_NUMPY:
        return None
    home = getattr(interop.namespace(), mirror, None) if mirror else interop.namespace()
    return getattr(home, function.__name__, None)


@functools.lru_cache(maxsize=1024)
def _signature(function: Function) -> Signature | None:
    try:
        return signature(function)
    except ValueError:  # older NumPy's built-in functions have none
        return None


def _accepts(function: Function, arguments: Arguments) -> bool:
    try:
        (_signature(function) or signature(function)).bind(*arguments[0], **arguments[1])
    except TypeError:
        return False
    return True


def _translated(
    function: Function, args: tuple[Any, ...], options: dict[str, Any]
) -> Arguments | None:
    """Required arguments by position and the rest by name, without those left at their defaults.

    The Array API renames the first kind and reorders the second.
    """
    theirs = _signature(function)
    if theirs is None:
        return args, options
    try:
        bound = theirs.bind(*args, **options)
    except TypeError:
        return None
    positional, named = [], {}
    for name, value in bound.arguments.items():
        kind, default = theirs.parameters[name].kind, theirs.parameters[name].default
        if kind is Parameter.VAR_POSITIONAL:
            positional.extend(value)
        elif kind is Parameter.VAR_KEYWORD:
            named.update(value)
        elif kind is Parameter.POSITIONAL_ONLY or default is Parameter.empty:
            positional.append(value)
        elif not (value is default or (type(value) in _PLAIN_DEFAULTS and value == default)):
            named[name] = value
    return tuple(positional), named


def _in_numpy(
    function: Any, args: tuple[Any, ...], options: dict[str, Any], writes_first: bool
) -> Any:
    """NumPy writes to copies of the arrays that it is to change, and those are assigned back."""
    written = operands.arrays_within(
        [options.get("out"), args[0] if writes_first and args else None]
    )
    with written[0]._target.write_lock if written else nullcontext():
        return _on_copies(function, args, options, written)


def _on_copies(
    function: Any, args: tuple[Any, ...], options: dict[str, Any], written: Sequence[Array]
) -> Any:
    copies = {id(x): reading.owned(x) for x in written}

    def on_host(value: Any) -> Any:
        if isinstance(value, Array):
            return copies[id(value)] if id(value) in copies else reading.shared(value)
        if not operands.arrays_within(value):
            return value
        return (tuple if isinstance(value, tuple) else list)(map(on_host, value))

    if not operands.arrays_within((*args, *options.values())):
        # The arrays are in some other container, and would bring the call back here.
        function = getattr(function, "_implementation", function)
    result = function(*on_host(args), **{key: on_host(value) for key, value in options.items()})
    originals = {id(copies[id(x)]): x for x in written}
    for x in written:
        assign(x, operands.to_node("out", copies[id(x)], x._target))
    if written and type(result) is tuple:
        return tuple([originals.get(id(item), item) for item in result])
    return originals.get(id(result), result)
