"""Histograms and surfaces, which are drawn from triangles."""

from typing import Any

import numpy as np

import shoal as sh
from shoal.array.handle import Array
from shoal.plot import inputs
from shoal.plot.boxes import Box, rows
from shoal.plot.colours import Colour, ColourScale
from shoal.plot.engine import fill_buffer, pygfx
from shoal.plot.plots import Plot


class Histogram(Plot):
    _name = "histogram"

    def __init__(
        self, x: Any, bins: Any, limits: Any, density: bool, colour: Colour, alpha: float
    ) -> None:
        super().__init__(alpha)
        self._bins, self._limits, self._density, self._colour = bins, limits, density, colour
        self._take(x)

    def _take(self, x: Any) -> None:
        (x,) = inputs.arrays("histogram", x)
        x, bins, limits = inputs.floats(x), self._bins, self._limits
        if np.ndim(bins):
            bins = np.asarray(bins, x.dtype)
        elif limits is None:
            limits = inputs.finite_span(x) or (0, 1)
            if limits[0] == limits[1]:  # a half, which NumPy adds, may be lost in rounding
                margin = max(0.5, abs(limits[0]) / 1024)
                limits = limits[0] - margin, limits[0] + margin
        heights, edges = map(sh.to_numpy, sh.histogram(x, bins, limits))
        if self._density and heights.any():
            heights = heights / heights.sum() / np.where(heights, np.diff(edges), 1)
        # Two rows of corners, in which each bar is followed by one of no width.
        tops = np.repeat(heights, 2)
        corners = np.broadcast_arrays(np.repeat(edges, 2)[1:-1], np.stack([0 * tops, tops]))
        self._coordinates = inputs.arrays("histogram", *corners)

    def _margins(self, axis: int) -> tuple[float, float]:
        return 0.0 if axis else self._margin, self._margin

    def _new_node(self) -> Any:
        material = self._material("MeshBasicMaterial", color=self._colour)
        return pygfx().Mesh(pygfx().Geometry(), material)

    def _fill(self, node: Any, box: Box) -> None:
        _fill_sheet(node.geometry, box.place(self._coordinates))


class Surface(Plot):
    _name = "surface"
    _margin = 0.0
    _scale: ColourScale

    def __init__(self, data: tuple[Any, ...], scale: ColourScale, alpha: float) -> None:
        super().__init__(alpha)
        self._scale = scale
        self._places: tuple[Array, ...] = ()
        self._take(*data)

    def _take(self, *data: Any) -> None:
        given = inputs.arrays("surface", *(self._places if len(data) == 1 else ()), *data)
        if len(given) not in (1, 3) or given[-1].ndim != 2:
            raise ValueError(
                f"surface: got shapes {[x.shape for x in given]}; give a matrix z, or x, y and z"
            )
        *places, z = given
        self._coordinates = [*inputs.grid("surface", places, z), z]
        self._places, self._values = tuple(places), z

    @property
    def _is_empty(self) -> bool:
        return min(self._coordinates[2].shape) < 2

    def _measure(self, axis: int) -> inputs.Span | None:
        if axis < 2 and not self._places:
            return 0, self._coordinates[2].shape[1 - axis] - 1
        return super()._measure(axis)

    def _new_node(self) -> Any:
        options = {"map": self._scale.texture(), "color_mode": "vertex_map", "specular": "black"}
        material = self._material("MeshPhongMaterial", flat_shading=True, **options)
        return pygfx().Mesh(pygfx().Geometry(), material)

    def _fill(self, node: Any, box: Box) -> None:
        _fill_sheet(node.geometry, box.place(self._coordinates))
        levels = self._scale.coordinates(self._coordinates[2])
        fill_buffer(node.geometry, "texcoords", levels.reshape(-1))


def _fill_sheet(geometry: Any, points: list[Array]) -> None:
    """Joins a grid of points with triangles. One with a corner that is not finite has no area."""
    x, y, z = points
    is_finite = sh.isfinite(x) & sh.isfinite(y) & sh.isfinite(z)
    numbers = sh.arange(x.size, dtype=sh.int32, device=x.device).reshape(x.shape)
    a, b, c, d = np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1]
    corners = []
    for triangle in ((a, b, c), (a, c, d)):
        is_whole = is_finite[a] & is_finite[triangle[1]] & is_finite[triangle[2]]
        corners += [sh.where(is_whole, numbers[corner], 0) for corner in triangle]
    fill_buffer(geometry, "indices", rows(corners).reshape(-1, 3))
    fill_buffer(geometry, "positions", rows([sh.where(is_finite, v, 0) for v in points]))
    geometry.normals = geometry.positions  # never read, but pygfx would work them out on the host
