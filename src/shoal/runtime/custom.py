"""Users' own operations as the runtime sees them: cuts that, unlike loops and launches, are lazy.

An evaluation runs those that are pending first, and stores their results. Whatever needs a whole
graph at once (a compiled program, `explain`, another target) `lift`s them into a traced one.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NoReturn

from shoal.graph.capture import capture
from shoal.graph.dtypes import BOOL, DType
from shoal.graph.elementwise import copied
from shoal.graph.node import CUSTOM, RESULT, TRACED, Buffer, Node, Shape, parameter
from shoal.graph.site import Site
from shoal.runtime.evaluation import buffer_on, evaluate
from shoal.targets.interface import KernelOutline, Target


class CustomCall(ABC):
    """The attr of a CUSTOM node."""

    name: str
    site: Site
    operands: Sequence[tuple[Shape, DType]]
    results: Sequence[tuple[Shape, DType]]

    @property
    def sites(self) -> dict[int, Site]:
        """For the entries of its outline."""
        return {0: self.site}

    @property
    def result_count(self) -> int:
        return len(self.results)

    @property
    def written(self) -> Sequence[int]:
        """The args that it would like to own."""
        return range(len(self.operands))

    @abstractmethod
    def lock_for(self, target: Target) -> AbstractContextManager[Any]:
        """What `run` holds. Raises `UnsupportedError` if it cannot run there."""

    @abstractmethod
    def run(self, target: Target, args: list[Buffer], owned: Sequence[int] = ()) -> list[Buffer]:
        """Buffers that nothing else has. It may keep the args at the positions in `owned`."""

    @abstractmethod
    def outline(self, target: Target) -> list[KernelOutline]: ...

    def record(self, args: Sequence[Node]) -> list[Node]:
        node = Node(CUSTOM, self, tuple(args), (), BOOL)
        return [Node(RESULT, n, (node,), *result) for n, result in enumerate(self.results)]


class _Results(Buffer):
    """What a CUSTOM node keeps once it has run, until each of its results has been asked for."""

    __slots__ = ("buffers",)
    strides = None
    is_borrowed = False

    def __init__(self, buffers: list[Buffer]) -> None:
        self.buffers = buffers

    def to_host(self, shape: Shape, dtype: DType) -> NoReturn:
        raise AssertionError("only a RESULT node reads a CUSTOM one")


def store_results(results: list[Node], target: Target) -> None:
    """Each is after those that it depends on. Empties the list, so that dead ones are freed.

    The target is not locked while the user's code runs, since that may wait for another thread.
    """
    results.reverse()
    while results:
        result = results.pop()
        for cut in result.args:
            if cut.buffer is None:
                _run(cut, target)
        with target.lock:
            _collect(result)


def _run(cut: Node, target: Target) -> None:
    call: CustomCall = cut.attr
    lock, given = call.lock_for(target), cut.args
    # Pending work is computed straight into the copies that the operation is given.
    args = [x if x.buffer or target.shares_buffers else copied(x) for x in given]
    evaluate(args, target)
    buffers = [buffer_on(arg, target) for arg in args]
    owned = [n for n, x in enumerate(args) if x is not given[n] and buffers.count(buffers[n]) == 1]
    with lock:
        if cut.buffer is None:  # or another thread has run it meanwhile
            results = _Results(call.run(target, buffers, owned))
            with target.lock:
                cut.settle(results)


def _collect(result: Node) -> None:
    for cut in result.args:
        if isinstance(cut.buffer, _Results):
            result.settle(cut.buffer.buffers[result.attr])


def lift(roots: Sequence[Node], stand_ins: dict[Node, Node] | None = None) -> list[Node]:
    """Copies of `roots` in which each pending CUSTOM node is traced.

    If `stand_ins` is given, each stored node becomes a parameter, and is entered there.
    """
    for result in capture(roots).results:
        _collect(result)
    copies: dict[Node, Node] = {}
    for node in capture(roots).positions:
        if node.buffer and stand_ins is not None:
            copies[node] = stand_ins[node] = parameter(node.shape, node.dtype, "a stored value")
        elif node.kind is CUSTOM or any(arg in copies for arg in node.args):
            args = tuple([copies.get(arg, arg) for arg in node.args])
            copies[node] = copy = Node(node.kind, node.attr, args, node.shape, node.dtype)
            copy.site, copy.depth = node.site, max(copy.depth, TRACED)
    return [copies.get(root, root) for root in roots]
