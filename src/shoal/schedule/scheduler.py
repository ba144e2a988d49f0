"""The scheduler's passes, in order."""

from collections.abc import Collection, Sequence
from typing import Any

from shoal.graph.capture import Graph
from shoal.graph.node import CONCAT, Node, c_strides
from shoal.schedule import storage
from shoal.schedule.binding import copy_stage, memory_layout
from shoal.schedule.blocking import block_reductions
from shoal.schedule.crowding import Bindings, Cuts, relieve
from shoal.schedule.grouping import Group, Tiler, Unit, group_units
from shoal.schedule.partition import Partition, partition
from shoal.schedule.plan import Grid, Kernel, LibraryCall, Operand, Plan, Sweep
from shoal.schedule.statements import build_stage
from shoal.schedule.traits import gather_traits
from shoal.schedule.views import library_operand, without_reshapes


def schedule(graph: Graph, tiler: Tiler, bindings: Bindings | None = None) -> Plan:
    captured = graph.nodes()
    traits = gather_traits(captured, graph.donated)
    nodes, partials = block_reductions(
        captured, traits, tiler.rows_per_block, tiler.terms_per_block
    )
    outputs = [without_reshapes(captured[entry]) for entry in graph.outputs]
    cuts = Cuts()
    while True:
        cut = partition(nodes, outputs, partials, graph.donated, traits, tiler.row_sharing, cuts)
        if bindings is None or not relieve(cut.drafts, nodes, traits, bindings, cuts):
            break
    numbers = {node: number for number, node in enumerate(nodes)}
    entries = {node: entry for entry, node in enumerate(captured)}
    units = _units(cut, numbers, entries)
    groups = group_units(units, nodes, {numbers[node] for node in cut.in_memory}, tiler)
    writer = _PlanWriter(nodes, numbers, cut, partials, tiler)
    return writer.write(groups, [numbers[node] for node in outputs], graph.donated)


def _units(cut: Partition, numbers: dict[Node, int], entries: dict[Node, int]) -> list[Unit]:
    units = []
    for draft in cut.drafts:
        own = [entries[node] for node in draft.nodes if node in entries]
        unit = Unit.of_stage(build_stage(draft, numbers), draft.level, draft.is_piece, own)
        written = draft.stores[0][0]
        unit.ends_kernel = written in cut.links
        if draft.is_piece and written.kind != CONCAT:
            unit.reads.setdefault(numbers[written.args[0]], [])
        units.append(unit)
    for node, level in cut.calls.items():
        operands = (numbers[library_operand(arg).base] for arg in node.args)
        reads: dict[int, list[Any]] = {array: [] for array in operands}
        units.append(Unit(None, [numbers[node]], reads, level, entries=[entries[node]]))
    return units


class _PlanWriter:
    def __init__(
        self,
        nodes: Sequence[Node],
        numbers: dict[Node, int],
        cut: Partition,
        partials: Collection[Node],
        tiler: Tiler,
    ) -> None:
        self.nodes, self.numbers, self.tiler = nodes, numbers, tiler
        self.reasons = {numbers[node]: reason for node, reason in cut.reasons.items()}
        self.partials = {numbers[node] for node in partials}

    def write(self, groups: list[Group], outputs: list[int], donated: Collection[int]) -> Plan:
        bases = [storage.overwritten(group, self.nodes, self.numbers) for group in groups]
        self.memory = memory = storage.Storage(self.nodes, groups, outputs, donated)
        for array, node in enumerate(self.nodes):
            if 0 in node.shape:
                memory.allocate(array)
        launches: list[tuple[list[Group], list[Sweep | Grid | LibraryCall]]] = []
        for group in storage.in_running_order(groups, bases):
            if not launches or not self.continues(launches[-1][0][-1], group):
                launches.append(([], []))
            launches[-1][0].append(group)
            launches[-1][1].extend(self.steps(group, bases[group.number]))
            memory.release(group)
        kernels = tuple(self.kernel(*launch) for launch in launches)
        results = tuple(memory.buffers[array] for array in outputs)
        return Plan(kernels, memory.input_count, tuple(memory.allocations), results)

    def continues(self, previous: Group, group: Group) -> bool:
        """Whether the group finishes a reduction, or adds a piece to an array, just begun."""
        before, now = previous.seats[0].unit, group.seats[0].unit
        if before.is_piece and now.is_piece:
            return before.writes == now.writes or before.writes[0] in now.reads
        return not group.reads.isdisjoint(self.partials.intersection(storage.written(previous)))

    def steps(self, group: Group, base: int | None) -> list[Sweep | Grid | LibraryCall]:
        nodes, memory, unit = self.nodes, self.memory, group.seats[0].unit
        array = unit.writes[0]
        is_in_place = base is not None and not unit.reads[base] and memory.take_over(array, base)
        for written in storage.written(group):
            memory.allocate(written)
        if unit.stage is None:
            return [self.library_call(nodes[array])]
        if len(group.seats) > 1:
            return [self.tiler.together(group, nodes, memory.buffers)]
        layouts = {
            n: memory_layout(nodes[n], memory.buffers[n]) for n in (*unit.reads, *unit.writes)
        }
        sweep = self.tiler.alone(unit.stage, layouts)
        if base is None or is_in_place:
            return [sweep]
        copy = copy_stage(array, base, nodes[array].shape, nodes)
        return [self.tiler.alone(copy, layouts), sweep]

    def library_call(self, node: Node) -> LibraryCall:
        def operand(arg: Node, base: Node, offset: int, strides: tuple[int, ...]) -> Operand:
            buffer = self.memory.buffers[self.numbers[base]]
            return Operand(buffer, arg.dtype, arg.shape, offset, strides)

        operands = tuple(operand(arg, *library_operand(arg)) for arg in node.args)
        return LibraryCall(node.attr, operands, operand(node, node, 0, c_strides(node.shape)))

    def kernel(self, groups: list[Group], steps: list[Sweep | Grid | LibraryCall]) -> Kernel:
        written = dict.fromkeys(array for group in groups for array in storage.written(group))
        read = set[int]().union(*map(storage.read_from_memory, groups)).difference(written)
        final = [array for array in written if array not in self.partials] or list(written)
        entries = {entry for group in groups for seat in group.seats for entry in seat.unit.entries}
        sweeps = tuple(step for step in steps if not isinstance(step, LibraryCall))
        return Kernel(
            steps[0] if isinstance(steps[0], LibraryCall) else sweeps,
            tuple(sorted(entries)),
            sum(self.nodes[array].nbytes for array in read),
            sum({self.memory.buffers[a]: self.nodes[a].nbytes for a in final}.values()),
            ", and ".join(dict.fromkeys(self.reasons[array] for array in final)),
        )
