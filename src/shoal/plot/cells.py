"""One pair or triple of axes in a figure, and the plots that it can hold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from shoal.plot import inputs
from shoal.plot.colours import Colour, ColourScale, colour
from shoal.plot.meshes import Histogram, Surface
from shoal.plot.plots import Plot
from shoal.plot.points import Line, Scatter, VectorField
from shoal.plot.rasters import Image, Volume

if TYPE_CHECKING:
    from shoal.plot.figures import Figure

_TEXTS = ("title", "xlabel", "ylabel", "zlabel")
_LIMITS = ("xlim", "ylim", "zlim")
_SETTINGS = (*_TEXTS, *_LIMITS, "aspect", "axes", "colorbar", "elev", "azim")


class Cell:
    """One place in a figure's grid. Each plot added to it is drawn over the earlier ones.

    Its settings are attributes: `title`, `xlabel`, `ylabel` and `zlabel`; `xlim`, `ylim` and
    `zlim`, which follow the data while they are None; `aspect`, "equal" or "auto"; `axes` and
    `colorbar`, true or false; and in 3-D the eye's `elev` and `azim`, in degrees.

    >>> import shoal as sh
    >>> cell = sh.plot.figure()[0, 0].set(title="Squares", ylim=(0, 10))
    >>> cell.line([1, 4, 9])
    <Plot: line>
    """

    title = xlabel = ylabel = zlabel = ""
    xlim: inputs.Span | None = None
    ylim: inputs.Span | None = None
    zlim: inputs.Span | None = None
    aspect: str | None = None
    axes = True
    colorbar = False
    elev, azim = 30.0, -60.0

    def __init__(self, figure: Figure) -> None:
        self._figure = figure
        self._plots: list[Plot] = []

    @property
    def figure(self) -> Figure:
        """The figure that it is in."""
        return self._figure

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            return super().__setattr__(name, value)
        if name not in _SETTINGS:
            raise AttributeError(f"a cell has no setting {name!r}; use {', '.join(_SETTINGS)}")
        if name in _TEXTS:
            value = "" if value is None else str(value)
        elif name in _LIMITS and value is not None:
            value = inputs.span("plot", name, value)
        elif name in ("elev", "azim"):
            value = inputs.number("plot", name, value)
        elif name in ("axes", "colorbar") and value not in (False, True):
            raise TypeError(f"plot: {name} must be True or False, not {value!r}")
        elif name == "aspect" and value not in (None, "equal", "auto"):
            raise ValueError(f"plot: aspect must be 'equal' or 'auto', not {value!r}")
        super().__setattr__(name, value)
        self._figure._changed()

    def set(self, **settings: Any) -> Self:
        """Changes several settings, and returns the cell."""
        for name, value in settings.items():
            setattr(self, name, value)
        return self

    def clear(self) -> None:
        """Removes its plots, and keeps its settings."""
        self._plots = []
        self._figure._changed()

    def image(
        self,
        x: ArrayLike,
        /,
        *,
        cmap: Any = None,
        vmin: float | None = None,
        vmax: float | None = None,
        extent: tuple[float, float, float, float] | None = None,
        origin: str = "upper",
        alpha: float = 1.0,
    ) -> Plot:
        """Draws a matrix through a colour map, or rows, columns and 3 or 4 channels as they are.

        Channels run from 0 to 1, or to 255 if they are integers. NaN is blank. Row 0 is at the
        top unless `origin` is "lower". `extent` is (left, right, bottom, top).

        >>> import shoal as sh
        >>> sh.plot.image(sh.eye(8), cmap="gray", vmin=0, vmax=2)
        <Plot: image>
        """
        return self._add(Image(x, cmap, vmin, vmax, extent, origin, alpha))

    def line(
        self,
        *data: ArrayLike,
        color: Any = None,
        linewidth: float = 2.0,
        alpha: float = 1.0,
        label: str | None = None,
    ) -> Plot:
        """Joins the points `y`, or `x, y`, or `x, y, z`. One that is not finite leaves a gap.

        >>> import shoal as sh
        >>> sh.plot.line([0, 1, 2], [0, 1, 4], color="red")
        <Plot: line>
        """
        return self._add(Line(data, self._colour("line", color), linewidth, alpha), label)

    def scatter(
        self,
        *data: ArrayLike,
        c: Any = None,
        s: ArrayLike = 36.0,
        color: Any = None,
        cmap: Any = None,
        vmin: float | None = None,
        vmax: float | None = None,
        alpha: float = 1.0,
        label: str | None = None,
    ) -> Plot:
        """Draws a disc at each of `x, y`, or `x, y, z`, or the rows of one array.

        `c` has a value for each point, which `cmap` colours, or 3 or 4 channels. `s` is the square
        of the diameter in pixels, for all points or for each. `update` takes `c` and `s` too.

        >>> import shoal as sh
        >>> sh.plot.scatter([0, 1, 2], [0, 1, 4], c=[5, 6, 7], s=[25, 100, 400])
        <Plot: scatter>
        """
        if c is not None and color is not None:
            raise ValueError("scatter: both c and color are given; leave one out")
        if isinstance(c, str):
            c, color = None, c
        scale = ColourScale("scatter", cmap, vmin, vmax)
        plot = Scatter(data, c, s, self._colour("scatter", color), scale, alpha)
        if plot._values is None and any(option is not None for option in (cmap, vmin, vmax)):
            raise ValueError("scatter: cmap, vmin and vmax need a value for each point; give c=")
        return self._add(plot, label)

    def histogram(
        self,
        x: ArrayLike,
        /,
        bins: ArrayLike | str = 10,
        range: tuple[float, float] | None = None,
        *,
        density: bool = False,
        color: Any = None,
        alpha: float = 1.0,
        label: str | None = None,
    ) -> Plot:
        """Draws `sh.histogram` of the finite elements as bars.

        >>> import shoal as sh
        >>> sh.plot.histogram([1, 2, 2, 3, 3, 3], bins=3)
        <Plot: histogram>
        """
        fill = self._colour("histogram", color)
        return self._add(Histogram(x, bins, range, density, fill, alpha), label)

    def surface(
        self,
        *data: ArrayLike,
        cmap: Any = None,
        vmin: float | None = None,
        vmax: float | None = None,
        alpha: float = 1.0,
    ) -> Plot:
        """Draws the heights `z`, or `x, y, z`, lit and coloured by height. NaN leaves a hole.

        `z` is a matrix. `x` and `y` are matrices too, or have a value for each column and row.

        >>> import shoal as sh
        >>> sh.plot.surface(sh.eye(8), cmap="magma")
        <Plot: surface>
        """
        return self._add(Surface(data, ColourScale("surface", cmap, vmin, vmax), alpha))

    def vector_field(
        self,
        *data: ArrayLike,
        length: float | None = None,
        stride: int | None = None,
        color: Any = "black",
        alpha: float = 1.0,
        label: str | None = None,
    ) -> Plot:
        """Draws arrows from the matrices `u, v`, or from `x, y, u, v`, or `x, y, z, u, v, w`.

        An arrow ends at `x + length * u`; by default the longest nearly reaches its neighbour.
        Every `stride`-th is drawn; by default a grid gets at most 32 along a side.

        >>> import shoal as sh
        >>> y, x = sh.indices((9, 9)) - 4
        >>> sh.plot.vector_field(-y, x)
        <Plot: vector_field>
        """
        stroke = self._colour("vector_field", color)
        return self._add(VectorField(data, stroke, length, stride, alpha), label)

    def volume(
        self,
        x: ArrayLike,
        /,
        *,
        cmap: Any = None,
        vmin: float | None = None,
        vmax: float | None = None,
        alpha: float = 1.0,
    ) -> Plot:
        """Draws the greatest value along each line of sight. The array's axes are (z, y, x).

        The lowest quarter of the colour map fades to nothing.

        >>> import shoal as sh
        >>> sh.plot.volume(sh.indices((8, 8, 8)).sum(axis=0))
        <Plot: volume>
        """
        return self._add(Volume(x, cmap, vmin, vmax, alpha))

    @property
    def _dimensions(self) -> int:
        return self._rank if self._plots else 2

    def _colour(self, name: str, given: Any) -> Colour:
        taken = sum(isinstance(plot, Line | Scatter | Histogram) for plot in self._plots)
        return colour(name, f"C{taken % 10}" if given is None else given)

    def _add(self, plot: Plot, label: str | None = None) -> Plot:
        if self._plots and plot._dimensions != self._dimensions:
            raise ValueError(
                f"{plot._name}: this plot is {plot._dimensions}-D and the cell's others are "
                f"{self._dimensions}-D; give it a cell of its own"
            )
        plot.cell, plot._label = self, None if label is None else str(label)
        self._rank: int = plot._dimensions
        self._plots.append(plot)
        self._figure._changed()
        return plot
