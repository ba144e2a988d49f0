"""Makes a plan.

A node that crosses chunks, such as a reduction along a chunked axis, ends a **pass** over the
data. Its rule replaces it with stored arrays and local nodes. Those that do not depend on each
other share a pass. What is left is computed box by box, in as few groups as the halos allow.
"""

from collections.abc import Collection, Sequence

from shoal.errors import UnsupportedError
from shoal.graph import layout
from shoal.graph.capture import Graph
from shoal.graph.node import BUFFER, REINDEX, Node
from shoal.targets.boxes import Chunks
from shoal.targets.dask.planning.crossing import distribute
from shoal.targets.dask.planning.groups import GroupBuilder
from shoal.targets.dask.planning.plan import Layout, Plan, Settings
from shoal.targets.dask.planning.sizing import crosses_chunks
from shoal.targets.dask.planning.traits import VIEWS, TraitTable, own_work
from shoal.targets.failures import LateError

_WORTH_STORING = 40  # operations for each element cost as much as storing it

_RESULT = "it is a result"
_TOO_LARGE = "a task could not compute a whole chunk of the file"
_SHARED = "several passes read it"


def make_plan(
    graph: Graph,
    inputs: Sequence[Layout],
    settings: Settings,
    wanted: Sequence[Chunks | None] = (),
) -> Plan:
    """`inputs` are by number. `wanted` fixes the chunks of outputs, as a file to write may.

    What cannot be distributed raises a `LateError` that holds an `UnsupportedError`.
    """
    nodes = graph.nodes()
    origins = {node: entry for entry, node in enumerate(nodes)}
    builder = GroupBuilder(inputs, settings, origins)
    outputs = [nodes[entry] for entry in graph.outputs]
    fixed = {n: chunks for n, chunks in enumerate(wanted) if chunks is not None}
    passes = _passes(nodes, TraitTable(inputs, settings), settings)
    shared = _shared(nodes, passes, outputs, builder)
    for number, crossing in enumerate(passes):
        builder.store_now(dict.fromkeys(shared[number], _SHARED))
        for node in crossing:
            _replace(node, _distributed(node, origins[node], builder), origins)
        builder.end_rules()

    def needs_copy(node: Node, chunks: Chunks | None) -> bool:
        if node.kind != BUFFER:
            return chunks is not None
        array = node.attr.number
        return array < len(inputs) or chunks not in (None, builder.arrays[array].chunks)

    teams: dict[Chunks | None, dict[Node, str]] = {None: {}}
    for number, node in enumerate(outputs):
        if number in fixed and not builder.can_compute(node, fixed[number]):
            builder.store_now({node: _TOO_LARGE})
        if needs_copy(node, fixed.get(number)):
            # A node of its own, so that no other group can store it in other chunks.
            outputs[number] = _same_as(node)
            origins[outputs[number]] = origins[node]
        teams.setdefault(fixed.get(number), {})[outputs[number]] = _RESULT
    for chunks, team in teams.items():
        builder.store_now(team, chunks)
    return builder.plan(outputs)


def _passes(nodes: Sequence[Node], traits: TraitTable, settings: Settings) -> list[list[Node]]:
    """The nodes that cross chunks, each as early as it can be."""
    passes: list[list[Node]] = []
    after: dict[Node, int] = {}  # how many passes it waits for
    for node in nodes:
        after[node] = max((after[arg] for arg in node.args), default=0)
        if 0 not in node.shape and crosses_chunks(node, traits, settings):
            if after[node] == len(passes):
                passes.append([])
            passes[after[node]].append(node)
            after[node] += 1
    return passes


def _shared(
    nodes: Sequence[Node],
    passes: Sequence[Sequence[Node]],
    outputs: Collection[Node],
    builder: GroupBuilder,
) -> list[list[Node]]:
    """For each pass, what is stored before it, because a later pass needs that too.

    What is cheap, or too large for the workers, is computed again instead.
    """
    own_pass = {node: number for number, crossing in enumerate(passes) for node in crossing}
    work: dict[Node, int] = {}
    for node in nodes:
        beneath = max((work[arg] for arg in node.args), default=0)
        work[node] = 0 if node in own_pass else beneath + own_work(node)
    results = set(outputs)
    needed = dict.fromkeys(results, (len(passes), len(passes)))  # the first and the last pass
    shared: list[list[Node]] = [[] for _ in passes]
    for node in reversed(nodes):
        if node not in needed or 0 in node.shape:
            continue
        first, last = needed[node]
        is_costly = work[node] > _WORTH_STORING and node.kind not in VIEWS
        if node in own_pass:
            first = last = own_pass[node]
        elif first < last and (is_costly or node in results) and builder.fits(node.nbytes):
            shared[first].append(node)
            last = first
        for arg in node.args:
            earliest, latest = needed.get(arg, (first, last))
            needed[arg] = min(first, earliest), max(last, latest)
    return shared


def _distributed(node: Node, entry: int, builder: GroupBuilder) -> Node:
    builder.begin_rule(entry)
    try:  # on a copy, because the rule's `finish` is called after the node has been replaced
        return distribute(Node(node.kind, node.attr, node.args, node.shape, node.dtype), builder)
    except UnsupportedError as error:
        raise LateError(entry, error) from None


def _replace(node: Node, replacement: Node, origins: dict[Node, int]) -> None:
    made = [replacement]
    while made:
        if (each := made.pop()) not in origins:
            origins[each] = origins[node]
            made += each.args
    if replacement.kind != BUFFER:
        replacement = _same_as(replacement)
    node.kind, node.attr, node.args = replacement.kind, replacement.attr, replacement.args


def _same_as(node: Node) -> Node:
    return Node(REINDEX, layout.ALONG[: len(node.shape)], (node,), node.shape, node.dtype)
