"""What every kind of plot has."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shoal.array.handle import Array
from shoal.plot import inputs
from shoal.plot.boxes import Box
from shoal.plot.colours import Colour, ColourScale
from shoal.plot.engine import pygfx

if TYPE_CHECKING:
    from shoal.plot.cells import Cell
    from shoal.plot.figures import Figure


class Plot(ABC):
    """One image, line or other plot, in `cell` of `figure`.

    >>> import shoal as sh
    >>> curve = sh.plot.line([1, 4, 9])
    >>> curve.update([9, 4, 1, 0])
    >>> curve.cell.title = "Falling"
    """

    cell: Cell
    _name: str
    _margin = 0.05  # of the data's span, on each side
    _has_square_units = False
    _label: str | None = None
    _colour: Colour | None = None
    _scale: ColourScale | None = None
    _values: Array | None = None  # those that the scale colours

    def __init__(self, alpha: float) -> None:
        self._alpha = inputs.number(self._name, "alpha", alpha, 0, 1)
        self._coordinates: list[Array] = []
        self._spans: dict[int, inputs.Span | None] = {}
        self._node: Any = None
        self._box: Box | None = None  # in which the node is up to date

    @property
    def figure(self) -> Figure:
        """The figure that it is in."""
        return self.cell.figure

    def update(self, *data: Any, **more: Any) -> None:
        """Replaces the data, which is given as it was at first. Its size may change."""
        before = dict(vars(self))
        try:
            self._take(*data, **more)
            if self._dimensions != self.cell._dimensions:
                raise ValueError(
                    f"update: the {self._name} has {len(before['_coordinates'])} coordinates, and "
                    f"the new data {self._dimensions}; give as many as before"
                )
        except BaseException:
            self.__dict__ = before
            raise
        self._spans, self._box = {}, None
        self.figure._changed()

    def show(self) -> None:
        """Shows its figure."""
        self.figure.show()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves its figure."""
        self.figure.save(path)

    def to_numpy(self) -> NDArray[np.uint8]:
        """The pixels of its figure."""
        return self.figure.to_numpy()

    def _repr_png_(self) -> bytes:
        return self.figure._repr_png_()

    def __repr__(self) -> str:
        return f"<Plot: {self._name}>"

    @property
    def _dimensions(self) -> int:
        return len(self._coordinates)

    @property
    def _is_empty(self) -> bool:
        return not self._coordinates[0].size

    @abstractmethod
    def _take(self, *data: Any, **more: Any) -> None:
        """Checks the data and keeps it."""

    @abstractmethod
    def _new_node(self) -> Any:
        """A pygfx object, whose geometry is still empty."""

    @abstractmethod
    def _fill(self, node: Any, box: Box) -> None:
        """Gives the node the data."""

    def _measure(self, axis: int) -> inputs.Span | None:
        return inputs.finite_span(self._coordinates[axis])

    def _margins(self, axis: int) -> tuple[float, float]:
        return self._margin, self._margin

    def _is_reversed(self, axis: int) -> bool:
        """Whether the axis should run from high to low."""
        return False

    def _span(self, axis: int) -> inputs.Span | None:
        if axis not in self._spans:
            self._spans[axis] = None if self._is_empty else self._measure(axis)
        return self._spans[axis]

    def _material(self, kind: str, **options: Any) -> Any:
        """In 2-D later plots cover earlier ones, and in 3-D nearer parts cover farther ones."""
        is_solid = self._dimensions == 3
        layering = {"alpha_mode": "blend", "depth_test": is_solid, "opacity": self._alpha}
        layering |= {"depth_write": is_solid and self._alpha == 1}
        return getattr(pygfx(), kind)(**layering | options)

    def _drawn(self, box: Box) -> Any:
        """The node, up to date, or None if there is nothing to draw."""
        if self._is_empty:
            return None
        if self._node is None:
            self._node = self._new_node()
        if box != self._box:
            self._fill(self._node, box)
            self._box = box
        return self._node
