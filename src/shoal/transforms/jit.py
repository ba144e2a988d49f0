"""`jit`: traces a function once for each signature, and replays its plan on later calls."""

import functools
import inspect
import itertools
import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from shoal.array import operands
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph import dtypes
from shoal.graph.constants import constant
from shoal.graph.elementwise import op_table
from shoal.graph.node import BUFFER, Buffer, Node, parameter
from shoal.graph.site import Site, current_site
from shoal.runtime.evaluation import buffer_on, evaluate
from shoal.runtime.growth import inspector, watch
from shoal.runtime.loops import Compiled, compile_graph
from shoal.targets.interface import Target
from shoal.targets.registry import resolve
from shoal.transforms.streams import Source, Stream, borrowed_by
from shoal.transforms.tracing import TracedNumber, current_trace, tracing
from shoal.transforms.trees import Structure, count_leaves, flatten, unflatten

_MAX_SIGNATURES = 256
_PLAIN_LEAVES = frozenset((Array, np.ndarray, float, int, bool, str))
_pack_float = struct.Struct("d").pack
_pack_words = struct.Struct("QQ").pack
_new, _ndarray = object.__new__, np.ndarray


class _Replay(NamedTuple):
    compiled: Compiled
    captured: list[Array]
    written: list[int]  # positions among the array arguments, then the captured arrays; last first
    structure: Structure
    leaves: list[Any]  # of the result; each array is a `_Result`
    site: Site
    # Each stream that is drawn from, or its place among those of the arguments; and how often.
    draws: list[tuple[Stream | int, int]]


