"""What a target implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from shoal.errors import UnsupportedError
from shoal.graph import dtypes
from shoal.graph.capture import Graph
from shoal.graph.dtypes import FLOAT64, DType
from shoal.graph.node import Buffer, Shape
from shoal.graph.site import Site
from shoal.targets import native
from shoal.targets.accuracy import Accuracy
from shoal.targets.exchange import Exchange
from shoal.targets.forks import new_lock

if TYPE_CHECKING:
    from shoal.ir.items import Failure, ItemProgram
    from shoal.ir.operations import Number
    from shoal.targets.gateway import Gateway

DEFAULT_NAME = "shoal_program"  # of exported code

# The targets of the enclosing `with` blocks, innermost last.
entered_targets: ContextVar[tuple[Target, ...]] = ContextVar("entered_targets", default=())


@dataclass(frozen=True)
class Spread:
    """How a kernel's work is shared among a cluster's workers."""

    tasks: int
    chunks: tuple[tuple[int, ...], ...]  # the result's extents along each axis, as in dask.array
    halo: tuple[tuple[int, int], ...]  # what a task reads before and after its chunk, on each axis
    steps: int  # the stencils in a row that one exchange of halos serves
    bytes_moved: int  # between chunks
    bytes_sent: int  # of those, between workers, if each holds a run of neighbouring chunks
    bytes_from_files: int


@dataclass(frozen=True)
class KernelOutline:
    """One launch of a plan, for `explain`."""

    name: str
    source: str
    entries: tuple[int, ...]  # the graph's entries that it computes
    bytes_read: int
    bytes_written: int
    why_stored: str
    spread: Spread | None = None


@dataclass(frozen=True, eq=False)
class Definition:
    """All that a compiled program is, for use outside Python. Every input is in C order."""

    graph: Graph
    parameters: tuple[str, ...]  # the names of the first inputs, which may repeat or be any text
    captured: tuple[NDArray[Any], ...]  # the values of the other inputs
    scalars: bytes  # the constants' slots
    sites: Mapping[int, Site]  # the user's line, by entry


class Executable(ABC):
    """A graph made ready to run, any number of times."""

    is_long = False  # if so, it is better given no donated inputs, so that it can be stopped

    @abstractmethod
    def run(
        self,
        inputs: Sequence[Buffer],
        scalars: bytes,
        before_kernel: Callable[[], None] | None = None,
    ) -> list[Buffer]:
        """The graph's outputs, in C order. The caller holds the target's lock.

        `before_kernel` may raise, to stop the run.
        """


class Specialised(Executable):
    """An executable with a program's constants and captured arrays built in."""

    @property
    @abstractmethod
    def source(self) -> str:
        """The generated code."""


class ItemRunner(ABC):
    """An explicit kernel made ready to run, any number of times."""

    written: Collection[int] = ()  # which of a run's buffers; the caller says, before the first

    @abstractmethod
    def run(
        self, extent: Shape, buffers: Sequence[Buffer], scalars: Sequence[float]
    ) -> Failure | None:
        """Writes the buffers in place. The extent is not empty; the caller holds the lock."""


