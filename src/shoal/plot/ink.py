"""Text and strokes that are placed in pixels from the top left: axes, titles and legends."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from shoal.plot.engine import pygfx

FONT_SIZE = 12
BLACK = (0.0, 0.0, 0.0, 1.0)
Point = Sequence[float]


def text_width(text: str) -> float:
    """An estimate, which is right for digits."""
    return 0.58 * FONT_SIZE * len(text)


class Ink:
    """Collects one frame's marks. Those of one style share a pygfx object, which is kept."""

    def __init__(self) -> None:
        self._scene = pygfx().Scene()
        self._nodes: dict[tuple[Any, ...], Any] = {}
        self._drawn: dict[tuple[Any, ...], list[Any]] = {}
        self._marks: dict[tuple[Any, ...], list[Any]] = defaultdict(list)

    def stroke(self, start: Point, end: Point, colour: Point = BLACK, width: float = 1) -> None:
        self._marks["stroke", width] += [(x, -y, 0, *colour) for x, y in (start, end)]

    def text(
        self, text: str, at: Point, anchor: str, size: float = FONT_SIZE, is_turned: bool = False
    ) -> None:
        if text.strip():
            x, y = round(at[0]), -round(at[1])
            place = (y, -x) if is_turned else (x, y)
            self._marks["text", anchor, size, is_turned].append((text, place))

    def render(self, renderer: Any) -> None:
        marks, self._marks = self._marks, defaultdict(list)
        for style, items in marks.items():
            if items != self._drawn.get(style):
                (self._set_strokes if style[0] == "stroke" else self._set_texts)(style, items)
                self._drawn[style] = items
        for style, node in self._nodes.items():
            node.visible = style in marks
        if marks:
            self._scene.local.y = renderer.logical_size[1]
            renderer.render(self._scene, pygfx().ScreenCoordsCamera(), flush=False)

    def _set_strokes(self, style: tuple[Any, ...], items: list[Any]) -> None:
        gfx, table = pygfx(), np.array(items, np.float32)
        if style not in self._nodes:
            material = gfx.LineSegmentMaterial(
                thickness=style[1], color_mode="vertex", aa=True, **_FLAT
            )
            self._keep(style, gfx.Line(None, material))
        geometry = gfx.Geometry(positions=table[:, :3].copy(), colors=table[:, 3:].copy())
        self._nodes[style].geometry = geometry

    def _set_texts(self, style: tuple[Any, ...], items: list[Any]) -> None:
        gfx, (_, anchor, size, is_turned) = pygfx(), style
        if style not in self._nodes:
            material = gfx.TextMaterial(color=BLACK, aa=True, weight_offset=50, **_FLAT)
            node = gfx.MultiText(material=material, anchor=anchor, font_size=size, render_order=1)
            node.local.euler_z = math.pi / 2 * is_turned
            self._keep(style, node)
        node = self._nodes[style]
        node.set_text_block_count(len(items))
        for index, (text, place) in enumerate(items):
            block = node.get_text_block(index)
            block.set_text(text)
            block.set_position(*place, 0)

    def _keep(self, style: tuple[Any, ...], node: Any) -> None:
        self._nodes[style] = node
        self._scene.add(node)


_FLAT = {"alpha_mode": "blend", "depth_test": False, "depth_write": False}
