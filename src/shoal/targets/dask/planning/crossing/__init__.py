"""A rule for each kind of node that crosses chunks. `seam.py` says what a rule may use."""

from shoal.graph import node as kinds
from shoal.graph.node import Node
from shoal.targets.dask.planning.crossing import calls, products, reductions, scans, scatters
from shoal.targets.dask.planning.local import PRODUCTS
from shoal.targets.dask.planning.seam import Passes


def distribute(node: Node, passes: Passes) -> Node:
    """The same value, from passes over chunks. Raises `UnsupportedError` if there is no way."""
    match node.kind:
        case kinds.REDUCE:
            return reductions.distribute(node, passes)
        case kinds.SCAN:
            return scans.distribute(node, passes)
        case kinds.SCATTER:
            return scatters.distribute(node, passes)
        case kinds.CALL if node.attr.name in PRODUCTS:
            return products.distribute(node, passes)
    return calls.distribute(node, passes)
