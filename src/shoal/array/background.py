"""`evaluate_async` and `race`: evaluation while the caller does something else."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.arguments import Device
from shoal.array.evaluation import as_arrays, evaluate
from shoal.array.handle import Array, node_of, wrap
from shoal.runtime.evaluation import portable, refuse_traced
from shoal.runtime.growth import note_new_buffer
from shoal.targets import registry
from shoal.targets.interface import Target

if TYPE_CHECKING:
    from shoal.runtime.background import Evaluation


def evaluate_async(*arrays: ArrayLike, target: Device = None) -> Evaluation[Any]:
    """Starts `evaluate` and returns a `concurrent.futures.Future` of its result, also awaitable.

    Later writes to the arrays do not change the result. `cancel()` stops at the next kernel (on
    `cpu`, within a long one), and leaves the arrays as they were.

    >>> import shoal as sh
    >>> sh.evaluate_async(sh.arange(3) * 2).result()
    Array([0, 2, 4], dtype=int64)
    """
    from shoal.runtime.background import Evaluation  # `concurrent.futures` is slow to import

    snapshots = [x.copy() for x in as_arrays("evaluate_async", arrays)]
    refuse_traced([node_of(x) for x in snapshots])
    destination = None if target is None else registry.target(target)
    return Evaluation(functools.partial(evaluate, *snapshots, target=destination))


def race(x: ArrayLike, targets: Iterable[str | Target]) -> Array:
    """Evaluates `x` on all the targets, returns the first result, and cancels the rest.

    The result's `device` is the winner. A target that fails drops out; if all do, this raises.

    >>> import shoal as sh
    >>> sh.race(sh.arange(3) * 2, ["cpu", "reference"])
    Array([0, 2, 4], dtype=int64)
    """
    from shoal.runtime.background import first_to_finish

    if isinstance(targets, str | Target):
        raise TypeError("race: targets must be a list, as in sh.race(x, ['cpu', 'reference'])")
    runners = list(dict.fromkeys(map(registry.target, targets)))
    if not runners:
        raise ValueError("race: the list of targets is empty; sh.targets() gives those that work")
    array = operands.as_array("race", x).copy()
    evaluate_on = portable([node_of(array)], array._target)

    def run(target: Target) -> Array:
        return wrap(evaluate_on(target)[0], target, array._is_scalar)

    winner = first_to_finish([functools.partial(run, target) for target in runners])
    note_new_buffer(winner.nbytes)
    return winner
