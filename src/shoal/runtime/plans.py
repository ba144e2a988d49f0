"""The most recently used executables, by target and graph."""

from collections import OrderedDict

from shoal.graph.capture import Graph
from shoal.graph.layout import check_size
from shoal.targets.forks import new_lock
from shoal.targets.interface import Executable, Target

# Bounds the cache by graph entries, since a plan's size follows its graph's. About 100 MB.
MAX_ENTRIES = 100_000
_OVERHEAD_IN_ENTRIES = 50


class PlanCache:
    def __init__(self, capacity: int = MAX_ENTRIES) -> None:
        self._capacity = capacity
        self._weight = 0
        self._lock = new_lock()
        self._executables: OrderedDict[tuple[Target, Graph], Executable] = OrderedDict()

    def executable(self, target: Target, graph: Graph) -> Executable:
        """The caller holds the target's lock, so no two threads prepare one key."""
        key = (target, graph)
        with self._lock:
            found = self._executables.pop(key, None)
            if found is not None:
                self._executables[key] = found
                return found
        for shape in {entry[3] for entry in graph.entries}:
            check_size("evaluate", shape)
        prepared = target.prepare(graph)
        with self._lock:
            self._executables[key] = prepared
            self._weight += len(graph.entries) + _OVERHEAD_IN_ENTRIES
            while self._weight > self._capacity and len(self._executables) > 1:
                (_, oldest), _ = self._executables.popitem(last=False)
                self._weight -= len(oldest.entries) + _OVERHEAD_IN_ENTRIES
        return prepared


plans = PlanCache()
