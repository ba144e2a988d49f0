"""Work that every library hands to a tuned routine. What is measured is the cost around it."""

from benchmarks.workload import Array, Namespace, Workload


def matmul(xp: Namespace, a: Array, b: Array) -> Array:
    return xp.matmul(a, b)


def fft(xp: Namespace, frames: Array) -> Array:
    """The spectrum of each frame of a recording."""
    return xp.fft.rfft(frames)


def sort(xp: Namespace, samples: Array) -> Array:
    return xp.sort(samples)


ROUTINES = (
    Workload(matmul, lambda data: [data.reals(data.shape(1536, 1536)) for _ in range(2)]),
    Workload(fft, lambda data: [data.reals(data.shape(4096, 4096), -1, 1)]),
    Workload(sort, lambda data: [data.reals(data.shape(8_000_000), -1, 1)], tolerance=0),
)
