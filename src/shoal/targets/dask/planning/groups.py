"""Builds a plan's groups. A node that has been stored becomes a BUFFER, in place."""

from collections.abc import Mapping, Sequence

from shoal.graph import layout
from shoal.graph.capture import Input
from shoal.graph.node import BUFFER, Node, Shape
from shoal.targets.boxes import Chunks, one_chunk
from shoal.targets.dask.planning import cutting
from shoal.targets.dask.planning.jobs import GroupWriter, Job, grid_of, probes
from shoal.targets.dask.planning.plan import Group, Layout, Plan, Settings
from shoal.targets.dask.planning.seam import Blocks, Finish, in_order
from shoal.targets.dask.planning.sizing import choose_chunks, demand, group_demand
from shoal.targets.dask.planning.traits import TraitTable

_TASK_SHARE = 4  # a task aims for a quarter of its memory
_MAX_SHARING_JOBS = 16


class GroupBuilder:
    """It is the `Passes` that rules are given."""

    def __init__(
        self, inputs: Sequence[Layout], settings: Settings, origins: dict[Node, int]
    ) -> None:
        self.settings, self.arrays, self._origins = settings, list(inputs), origins
        self.traits = TraitTable(self.arrays, settings)
        total = settings.workers * settings.memory
        held = sum(array.nbytes for array in inputs if not array.is_lazy)
        # Half the memory is for stored arrays, and a time step holds two.
        spare = max(total // 2 - held, total // 16) // 2
        self._room = cutting.Room(max(1, settings.memory // _TASK_SHARE), spare)
        self._writer = GroupWriter(self.traits, origins, settings.memory)
        self._groups: list[Group] = []
        self._rules: list[tuple[int, list[Job]]] = []  # each one's entry, and its jobs

    def chunks_for(self, nodes: Sequence[Node], whole_axes: Sequence[int] = ()) -> Chunks:
        return choose_chunks(nodes, whole_axes, self.traits, self.settings, self._room)

    def fits(self, nbytes: int) -> bool:
        return nbytes <= self._room.stored

    def can_compute(self, node: Node, chunks: Chunks) -> bool:
        """Whether tasks have the memory to compute it in chunks that were not chosen for it."""
        if 0 in node.shape:
            return True
        return group_demand([node], chunks, self.traits, self._room).nbytes <= 2 * self._room.task

    def blockwise(
        self, operands: Sequence[tuple[Node, Blocks]], finish: Finish, results: Blocks, why: str
    ) -> list[Node]:
        blocks = [
            Node(BUFFER, None, (), tuple(own[0] for own in chunks), node.dtype)
            for node, (chunks, _) in operands
        ]
        shape = tuple(map(sum, results.chunks))
        made = [Node(BUFFER, None, (), shape, node.dtype) for node in finish(*blocks)]
        for node in made:
            node.attr = Input(self._new_array(node, results.chunks))
        origin, jobs = self._rules[-1]
        jobs.append(Job(operands, finish, results, [n.attr.number for n in made], why, origin))
        return made

    def store(self, node: Node, why: str, chunks: Chunks | None = None) -> Node:
        blocks = in_order(chunks or self.chunks_for([node]))
        return self.blockwise([(node, blocks)], _unchanged, blocks, why)[0]

    def begin_rule(self, entry: int) -> None:
        self._rules.append((entry, []))

    def end_rules(self) -> None:
        """Makes the groups of rules that do not depend on each other. Those on one grid share."""
        rules, self._rules = [jobs for _, jobs in self._rules], []
        for turn in range(max(map(len, rules), default=0)):
            alike: dict[object, list[list[Job]]] = {}
            for job in (jobs[turn] for jobs in rules if turn < len(jobs)):
                key = tuple(extents[0] for extents in grid_of([job]))
                teams = alike.setdefault(key, [])
                if teams and self._can_share([*teams[-1], job]):
                    teams[-1].append(job)
                else:
                    teams.append([job])
            for team in (team for teams in alike.values() for team in teams):
                while found := cutting.cuts(probes(team)[0], self.traits, self._room):
                    self.store_now(found)
                self._groups.append(self._writer.group(team))

    def store_now(self, reasons: Mapping[Node, str], chunks: Chunks | None = None) -> None:
        """Nodes of one shape share a group. Whatever must be stored before them is."""
        stack = [(each, chunks) for each in self._by_shape(reasons)]
        while stack:
            reasons, chunks = stack.pop()
            if not (nodes := [node for node in reasons if node.kind != BUFFER]):
                continue
            chunks = chunks or self.chunks_for(nodes)
            blocks, why = (
                in_order(chunks),
                ", and ".join(dict.fromkeys(map(reasons.__getitem__, nodes))),
            )
            origin = self._origins.get(nodes[-1], 0)
            job = Job([(node, blocks) for node in nodes], _unchanged, blocks, (), why, origin)
            if 0 in nodes[0].shape:
                empty = [layout.full(node.shape, 0, node.dtype) for node in nodes]
                job = job._replace(operands=(), finish=empty.copy)
            elif found := cutting.cuts(probes([job])[0], self.traits, self._room):
                stack += [(reasons, chunks), *((each, None) for each in self._by_shape(found))]
                continue
            arrays = [self._new_array(node, chunks) for node in nodes]
            self._groups.append(self._writer.group([job._replace(arrays=arrays)]))
            for node, array in zip(nodes, arrays):
                node.kind, node.attr, node.args = BUFFER, Input(array), ()
                self.traits.refresh(node)

    def plan(self, outputs: Sequence[Node]) -> Plan:
        arrays = tuple(node.attr.number for node in outputs)
        return Plan(tuple(self.arrays), tuple(self._writer.programs), tuple(self._groups), arrays)

    def _by_shape(self, reasons: Mapping[Node, str]) -> list[dict[Node, str]]:
        """The earliest last."""
        alike: dict[Shape, dict[Node, str]] = {}
        for node in sorted(reasons, key=lambda node: self.traits[node].number):
            alike.setdefault(node.shape, {})[node] = reasons[node]
        return list(reversed(alike.values()))

    def _new_array(self, node: Node, chunks: Chunks) -> int:
        chunks = one_chunk(node.shape) if 0 in node.shape else chunks
        self.arrays.append(Layout(node.shape, node.dtype.char, chunks))
        return len(self.arrays) - 1

    def _can_share(self, jobs: Sequence[Job]) -> bool:
        if len(jobs) > _MAX_SHARING_JOBS:
            return False
        return demand(probes(jobs)[0].roots, self.traits).nbytes <= 2 * self._room.task


def _unchanged(*blocks: Node) -> Sequence[Node]:
    return blocks
