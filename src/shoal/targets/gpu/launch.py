"""What the lowering hands to a device: functions, and how to launch them."""

from typing import Final, NamedTuple

from shoal.ir.program import Function

# A launch's buffer is one of the plan's, by number, or one of these.
STATUSES: Final = -1  # an int64 for each index check of the graph: 0, or the index that failed


def temporary(number: int) -> int:
    """The buffer that stands for one of `Launches.temporaries`."""
    return -2 - number


class Limits(NamedTuple):
    """What the lowering needs to know of a device."""

    threads: int = 256  # in a block; a power of two
    shared_bytes: int = 48 << 10  # for a block
    has_float64: bool = True
    kinds: tuple[str, ...] = ("gpu",)  # as its target's
    tile_threads: int = 1024  # the most that a user's tile may have
    has_pow: bool = True  # an accurate float32 one of the vendor's
    has_fma: bool = True  # if not, the dialect imitates it well enough for our math functions
    serial_terms: int = 0  # one thread folds up to this many, where teams are slow
    bindings: int | None = None  # the most buffers in a launch, statuses and temporaries included
    binding_bytes: int | None = None  # a larger buffer takes several bindings
    has_wide_atomics: bool = True  # all of them on 64 bits; if not, only those done word by word


class RunScalar(NamedTuple):
    """A value among a run's scalars. Its dtype is that of the parameter that it is passed for."""

    byte_offset: int


class Launch(NamedTuple):
    """Blocks of threads, both numbered along one axis.

    The function takes a pointer for each of `buffers`, and then a scalar for each of `arguments`.
    A buffer is aligned to 16 bytes and can be read up to the next multiple of 16, unless it has
    explicit strides.
    """

    function: Function
    blocks: int
    threads: int
    buffers: tuple[int, ...]
    arguments: tuple[int | RunScalar, ...]


class Launches(NamedTuple):
    """One kernel of a plan. Each launch finishes before the next starts."""

    launches: tuple[Launch, ...]
    temporaries: tuple[int, ...] = ()  # in bytes; they start with any contents
