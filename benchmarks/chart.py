"""Results as a chart: each library's speed beside the fastest peer's, on a log scale."""

import itertools
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from benchmarks.libraries import SHOALS
from benchmarks.results import Failure, Results, Row, libraries_in, mean_speed

_WIN, _LOSS, _INK = "#1f77b4", "#d1495b", "#333333"
_PEER_MARKS = (
    ("o", "#999999"),
    ("s", "#e69f00"),
    ("^", "#009e73"),
    ("D", "#cc79a7"),
    ("v", "#56b4e9"),
)
# Text stays text, and the same results give the same file.
_STYLE: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "shoal", "font.size": 9}


def draw(results: Results, path: Path) -> None:
    groups = results.groups()
    peers = [name for name in libraries_in(results.rows.values()) if name not in SHOALS]
    marks = dict(zip(peers, itertools.cycle(_PEER_MARKS))) | {"shoal-lazy": ("|", _INK)}
    with matplotlib.rc_context(_STYLE):
        height = 1.2 + 0.4 * len(groups) + 0.27 * len(results.rows)
        figure = Figure(figsize=(8, height), layout="constrained")
        heights = [len(rows) for rows in groups.values()]
        panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)
        legend: dict[str, Any] = {}
        for axes, (title, rows) in zip(panels.flat, groups.items()):
            _panel(axes, title, rows, marks)
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles))
        panels[-1, 0].set_xlabel(f"Speed relative to the fastest peer ({results.machine})")
        figure.legend(
            list(legend.values()), list(legend), loc="outside upper center", ncols=6, frameon=False
        )
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def _panel(axes: Any, title: str, rows: dict[str, Row], marks: dict[str, tuple[str, str]]) -> None:
    axes.set_xscale("log", base=2)
    axes.use_sticky_edges = False
    for y, row in enumerate(rows.values()):
        if speed := row.speed("shoal"):
            color, label = (_WIN, "shoal") if speed >= 1 else (_LOSS, "shoal, slower")
            axes.barh(y, speed - 1, left=1, height=0.6, color=color, label=label)
        for library, (marker, color) in marks.items():
            if relative := row.speed(library):
                axes.plot(relative, y, marker, color=color, markersize=6, label=library)
        failed = [name for name, cell in row.cells.items() if isinstance(cell, Failure)]
        notes = [f"{speed:.2f}x"] if speed else []
        notes += [f"{name} failed" for name in failed]
        axes.text(1.01, y, ", ".join(notes), va="center", transform=axes.get_yaxis_transform())
    mean = mean_speed(rows.values(), "shoal")
    axes.set_title(f"{title}: {mean:.2f}x as a geometric mean" if mean else title, loc="left")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.axvline(1, color=_INK, linewidth=0.8, zorder=1)
    axes.xaxis.set_major_formatter(lambda x, _: f"{x:g}x" if x >= 1 else f"1/{1 / x:g}")
    axes.grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    axes.tick_params(length=0, labelbottom=True)
    axes.spines[:].set_visible(False)
