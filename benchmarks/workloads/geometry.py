"""Points and graphs, whose arrays are not read in the order that they are stored."""

import numpy as np

from benchmarks.workload import Array, Data, Host, Namespace, Workload


def point_cloud(xp: Namespace, points: Array, rotation: Array, offset: Array) -> tuple[Array, ...]:
    """Moves (N, 3) points into a sensor's frame, and gives their bearings and bounding box."""
    moved = points @ rotation.T + offset
    bearings = moved / xp.sqrt(xp.sum(moved * moved, axis=1, keepdims=True))
    return bearings, xp.min(moved, axis=0), xp.max(moved, axis=0)


def affinity(xp: Namespace, weights: Array) -> Array:
    """Makes a graph undirected, merges its nodes in pairs, and scales each row to length 1."""
    both = (weights + weights.T) / 2
    merged = both[::2, ::2] + both[::2, 1::2] + both[1::2, ::2] + both[1::2, 1::2]
    return merged / xp.sqrt(xp.sum(merged * merged, axis=1, keepdims=True))


def _scan(data: Data) -> list[Host]:
    rotation = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]], np.float32) / 3
    # The sensor is outside the cloud, since a point next to it has no stable bearing.
    return [data.reals((*data.shape(4_000_000), 3), -1, 1), rotation, data.reals((3,), 2, 3)]


POINT_CLOUD = Workload(point_cloud, _scan)
AFFINITY = Workload(affinity, lambda data: [data.reals(data.shape(4000, 4000))])
