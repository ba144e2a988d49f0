"""Runs a launch item by item, or a vectorized function element by element."""

from __future__ import annotations

import dis
import inspect
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from shoal.errors import KernelError
from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.node import Shape, c_strides
from shoal.graph.site import Site, current_site, describe
from shoal.kernels import intrinsics
from shoal.kernels.functions import KernelFunction, interpreted, split_operands
from shoal.kernels.interpreter import numbers
from shoal.kernels.interpreter.memory import History, Memory
from shoal.kernels.interpreter.numbers import Int
from shoal.kernels.interpreter.ordering import Item, Running, Tile
from shoal.kernels.interpreter.rebinding import Rebinder
from shoal.kernels.interpreter.turns import Turns

# A line, and the calls that led to it. Compiled code inlines calls, so each has its own barriers.
Path = tuple[Site, ...]


def interpret(
    function: KernelFunction,
    extent: Shape,
    tile: Shape | None,
    args: Sequence[Any],
    is_int_index: bool,
    kinds: Sequence[str],
    captured: Mapping[Any, Any] | None = None,
) -> None:
    """Runs every item. The NumPy arrays among `args` are written in place, if writeable."""
    launch = _Launch(kinds, [array for array in _arrays(args) if array.flags.writeable], captured)
    body = launch.rebinder.function(function)
    names = itertools.chain(list(inspect.signature(body).parameters)[1:], itertools.repeat("array"))
    seen = [launch.rebinder.value(arg, name, is_captured=False) for arg, name in zip(args, names)]
    rounded = [-(-n // side) * side for n, side in zip(extent, tile)] if tile else extent
    strides = c_strides(tuple(rounded))

    def own(position: Sequence[int]) -> list[Any]:
        item = Int(sum([int(at) * stride for at, stride in zip(position, strides)]))
        return [_with_streams(value, item) for value in seen]

    with launch.current():
        if tile:
            _TiledRun(launch, extent, tile).run(lambda t: body(t, *own(t.index)))
            return
        for position in _positions(extent):
            index = position[0] if is_int_index else position
            launch.item = Item(index, Tile())
            body(index, *own(position))


def _with_streams(value: Any, item: Int) -> Any:
    """An argument, with each random stream in it made the item's own."""
    if isinstance(value, intrinsics.ItemStream):
        return value._replace(item=item, drawn=np.zeros(1, np.uint64))
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_with_streams(part, item) for part in value])
    return value


def apply_scalar(
    function: KernelFunction,
    *args: Any,
    dtype: DType,
    weak: Sequence[bool] = (),
    kinds: Sequence[str] = ("reference",),
    result: int = 0,
    captured: Mapping[Any, Any] | None = None,
) -> NDArray[Any]:
    """`function` of each element of the NumPy arrays and scalars among `args`, which broadcast.

    Its results are converted to `dtype`. `weak` says which arrays hold weak numbers. Any other
    argument is the same for every element. `result` picks one, if the function returns a tuple.
    """
    launch = _Launch(kinds, [], captured)
    launch.item = Item((), Tile())
    shape = np.broadcast_shapes(*[arg.shape for arg in args if isinstance(arg, np.ndarray)])
    columns: list[Iterator[Any]] = []
    for arg, is_weak in itertools.zip_longest(args, weak):
        if isinstance(arg, np.ndarray | np.generic):
            elements = np.broadcast_to(arg, shape).flat
            columns.append(map(numbers.weak, elements) if is_weak else elements)
        else:
            columns.append(itertools.repeat(launch.rebinder.value(arg, "an argument")))
    out = np.empty(shape, dtype)
    with launch.current(may_fail=False):
        body = launch.rebinder.function(function)
        for position, *values in zip(range(out.size), *columns):
            positional, keywords = split_operands(body, values)
            value = body(*positional, **keywords)
            value = value[result] if isinstance(value, tuple) else value
            out.flat[position] = numbers.convert(value, dtype)
    return out


