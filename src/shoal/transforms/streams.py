"""The state of a random generator, and how it crosses into a traced function.

A stream is a key and a counter, which numbers its draws. In a trace, one from outside stands for
two parameters, and only its draws are counted. The transform then supplies the parameters:

    jit      the stream's next draws, reserved on the host at each call
    a loop   a branch of the stream, whose counter is part of the loop's state
    vmap     a branch of the stream, with the lane's number added to its key
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self, TypeAlias

from shoal.graph.constants import constant
from shoal.graph.dtypes import UINT64
from shoal.graph.elementwise import apply
from shoal.graph.node import Node, parameter
from shoal.targets.forks import new_lock
from shoal.transforms.tracing import Trace, current_trace

Word: TypeAlias = int | Node  # 64 bits; a node if it is traced


def node_of_word(word: Word) -> Node:
    return constant(word, UINT64) if isinstance(word, int) else word


def _advanced(counter: Word, draws: int) -> Word:
    if isinstance(counter, int):
        return (counter + draws) % (1 << 64)
    return apply("add", [counter, draws]) if draws else counter


class Stream(ABC):
    def __init__(self, key: Word, counter: Word) -> None:
        self.key, self.first, self.taken = key, counter, 0
        self._home, self._lock = current_trace.get(), new_lock()

    def take(self, draws: int = 1) -> tuple[Word, Word]:
        """The key, and the counter of the first of some draws that nothing else will get."""
        trace = current_trace.get()
        if trace is not self._home:
            return self._stand_in(trace).take(draws)
        with self._lock:
            earlier = self.taken
            self.taken += draws
        return self.key, _advanced(self.first, earlier)

    @abstractmethod
    def branch(self) -> tuple[Word, Word]:
        """The key and counter of a new, independent stream. It takes one draw."""

    def _stand_in(self, trace: Trace | None) -> "Stream":
        outer = trace
        while outer and outer is not self._home:
            outer = outer.outer
        if trace is None or outer is not self._home:
            raise ValueError(
                "random: this generator was made inside a traced function, and is used outside "
                "it; make it outside, and capture it or pass it in"
            )
        if self not in trace.streams:
            words = (parameter((), UINT64, "a generator's state") for _ in range(2))
            trace.streams[self] = type(self)(*words)
        stand_in: Stream = trace.streams[self]
        return stand_in

    def __reduce__(self) -> tuple[Any, ...]:
        key, counter = self.take(0)
        if not (isinstance(key, int) and isinstance(counter, int)):
            raise TypeError(
                "random: a traced generator has no state to copy or pickle yet; use its spawn, or "
                "copy it outside the traced function"
            )
        return type(self), (key, counter)


class Source(ABC):
    """What the transforms and kernel launches know of a generator."""

    _streams: tuple[Stream, ...]

    @classmethod
    def _over(cls, *streams: Stream) -> Self:
        source = object.__new__(cls)
        source._streams = streams
        return source

    @abstractmethod
    def _for_kernel(self) -> tuple[Any, ...]:
        """The argument of one launch."""


class Borrowed(NamedTuple):
    """A stream from outside a trace, with its parameters and the draws that were made in there."""

    stream: Stream
    key: Node
    counter: Node
    draws: int


def borrowed_by(trace: Trace) -> list[Borrowed]:
    return [Borrowed(outer, own.key, own.first, own.taken) for outer, own in trace.streams.items()]
