"""Images and volumes, which are drawn from textures."""

from typing import Any

import numpy as np

import shoal as sh
from shoal.plot import inputs
from shoal.plot.boxes import Box
from shoal.plot.colours import ColourScale, rgba
from shoal.plot.engine import fill_texture, pygfx, thinned
from shoal.plot.plots import Plot


class Image(Plot):
    _name = "image"
    _margin = 0.0
    _has_square_units = True
    _dimensions = 2
    _scale: ColourScale

    def __init__(
        self, x: Any, cmap: Any, vmin: Any, vmax: Any, extent: Any, origin: str, alpha: float
    ) -> None:
        super().__init__(alpha)
        if origin not in ("upper", "lower"):
            raise ValueError(f"image: origin must be 'upper' or 'lower', not {origin!r}")
        self._scale, self._has_cmap = ColourScale("image", cmap, vmin, vmax), cmap is not None
        self._extent = None  # from the first column to the last, and the first row to the last
        self._reversals = False, origin == "upper"
        if extent is not None:
            if np.shape(extent) != (4,):
                raise ValueError(f"image: extent must be (left, right, bottom, top), not {extent}")
            across, up = (inputs.span("image", "extent", extent[i : i + 2]) for i in (0, 2))
            self._extent = across, (up[::-1] if origin == "upper" else up)
            self._reversals = across[0] > across[1], up[0] > up[1]
        self._take(x)

    def _take(self, x: Any) -> None:
        (x,) = inputs.arrays("image", x)
        if x.ndim == 3 and x.shape[2] == 1:
            x = x[..., 0]
        if x.ndim != 2 and not (x.ndim == 3 and x.shape[2] in (3, 4)):
            raise ValueError(
                f"image: shape {x.shape} is no picture; give (rows, columns), or (rows, columns, "
                "3 or 4) for colour"
            )
        if x.ndim == 3 and self._has_cmap:
            raise ValueError(f"image: shape {x.shape} has its own colours; leave out cmap")
        if self._coordinates and self._coordinates[0].ndim != x.ndim:
            self._node = None
        self._coordinates, self._values = [x], x if x.ndim == 2 else None

    def _measure(self, axis: int) -> inputs.Span:
        if self._extent:
            return self._extent[axis]
        return -0.5, self._coordinates[0].shape[1 - axis] - 0.5

    def _is_reversed(self, axis: int) -> bool:
        return self._reversals[axis]

    def _new_node(self) -> Any:
        options: dict[str, Any] = {"clim": (0, 255)}
        if self._values is not None:
            options = {"clim": (0, 1), "map": self._scale.texture()}
        material = self._material("ImageBasicMaterial", interpolation="nearest", **options)
        return pygfx().Image(pygfx().Geometry(), material)

    def _fill(self, node: Any, box: Box) -> None:
        if self._box is None:  # otherwise only the view has moved
            x, scale = self._coordinates[0], self._scale
            if x.ndim == 2:
                texels = scale.coordinates(x)
            else:
                texels = (rgba(x, scale.vmin, scale.vmax) * 255 + 0.5).astype(sh.uint8)
            fill_texture(node.geometry, thinned(texels, 2), 2)
        box.fit(node, [self._measure(0), self._measure(1)], node.geometry.grid.size)


class Volume(Plot):
    _name = "volume"
    _margin = 0.0
    _has_square_units = True
    _dimensions = 3
    _scale: ColourScale

    def __init__(self, x: Any, cmap: Any, vmin: Any, vmax: Any, alpha: float) -> None:
        super().__init__(alpha)
        self._scale = ColourScale("volume", cmap, vmin, vmax)
        table = self._scale.table
        table[:, 3] *= np.minimum(np.linspace(0, 4, len(table)), 1)  # the lowest quarter fades
        self._take(x)

    def _take(self, x: Any) -> None:
        (x,) = inputs.arrays("volume", x)
        if x.ndim != 3:
            raise ValueError(f"volume: shape {x.shape} is no volume; give three axes, (z, y, x)")
        self._coordinates, self._values = [x], x

    def _measure(self, axis: int) -> inputs.Span:
        return -0.5, self._coordinates[0].shape[2 - axis] - 0.5

    def _new_node(self) -> Any:
        options = {"clim": (0, 1), "map": self._scale.texture(), "depth_write": False}
        material = self._material("VolumeMipMaterial", interpolation="linear", **options)
        return pygfx().Volume(pygfx().Geometry(), material)

    def _fill(self, node: Any, box: Box) -> None:
        if self._box is None:
            texels = self._scale.coordinates(self._coordinates[0], nan_is_blank=False)
            fill_texture(node.geometry, thinned(texels, 3), 3)
        box.fit(node, [self._measure(axis) for axis in range(3)], node.geometry.grid.size)
