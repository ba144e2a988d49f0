"""All that another package needs to add a target. `docs/targets.md` is the manual."""

from shoal.targets.accuracy import Accuracy
from shoal.targets.backend.contract import Backend, Graph, Node

__all__ = ["Accuracy", "Backend", "Graph", "Node"]
