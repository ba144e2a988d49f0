"""A grid of cells, and the ways to see it."""

import importlib
import operator
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.array.arguments import integer
from shoal.plot import display, engine, inputs
from shoal.plot.axes import Rect
from shoal.plot.cells import Cell
from shoal.plot.ink import Ink
from shoal.plot.panels import Panel
from shoal.targets.files.png import encode_png
from shoal.targets.files.staging import replacing

_TITLE_HEIGHT, _TITLE_SIZE = 30, 18


class Figure:
    """A grid of cells, made by `figure`. Index it by row and column, or by one number.

    >>> import shoal as sh
    >>> fig = sh.plot.figure(2, 2)
    >>> fig[1, 0] is fig[2]
    True
    """

    def __init__(self, rows: int, cols: int, size: tuple[int, int], title: str) -> None:
        self._shape, self._size, self._title = (rows, cols), size, title
        self._panels = [Panel(Cell(self)) for _ in range(rows * cols)]
        self._inks = Ink(), Ink()
        self._window: display.Window | None = None
        self._offscreen: Any = None  # a renderer
        self._paper: Any = None

    @property
    def title(self) -> str:
        """The text above all the cells. It may be set."""
        return self._title

    @title.setter
    def title(self, text: str) -> None:
        self._title = str(text)
        self._changed()

    def __getitem__(self, index: int | tuple[int, int]) -> Cell:
        numbers = np.arange(len(self._panels))
        try:
            if isinstance(index, tuple):
                row, col = map(operator.index, index)
                number = numbers.reshape(self._shape)[row, col]
            else:
                number = numbers[operator.index(index)]
        except (IndexError, TypeError, ValueError):
            rows, cols = self._shape
            message = f"figure: {index!r} is not a cell of {rows} rows and {cols} columns"
            raise IndexError(message) from None
        return self._panels[int(number)].cell

    def __iter__(self) -> Iterator[Cell]:
        return (panel.cell for panel in self._panels)

    def __repr__(self) -> str:
        return "<Figure: {} by {} cells, {} by {} pixels>".format(*self._shape, *self._size)

    def to_numpy(self) -> NDArray[np.uint8]:
        """Draws offscreen, and returns rows, columns and three sRGB channels."""
        if self._offscreen is None:
            if max(self._size) > (most := engine.device().limits["max-texture-dimension-2d"]):
                raise ValueError(f"figure: size {self._size} is over this adapter's {most} pixels")
            canvas = importlib.import_module("rendercanvas.offscreen").RenderCanvas(size=self._size)
            self._offscreen = engine.new_renderer(canvas)
            self._offscreen.request_draw(self._offscreen.flush)
        self._draw(self._offscreen)  # not in the canvas's callback, which only logs errors
        return np.array(np.asarray(self._offscreen.target.draw())[..., :3])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Draws offscreen, and writes a PNG file."""
        name = os.path.expanduser(os.fsdecode(path))
        if not name.lower().endswith(".png"):
            raise ValueError(
                f"save: {name!r} does not end in .png; for another format, pass fig.to_numpy() "
                "to sh.vision.imsave"
            )
        data = self._repr_png_()
        with replacing("save", name) as file:
            file.write(data)

    def show(self) -> None:
        """Opens a window and waits until it is closed, or shows a live widget in a notebook.

        With no display, it warns and returns.
        """
        if display.has_display():
            display.Window(self).run()
        else:
            warnings.warn(f"show: {display.why_none()}; use save('name.png')", stacklevel=2)

    def animate(
        self, step: Callable[[int], object], frames: int | None = None, *, fps: float = 60
    ) -> None:
        """Calls `step(0)`, `step(1)` and so on, and shows the figure after each.

        It returns after `frames` calls, or when the window is closed; in a notebook it returns at
        once. With no display the calls are still made, so `save` then gives the last frame.
        """
        if not callable(step):
            raise TypeError(f"animate: step must be a function of the frame's number, not {step!r}")
        if frames is not None and (frames := integer("animate", "frames", frames)) < 0:
            raise ValueError(f"animate: frames must not be negative, but is {frames}")
        fps = inputs.number("animate", "fps", fps, 1)
        if display.has_display():
            return display.Window(self, step, frames, fps).run()
        if frames is None:
            message = f"animate: {display.why_none()}, so only one frame is made; give frames="
            warnings.warn(message, stacklevel=2)
        for frame in range(1 if frames is None else frames):
            step(frame)

    def _repr_png_(self) -> bytes:
        return encode_png(self.to_numpy())

    def _changed(self) -> None:
        if self._window is not None:
            self._window.canvas.request_draw()

    def _draw(self, renderer: Any) -> None:
        gfx, (rows, cols) = engine.pygfx(), self._shape
        width, height = map(int, renderer.logical_size)
        behind, in_front = self._inks
        top = _TITLE_HEIGHT * bool(self._title)
        in_front.text(self._title, (width / 2, top - 4), "bottom-center", _TITLE_SIZE)
        xs = [width * col // cols for col in range(cols + 1)]
        ys = [top + (height - top) * row // rows for row in range(rows + 1)]
        for (row, col), panel in zip(np.ndindex(rows, cols), self._panels):
            room = Rect(xs[col], ys[row], xs[col + 1] - xs[col], ys[row + 1] - ys[row])
            panel.lay_out(room, behind, in_front)
        self._paper = self._paper or gfx.Background.from_color("white")
        renderer.render(self._paper, gfx.NDCCamera(), clear=True, flush=False)
        behind.render(renderer)
        for panel in self._panels:
            panel.render(renderer)
        in_front.render(renderer)


def figure(
    rows: int = 1, cols: int = 1, *, size: tuple[int, int] | None = None, title: str = ""
) -> Figure:
    """A figure with a grid of empty cells. `size` is its width and height in pixels.

    >>> import shoal as sh
    >>> sh.plot.figure(1, 2, size=(800, 300))
    <Figure: 1 by 2 cells, 800 by 300 pixels>
    """
    engine.pygfx()  # says at once if it is missing
    rows, cols = integer("figure", "rows", rows), integer("figure", "cols", cols)
    if min(rows, cols) < 1:
        raise ValueError(f"figure: {rows} rows and {cols} columns hold nothing; give at least 1")
    if size is None:
        size = min(240 + 400 * cols, 1600), min(160 + 320 * rows, 1000)
    if np.shape(size) != (2,) or min(size) < 16:
        raise ValueError(f"figure: size must be (width, height), 16 pixels or more, not {size}")
    width, height = (integer("figure", "size", length) for length in size)
    return Figure(rows, cols, (width, height), str(title))