class _Result(NamedTuple):
    number: int
    is_scalar: bool


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Traces `function` once for each signature; later calls only run its compiled kernels.

    It takes Shoal or NumPy arrays, which it reads without a copy, and returns evaluated Shoal
    arrays. Both may be nested in tuples, lists, dicts and named tuples. The signature is that
    nesting, the shapes, dtypes and target, and the values of ints, bools and strings. Floats vary
    freely. Writes to array arguments reach the caller. Captured Shoal arrays and random generators
    are hidden arguments; any other captured value is fixed when the function is traced.

    >>> import shoal as sh
    >>> @sh.jit
    ... def step(u, rate):
    ...     return u + rate * (sh.shift(u, 1) - 2 * u + sh.shift(u, -1))
    >>> step(sh.asarray([0.0, 4.0, 0.0]), 0.25)
    Array([1., 2., 1.], dtype=float64)
    """
    if not callable(function):
        raise TypeError(f"jit: expected a function, not {type(function).__name__}")
    replays: dict[Hashable, _Replay] = {}

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if current_trace.get() or (watch.inspections and inspector.get()):
            return _call_untraced(function, args, kwargs)
        structure: Structure = None
        leaves: Any = args
        if kwargs or not _PLAIN_LEAVES.issuperset(map(type, args)):
            leaves = []
            structure = flatten((args, kwargs), leaves)
        signature: list[Any] = [structure, id(op_table.get())]
        arrays: list[Any] = []
        scalars = b""
        target = None
        for leaf in leaves:
            kind = type(leaf)
            if kind is float:
                scalars += _pack_float(leaf)
                signature.append(float)
            elif kind is _ndarray:
                arrays.append(leaf)
                signature.append((leaf.shape, leaf.dtype.char, False))
            elif kind is Array or isinstance(leaf, Array):
                node = leaf._node or leaf._view.read()
                if node.buffer is None and node.is_traced:  # built from `sh.parameter`
                    return _call_untraced(function, args, kwargs)
                if leaf._target is not target:
                    target = operands.shared_target("jit", leaves) if target else leaf._target
                arrays.append(leaf)
                signature.append((node.shape, node.dtype.char, leaf._is_scalar))
            elif isinstance(leaf, np.ndarray):
                arrays.append(operands.to_host("jit", leaf, None))
                signature.append((leaf.shape, leaf.dtype.char, False))
            elif isinstance(leaf, np.inexact):
                scalars += constant(leaf, operands.checked_dtype("jit", leaf.dtype)).attr
                signature.append(kind)
            elif kind is not int and isinstance(leaf, Source):
                signature.append((kind, _first_place(leaves, leaf)))
            else:
                signature.append((kind, repr(leaf) if kind is complex else leaf))
        signature.append(target := target or resolve(None))
        key = tuple(signature)
        try:
            replay = replays.get(key)
        except TypeError:
            raise _unhashable(leaves) from None
        if replay is None:
            replay = _trace(function, structure, leaves, target)
            if len(replays) >= _MAX_SIGNATURES:
                replays.pop(next(iter(replays)), None)
            replays[key] = replay
        arrays += replay.captured
        if replay.written and _writes_alias(arrays, replay.written):
            return _call_untraced(function, args, kwargs)
        if replay.draws:
            scalars += _reserve(replay.draws, leaves)
        if replay.written:
            with target.write_lock:  # it reads whole arrays, and replaces them
                return _run(replay, target, arrays, scalars)
        return _run(replay, target, arrays, scalars)

    return call


def _first_place(leaves: Sequence[Any], source: Source) -> int:
    """Tells one generator that is passed twice from two."""
    return next(place for place, leaf in enumerate(leaves) if leaf is source)


def _streams_among(leaves: Sequence[Any]) -> list[Stream]:
    return [stream for leaf in leaves if isinstance(leaf, Source) for stream in leaf._streams]


def _reserve(draws: Sequence[tuple[Stream | int, int]], leaves: Sequence[Any]) -> bytes:
    packed = b""
    for stream, count in draws:
        words = (_streams_among(leaves)[stream] if isinstance(stream, int) else stream).take(count)
        if isinstance(words[0], Node):
            raise TypeError(
                "jit: a generator's seed is a sh.parameter; pass the seed, and make the generator "
                "inside the function"
            )
        packed += _pack_words(*words)
    return packed


def _run(replay: _Replay, target: Target, arrays: list[Any], scalars: bytes) -> Any:
    compiled, _, written, structure, leaves, site, _ = replay
    nodes: list[Node] = []
    for buffer in compiled.run(target, buffers_of(arrays, target), scalars):
        shape, dtype = compiled.results[len(nodes)]
        node = Node(BUFFER, None, (), shape, dtype)
        node.buffer, node.site = buffer, site
        nodes.append(node)
    for position in written:
        array, node = arrays[position], nodes.pop()
        if isinstance(array, Array):
            assign(array, node)
        else:
            buffer_on(node, target).copy_to(array)
    results = []
    for leaf in leaves:
        if type(leaf) is _Result:  # `wrap`, without the checks that a stored node does not need
            x = _new(Array)
            x._node, x._target, x._version, x._is_scalar = nodes[leaf[0]], target, 0, leaf[1]
            leaf = x
        results.append(leaf)
    return results[0] if structure is None else unflatten(structure, iter(results))


def buffers_of(arrays: Sequence[Any], target: Target) -> list[Buffer]:
    """Evaluates the pending Shoal arrays together, and borrows the NumPy ones."""
    buffers: list[Any] = []
    for array in arrays:
        if type(array) is _ndarray:
            buffers.append(target.upload(array, True))
        elif (node := array._node) and node.buffer and array._target is target:
            buffers.append(node.buffer)
        else:
            return _buffers_of_pending(arrays, target)
    return buffers


def _buffers_of_pending(arrays: Sequence[Any], target: Target) -> list[Buffer]:
    nodes = {n: node_of(array) for n, array in enumerate(arrays) if isinstance(array, Array)}
    for home in {arrays[position]._target for position in nodes}:
        evaluate([node for n, node in nodes.items() if arrays[n]._target is home], home)
    return [
        buffer_on(nodes[n], target) if n in nodes else target.upload(array, True)
        for n, array in enumerate(arrays)
    ]


def _trace(
    function: Callable[..., Any], structure: Structure, leaves: Sequence[Any], target: Target
) -> _Replay:
    arrays: list[tuple[Array, Node]] = []
    scalars: list[Node] = []
    stand_ins: list[Any] = []
    for leaf, name in zip(leaves, leaf_names(function, structure)):
        if isinstance(leaf, Array | np.ndarray):
            node = parameter(leaf.shape, operands.checked_dtype("jit", leaf.dtype), name)
            leaf = wrap(node, target, isinstance(leaf, Array) and leaf._is_scalar)
            arrays.append((leaf, node))
        elif type(leaf) is float or isinstance(leaf, np.inexact):
            scalars.append(parameter((), dtypes.canonical(type(leaf)), name))
            leaf = wrap(scalars[-1], target, True, TracedNumber if type(leaf) is float else Array)
        elif isinstance(leaf, Source):
            first = _first_place(leaves, leaf)
            blank = leaf._over(*(type(stream)(0, 0) for stream in leaf._streams))
            leaf = stand_ins[first] if first < len(stand_ins) else blank
        stand_ins.append(leaf)
    with tracing() as trace, target:
        trace.own.update(id(leaf) for leaf in stand_ins if isinstance(leaf, Array))
        args, kwargs = unflatten(structure, iter(stand_ins)) if structure else (stand_ins, {})
        returned: list[Any] = []
        result_structure = flatten(function(*args, **kwargs), returned)
        outputs: list[Node] = []
        for position, leaf in enumerate(returned):
            if isinstance(leaf, Array | np.ndarray):
                array = operands.as_array("jit", leaf)
                returned[position] = _Result(len(outputs), array._is_scalar)
                outputs.append(node_of(array))
            else:
                _check_constant(leaf)
        states = [(node, node_of(array)) for array, node in arrays]
    captured = list(trace.captured.values())
    states += [(each.parameter, each.node) for each in captured]
    written = [position for position, (before, after) in enumerate(states) if after is not before]
    outputs += [states[position][1] for position in written]
    passed, draws = _streams_among(stand_ins), []
    for stream, key, counter, count in borrowed_by(trace):
        scalars += [key, counter]
        draws.append((passed.index(stream) if stream in passed else stream, count))
    compiled = compile_graph(outputs, [before for before, _ in states], scalars)
    hidden = [each.array for each in captured]
    site = current_site()
    return _Replay(compiled, hidden, written[::-1], result_structure, returned, site, draws)


def leaf_names(function: Callable[..., Any], structure: Structure) -> Iterator[str]:
    """The name of the argument that each leaf is part of, for error messages."""
    try:
        declared = list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        declared = []
    positional = itertools.chain(
        declared, map("argument {}".format, itertools.count(len(declared)))
    )
    if structure is None:
        yield from positional
        return
    args, kwargs = structure[2]
    assert args and kwargs
    for branch, name in (*zip(args[2], positional), *zip(kwargs[2], map(str, kwargs[1] or ()))):
        yield from [name] * count_leaves(branch)


def _check_constant(leaf: Any) -> None:
    if leaf is not None and not isinstance(leaf, int | float | complex | str | np.generic):
        raise TypeError(
            f"jit: the function returned a {type(leaf).__name__}; return arrays, numbers and "
            "strings, in tuples, lists, dicts or named tuples"
        )


def _unhashable(leaves: Sequence[Any]) -> TypeError:
    others = (leaf for leaf in leaves if not isinstance(leaf, Array | np.ndarray | Hashable))
    return TypeError(
        f"jit: an argument of type {type(next(others, ())).__name__} cannot be part of a "
        "signature; pass its arrays and numbers, in tuples, lists, dicts or named tuples"
    )


def _writes_alias(arrays: Sequence[Any], written: Sequence[int]) -> bool:
    """Whether a written array shares elements with another, which the trace took to be apart."""
    for position in written:
        array = arrays[position]
        others = [other for n, other in enumerate(arrays) if n != position]
        if isinstance(array, Array):
            if any(
                isinstance(other, Array) and base_of(other) is base_of(array) for other in others
            ):
                return True
        elif not array.flags.writeable:
            raise ValueError("jit: the function writes to a read-only NumPy argument; pass a copy")
        elif any(
            isinstance(other, np.ndarray) and np.shares_memory(array, other) for other in others
        ):
            raise ValueError(
                "jit: the function writes to a NumPy argument that overlaps another; pass the "
                "whole array once, and slice it inside the function"
            )
    return False


def base_of(array: Array) -> Array:
    return array if array._node else array._view.base


def _call_untraced(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Records the function's operations where it is called, like any other lazy code."""
    leaves: list[Any] = []
    structure = flatten((args, kwargs), leaves)
    with operands.shared_target("jit", leaves):
        inner = [operands.as_array("jit", x) if isinstance(x, np.ndarray) else x for x in leaves]
        hosts = [(host, x, node_of(x)) for host, x in zip(leaves, inner) if host is not x]
        args, kwargs = unflatten(structure, iter(inner))
        result = function(*args, **kwargs)
        returned: list[Any] = []
        result_structure = flatten(result, returned)
        if any(isinstance(x, np.ndarray) for x in returned):
            arrays = (
                operands.as_array("jit", x) if isinstance(x, np.ndarray) else x for x in returned
            )
            result = unflatten(result_structure, arrays)
    for host, array, before in hosts:
        if node_of(array) is not before:
            host[...] = array
    return result
