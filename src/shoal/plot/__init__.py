"""Plots of arrays from any target, in a window, a notebook or a PNG file.

>>> import shoal as sh
>>> fig = sh.plot.figure(1, 2, size=(400, 200))
>>> picture = fig[0, 0].image(sh.eye(8))
>>> curve = fig[0, 1].line([0, 1, 4, 9])
>>> picture.update(sh.ones((8, 8)))
>>> fig.to_numpy().shape
(200, 400, 3)
"""

from shoal.plot.cells import Cell
from shoal.plot.display import has_display
from shoal.plot.figures import Figure, figure
from shoal.plot.plots import Plot
from shoal.plot.shortcuts import histogram, image, line, scatter, surface, vector_field, volume

__all__ = [
    "Cell",
    "Figure",
    "Plot",
    "figure",
    "has_display",
    "histogram",
    "image",
    "line",
    "scatter",
    "surface",
    "vector_field",
    "volume",
]
