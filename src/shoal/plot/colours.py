"""Colours, colour maps, and where values fall in them."""

import importlib.util
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import shoal as sh
from shoal.array.handle import Array
from shoal.plot import inputs
from shoal.plot.engine import pygfx

Colour: TypeAlias = tuple[float, ...]  # sRGB and alpha, from 0 to 1

# Tableau's ten, which are Matplotlib's "C0" to "C9".
CYCLE = "#1f77b4 #ff7f0e #2ca02c #d62728 #9467bd #8c564b #e377c2 #7f7f7f #bcbd22 #17becf"
_LEVELS = 256
_OWN_MAPS = ("viridis", "plasma", "inferno", "magma", "cividis")


def colour(name: str, value: Any) -> Colour:
    cycle = {f"C{index}": code for index, code in enumerate(CYCLE.split())}
    try:
        if isinstance(value, str):
            return tuple(pygfx().Color(cycle.get(value, value)).rgba)
        channels = [float(channel) for channel in value]
        if len(channels) in (3, 4) and all(0 <= channel <= 1 for channel in channels):
            return (*channels, 1.0)[:4]
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"{name}: {value!r} is not a colour; give a name, '#rrggbb', or 3 or 4 numbers from 0 to 1"
    )


class ColourScale:
    """A colour map, and the values at its ends. An end that is None follows the data."""

    def __init__(self, name: str, cmap: Any, vmin: float | None, vmax: float | None) -> None:
        self.table = _table(name, "viridis" if cmap is None else cmap)
        self.vmin = None if vmin is None else inputs.number(name, "vmin", vmin)
        self.vmax = None if vmax is None else inputs.number(name, "vmax", vmax)
        if self.vmin is not None and self.vmax is not None and self.vmin > self.vmax:
            raise ValueError(
                f"{name}: vmin={vmin} is above vmax={vmax}; swap them, and end the name of the "
                "colour map with '_r' to reverse it"
            )

    def texture(self) -> Any:
        """The table, and after it the blank that NaN gets."""
        gfx, table = pygfx(), np.vstack([self.table, np.zeros(4)]).astype(np.float32)
        return gfx.TextureMap(gfx.Texture(table, dim=1), filter="nearest", wrap="clamp")

    def coordinates(self, x: Array, nan_is_blank: bool = True) -> Array:
        """Where each value is in `texture`. The host reads nothing, not even the ends."""
        x = inputs.floats(x)
        least, greatest = inputs.finite_ends(x)
        low = least if self.vmin is None else self.vmin
        high = greatest if self.vmax is None else self.vmax
        width = high * 0.5 - low * 0.5  # halves cannot overflow
        ramp = (x * 0.5 - low * 0.5) / width * _LEVELS
        is_high = (x > low) | (x == np.inf)
        level = sh.where(sh.isfinite(x) & (width > 0), ramp, is_high.astype(x.dtype) * _LEVELS)
        level = sh.clip(sh.floor(level), 0, _LEVELS - 1).astype(sh.float32)
        if nan_is_blank:
            level = sh.where(sh.isnan(x), _LEVELS, level)
        return (level + 0.5) / (_LEVELS + 1)

    def span(self, x: Array) -> inputs.Span:
        """The values at the ends, for a colour bar."""
        if self.vmin is not None and self.vmax is not None:
            return self.vmin, self.vmax
        low, high = inputs.finite_span(x) or (0.0, 1.0)
        if self.vmin is not None:
            return self.vmin, max(high, self.vmin)
        return (low, high) if self.vmax is None else (min(low, self.vmax), self.vmax)


def rgba(x: Array, low: float | None = None, high: float | None = None) -> Array:
    """Three or four channels as four from 0 to 1. Integers end at 255, and NaN is blank."""
    white = 255 if x.dtype.kind in "iu" else 1
    low, high = low or 0, white if high is None else high
    x = x.astype(sh.float32)
    channels = [(x[..., index] - low) / max(high - low, 1e-30) for index in range(3)]
    alpha = x[..., 3] / white if x.shape[-1] == 4 else sh.ones_like(channels[0])
    channels.append(sh.where(sh.isnan(x).any(axis=-1), 0, alpha))
    return sh.clip(sh.nan_to_num(sh.stack(channels, axis=-1)), 0, 1)


def _table(name: str, cmap: Any) -> NDArray[Any]:
    if isinstance(cmap, str):
        table = _named_table(name, cmap.removesuffix("_r"))
        return table[::-1] if cmap.endswith("_r") else table
    if callable(cmap):  # as Matplotlib's are
        cmap = cmap((np.arange(_LEVELS) + 0.5) / _LEVELS)
    if not hasattr(cmap, "__len__") or len(cmap) < 2:
        raise ValueError(f"{name}: cmap must be a name, or two or more colours, not {cmap!r}")
    stops = np.array([colour(name, stop) for stop in cmap])
    at = np.linspace(0, len(stops) - 1, _LEVELS)
    return np.stack([np.interp(at, np.arange(len(stops)), channel) for channel in stops.T], axis=1)


def _named_table(name: str, cmap: str) -> NDArray[Any]:
    if cmap in ("gray", "grey"):
        return _table(name, ["black", "white"])
    if cmap in _OWN_MAPS:
        return np.array(getattr(pygfx().cm, cmap).texture.data)
    if importlib.util.find_spec("matplotlib"):
        from matplotlib import colormaps

        if cmap in colormaps:
            return _table(name, colormaps[cmap])
    raise ValueError(
        f"{name}: there is no colour map {cmap!r}; use gray, {', '.join(_OWN_MAPS)}, a list of "
        "colours, or one of Matplotlib's if that is installed"
    )
