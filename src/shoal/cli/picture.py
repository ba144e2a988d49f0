"""The demo's pictures, and the one it draws when given none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8 | np.uint16]


@dataclass(frozen=True)
class Picture:
    colour: Pixels  # (rows, columns, 1) for grey, (rows, columns, 3) for RGB
    alpha: Pixels | None = None  # (rows, columns), of the same dtype


def draw_rings(rows: int = 1080, columns: int = 1920) -> Picture:
    """Rings that get finer away from the centre, so that a blur visibly wipes the outer ones."""
    y, x = np.ogrid[-rows // 2 : rows // 2, -columns // 2 : columns // 2]
    is_lit = (x * x + y * y) // (2 * columns) % 2 == 0
    tint = np.broadcast_arrays(140 + 230 * x / columns, 170 + 160 * y / rows, 255)
    return Picture(np.where(is_lit[..., None], np.stack(tint, axis=-1), 20).astype(np.uint8))
