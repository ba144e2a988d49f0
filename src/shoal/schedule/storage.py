"""Puts the groups in order and gives their arrays buffers, reusing those that are dead."""

import heapq
from collections import Counter
from collections.abc import Collection, Sequence

from shoal.graph.node import BUFFER, CONCAT, Node
from shoal.schedule.grouping import Group


def written(group: Group) -> list[int]:
    return [array for seat in group.seats for array in seat.kept]


def read_from_memory(group: Group) -> set[int]:
    return group.reads.difference(*(seat.unit.writes for seat in group.seats))


def overwritten(group: Group, nodes: Sequence[Node], numbers: dict[Node, int]) -> int | None:
    """The base of the update or scatter that this group writes in place."""
    unit = group.seats[0].unit
    node = nodes[unit.writes[0]]
    return numbers[node.args[0]] if unit.is_piece and node.kind != CONCAT else None


def in_running_order(groups: Sequence[Group], bases: Sequence[int | None]) -> list[Group]:
    """Producers first. An update waits for the other readers of its base, to avoid a copy."""
    unwritten = Counter(array for group in groups for array in written(group))
    readers: dict[int, list[Group]] = {}
    for group in groups:
        for array in read_from_memory(group):
            readers.setdefault(array, []).append(group)
    unread = {array: len(found) for array, found in readers.items()}
    waiting = [sum(array in unwritten for array in read_from_memory(group)) for group in groups]
    ready = [-group.number for group in groups if not waiting[group.number]]
    heapq.heapify(ready)
    deferred: list[int] = []
    ordered = []
    while ready or deferred:
        is_forced = not ready
        number = -heapq.heappop(ready or deferred)
        base = bases[number]
        if base is not None and unread[base] > 1 and not is_forced:
            heapq.heappush(deferred, -number)
            continue
        ordered.append(groups[number])
        for array in read_from_memory(groups[number]):
            unread[array] -= 1
            if unread[array] == 1 and deferred:
                ready, deferred = list(heapq.merge(sorted(ready), sorted(deferred))), []
        for array in written(groups[number]):
            unwritten[array] -= 1
            for reader in () if unwritten[array] else readers.get(array, ()):
                waiting[reader.number] -= 1
                if not waiting[reader.number]:
                    heapq.heappush(ready, -reader.number)
    return ordered


class Storage:
    """Buffers for arrays, handed out as the groups run."""

    def __init__(
        self,
        nodes: Sequence[Node],
        groups: Sequence[Group],
        outputs: Collection[int],
        donated: Collection[int],
    ) -> None:
        self._nodes, self._outputs, self._donated = nodes, outputs, donated
        self.buffers = {n: node.attr.number for n, node in enumerate(nodes) if node.kind == BUFFER}
        self.input_count = len(self.buffers)
        self.allocations: list[int] = []
        self._unread = Counter(array for group in groups for array in read_from_memory(group))
        self._free: list[int] = []

    def allocate(self, array: int) -> None:
        if array in self.buffers:
            return
        nbytes = self._nodes[array].nbytes
        # A result outlives the plan, and so may one that is updated in place: neither may be left
        # holding a buffer much larger than itself.
        fitting = [n for n in self._free if self.allocations[n] <= nbytes + nbytes // 8]
        if fitting:
            number = max(fitting, key=self.allocations.__getitem__)
            self._free.remove(number)
            self.allocations[number] = max(self.allocations[number], nbytes)
        else:
            number = len(self.allocations)
            self.allocations.append(nbytes)
        self.buffers[array] = self.input_count + number

    def take_over(self, array: int, base: int) -> bool:
        """Gives `array` the buffer of `base`, unless something else still needs that."""
        buffer = self.buffers[base]
        is_ours = buffer >= self.input_count or buffer in self._donated
        if not is_ours or self._unread[base] > 1 or base in self._outputs:
            return False
        self.buffers[array] = buffer
        self._unread[base] += 1  # never released
        return True

    def release(self, group: Group) -> None:
        for array in read_from_memory(group):
            self._unread[array] -= 1
            number = self.buffers[array] - self.input_count
            if not self._unread[array] and number >= 0 and array not in self._outputs:
                self._free.append(number)
