"""Explicit kernels as the runtime sees them: work that overwrites some dense buffers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from shoal.graph.dtypes import BOOL, DType
from shoal.graph.elementwise import copied
from shoal.graph.node import LAUNCH, RESULT, Buffer, Node, Shape, stored
from shoal.graph.site import Site
from shoal.runtime.evaluation import evaluate
from shoal.targets.host.memory import copy_of
from shoal.targets.interface import KernelOutline, Target


class Launch(ABC):
    """The attr of a LAUNCH node. Its results are the new contents of its first few args."""

    operands: Sequence[tuple[Shape, DType]]
    result_count: int
    written: Sequence[int]  # the results that differ from their args
    sites: dict[int, Site]  # for the entries of its outline

    @abstractmethod
    def run_in_place(self, home: Target, buffers: list[Buffer]) -> None:
        """The buffers are dense and on `target_for(home)`. Nothing else has a written one."""

    @abstractmethod
    def target_for(self, home: Target) -> Target:
        """Where it runs, in a graph that runs on `home`."""

    @abstractmethod
    def outline(self, home: Target) -> list[KernelOutline]: ...

    def run(self, home: Target, args: list[Buffer], owned: Sequence[int] = ()) -> list[Buffer]:
        """The args at the positions in `owned` may be overwritten."""
        target = self.target_for(home)
        buffers = [
            (private_copy if n in self.written and n not in owned else dense_on)(arg, *kind, target)
            for n, (arg, kind) in enumerate(zip(args, self.operands))
        ]
        self.run_in_place(home, buffers)
        results = zip(buffers[: self.result_count], self.operands)
        return [dense_on(buffer, *kind, home) for buffer, kind in results]


def results_of(launch: Launch, args: Sequence[Node]) -> list[Node]:
    """One of `args` must be traced: only a compiled graph can run a LAUNCH node."""
    node = Node(LAUNCH, launch, tuple(args), (), BOOL)
    return [Node(RESULT, n, (node,), *launch.operands[n]) for n in range(launch.result_count)]


def dense_on(buffer: Buffer, shape: Shape, dtype: DType, target: Target) -> Buffer:
    """`buffer`, or a copy if the target cannot read it or it is not in C order."""
    if buffer.strides is None and target.holds(buffer):
        return buffer
    return private_copy(buffer, shape, dtype, target)


def private_copy(buffer: Buffer, shape: Shape, dtype: DType, target: Target) -> Buffer:
    if not target.holds(buffer):
        return target.copy_in(buffer, shape, dtype)
    if not buffer.is_remote:
        return copy_of(buffer.to_host(shape, dtype))
    copy = copied(stored(buffer, shape, dtype))
    evaluate([copy], target)
    assert copy.buffer is not None
    return copy.buffer
