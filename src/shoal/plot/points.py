"""Lines, scatter plots and vector fields, which are drawn from lists of points."""

import math
from typing import Any

import shoal as sh
from shoal.array.arguments import integer
from shoal.array.handle import Array
from shoal.plot import inputs
from shoal.plot.boxes import Box, rows
from shoal.plot.colours import Colour, ColourScale, rgba
from shoal.plot.engine import fill_buffer, pygfx
from shoal.plot.plots import Plot

_MOST_ARROWS = 32  # along each side of a grid, unless the user gives a stride
_BARB_LENGTH, _BARB_WIDTH = 0.3, 0.15  # of an arrow's length


class Line(Plot):
    _name = "line"

    def __init__(self, data: tuple[Any, ...], colour: Colour, width: float, alpha: float) -> None:
        super().__init__(alpha)
        self._colour, self._width = colour, inputs.number("line", "linewidth", width, 0)
        self._given_x: Array | None = None
        self._take(*data)

    def _take(self, *data: Any) -> None:
        if len(data) == 1 and self._given_x is not None:
            data = (self._given_x, *data)
        given = inputs.arrays("line", *data)
        if not 1 <= len(given) <= 3 or any(x.ndim != 1 for x in given):
            raise ValueError(
                f"line: got shapes {[x.shape for x in given]}; give vectors: y, or x and y, or x, "
                "y and z"
            )
        inputs.same_shape("line", given)
        self._given_x = given[0] if len(given) > 1 else None
        if len(given) == 1:
            given.insert(0, inputs.positions(len(given[0]), given[0]))
        self._coordinates = given

    def _new_node(self) -> Any:
        material = self._material(
            "LineMaterial", color=self._colour, thickness=self._width, aa=self._dimensions == 2
        )
        return pygfx().Line(pygfx().Geometry(), material)

    def _fill(self, node: Any, box: Box) -> None:
        fill_buffer(node.geometry, "positions", rows(box.place(self._coordinates)))


class Scatter(Plot):
    _name = "scatter"
    _scale: ColourScale

    def __init__(
        self,
        data: tuple[Any, ...],
        c: Any,
        s: Any,
        colour: Colour,
        scale: ColourScale,
        alpha: float,
    ) -> None:
        super().__init__(alpha)
        self._colour, self._scale = colour, scale
        self._c: Array | None = None
        self._s: Array | float = 0.0
        self._take(*data, c=c, s=s)

    def _take(self, *data: Any, c: Any = None, s: Any = None) -> None:
        c, s = self._c if c is None else c, self._s if s is None else s
        has_sizes = hasattr(s, "__len__") and getattr(s, "ndim", 1) > 0
        data = data or tuple(self._coordinates)
        given = inputs.arrays("scatter", *data, *[c] * (c is not None), *[s] * has_sizes)
        s = given.pop() if has_sizes else inputs.number("scatter", "s", s, 0)
        c = None if c is None else given.pop()
        if len(given) == 1 and given[0].ndim == 2 and given[0].shape[1] in (2, 3):
            given = list(sh.unstack(given[0], axis=1))
        if len(given) not in (2, 3):
            raise ValueError(
                f"scatter: got shapes {[x.shape for x in given]}; give x and y, or x, y and z, or "
                "one array of shape (points, 2 or 3)"
            )
        inputs.same_shape("scatter", given)
        shape = given[0].shape
        if c is not None and c.shape not in (shape, (*shape, 3), (*shape, 4)):
            raise ValueError(
                f"scatter: c has shape {c.shape} and the points {shape}; give each point a value, "
                "or 3 or 4 channels, or give them all one color="
            )
        if has_sizes and s.shape != shape:
            raise ValueError(f"scatter: s has shape {s.shape} and the points {shape}; match them")
        self._coordinates, self._c, self._s = given, c, s
        self._values = c if c is not None and c.shape == shape else None

    def _new_node(self) -> Any:
        material = self._material("PointsMaterial", color=self._colour, aa=self._dimensions == 2)
        return pygfx().Points(pygfx().Geometry(), material)

    def _fill(self, node: Any, box: Box) -> None:
        geometry, material = node.geometry, node.material
        x, y, z = box.place(self._coordinates)
        if self._values is not None:
            x = sh.where(sh.isnan(self._values), math.nan, x)  # a blank would hide what is behind
            fill_buffer(geometry, "texcoords", self._scale.coordinates(self._values).reshape(-1))
            material.map = material.map or self._scale.texture()
            material.color_mode = "vertex_map"
        elif self._c is not None:
            fill_buffer(geometry, "colors", rgba(self._c).reshape(-1, 4))
            material.color_mode = "vertex"
        if isinstance(self._s, Array):
            areas = self._s.astype(sh.float32)
            is_seen = sh.isfinite(areas) & (areas > 0)
            x = sh.where(is_seen, x, math.nan)
            fill_buffer(geometry, "sizes", sh.sqrt(sh.where(is_seen, areas, 0)).reshape(-1))
            material.size_mode = "vertex"
        else:
            material.size, material.size_mode = math.sqrt(self._s), "uniform"
        fill_buffer(geometry, "positions", rows([x, y, z]))


