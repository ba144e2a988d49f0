"""`fori_loop` and `while_loop`: loops whose body is traced and compiled once."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from shoal.array import operands
from shoal.array.arguments import integer
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph import dtypes, layout
from shoal.graph.constants import constant, value_of
from shoal.graph.dtypes import BOOL, INT64, DType
from shoal.graph.elementwise import Weak, apply, cast, type_of
from shoal.graph.loops import Loop
from shoal.graph.node import CONSTANT, Node, parameter
from shoal.graph.ops import common_type
from shoal.graph.rewriting import traced_nodes
from shoal.runtime.loops import run_or_record
from shoal.targets.interface import Target
from shoal.transforms.streams import Borrowed, Source, borrowed_by, node_of_word
from shoal.transforms.tracing import Captured, TracedNumber, tracing
from shoal.transforms.trees import Structure, flatten, leaves_like, unflatten, without_nones


class _Part(NamedTuple):
    """One leaf of a state."""

    node: Node
    is_scalar: bool
    is_weak: bool  # a Python number, which has no dtype of its own


class _Step(NamedTuple):
    state: list[Node]  # parameters
    next_state: list[_Part]
    captured: list[Captured]
    condition: Node | None
    streams: list[Borrowed]


def fori_loop(lower: Any, upper: Any, body: Callable[[Any, Any], Any], state: Any) -> Any:
    """`for i in range(lower, upper): state = body(i, state)`, with `body` compiled once.

    The bounds may be traced. `i` is a traced integer that promotes as a Python int does. The
    state is any nesting of arrays and numbers, and must keep its nesting, shapes and dtypes. The
    arrays passed as the first state are not changed.

    >>> import shoal as sh
    >>> sh.fori_loop(1, 5, lambda i, x: x * i, sh.asarray([1, 10]))
    Array([ 24, 240], dtype=int64)
    """
    _check_callable("fori_loop", "body", body)
    counter = parameter((), INT64, "the loop's counter")

    def step(target: Target, current: Any) -> Any:
        return body(wrap(counter, target, True, TracedNumber), current)

    return _loop("fori_loop", step, state, counter=counter, bounds=(lower, upper))


def while_loop(condition: Callable[[Any], Any], body: Callable[[Any], Any], state: Any) -> Any:
    """`while condition(state): state = body(state)`, with both functions compiled once.

    The state is as in `fori_loop`. Under `vmap`, each iteration stops when its own condition fails.

    >>> import shoal as sh
    >>> sh.while_loop(lambda x: x.sum() < 100, lambda x: 2 * x, sh.asarray([1, 2]))
    Array([ 64, 128], dtype=int64)
    """
    _check_callable("while_loop", "condition", condition)
    _check_callable("while_loop", "body", body)
    return _loop("while_loop", lambda _, current: body(current), state, condition=condition)


def _loop(
    name: str,
    body: Callable[[Target, Any], Any],
    state: Any,
    *,
    condition: Callable[[Any], Any] | None = None,
    counter: Node | None = None,
    bounds: Sequence[Any] = (),
) -> Any:
    leaves: list[Any] = []
    structure = without_nones(flatten(state, leaves), iter(leaves))
    leaves = [leaf for leaf in leaves if leaf is not None]
    target = operands.shared_target(name, [*leaves, *bounds])
    limits = [_bound(name, bound) for bound in bounds]
    first = [_part(name, leaf, target) for leaf in leaves]
    while True:  # a Python number takes the dtype that the body gives it, as it would in Python
        step = _trace(name, body, condition, structure, first, target)
        settled = _settled(first, step)
        if settled == first:
            break
        first = settled
    # Each is a parameter, its first value and its next. Captured arrays are part of the state.
    slots = [
        (before, part.node, _next_value(name, n, before, after))
        for n, (before, part, after) in enumerate(zip(step.state, first, step.next_state))
    ]
    writes = any(each.node is not each.parameter for each in step.captured)
    with target.write_lock if writes else nullcontext():  # it reads whole arrays, and replaces them
        slots += [(each.parameter, node_of(each.array), each.node) for each in step.captured]
        for borrowed in step.streams:
            key, start = map(node_of_word, borrowed.stream.branch())
            advanced = apply("add", [borrowed.counter, borrowed.draws])
            slots += [(borrowed.key, key, borrowed.key), (borrowed.counter, start, advanced)]
        changing = [slot for slot in slots if slot[2] is not slot[0]]
        fixed = [slot for slot in slots if slot[2] is slot[0]]
        loop = Loop(
            tuple(slot[0] for slot in changing),
            tuple(slot[0] for slot in fixed),
            tuple(slot[2] for slot in changing),
            counter,
            step.condition,
        )
        args = [*(slot[1] for slot in changing + fixed), *limits]
        final = (
            dict(zip(loop.state, run_or_record(loop, args, target)))
            if changing or condition
            else {}
        )
        for each in step.captured:
            if each.parameter in final:
                assign(each.array, final[each.parameter])
    results = (wrap(final.get(p, x.node), target, x.is_scalar) for p, x in zip(step.state, first))
    return unflatten(structure, results)


def _trace(
    name: str,
    body: Callable[[Target, Any], Any],
    condition: Callable[[Any], Any] | None,
    structure: Structure,
    first: Sequence[_Part],
    target: Target,
) -> _Step:
    state = [parameter(part.node.shape, part.node.dtype, "the loop's state") for part in first]

    def stand_ins() -> list[Array]:
        kinds = (TracedNumber if part.is_weak else Array for part in first)
        return [wrap(p, target, x.is_scalar, kind) for p, x, kind in zip(state, first, kinds)]

    with tracing() as trace, target:
        test = None
        if condition:
            arrays = stand_ins()
            test = _truth(condition(unflatten(structure, iter(arrays))), target)
            pairs = [(each.parameter, each.node) for each in trace.captured.values()]
            if any(old is not new for old, new in (*pairs, *zip(state, map(node_of, arrays)))):
                raise ValueError(f"{name}: the condition writes to an array; do that in the body")
        returned = body(target, unflatten(structure, iter(stand_ins())))
        leaves = leaves_like(structure, returned)
        if leaves is None or any(leaf is None for leaf in leaves):
            raise TypeError(
                f"{name}: the body returned a {type(returned).__name__} that is not nested like "
                f"the state, which has {len(first)} part{'s' * (len(first) != 1)}; return the "
                "whole next state"
            )
        next_state = [_part(name, leaf, target) for leaf in leaves]
    return _Step(state, next_state, list(trace.captured.values()), test, borrowed_by(trace))


def _part(name: str, leaf: Any, target: Target) -> _Part:
    if isinstance(leaf, Source):
        raise TypeError(
            f"{name}: a random generator cannot be part of the state; let the body capture it, "
            "and each step draws fresh numbers"
        )
    is_weak = type(leaf) in (int, float, complex, TracedNumber)
    is_scalar = leaf._is_scalar if isinstance(leaf, Array) else not hasattr(leaf, "__len__")
    dtype = dtypes.canonical(type(leaf)) if type(leaf) in (float, complex) else None
    return _Part(operands.to_node(name, leaf, target, dtype), is_scalar, is_weak)


def _settled(first: list[_Part], step: _Step) -> list[_Part]:
    """The first state, with each Python number in the dtype that one step gives it."""
    roots = [part.node for part in step.next_state] + ([step.condition] if step.condition else [])
    # Unless a number gave way to a narrower dtype somewhere, being weak made no difference.
    has_narrowed = any(map(_narrows_a_number, traced_nodes(roots)))
    settled = []
    for before, after in zip(first, step.next_state):
        dtype = after.node.dtype
        matters = dtype is not before.node.dtype or (has_narrowed and not after.is_weak)
        if before.is_weak and matters and _gives_way(before, dtype):
            before = _Part(_converted(before.node, dtype), True, after.is_weak)
        settled.append(before)
    return settled


def _narrows_a_number(node: Node) -> bool:
    if node.operation != "cast" or node.shape:
        return False
    return node.dtype.char not in "dD" and node.args[0].dtype.itemsize >= INT64.itemsize


def _gives_way(number: _Part, dtype: DType) -> bool:
    return common_type(type_of(Weak(number.node)), dtype) is dtype


def _converted(node: Node, dtype: DType) -> Node:
    """A number that does not fit raises, if its value is known."""
    return constant(value_of(node), dtype) if node.kind is CONSTANT else cast(node, dtype)


def _next_value(name: str, position: int, before: Node, after: _Part) -> Node:
    node = after.node
    if after.is_weak and _gives_way(after, before.dtype):
        node = _converted(node, before.dtype)
    if node.shape != before.shape:
        raise ValueError(
            f"{name}: part {position} of the state has shape {before.shape}, but the body gives it "
            f"shape {node.shape}; start with an array of the shape that the body returns"
        )
    if node.dtype is not before.dtype:
        raise TypeError(
            f"{name}: part {position} of the state is {before.dtype}, but the body makes it "
            f"{node.dtype}; start with that dtype, or convert the result with astype"
        )
    return node


def _bound(name: str, bound: Any) -> Node:
    if isinstance(bound, Array) and bound.dtype.kind in "iu" and not bound.shape:
        return cast(node_of(bound), INT64)
    if isinstance(bound, Array):
        raise TypeError(
            f"{name}: a bound must be an integer, not {bound.dtype} of shape {bound.shape}"
        )
    return constant(integer(name, "a bound", bound), INT64)


def _truth(value: Any, target: Target) -> Node:
    node = operands.to_node("while_loop", value, target)
    if node.size != 1:
        raise ValueError(
            f"while_loop: the condition has shape {node.shape}, so its truth value is ambiguous; "
            "use x.any() or x.all()"
        )
    return cast(layout.reshape(node, ()), BOOL)


def _check_callable(name: str, what: str, value: Any) -> None:
    if not callable(value):
        raise TypeError(f"{name}: {what} must be a function, not {type(value).__name__}")
