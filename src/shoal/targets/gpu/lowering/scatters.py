"""Scatters on a GPU, which must give what writing in order would.

Sums, extremes and bitwise operations are atomic. For assignment the last duplicate wins: each
element first learns the highest position that writes to it. Other operations run on one thread.
"""

import math
from collections.abc import Callable

from shoal.graph.dtypes import BOOL, FLOAT64, INT64, UINT32, UINT64, DType, component
from shoal.ir.accumulators import parts_of, shaped_like
from shoal.ir.operations import Number
from shoal.ir.value import Value, select
from shoal.schedule.index import span
from shoal.schedule.plan import Place
from shoal.schedule.stage import Block
from shoal.targets.gpu.launch import Launch
from shoal.targets.gpu.lowering.addressing import Context, Coordinate
from shoal.targets.gpu.lowering.frame import Frame, Job
from shoal.targets.gpu.lowering.phases import digits
from shoal.targets.gpu.lowering.statements import StatementWriter

MAX_SERIAL = 32  # elements; one thread does these as soon as three launches would
_SERIAL_PART = 1 << 15  # elements in a launch; drivers stop a thread that loops for too long
_ATOMICS = {
    "add": "add", "subtract": "add", "minimum": "min", "maximum": "max",
    "bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor",
    "logical_and": "and", "logical_or": "or", "logical_xor": "xor",
}  # fmt: skip
_BOOL_ATOMICS = {"add": "or", "min": "and", "max": "or"}

# Takes the element's position among those scattered, where it goes, and its value.
Write = Callable[[Frame, Value, Value, Number], object]


def scatter_launches(job: Job) -> list[Launch]:
    (phase,) = job.grid.passes
    (store,) = phase.stage.stores
    place, op = phase.places[store.array], store.scatter or "set"
    size, atomic = 2 if place.dtype.kind == "c" else 1, _atomic(op, place.dtype)

    def in_order(frame: Frame, _: Value, at: Value, new: Number) -> None:
        pointer, statements = frame.pointer(place), StatementWriter(frame, phase)
        if op != "set":
            (old,) = shaped_like([new], frame.builder.load(pointer, at * size, size))
            new = statements.compute(op, (old, new), place.dtype, False)
        frame.builder.store(pointer, at * size, *parts_of([new]))

    def atomically(frame: Frame, _: Value, at: Value, new: Number) -> None:
        for field, part in enumerate(parts_of([new])):
            operand = -part if op == "subtract" else part
            frame.builder.atomic(atomic, frame.pointer(place), at * size + field, operand)

    count = math.prod(phase.stage.loops)
    if component(place.dtype) is FLOAT64 and not job.limits.has_wide_atomics:
        atomic = ""
    if count <= MAX_SERIAL or not (atomic or op == "set"):
        return _in_parts(_launch(job, "scatter_in_order", in_order, is_serial=True), count)
    length = span(store.at[0], phase.stage.ranges)[1] + 1
    is_wide_extreme = atomic in ("min", "max") and place.dtype in (INT64, UINT64)
    if is_wide_extreme and not job.limits.has_wide_atomics:
        return _extremes_by_words(job, atomic, place, job.new_temporary(UINT32, 2 * length))
    if atomic:
        return [_launch(job, "scatter_atomically", atomically)]
    winners = job.new_temporary(job.index_dtype, length)

    def reset(frame: Frame, _: Value, at: Value, new: Number) -> None:
        frame.builder.store(frame.pointer(winners), at, frame.literal(0))

    def bid(frame: Frame, position: Value, at: Value, new: Number) -> None:
        frame.builder.atomic("max", frame.pointer(winners), at, position)

    def assign(frame: Frame, position: Value, at: Value, new: Number) -> None:
        (winner,) = frame.builder.read(frame.pointer(winners), at)
        frame.builder.branch(winner.eq(position), lambda: in_order(frame, position, at, new))

    return [_launch(job, f"scatter_{step.__name__}", step) for step in (reset, bid, assign)]


def _in_parts(serial: Launch, count: int) -> list[Launch]:
    """Its first two arguments are the start and the stop of its loop."""
    return [
        serial._replace(arguments=(start, min(start + _SERIAL_PART, count), *serial.arguments[2:]))
        for start in range(0, count, _SERIAL_PART)
    ]


def _extremes_by_words(job: Job, op: str, place: Place, best: Place) -> list[Launch]:
    """With 32-bit atomics: the best upper word, and then the best lower word that goes with it."""
    bias = 1 << 63 if place.dtype is INT64 else 0  # gives signed numbers the order of unsigned ones

    def words(number: Number) -> tuple[Value, Value]:
        biased = parts_of([number])[0].to(UINT64) ^ bias
        return biased.to(UINT32), (biased >> 32).to(UINT32)

    def old_words(frame: Frame, at: Value) -> tuple[Value, Value]:
        return words(frame.builder.read(frame.pointer(place), at)[0])

    def seed(frame: Frame, _: Value, at: Value, new: Number) -> None:
        worst = frame.builder.literal(0 if op == "max" else -1, UINT32)
        frame.builder.store(frame.pointer(best), at * 2, worst, old_words(frame, at)[1])

    def upper(frame: Frame, _: Value, at: Value, new: Number) -> None:
        frame.builder.atomic(op, frame.pointer(best), at * 2 + 1, words(new)[1])

    def lower(frame: Frame, _: Value, at: Value, new: Number) -> None:
        (winner,) = frame.builder.load(frame.pointer(best), at * 2 + 1)
        for low, high in (words(new), old_words(frame, at)):
            bid = select(high.eq(winner), low, 0 if op == "max" else -1)
            frame.builder.atomic(op, frame.pointer(best), at * 2, bid)

    def assign(frame: Frame, _: Value, at: Value, new: Number) -> None:
        low, high = (word.to(UINT64) for word in frame.builder.read(frame.pointer(best), at * 2, 2))
        frame.builder.store(frame.pointer(place), at, ((high << 32 | low) ^ bias).to(place.dtype))

    return [_launch(job, f"scatter_{s.__name__}", s) for s in (seed, upper, lower, assign)]


def _atomic(op: str, dtype: DType) -> str:
    """Empty if there is none."""
    atomic = _ATOMICS.get(op, "")
    if dtype.kind == "c":
        return atomic if atomic == "add" else ""
    return _BOOL_ATOMICS.get(atomic, atomic) if dtype is BOOL else atomic


def _launch(job: Job, name: str, write: Write, is_serial: bool = False) -> Launch:
    frame, (phase,) = Frame(job, name, 1 if is_serial else None), job.grid.passes
    stage, statements = phase.stage, StatementWriter(frame, phase)
    body, (store,) = stage.body.statements[:-1], stage.stores

    def element(number: Value) -> None:
        position = digits(number, [frame.small(n, "extent", a) for a, n in enumerate(stage.loops)])
        context = Context(dict(enumerate(map(Coordinate, position))), stage.ranges)
        (value,) = statements.block(Block(body, store.values), context)
        write(frame, number, statements.index(store.at[0], context), value)

    if is_serial:
        frame.builder.loop(frame.integer(0, "start"), frame.integer(0, "stop"), 1, (), element)
        return frame.launch(1)
    count = frame.integer(math.prod(stage.loops), "count")
    number = frame.block * frame.threads + frame.thread
    frame.builder.branch(number < count, lambda: element(number))
    return frame.launch(-(-math.prod(stage.loops) // frame.threads))
