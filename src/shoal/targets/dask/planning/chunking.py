"""Chooses chunks."""

from shoal.graph.node import Shape
from shoal.targets.dask.planning.plan import Chunks, Settings


def default_chunks(shape: Shape, itemsize: int, settings: Settings) -> Chunks:
    """For an array that is uploaded, or whose readers are not known yet."""
    raise NotImplementedError
