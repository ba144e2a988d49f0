"""Names for a circuit's ports, as near to the user's as VHDL allows."""

from shoal.graph.node import CONSTANT, Node
from shoal.targets.fpga.circuit import Bindings
from shoal.targets.fpga.vhdl.names import Names, is_identifier, stem_of

_SIGNALS = ("tdata", "tvalid", "tready", "tlast")


class PortNames:
    def __init__(self, entity: str) -> None:
        self._names = Names()
        self._names.fresh(entity)

    def plain(self, text: str) -> str:
        return self._names.fresh(text)

    def stream(self, text: str) -> str:
        """A prefix. It may be a reserved word, since it is never used alone."""
        stem = stem_of(text)
        name, count = text if is_identifier(f"{text}_tready") else stem, 0
        while any(self._names.fresh(f"{name}_{s}") != f"{name}_{s}" for s in _SIGNALS):
            count += 1
            name = f"{stem}_{count}"
        return name


def scalar_name(node: Node, bindings: Bindings) -> str:
    if node.kind == CONSTANT:
        return bindings.scalar_names[node.attr.slot]
    return bindings.input_names[node.attr.number]
