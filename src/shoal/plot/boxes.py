"""The box in which a cell draws its data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import shoal as sh
from shoal.array.handle import Array
from shoal.plot.inputs import Span, floats


@dataclass(frozen=True)
class Box:
    """Data at `limits` lands on the sides of a box of `size` pixels, centred on the origin."""

    limits: tuple[Span, ...]
    size: tuple[float, ...]

    def scale(self, axis: int) -> float:
        """Pixels for one unit of data. It is negative if the axis is reversed."""
        first, last = self.limits[axis]
        return self.size[axis] / 2 / (last / 2 - first / 2)

    def along(self, axis: int, value: Any) -> Any:
        """Subtracts first, so that float64 keeps small differences between large values."""
        first, last = self.limits[axis]
        return (value - (first / 2 + last / 2)) * self.scale(axis)

    def place(self, coordinates: Sequence[Array]) -> list[Array]:
        """The x, y and z of points, as float32."""
        found = [self.along(i, floats(x)).astype(sh.float32) for i, x in enumerate(coordinates)]
        return [*found, sh.zeros_like(found[0])][:3]

    def fit(self, node: Any, spans: Sequence[Span], counts: Sequence[int]) -> None:
        """Stretches a grid of texels, which pygfx centres on whole numbers, over `spans`."""
        scale, position = [1.0] * 3, [0.0] * 3
        for axis, ((first, last), count) in enumerate(zip(spans, counts)):
            scale[axis] = (last - first) / count * self.scale(axis)
            position[axis] = self.along(axis, first) + scale[axis] / 2
        node.local.scale, node.local.position = scale, position


def rows(coordinates: Sequence[Array]) -> Array:
    """One row for each point."""
    return sh.stack(list(coordinates), axis=-1).reshape(-1, len(coordinates))


def orientation(elevation: float, azimuth: float) -> NDArray[Any]:
    """The directions right, up and towards the eye, as rows. The angles are in degrees."""
    up, around = math.radians(elevation), math.radians(azimuth)
    eye = [math.cos(up) * math.cos(around), math.cos(up) * math.sin(around), math.sin(up)]
    right = [-math.sin(around), math.cos(around), 0.0]
    return np.array([right, np.cross(eye, right), eye])


def widened(span: Span) -> Span:
    """With ends that differ, even after rounding."""
    first, last = span
    size = max(abs(first), abs(last))
    if abs(last - first) > max(size * 1e-14, 1e-300):
        return span
    margin = size / 20 if size > 1e-290 else 0.5
    return first - margin, last + margin
