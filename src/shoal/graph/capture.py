"""Flattens pending nodes into a `Graph`: plain, hashable data that is the key of a plan.

Equal computations become one entry and unreachable ones none. The contents of buffers, the values
of constants and the user's lines stay outside it, so that they can change without a new plan.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from shoal.graph import dtypes
from shoal.graph.constants import SLOT_BYTES, constant, value_of
from shoal.graph.node import BUFFER, CONSTANT, PARAMETER, RESULT, Node, Shape

# A node's kind, attr, the positions of its args, its shape and its dtype's character.
Entry: TypeAlias = tuple[str, Any, tuple[int, ...], Shape, str]

_DTYPES: dict[str, dtypes.DType] = {dtype.char: dtype for dtype in dtypes.ALL}
# With a known integer as their second operand, these compile to far cheaper code.
_CHEAPER_WITH_LITERAL = frozenset(
    ("floor_divide", "remainder", "fmod", "pow", "bitwise_left_shift", "bitwise_right_shift")
)


class Input(NamedTuple):
    """The attr of a BUFFER entry."""

    number: int
    strides: Shape | None = None


class Scalar(NamedTuple):
    """The attr of a CONSTANT entry."""

    slot: int
    hint: float | None = None  # its value, when that is worth compiling in


class Graph(NamedTuple):
    entries: tuple[Entry, ...]  # each after its args
    outputs: tuple[int, ...]
    donated: tuple[int, ...] = ()  # inputs that nothing else can see, which a plan may overwrite

    def nodes(self) -> list[Node]:
        """Fresh nodes, one for each entry."""
        nodes: list[Node] = []
        for kind, attr, args, shape, char in self.entries:
            nodes.append(Node(kind, attr, tuple([nodes[a] for a in args]), shape, _DTYPES[char]))
        return nodes


@dataclass(slots=True)
class Capture:
    entries: list[Entry] = field(default_factory=list)
    positions: dict[Node, int] = field(default_factory=dict)  # each node after its args
    inputs: list[Node] = field(default_factory=list)  # stored nodes and parameters
    results: list[Node] = field(default_factory=list)  # the pending RESULT nodes, in order
    scalars: bytearray = field(default_factory=bytearray)
    variable_bytes: int = 0  # of the scalars, those that stand for parameters

    def graph(self, outputs: Sequence[Node], donated: tuple[int, ...] = ()) -> Graph:
        return Graph(tuple(self.entries), tuple([self.positions[n] for n in outputs]), donated)

    def add_constant(self, node: Node, is_hinted: bool) -> int:
        attr = Scalar(len(self.scalars) // SLOT_BYTES, value_of(node) if is_hinted else None)
        self.scalars += node.attr
        self.entries.append((CONSTANT, attr, (), (), node.dtype.char))
        return len(self.entries) - 1


def capture(
    roots: Sequence[Node], arrays: Sequence[Node] = (), scalars: Sequence[Node] = ()
) -> Capture:
    """`arrays` and `scalars` are parameters. They become the first inputs and scalars."""
    result = Capture()
    for node in scalars:
        result.positions[node] = result.add_constant(constant(0, node.dtype), is_hinted=False)
    result.variable_bytes = len(result.scalars)
    entries, positions = result.entries, result.positions
    shared: dict[tuple[Any, ...], int] = {}
    stack = [*roots[::-1], *arrays[::-1]]
    while stack:
        node = stack[-1]
        if node in positions:
            stack.pop()
            continue
        # Constants are told apart by value here, but each use gets a slot of its own: otherwise
        # two scalars that happen to be equal would change the graph.
        args: list[Any] = []
        has_constant = False
        for arg in node.args:
            if arg.kind is CONSTANT:
                args.append((arg.attr, arg.dtype.char))
                has_constant = True
            elif arg in positions:
                args.append(positions[arg])
            else:
                stack += [a for a in node.args[::-1] if a.kind is not CONSTANT]
                break
        else:
            stack.pop()
            if node.buffer is not None or node.kind is PARAMETER:
                attr = Input(len(result.inputs), node.buffer.strides if node.buffer else None)
                result.inputs.append(node)
                positions[node] = len(entries)
                entries.append((BUFFER, attr, (), node.shape, node.dtype.char))
                continue
            if node.kind is CONSTANT:
                positions[node] = result.add_constant(node, is_hinted=False)
                continue
            if node.kind is RESULT:
                result.results.append(node)
            entry = key = (node.kind, node.attr, tuple(args), node.shape, node.dtype.char)
            position = shared.get(key)
            if position is None:
                if has_constant:
                    hinted = _hinted_operand(node)
                    for n, arg in enumerate(node.args):
                        if arg.kind is CONSTANT:
                            args[n] = result.add_constant(arg, n == hinted)
                    entry = (node.kind, node.attr, tuple(args), node.shape, key[4])
                position = shared[key] = len(entries)
                entries.append(entry)
            positions[node] = position
    return result


def _hinted_operand(node: Node) -> int | None:
    return 1 if node.dtype.kind in "iu" and node.operation in _CHEAPER_WITH_LITERAL else None
