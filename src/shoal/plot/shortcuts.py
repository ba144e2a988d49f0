"""Each kind of plot in one call, which makes a figure for it."""

import functools
import inspect
from collections.abc import Callable
from typing import Concatenate, ParamSpec

from shoal.plot.cells import Cell
from shoal.plot.figures import figure
from shoal.plot.plots import Plot

P = ParamSpec("P")


def _in_new_figure(method: Callable[Concatenate[Cell, P], Plot]) -> Callable[P, Plot]:
    @functools.wraps(method, assigned=("__name__", "__doc__"))
    def shortcut(*args: P.args, **kwargs: P.kwargs) -> Plot:
        return method(figure()[0, 0], *args, **kwargs)

    signature = inspect.signature(method)
    without_self = signature.replace(parameters=list(signature.parameters.values())[1:])
    vars(shortcut)["__signature__"] = without_self
    shortcut.__qualname__ = method.__name__
    return shortcut


image = _in_new_figure(Cell.image)
line = _in_new_figure(Cell.line)
scatter = _in_new_figure(Cell.scatter)
histogram = _in_new_figure(Cell.histogram)
surface = _in_new_figure(Cell.surface)
vector_field = _in_new_figure(Cell.vector_field)
volume = _in_new_figure(Cell.volume)
