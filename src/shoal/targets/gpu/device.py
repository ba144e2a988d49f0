"""What each API supplies: memory, copies, a compiler and launches, all on one in-order queue."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from shoal.schedule.plan import LibraryCall
from shoal.targets.accuracy import Accuracy
from shoal.targets.gpu.launch import Limits
from shoal.targets.gpu.source import Dialect, Source

Memory: TypeAlias = Any  # the API's own object, which frees its bytes when it is dropped
Code: TypeAlias = Any  # a loaded kernel, likewise
# Queues work, given all of a run's memory and its scalars.
Work: TypeAlias = Callable[[Sequence[Memory], bytes], None]


class Step(NamedTuple):
    """A launch whose code is loaded. It has at least one block."""

    code: Code
    blocks: int
    threads: int
    buffers: tuple[int, ...]  # positions in a run's memory, some of them counted from its end
    # The kernel's last argument, from a run's scalars. If it is empty, there is no such argument.
    pack: Callable[[bytes], bytes]


class Routine(NamedTuple):
    """A vendor's library call. It may raise ValueError (LinAlgError is one) or MemoryError."""

    description: str  # for `explain`
    run: Work  # an operand's `buffer` is its position in the memory


class Device(ABC):
    """Any thread may allocate, copy and synchronize, at any time. One at a time does the rest."""

    description: str
    memory: int  # in bytes
    limits: Limits
    dialect: Dialect
    fingerprint: str  # all that a binary depends on but its source: options, device and driver
    is_emulated = False
    accuracy = Accuracy()
    largest_array = sys.maxsize  # in bytes
    parameter_bytes = 4096  # for a kernel's pointers and scalars

    def takes_by_value(self, pointers: int, scalar_bytes: int) -> bool:
        """If not, a kernel's last argument is a buffer that holds its scalars."""
        return 8 * pointers + scalar_bytes <= self.parameter_bytes

    @abstractmethod
    def allocate(self, nbytes: int) -> Memory:
        """`nbytes` is a positive multiple of 16. Raises MemoryError now, not at first use."""

    def release_cached(self) -> None:  # noqa: B027
        """Memory has run out: gives back what the API's own pools and caches hold."""

    @abstractmethod
    def upload(self, memory: Memory, source: NDArray[Any], offset: int = 0) -> None:
        """`source` is flat, dense uint8 and not empty. It may be overwritten once this returns."""

    @abstractmethod
    def download(self, memory: Memory, out: NDArray[Any], offset: int = 0) -> None:
        """Fills `out`, which is like an upload's source, after all the work queued so far."""

    @abstractmethod
    def zero(self, memory: Memory, nbytes: int) -> None:
        """Queues the clearing of the first `nbytes`, a positive multiple of 8."""

    @abstractmethod
    def compile(self, source: Source) -> tuple[Code, bytes]:
        """The loaded kernel, and a binary for `load`; an empty one is not kept."""

    @abstractmethod
    def load(self, source: Source, binary: bytes) -> Code | None:
        """None if the driver refuses the binary."""

    @abstractmethod
    def bind(self, steps: Sequence[Step]) -> Work:
        """What queues these launches in order, on every run of a plan.

        It gets all the launches between two library calls, so it may record and replay them.
        """

    def routine(self, call: LibraryCall) -> Routine | None:
        """The vendor's own, if there is one. `explain` asks too, so this runs nothing."""
        return None

    @abstractmethod
    def synchronize(self) -> None:
        """Waits for all the work queued so far."""
