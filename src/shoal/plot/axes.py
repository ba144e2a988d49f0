"""Frames, ticks, labels, colour bars and legends."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.plot.boxes import Box, widened
from shoal.plot.cells import Cell
from shoal.plot.ink import Ink, text_width
from shoal.plot.inputs import Span
from shoal.plot.plots import Plot

# In pixels.
COLOUR_BAR_WIDTH = 72
SOLID_MARGIN = 50
_TICK, _LINE_HEIGHT, _TICK_SPACING = 4, 18, 45
_GREY, _WHITE = (0.75, 0.75, 0.75, 1.0), (1.0, 1.0, 1.0, 1.0)


class Rect(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    def inset(self, left: int = 0, top: int = 0, right: int = 0, bottom: int = 0) -> Rect:
        width, height = max(self.width - left - right, 1), max(self.height - top - bottom, 1)
        return Rect(self.left + left, self.top + top, width, height)

    def centred(self, width: float, height: float) -> Rect:
        w, h = max(round(width), 1), max(round(height), 1)
        return Rect(self.left + (self.width - w) // 2, self.top + (self.height - h) // 2, w, h)


def inside_flat_axes(cell: Cell, limits: Sequence[Span], room: Rect) -> Rect:
    """What is left for the data. Short labels all get the same room, so animations keep still."""
    labels = max(_widest(_ticks(limits[1], room.height / _TICK_SPACING)), 36)
    left = round(labels) + 12 + _LINE_HEIGHT * bool(cell.ylabel)
    return room.inset(left, 10, 16, 26 + _LINE_HEIGHT * bool(cell.xlabel))


def draw_flat_axes(ink: Ink, cell: Cell, box: Box, rect: Rect) -> None:
    left, top, right, bottom = rect.left - 0.5, rect.top - 0.5, rect.right + 0.5, rect.bottom + 0.5
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    for start, end in itertools.pairwise(corners):
        ink.stroke(start, end)
    middle = rect.left + rect.width / 2, rect.top + rect.height / 2
    for value, label in _spaced_ticks(box.limits[0], rect.width):
        x = int(middle[0] + box.along(0, value)) + 0.5
        ink.stroke((x, bottom), (x, bottom + _TICK))
        ink.text(label, (x, bottom + _TICK + 3), "top-center")
    marks = _ticks(box.limits[1], rect.height / _TICK_SPACING)
    for value, label in marks:
        y = int(middle[1] - box.along(1, value)) + 0.5
        ink.stroke((left, y), (left - _TICK, y))
        ink.text(label, (left - _TICK - 3, y), "middle-right")
    ink.text(cell.xlabel, (middle[0], bottom + _TICK + 3 + _LINE_HEIGHT), "top-center")
    ink.text(cell.ylabel, (left - _widest(marks) - 12, middle[1]), "bottom-center", is_turned=True)


def draw_solid_axes(ink: Ink, cell: Cell, box: Box, rect: Rect, turn: NDArray[Any]) -> None:
    """The three far walls, with ticks along their lowest and leftmost edges."""
    middle = np.array([rect.left + rect.width / 2, rect.top + rect.height / 2])
    flat = turn[:2] * [[1], [-1]]  # from the box to the screen
    half, signs = np.array(box.size) / 2, np.where(turn[2] < 0, -1, 1)
    for axis, name in enumerate((cell.xlabel, cell.ylabel, cell.zlabel)):
        along = np.eye(3)[axis]
        # The middles of the edges that run this way. The nearest would cross the data.
        sides = itertools.product(*[[0] if i == axis else [-1, 1] for i in range(3)])
        edges = [half * side for side in sides if (side != signs * (1 - along)).any()]
        for edge in edges:
            start, end = (middle + flat @ (edge + along * half * side) for side in (-1, 1))
            ink.stroke(start, end, _GREY)
        length = float(np.linalg.norm(direction := flat @ along))
        if length * box.size[axis] < 20:  # seen from its end
            continue
        out = np.array([-direction[1], direction[0]]) / length
        out *= 1 if (out[0] < 0 if axis == 2 else out[1] > 0) else -1
        edge = max(edges, key=lambda edge: float(flat @ edge @ out))
        marks = _spaced_ticks(box.limits[axis], length * box.size[axis] * 1.3)
        reach = np.array([_widest(marks) / 2 + 8, 14])
        for value, label in marks:
            at = middle + flat @ (edge + along * box.along(axis, value))
            ink.stroke(at.tolist(), (at + out * _TICK).tolist())
            ink.text(label, at + out * reach, "middle-center")
        beyond = 2 * reach + [text_width(name) / 2, 4]
        ink.text(name, middle + flat @ edge + out * beyond, "middle-center")


def draw_colour_bar(ink: Ink, plot: Plot, rect: Rect) -> None:
    assert plot._scale is not None and plot._values is not None
    table, (low, high) = plot._scale.table, widened(plot._scale.span(plot._values))
    left, right = rect.right + 12, rect.right + 24
    for row in range(rect.height):
        y, colour = rect.bottom - row - 0.5, table[row * len(table) // rect.height].tolist()
        ink.stroke((left, y), (right, y), colour, width=2)
    for value, label in _ticks((low, high), rect.height / _TICK_SPACING):
        y = int(rect.bottom - (value - low) / (high - low) * (rect.height - 1) - 0.5) + 0.5
        ink.stroke((right + 1, y), (right + 1 + _TICK, y))
        ink.text(label, (right + _TICK + 4, y), "middle-left")


def draw_legend(ink: Ink, plots: Sequence[Plot], rect: Rect) -> None:
    """In the top right corner, for the plots that have labels."""
    entries = [(plot._label, plot._colour) for plot in plots if plot._label and plot._colour]
    left = rect.right - 44 - max((text_width(label) for label, _ in entries), default=0)
    for row, (label, colour) in enumerate(entries):
        y = rect.top + 14 + row * _LINE_HEIGHT
        ink.stroke((left, y), (rect.right - 14, y), _WHITE, width=_LINE_HEIGHT + 1)
        ink.stroke((left, y), (left + 18, y), colour, width=4)
        ink.text(label, (left + 26, y), "middle-left")


def _spaced_ticks(span: Span, length: float) -> list[tuple[float, str]]:
    """Far enough apart for their labels to stand side by side."""
    widest = _widest(_ticks(span, length / _TICK_SPACING))
    return _ticks(span, length / max(_TICK_SPACING, widest + 16))


def _widest(marks: list[tuple[float, str]]) -> float:
    return max((text_width(label) for _, label in marks), default=0)


def _ticks(span: Span, most: float) -> list[tuple[float, str]]:
    """About `most` round values at most, with their labels."""
    low, high = sorted(span)
    rough = (high / 2 - low / 2) / max(most, 2.5) * 2
    power = math.floor(math.log10(rough))
    step = next(m * 10.0**power for m in (1, 2, 5, 10) if m * 10.0**power >= rough)
    power = math.floor(math.log10(step) + 1e-9)
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    if len(counts) < 2 and most < 5:  # one tick gives no scale
        return _ticks(span, 5)
    size = math.floor(math.log10(max(abs(low), abs(high))))
    is_plain = size >= -4 and (size < 6 or power < 3)
    form = f".{max(-power, 0)}f" if is_plain else f".{max(size - power, 0)}e"
    return [(n * step, format(n * step, form) if n or is_plain else "0") for n in counts]
