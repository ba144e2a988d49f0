"""Matplotlib draws a Shoal array as it draws the same NumPy array."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import shoal as sh

Y, X = np.mgrid[:4, :5].astype(np.float32)
Z = np.random.default_rng(0).random((4, 5), np.float32)
CALLS = {
    "imshow": (Z,),
    "plot": (X[0], Z[0]),
    "scatter": (X[0], Z[0], Z[1] * 90, Z[2]),
    "hist": (Z[0],),
    "contour": (X, Y, Z),
    "quiver": (X, Y, Z, -Z),
    "pcolormesh": (X, Y, Z),
    "bar": (X[0], Z[0]),
    "plot_surface": (X, Y, Z),
}


def drawn(name, arrays):
    canvas = FigureCanvasAgg(Figure(figsize=(1, 1)))
    axes = canvas.figure.add_subplot(projection="3d" if name == "plot_surface" else None)
    axes.set_axis_off()
    getattr(axes, name)(*arrays)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


@pytest.mark.parametrize("name", CALLS)
def test_the_pixels_are_those_of_numpy_arrays(name):
    expected = drawn(name, CALLS[name])
    assert expected.min() < 255
    for device in ("cpu", "webgpu"):
        found = drawn(name, [sh.asarray(a, device=device) for a in CALLS[name]])
        np.testing.assert_array_equal(found, expected, err_msg=device)
