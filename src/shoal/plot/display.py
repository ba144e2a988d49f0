"""Shows a figure in a window or a notebook, and follows the pointer."""

from __future__ import annotations

import importlib
import os
import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from shoal.plot import engine

if TYPE_CHECKING:
    from shoal.plot.figures import Figure
    from shoal.plot.panels import Panel


def has_display() -> bool:
    """Whether `show` and `animate` can open a window, or are in a notebook.

    >>> import shoal as sh
    >>> frames = None if sh.plot.has_display() else 100  # until it is closed, if it can be seen
    """
    return why_none() is None


def why_none() -> str | None:
    """Why nothing can be shown, if that is so."""
    is_forced = os.environ.get("RENDERCANVAS_FORCE_OFFSCREEN", "").lower() in ("1", "true", "yes")
    if is_forced or os.environ.get("RENDERCANVAS_BACKEND", "").lower() == "offscreen":
        return "rendercanvas is set to draw offscreen"
    if _is_in_notebook():
        return None
    names = ("DISPLAY", "WAYLAND_DISPLAY")
    if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, names)):
        return "there is no display"
    try:
        glfw = importlib.import_module("glfw")
    except ImportError:
        return "there is no display without GLFW (pip install 'shoal[plot]')"
    with warnings.catch_warnings(action="ignore"):  # a window without a display would abort
        return None if glfw.init() else "there is no display that answers"


def _is_in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


class Window:
    """A canvas on screen, which calls `step` before each frame if there is one."""

    def __init__(
        self,
        figure: Figure,
        step: Callable[[int], object] | None = None,
        frames: int | None = None,
        fps: float = 60,
    ) -> None:
        self._is_widget = _is_in_notebook()
        try:
            name = "anywidget" if self._is_widget else "glfw"
            self._backend = importlib.import_module(f"rendercanvas.{name}")
        except ImportError as error:
            raise ImportError(
                f"a live figure needs {name} ({error}); run: pip install {name}"
            ) from error
        engine.device()  # if there is no adapter, say so before a window opens
        self.canvas = self._backend.RenderCanvas(
            size=figure._size, title=figure.title or "Shoal", max_fps=fps
        )
        self._renderer = engine.new_renderer(self.canvas)
        self._figure, self._step, self._frames, self._frame = figure, step, frames, 0
        self._error: BaseException | None = None
        self._held: tuple[Panel, float, float] | None = None
        events = "pointer_down", "pointer_move", "pointer_up", "wheel", "double_click"
        self.canvas.add_event_handler(self._follow, *events)
        self.canvas.request_draw(self._draw)

    def run(self) -> None:
        self._figure._window = self
        if self._is_widget:
            importlib.import_module("IPython.display").display(self.canvas)
            return
        try:
            self._backend.loop.run()
        finally:
            self._figure._window = None
            self.canvas.close()
        if self._error is not None:
            raise self._error

    def _draw(self) -> None:
        try:
            if self._step is not None and self._frame != self._frames:
                self._step(self._frame)
                self._frame += 1
                self.canvas.request_draw()
            elif self._step is not None:
                self._finish()
            self._figure._draw(self._renderer)
            self._renderer.flush()
        except BaseException as error:  # the canvas would log it at each frame, and go on
            self._error = error
            self._finish()
            if self._is_widget:
                raise

    def _finish(self) -> None:
        self._step = None
        if not self._is_widget:
            self._backend.loop.call_soon(self.canvas.close)

    def _follow(self, event: dict[str, Any]) -> None:
        kind, x, y = event["event_type"], event["x"], event["y"]
        if kind == "pointer_up":
            self._held = None
        elif kind == "pointer_move":
            if self._held is None:
                return
            panel, last_x, last_y = self._held
            panel.drag(x - last_x, y - last_y)
            self._held = panel, x, y
        for panel in self._figure._panels:
            if panel.rect.left <= x < panel.rect.right and panel.rect.top <= y < panel.rect.bottom:
                if kind == "pointer_down":
                    self._held = panel, x, y
                elif kind == "wheel":
                    panel.zoom(2 ** (-event["dy"] / 400), x, y)
                elif kind == "double_click":
                    panel.reset()
        self.canvas.request_draw()
