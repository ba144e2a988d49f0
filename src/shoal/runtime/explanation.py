"""`explain`: what an evaluation would run, without running it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from shoal.graph.capture import capture
from shoal.graph.node import PARAMETER, Node
from shoal.graph.site import Site, describe
from shoal.runtime.blame import blaming, sites_of
from shoal.runtime.custom import lift
from shoal.runtime.loops import SplitGraph
from shoal.targets.interface import KernelOutline, Spread, Target

_MAX_PRINTED_LINES = 12


@dataclass(frozen=True)
class ExplainedKernel:
    name: str
    source: str
    lines: tuple[str, ...]
    bytes_read: int
    bytes_written: int
    why_stored: str
    spread: Spread | None = None  # on a cluster

    def __str__(self) -> str:
        lines = list(self.lines[:_MAX_PRINTED_LINES])
        if len(self.lines) > len(lines):
            lines.append(f"and {len(self.lines) - len(lines)} more lines")
        traffic = (
            f"reads {format_bytes(self.bytes_read)}, writes {format_bytes(self.bytes_written)}"
        )
        lines[:0] = _describe_spread(self.spread) if self.spread else []
        return "\n  ".join([f"{self.name}: {traffic}", *lines, f"stored because {self.why_stored}"])


@dataclass(frozen=True, repr=False)
class Explanation:
    target: str
    kernels: list[ExplainedKernel]

    def __repr__(self) -> str:
        heading = f"{_counted(len(self.kernels), 'kernel')} on {self.target}"
        return "\n".join([heading, *(f"{n}. {k}" for n, k in enumerate(self.kernels, 1))])


def format_bytes(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _describe_spread(spread: Spread) -> list[str]:
    grid, largest = tuple(map(len, spread.chunks)), tuple(map(max, spread.chunks))
    is_even = all(len(set(extents)) == 1 for extents in spread.chunks)
    chunks = f"{_counted(math.prod(grid), 'chunk')} of {'' if is_even else 'up to '}{largest}"
    if sum(count > 1 for count in grid) > 1:
        chunks += f", in a grid of {grid}"
    reaches = [
        f"{before} before and {after} after on axis {axis}"
        for axis, (before, after) in enumerate(spread.halo)
        if before or after
    ]
    halo = f"halo of {', '.join(reaches)}" if reaches else "no halo"
    if spread.steps > 1:
        halo += f"; {spread.steps} stencil steps share one exchange"
    moved = f"{format_bytes(spread.bytes_moved)} moved between chunks"
    if spread.bytes_moved:
        moved += f" (about {format_bytes(spread.bytes_sent)} between workers)"
    if spread.bytes_from_files:
        moved += f", {format_bytes(spread.bytes_from_files)} read from files"
    return [f"{_counted(spread.tasks, 'task')}, {chunks}", halo, moved]


def explain(nodes: Sequence[Node], home: Target, target: Target) -> Explanation:
    with home.lock:
        pending = [node for node in dict.fromkeys(nodes) if node.buffer is None]
        captured = capture(pending)
        stand_ins: dict[Node, Node] = {}
        pending = lift(pending, stand_ins) if captured.results else pending
    if captured.results:
        parameters = [*(x for x in captured.inputs if x.kind is PARAMETER), *stand_ins.values()]
        parts = [(p.outline(target), p.sites) for p in SplitGraph(pending, parameters).parts]
    else:
        inputs = [leaf.buffer or leaf.attr for leaf in captured.inputs]
        graph, sites = captured.graph(pending), sites_of(captured)
        with blaming(sites):
            parts = [(target.outline_with(graph, inputs, bytes(captured.scalars)), sites)]
    return Explanation(target.name, [kernel for part in parts for kernel in _kernels(*part)])


def _kernels(outlines: list[KernelOutline], sites: dict[int, Site]) -> list[ExplainedKernel]:
    kernels = []
    for outline in outlines:
        own_sites = dict.fromkeys(sites[entry] for entry in outline.entries if entry in sites)
        kernels.append(
            ExplainedKernel(
                outline.name,
                outline.source,
                tuple(dict.fromkeys(map(describe, own_sites))),
                outline.bytes_read,
                outline.bytes_written,
                outline.why_stored,
                outline.spread,
            )
        )
    return kernels