class VectorField(Plot):
    _name = "vector_field"
    _margin = 0.1

    def __init__(
        self, data: tuple[Any, ...], colour: Colour, length: Any, stride: Any, alpha: float
    ) -> None:
        super().__init__(alpha)
        self._colour = colour
        self._length = None if length is None else inputs.number(self._name, "length", length, 0)
        self._stride = None if stride is None else integer(self._name, "stride", stride)
        if self._stride is not None and self._stride < 1:
            raise ValueError(f"vector_field: stride must be positive, not {stride}")
        self._places: tuple[Array, ...] = ()
        self._take(*data)

    def _take(self, *data: Any) -> None:
        if len(data) == len(self._places):
            data = (*self._places, *data)
        given = inputs.arrays(self._name, *data)
        if len(given) not in (2, 4, 6) or (len(given) == 2 and given[0].ndim != 2):
            raise ValueError(
                f"vector_field: got shapes {[x.shape for x in given]}; give matrices u and v, or "
                "x, y, u and v, or x, y, z, u, v and w"
            )
        count = max(len(given) // 2, 2)
        places, parts = given[:-count], given[-count:]
        self._places = tuple(places)
        if count == 2 and parts[0].ndim == 2:
            places = inputs.grid(self._name, places, parts[0])
        inputs.same_shape(self._name, places + parts)
        shape = parts[0].shape
        fitting = -(-max(*shape, 1) // _MOST_ARROWS) if len(shape) > 1 else 1
        stride = self._stride or fitting
        kept = tuple(slice(min(stride - 1, max(n - 1, 0)) // 2, None, stride) for n in shape)
        self._coordinates = [x[kept] for x in places]
        self._parts = [x[kept] for x in parts]

    def _new_node(self) -> Any:
        material = self._material(
            "LineSegmentMaterial", color=self._colour, thickness=1.5, aa=self._dimensions == 2
        )
        return pygfx().Line(pygfx().Geometry(), material)

    def _fill(self, node: Any, box: Box) -> None:
        tail = box.place(self._coordinates)
        parts = [inputs.floats(x) * box.scale(axis) for axis, x in enumerate(self._parts)]
        factor: Any = self._length
        if factor is None:
            shape = tail[0].shape
            across = max(shape) if len(shape) > 1 else tail[0].size ** (1 / len(parts))
            norm = sh.hypot(parts[0], parts[1])
            longest = inputs.finite_ends(sh.hypot(norm, parts[2]) if parts[2:] else norm)[1]
            factor = 0.9 * min(box.size) / max(across, 4) / sh.where(longest > 0, longest, 1)
        parts = [(x * factor).astype(sh.float32) for x in parts]
        u, v, w = [*parts, sh.zeros_like(parts[0])][:3]
        is_seen = (u != 0) | (v != 0) | (w != 0)
        ends = []
        for start, along, aside in zip(tail, (u, v, w), (w - v, u, -u)):  # at right angles
            start = sh.where(is_seen, start, math.nan)
            tip, neck = start + along, start + along * (1 - _BARB_LENGTH)
            left, right = neck + aside * _BARB_WIDTH, neck - aside * _BARB_WIDTH
            ends.append(sh.stack([start, tip, left, tip, right, tip], axis=-1))
        fill_buffer(node.geometry, "positions", rows(ends))
