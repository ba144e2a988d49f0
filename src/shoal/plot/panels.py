"""Lays one cell out, and draws its plots."""

import math
from typing import Any

import numpy as np

from shoal.plot import axes
from shoal.plot.axes import Rect
from shoal.plot.boxes import Box, orientation, widened
from shoal.plot.cells import Cell
from shoal.plot.engine import pygfx
from shoal.plot.ink import Ink
from shoal.plot.inputs import Span

_TITLE_HEIGHT, _TITLE_SIZE = 24, 15
_SOLID_SHAPE = (1.0, 1.0, 0.75)  # of a 3-D box whose axes have units of their own


class Panel:
    """A cell as it was last drawn, and how the pointer has moved it."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.rect = Rect(0, 0, 0, 0)  # of the data
        self.box = Box((), ())
        self._scene: Any = None
        self._settings: tuple[object, ...] = ()
        self.reset()

    def reset(self) -> None:
        self._moved_limits: tuple[Span, ...] | None = None
        self._zoom, self._turn = 1.0, (0.0, 0.0)

    def drag(self, right: float, down: float) -> None:
        if self.cell._dimensions == 3:
            self._turn = self._turn[0] + down / 2, self._turn[1] - right / 2
            return
        shifts = -right / self.box.scale(0), down / self.box.scale(1)
        self._move([(a + shift, b + shift) for (a, b), shift in zip(self.box.limits, shifts)])

    def zoom(self, factor: float, x: float, y: float) -> None:
        """Keeps what is under the pointer there."""
        if self.cell._dimensions == 3:
            self._zoom = min(max(self._zoom * factor, 0.1), 100)
            return
        rect = self.rect
        parts = (x - rect.left) / rect.width, (rect.bottom - y) / rect.height
        fixed = [a + (b - a) * part for (a, b), part in zip(self.box.limits, parts)]
        pairs = zip(self.box.limits, fixed)
        self._move([(at + (a - at) / factor, at + (b - at) / factor) for (a, b), at in pairs])

    def _move(self, limits: list[Span]) -> None:
        self._moved_limits = tuple(map(widened, limits))
        self.box = Box(self._moved_limits, self.box.size)

    def lay_out(self, room: Rect, behind: Ink, in_front: Ink) -> None:
        """Places the data in `room`, and writes all that surrounds it."""
        cell = self.cell
        settings = cell._dimensions, cell.xlim, cell.ylim
        if settings != self._settings:  # they overrule what the pointer did before
            self._settings, self._moved_limits = settings, None
        limits = self._moved_limits or tuple(map(self._limits, range(cell._dimensions)))
        room = room.inset(top=_TITLE_HEIGHT * bool(cell.title))
        coloured = [plot for plot in cell._plots if plot._values is not None and cell.colorbar]
        room = room.inset(right=axes.COLOUR_BAR_WIDTH * bool(coloured))
        is_equal = any(plot._has_square_units for plot in cell._plots)
        is_equal = cell.aspect == "equal" if cell.aspect else is_equal
        lengths = np.array([abs(last / 2 - first / 2) for first, last in limits])
        lengths /= lengths.max()
        has_axes = cell.axes and bool(cell._plots)
        if len(limits) == 2:
            rect = axes.inside_flat_axes(cell, limits, room) if has_axes else room
            if is_equal:
                rect = rect.centred(*lengths * min(np.array(rect[2:]) / lengths))
            self.rect, self.box = rect, Box(limits, rect[2:])
            if has_axes:
                axes.draw_flat_axes(behind, cell, self.box, rect)
        else:
            shape = lengths if is_equal else np.array(_SOLID_SHAPE)
            diagonal = max(min(room[2:]) - axes.SOLID_MARGIN * has_axes, 1) * self._zoom
            size = shape * diagonal / np.linalg.norm(shape)
            self.rect, self.box = room, Box(limits, tuple(size.tolist()))
            if has_axes:
                axes.draw_solid_axes(behind, cell, self.box, room, self._orientation())
        above = self.rect.left + self.rect.width / 2, self.rect.top - 5
        in_front.text(cell.title, above, "bottom-center", _TITLE_SIZE)
        if coloured:
            axes.draw_colour_bar(behind, coloured[-1], self.rect)
        axes.draw_legend(in_front, cell._plots, self.rect)

    def render(self, renderer: Any) -> None:
        gfx, rect = pygfx(), self.rect
        nodes = [node for plot in self.cell._plots if (node := plot._drawn(self.box)) is not None]
        width, height = renderer.logical_size
        if not nodes or rect.right > width or rect.bottom > height:
            return
        if self._scene is None:
            self._scene, self._light = gfx.Scene(), gfx.DirectionalLight(intensity=0.6 * math.pi)
            self._group = gfx.Group()
            self._scene.add(gfx.AmbientLight(intensity=0.4 * math.pi), self._light, self._group)
        if tuple(nodes) != self._group.children:
            self._group.clear()
            self._group.add(*nodes)
        is_solid = self.cell._dimensions == 3
        for order, node in enumerate(nodes):  # what can be seen through comes after what cannot
            node.render_order = order + len(nodes) * (is_solid and not node.material.depth_write)
        reach = 2 * max(*self.box.size, *rect[2:])
        camera = gfx.OrthographicCamera(
            rect.width, rect.height, maintain_aspect=False, depth_range=(0, 2 * reach)
        )
        turn = self._orientation() if is_solid else np.eye(3)
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = turn.T, turn[2] * reach
        camera.local.matrix = pose
        self._light.local.position = np.array([-0.3, 0.5, 1.0]) @ turn
        renderer.render(self._scene, camera, rect=rect, flush=False)

    def _orientation(self) -> Any:
        return orientation(self.cell.elev + self._turn[0], self.cell.azim + self._turn[1])

    def _limits(self, axis: int) -> Span:
        """Those that were set, or else what holds every plot. Only that reads the data."""
        cell = self.cell
        if (given := (cell.xlim, cell.ylim, cell.zlim)[axis]) is not None:
            return widened(given)
        found = [(plot, span) for plot in cell._plots if (span := plot._span(axis))]
        if not found:
            return 0.0, 1.0
        low, high = min(min(span) for _, span in found), max(max(span) for _, span in found)
        first, last = widened((low, high))
        half = last / 2 - first / 2
        # An end that an image or a bar reaches gets no margin.
        below = min(p._margins(axis)[0] for p, span in found if min(span) == low)
        above = min(p._margins(axis)[1] for p, span in found if max(span) == high)
        first, last = first - half * (2 * below), last + half * (2 * above)
        is_reversed = any(plot._is_reversed(axis) for plot, _ in found)
        return (last, first) if is_reversed else (first, last)