class Target(ABC):
    """Where arrays live and run. Inside `with target:`, new arrays go there.

    A target has a `name`, a `description`, its `dtypes` and its `accuracy`. With `is_emulated`, a
    CPU stands in for its hardware. Members that the manual does not name are the compiler's, and
    may change; to add a target, use `shoal.extend`.

    >>> import shoal as sh
    >>> with sh.target("reference"):
    ...     sh.zeros(3).device.name
    'reference'
    """

    # What `dir` and the API reference show.
    _documented: tuple[str, ...] = (
        "name", "description", "memory", "dtypes", "is_emulated", "accuracy", "synchronize"
    )  # fmt: skip
    name: str
    description: str
    dtypes: tuple[DType, ...] = dtypes.ALL
    is_emulated = False
    accuracy = Accuracy()

    # What the rest of Shoal reads, in place of asking which target this is.
    has_float64 = True  # if not, any float64 that it accepts is computed in float32
    refuses: frozenset[str] = frozenset()  # operations, as `vocabulary.py` names them
    kinds: tuple[str, ...] = ()  # that a kernel's function may have a body for, the nearest first
    interprets_kernels = False  # explicit kernels run as ordinary Python, on host memory
    specialises = False  # whether a compiled program runs through `specialise`
    overwrites_inputs = True  # whether a run may use the graph's `donated`
    has_cheap_runs = False  # whether running a small plan takes far less time than making one
    shares_buffers = False  # whether a run's output may be an input; `to_native` then copies
    runs_custom_ops = True  # whether Python may run between two of its graphs
    is_remote = False  # whether its memory is apart from the host's
    exchange: Exchange | None = None  # without one, other libraries see arrays on the host
    gateway: Gateway | None = None  # without one, files and dask arrays pass through the host

    def __init__(self) -> None:
        self.lock = new_lock()  # one evaluation at a time
        # A write to part of an array replaces all of it, so it must not overlap another thread's.
        self.write_lock = new_lock()

    @property
    @abstractmethod
    def memory(self) -> int:
        """In bytes."""

    @abstractmethod
    def synchronize(self) -> None:
        """Waits until all work that was started has finished."""

    @abstractmethod
    def holds(self, buffer: Buffer) -> bool:
        """Whether this target's kernels can read the buffer where it is."""

    @abstractmethod
    def upload(self, array: NDArray[Any], borrow: bool = False) -> Buffer:
        """A copy of `array` in native byte order. With `borrow`, its own memory if possible."""

    def can_keep(self, nbytes: int) -> bool:
        """Whether an array of this size may be stored when nobody has asked for that."""
        return True

    def default_dtype(self, usual: DType = FLOAT64) -> DType:
        """What takes the place of NumPy's choice, where the user has named no dtype."""
        return usual if self.has_float64 or usual in self.dtypes else dtypes.single(usual)

    def precision(self, dtype: DType) -> DType:
        """The dtype in which `dtype` is computed."""
        return dtype if self.has_float64 else dtypes.single(dtype)

    def allocate(self, nbytes: int) -> Buffer:
        """Memory with any contents, in which a remote target keeps a view."""
        raise UnsupportedError(f"parallel_for_each: the {self.name} target has no views")

    def copy_in(self, buffer: Buffer, shape: Shape, dtype: DType) -> Buffer:
        """A copy of any target's buffer."""
        return self.upload(buffer.to_host(shape, dtype))

    def to_native(self, buffer: Buffer, shape: Shape, dtype: DType) -> Any:
        """An argument for a custom operation. The buffer is dense, and is given away for good.

        On the host it is a NumPy array. A remote target defines its own, and `from_native` too.
        """
        if self.is_remote:
            raise UnsupportedError(
                f"custom_op: the {self.name} target has no arrays of its own to pass; register "
                "the implementation for 'host' instead"
            )
        return buffer.to_host(shape, dtype)

    def from_native(self, value: Any, shape: Shape, dtype: DType) -> Buffer:
        """A custom operation's result, checked. It is a copy, unless it `is_borrowed`."""
        return self.upload(native.checked_on_host(value, shape, dtype), borrow=True)

    def native_calls(self) -> AbstractContextManager[Any]:
        """Entered around a custom operation, so that its work is ordered with this target's."""
        return nullcontext()

    @abstractmethod
    def prepare(self, graph: Graph) -> Executable:
        """Plans and compiles. The runtime caches the result."""

    @abstractmethod
    def outline(self, graph: Graph) -> list[KernelOutline]:
        """The kernels that `prepare` would make. Compiles and runs nothing."""

    def outline_with(
        self, graph: Graph, inputs: Sequence[Buffer | str], scalars: bytes
    ) -> list[KernelOutline]:
        """`outline`, where the values are known. An input that is a parameter has only a name."""
        return self.outline(graph)

    def specialise(self, program: Definition) -> Specialised:
        """`prepare`, for a program. Its runs are given only the parameters."""
        raise NotImplementedError

    def check_can_run(self) -> None:
        """Raises `TargetUnavailableError` if it can generate code here, but not run it."""
        return

    def export(self, program: Definition, name: str, **options: Any) -> Mapping[str, str | bytes]:
        """The contents of each file, by its name. `name` is an identifier.

        A `LateError` that it raises is given the user's line.
        """
        raise UnsupportedError(
            f"export: the {self.name} target exports nothing; compile with target='cpu' for C and "
            "Fortran, or target='fpga' for VHDL"
        )

    def report(self, program: Definition, **options: Any) -> Any:
        """What the program costs as hardware."""
        raise UnsupportedError(
            f"report: the {self.name} target makes no circuit; compile with target='fpga', or "
            "use sh.explain and sh.profile"
        )

    def compute(self, name: str, args: Sequence[Number], dtype: DType, fast: bool) -> Number:
        """Writes an element-wise operation in IR."""
        from shoal.ir.operations import apply

        return apply(name, args, dtype, fast)

    def prepare_items(self, program: ItemProgram) -> ItemRunner:
        """Compiles an explicit kernel. The caller holds the lock, and caches the result."""
        raise UnsupportedError(f"parallel_for_each: the {self.name} target has no explicit kernels")

    def outline_items(self, program: ItemProgram) -> str:
        """The source that `prepare_items` would compile."""
        from shoal.ir.printer import format_function

        return format_function(program.function)

    def __enter__(self) -> Self:
        entered_targets.set((*entered_targets.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        entered_targets.set(entered_targets.get()[:-1])

    def __dir__(self) -> list[str]:
        return [n for n in super().__dir__() if n in self._documented or n.startswith("__")]

    def __repr__(self) -> str:
        return f"<Target {self.name}: {self.description}>"