class _Launch(Running):
    def __init__(
        self,
        kinds: Sequence[str],
        writeable: Sequence[NDArray[Any]],
        captured: Mapping[Any, Any] | None = None,
    ) -> None:
        self._writeable, self._history = writeable, History()
        meanings: dict[Any, Callable[..., Any]] = {
            intrinsics.tile_static: self._tile_static,
            intrinsics.local_array: self._local_array,
            intrinsics.memory_fence: self._memory_fence,
            **{function: _atomic(function, op) for function, op in intrinsics.ATOMICS.items()},
        }
        self.rebinder = Rebinder(kinds, meanings, self._checked, captured or {})

    @contextmanager
    def current(self, may_fail: bool = True) -> Iterator[None]:
        token, strictness = interpreted.set(self.rebinder.function), numbers.may_fail.set(may_fail)
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            interpreted.reset(token)
            numbers.may_fail.reset(strictness)

    def _checked(self, array: NDArray[Any], name: str) -> Memory:
        can_change = any(x is array or np.may_share_memory(x, array) for x in self._writeable)
        return Memory(array, name, self, self._history if can_change else None)

    def _unset(self, name: str, shape: Any, dtype: DTypeLike) -> Memory:
        data = np.zeros(shape, dtypes.canonical(dtype))
        return Memory(
            data, _assigned_name(current_site()) or name, self, History(), starts_unset=True
        )

    def _local_array(self, shape: Any, dtype: DTypeLike) -> Memory:
        return self._unset("local_array", shape, dtype)

    def _tile_static(self, shape: Any, dtype: DTypeLike) -> Memory:
        memories, path = self.item.tile.memories, _path()
        if path not in memories:
            memories[path] = self._unset("tile_static", shape, dtype)
        memory: Memory = memories[path]
        return memory

    def _memory_fence(self) -> None:
        self.item.fences += 1


@lru_cache(maxsize=256)
def _assigned_name(site: Site) -> str | None:
    """The variable that the call at a site is assigned to."""
    code, offset = site
    following = next(each for each in dis.get_instructions(code) if each.offset > offset)
    return following.argval if following.opname in ("STORE_FAST", "STORE_DEREF") else None


def _atomic(function: Callable[..., Any], op: str) -> Callable[..., Any]:
    def meaning(*args: Any, **keywords: Any) -> Any:
        array, *rest = (
            inspect.signature(function).bind(*args, **keywords).args if keywords else args
        )
        return array.update(op, *rest)

    return meaning


@dataclass(frozen=True)
class _TiledIndex(intrinsics.TiledIndex):
    _wait: Callable[[], None] = field(repr=False)

    def barrier(self) -> None:
        self._wait()


class _TiledRun:
    """Tiles run one after another. The end of the kernel is one more place where items meet."""

    def __init__(self, launch: _Launch, extent: Shape, tile: Shape) -> None:
        self._launch, self._extent, self._sides = launch, extent, tile
        self._places = list(_positions(tile))
        self._turns = Turns(len(self._places))
        self._tile = Tile()
        self._first_arrival: tuple[Item, Site | None, Path]

    def run(self, body: Callable[[_TiledIndex], None]) -> None:
        if all(self._extent):
            self._turns.run(partial(self._run_seat, body))

    def _run_seat(self, body: Callable[[_TiledIndex], None], seat: int) -> None:
        local = self._places[seat]
        counts = [-(-length // side) for length, side in zip(self._extent, self._sides)]
        for number in _positions(counts):
            if seat == 0:
                self._tile = Tile()
            origin = tuple([n * side for n, side in zip(number, self._sides)])
            index = tuple([start + offset for start, offset in zip(origin, local)])
            inside = all(at < length for at, length in zip(index, self._extent))
            item = self._launch.item = Item(index, self._tile)
            body(_TiledIndex(index, local, number, origin, inside, partial(self._wait, seat, item)))
            self._meet(seat, item, None, ())

    def _wait(self, seat: int, item: Item) -> None:
        self._meet(seat, item, current_site(), _path())
        item.phase += 1
        self._launch.item = item

    def _meet(self, seat: int, item: Item, site: Site | None, path: Path) -> None:
        if seat == 0:
            self._first_arrival = item, site, path
        first, first_site, first_path = self._first_arrival
        if path != first_path:
            raise KernelError(
                "not all of a tile's items reach the same barrier; move it out of any branch or "
                "loop that differs between items, and do not return before it\n"
                f"{_arrival(first, first_site)}\n{_arrival(item, site)}"
            )
        self._turns.give_way(seat)


def _arrival(item: Item, site: Site | None) -> str:
    return f"  item {item.index} " + (f"waits at {describe(site)}" if site else "has finished")


def _path() -> Path:
    """The calls from the kernel down to the intrinsic that asks."""
    frame, path = sys._getframe(2), []
    while frame.f_back and frame.f_code not in _ROOTS:
        path.append((frame.f_code, frame.f_lasti))
        frame = frame.f_back
    return tuple(path)


_ROOTS = (_TiledRun._run_seat.__code__, interpret.__code__)


def _positions(shape: Sequence[int]) -> Iterator[tuple[Int, ...]]:
    return itertools.product(*[map(Int, range(length)) for length in shape])


def _arrays(values: Sequence[Any]) -> Iterator[NDArray[Any]]:
    for value in values:
        if isinstance(value, tuple):
            yield from _arrays(value)
        elif isinstance(value, np.ndarray):
            yield value
