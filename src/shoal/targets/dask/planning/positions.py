"""Positions that move with the chunk, so that one walk of a graph serves many chunks.

The walk is made for one chunk, with positions that also know how they change from chunk to chunk.
Each comparison records the condition under which it comes out the same. The local graph then
serves every chunk that meets all the conditions. Elsewhere, positions are annotated as `int`.
"""

from __future__ import annotations

import operator
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Slopes = tuple[int, ...]  # the change for a move of one chunk along each axis of the grid


class Conditions:
    """On a move: `value + slopes @ move >= 0` for each bound, and no move along pinned axes."""

    def __init__(self, rank: int) -> None:
        self.rank = rank
        self.bounds: dict[Slopes, int] = {}
        self.pinned: set[int] = set()

    def position(self, value: int, axis: int, slope: int) -> int:
        slopes = tuple(slope if n == axis else 0 for n in range(self.rank))
        return cast(int, Moving(value, slopes, self))

    def allow(self, moves: NDArray[np.int64]) -> NDArray[np.bool_]:
        allowed = np.asarray(~moves[:, sorted(self.pinned)].any(axis=1))
        for slopes, value in self.bounds.items():
            allowed &= moves @ np.array(slopes, np.int64) >= -value
        return allowed


class Moving:
    """It has no equality and is no index, so nothing can depend on it without a record."""

    __slots__ = ("conditions", "slopes", "value")

    def __init__(self, value: int, slopes: Slopes, conditions: Conditions) -> None:
        self.value, self.slopes, self.conditions = value, slopes, conditions

    def _with(self, value: int, slopes: Slopes) -> Any:
        return Moving(value, slopes, self.conditions) if any(slopes) else value

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Moving):
            slopes = tuple(map(operator.add, self.slopes, other.slopes))
            return self._with(self.value + other.value, slopes)
        return Moving(self.value + other, self.slopes, self.conditions)

    def __mul__(self, factor: int) -> Any:
        if factor == 1:
            return self
        return self._with(self.value * factor, tuple([slope * factor for slope in self.slopes]))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: int) -> Any:
        return -self + other

    def __floordiv__(self, divisor: int) -> Any:
        quotient = self.value // divisor
        if not any(slope % divisor for slope in self.slopes):
            return self._with(quotient, tuple([slope // divisor for slope in self.slopes]))
        _is_natural(self - quotient * divisor)
        _is_natural((quotient + 1) * divisor - 1 - self)
        return quotient

    def __mod__(self, divisor: int) -> Any:
        return self - self // divisor * divisor

    def __ge__(self, other: Any) -> bool:
        return _is_natural(self - other)

    def __lt__(self, other: Any) -> bool:
        return not _is_natural(self - other)

    def __le__(self, other: Any) -> bool:
        return _is_natural(other - self)

    def __gt__(self, other: Any) -> bool:
        return not _is_natural(other - self)

    def __bool__(self) -> bool:
        raise TypeError("a moving position must be fixed first")

    def __eq__(self, other: object) -> bool:
        return bool(self)


def _is_natural(number: int | Moving) -> bool:
    if not isinstance(number, Moving):
        return number >= 0
    held = number if number.value >= 0 else -1 - number
    bounds = held.conditions.bounds
    bounds[held.slopes] = min(held.value, bounds.get(held.slopes, held.value))
    return number.value >= 0


def fixed(position: int | Moving) -> int:
    """Its value, for a local graph to hold. Chunks for which it differs get another graph."""
    if not isinstance(position, Moving):
        return position
    position.conditions.pinned.update(axis for axis, slope in enumerate(position.slopes) if slope)
    return position.value


def here(position: int | Moving) -> int:
    """Its value at this chunk, for a choice that is right either way."""
    return position.value if isinstance(position, Moving) else position


def is_still(position: int | Moving) -> bool:
    if not isinstance(position, Moving):
        return True
    pinned = position.conditions.pinned
    return all(axis in pinned for axis, slope in enumerate(position.slopes) if slope)


def after_moves(position: int | Moving, moves: NDArray[np.int64]) -> list[int]:
    if not isinstance(position, Moving):
        return [position] * len(moves)
    values: list[int] = (moves @ np.array(position.slopes, np.int64) + position.value).tolist()
    return values
