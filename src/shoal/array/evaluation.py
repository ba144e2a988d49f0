"""`evaluate`, `to_numpy` and `explain`: the calls that run an expression, or say what would run."""

import sys
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.array import operands, reading
from shoal.array.arguments import Device
from shoal.array.handle import Array, node_of, wrap
from shoal.runtime import evaluation, explanation
from shoal.runtime.explanation import Explanation
from shoal.runtime.growth import note_new_buffer
from shoal.targets import registry
from shoal.targets.interface import Target


def _references_to(argument: object) -> int:
    return sys.getrefcount(argument)


_REFERENCES_TO_A_TEMPORARY = _references_to(object())


@overload
def evaluate(x: ArrayLike, /, *, target: Device = None) -> Array: ...
@overload
def evaluate(
    x: ArrayLike, y: ArrayLike, /, *more: ArrayLike, target: Device = None
) -> tuple[Array, ...]: ...
def evaluate(*arrays: ArrayLike, target: Device = None) -> Array | tuple[Array, ...]:
    """Computes the arrays together and keeps the results. Returns the array, or a tuple.

    With `target`, returns new arrays that live there; inputs are copied over as needed.

    >>> import shoal as sh
    >>> x = sh.arange(3)
    >>> sh.evaluate(x + 1, x.sum())
    (Array([1, 2, 3], dtype=int64), Array(3, dtype=int64))
    """
    if target is None and arrays and all(map(_is_stored, arrays)):  # as the results of `jit` are
        return arrays[0] if len(arrays) == 1 else arrays  # type: ignore[return-value]
    results = as_arrays("evaluate", arrays)
    destination = None if target is None else registry.target(target)
    groups: dict[Target, list[int]] = {}
    for position, x in enumerate(results):
        if x._target is destination:
            results[position] = x.copy()
        groups.setdefault(x._target, []).append(position)
    for home, positions in groups.items():
        nodes = [node_of(results[position]) for position in positions]
        if destination is None or destination is home:
            evaluation.evaluate(nodes, home)
            for position, node in zip(positions, nodes):
                reading.remember(results[position], node)
        else:
            nodes = evaluation.evaluate_elsewhere(nodes, home, destination)
            note_new_buffer(sum(node.nbytes for node in nodes))
            for position, node in zip(positions, nodes):
                results[position] = wrap(node, destination, results[position]._is_scalar)
    return results[0] if len(results) == 1 else tuple(results)


def _is_stored(x: ArrayLike) -> bool:
    return type(x) is Array and (node := x._node) is not None and node.buffer is not None


def to_numpy(
    x: ArrayLike, *, out: NDArray[Any] | None = None, target: Device = None
) -> NDArray[Any]:
    """A writable NumPy array that the caller owns, or `out` filled.

    >>> import shoal as sh
    >>> sh.to_numpy(sh.arange(3) * 2)
    array([0, 2, 4])
    """
    # Nobody can read a temporary again, so its result can be handed over without a copy.
    is_temporary = sys.getrefcount(x) <= _REFERENCES_TO_A_TEMPORARY
    array = operands.as_array("to_numpy", x)
    if out is not None:
        _check_out(array, out)
    if target is not None and registry.target(target) is not array._target:
        array = evaluate(array, target=target)
    if out is None:
        return reading.owned(array, keep=not is_temporary)
    reading.fill(array, out)
    return out


def explain(*arrays: ArrayLike, target: Device = None) -> Explanation:
    """The kernels that evaluating the arrays together would run. It runs nothing.

    Printed, it shows each kernel's lines of your program, its memory traffic, and why its result
    is stored. On `dask` it also shows chunks, halos and the bytes moved.

    >>> import shoal as sh
    >>> x = sh.asarray([1.0, 2.0, 3.0], device="cpu")
    >>> len(sh.explain(sh.sqrt(x * x + 1)).kernels)
    1
    """
    nodes, home = operands.as_nodes("explain", as_arrays("explain", arrays))
    return explanation.explain(nodes, home, home if target is None else registry.target(target))


def to_device(x: Array, device: str | Target, stream: None = None) -> Array:
    if stream is not None:
        raise ValueError("to_device: stream= is not supported; a stream is an option of a target")
    if (target := registry.target(device)) is x._target:
        return x
    moved = evaluation.move(node_of(x), x._target, target)
    note_new_buffer(moved.nbytes)
    return wrap(moved, target, x._is_scalar)


def as_arrays(name: str, values: tuple[Any, ...]) -> list[Array]:
    for value in values:
        if isinstance(value, list | tuple):
            raise TypeError(
                f"{name}: expected arrays, not a {type(value).__name__}; write sh.{name}(*arrays)"
            )
    return [operands.as_array(name, value) for value in values]


def _check_out(x: Array, out: NDArray[Any]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"to_numpy: out must be a NumPy array, not {type(out).__name__}")
    if out.shape != x.shape:
        raise ValueError(f"to_numpy: out has shape {out.shape}, but the array has {x.shape}")
    if not np.can_cast(x.dtype, out.dtype, "same_kind"):
        raise TypeError(f"to_numpy: out of {out.dtype} cannot hold {x.dtype}; convert with astype")
    if not out.flags.writeable:
        raise ValueError("to_numpy: out is read-only")
