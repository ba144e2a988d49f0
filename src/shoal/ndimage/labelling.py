"""Connected components: a scan numbers the runs along the last axis, and union-find joins them.

A run's parent is never later than the run itself. So a component's root is its first run, whatever
the order of the joins, and counting the roots numbers the components as a raster scan meets them.
Rows are packed into words, so only the first pass and the last visit every element.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import shoal as sh
from shoal.array import operands, outputs
from shoal.array.guards import failing_late
from shoal.array.handle import Array, node_of
from shoal.kernels.bits import bit_count
from shoal.ndimage.resampling import gather

_WORD = 32  # elements, each a bit
_CLIMB = 16  # parents in one launch, so that a deep tree takes a few launches, not quadratic time


def label(input: ArrayLike, structure: ArrayLike | None = None, output: Any = None) -> Any:
    """Numbers the connected groups of non-zero elements from 1. Returns labels and their count.

    `structure`, of length 3 along each axis, marks an element's neighbours; by default, those that
    share a face. If `output` is an array and not a dtype, it is filled and only the count returned.
    The count is an int, or under `jit` a 0-d array.

    >>> import shoal as sh
    >>> labels, count = sh.ndimage.label([[1, 0, 1], [1, 0, 0], [0, 1, 1]])
    >>> labels.tolist(), count
    ([[1, 0, 2], [1, 0, 0], [0, 3, 3]], 3)
    """
    image = operands.as_array("label", input)
    if image.dtype.kind == "c":
        raise TypeError(f"label: {image.dtype} is not supported; pass input != 0")
    offsets = _earlier_neighbours(structure, image.ndim)
    with image.device:
        if image.size > 1:
            labels, count = _components(image != 0, offsets)
        else:
            labels = (image != 0).astype(sh.int32)
            count = labels.sum(dtype=sh.int32)
    total = count if node_of(count).is_traced else int(count)
    if isinstance(output, Array | np.ndarray):
        outputs.deliver("label", _narrowed(labels, total, output.dtype), output)
        return total
    return labels if output is None else _narrowed(labels, total, np.dtype(output)), total


def _earlier_neighbours(structure: ArrayLike | None, ndim: int) -> list[tuple[int, ...]]:
    marks: NDArray[Any]
    if structure is None:
        marks = abs(np.indices((3,) * ndim) - 1).sum(axis=0) <= 1
    else:
        marks = np.asarray(structure, bool)
    if marks.shape != (3,) * ndim:
        raise (ValueError if marks.ndim == ndim else RuntimeError)(
            f"label: the structure must have shape {(3,) * ndim}, not {marks.shape}"
        )
    if not np.array_equal(marks, np.flip(marks)):
        raise ValueError("label: the structure must be symmetric; pass s | np.flip(s)")
    offsets = map(tuple, (np.argwhere(marks) - 1).tolist())
    return [offset for offset in offsets if offset < (0,) * ndim]


def _components(mask: Array, offsets: list[tuple[int, ...]]) -> tuple[Array, Array]:
    dtype = sh.int32 if mask.size < 2**31 - 2 else sh.int64
    left = (0,) * (mask.ndim - 1) + (-1,)
    bits = sh.arange(min(_WORD, mask.shape[-1]), dtype=sh.uint32)
    words = _packed(mask, bits)
    starts = sh.materialize(words & ~_neighbours(words, left) if left in offsets else words)
    counts = bit_count(starts).astype(dtype).reshape(-1)
    earlier = sh.materialize(sh.cumsum(counts, dtype=dtype) - counts)
    run_count = earlier[-1] + counts[-1]
    is_traced = node_of(words).is_traced
    if not is_traced:
        sh.evaluate(words, starts, earlier, run_count)
    # Runs count from 1, which leaves 0 for the background.
    most_runs = mask[..., :: 2 if left in offsets else 1].size
    parents = sh.arange(1 + (most_runs if is_traced else int(run_count)), dtype=dtype)

    strides = [_WORD * math.prod(words.shape[axis + 1 :]) for axis in range(mask.ndim - 1)] + [1]
    for offset in offsets:
        if offset != left:
            meetings = _meetings(words, starts, offset, {*offsets} if left in offsets else set())
            runs, step = (starts.reshape(-1), earlier), int(np.dot(offset, strides))
            sh.parallel_for_each(words.size, _join_runs, meetings.reshape(-1), step, runs, parents)
    nearer = sh.arange(len(parents), dtype=dtype)
    for _ in range(math.ceil(math.log(len(parents) + 1, _CLIMB))):
        parents, nearer = nearer, parents
        sh.parallel_for_each(len(parents), _climb, run_count.reshape(1), nearer, parents)
        if not is_traced and sh.all(parents == nearer):
            break

    numbers = sh.cumsum(parents == sh.arange(len(parents), dtype=dtype), dtype=dtype) - 1
    by_run, count = sh.materialize(numbers[parents]), numbers[run_count]
    if not is_traced:
        sh.evaluate(by_run, count)
    started = bit_count(starts[..., None] << (_WORD - 1 - bits))
    run = earlier.reshape(*words.shape, 1) + started.astype(dtype)
    run = sh.where((words[..., None] >> bits) & 1 == 1, run, 0)
    labels = gather(by_run, {0: run}, run.shape)
    return labels.reshape(*mask.shape[:-1], -1)[..., : mask.shape[-1]], count


def _packed(mask: Array, bits: Array) -> Array:
    widths = [(0, 0)] * (mask.ndim - 1) + [(0, -mask.shape[-1] % len(bits))]
    groups = sh.pad(mask, widths).reshape(*mask.shape[:-1], -1, len(bits))
    return sh.materialize((groups.astype(sh.uint32) << bits).sum(axis=-1, dtype=sh.uint32))


def _neighbours(words: Array, offset: tuple[int, ...]) -> Array:
    *rows, column = (-step for step in offset)
    own = sh.shift(words, (*rows, 0), mode="constant")
    if not column:
        return own
    beside = sh.shift(words, (*rows, column), mode="constant")
    return own << 1 | beside >> (_WORD - 1) if column > 0 else own >> 1 | beside << (_WORD - 1)


def _meetings(
    words: Array, starts: Array, offset: tuple[int, ...], others: set[tuple[int, ...]]
) -> Array:
    """Where a run first touches another at `offset`, unless one of `others` joins them too."""
    *rows, column = offset
    if column and (*rows, 0) in others:
        sides = _neighbours(words, (*rows, 0)) | _neighbours(words, (*[0] * len(rows), column))
        return words & _neighbours(words, offset) & ~sides
    return starts & _neighbours(words, offset) | words & _neighbours(starts, offset)


@sh.kernel(check_bounds=False)
def _run_at(runs: Any, position: Any) -> Any:
    starts, earlier = runs
    word, bit = position // _WORD, sh.uint32(position % _WORD)
    return earlier[word] + sh.int32(bit_count(starts[word] << (_WORD - 1 - bit)))


@sh.kernel(check_bounds=False)
def _join_runs(word: int, meetings: Any, step: int, runs: Any, parents: Any) -> None:
    pending = meetings[word]
    while pending != 0:
        position = word * _WORD + int(bit_count(~pending & (pending - 1)))
        pending &= pending - 1
        late, early = _run_at(runs, position), _run_at(runs, position + step)
        while late != early:
            early = sh.atomic_min(parents, early, early)  # a read, while others write
            former = sh.atomic_min(parents, late, early)
            # Unless it was a root, its former parent must now be joined in its place.
            late = early if former == late else former
            late, early = max(late, early), min(late, early)


@sh.kernel(check_bounds=False)
def _climb(run: int, run_count: Any, parents: Any, ancestors: Any) -> None:
    if run > run_count[0]:  # a traced call has room for as many runs as there could be
        return
    ancestor = parents[run]
    for _ in range(_CLIMB):
        if parents[ancestor] == ancestor:
            break
        ancestor = parents[ancestor]
    ancestors[run] = ancestor


def _narrowed(labels: Array, count: int | Array, dtype: np.dtype[Any]) -> Array:
    if dtype.kind in "iub":
        most = 1 if dtype.kind == "b" else int(np.iinfo(dtype).max)
    else:
        most = 2 ** (np.finfo(dtype).nmant + 1)
    error = RuntimeError(f"label: {dtype} cannot hold over {most} labels; use a wider output")
    if isinstance(count, Array):
        overflows = count > min(most, labels.size)
        labels = failing_late(overflows, error, labels)
    elif count > most:
        raise error
    return labels.astype(dtype)
