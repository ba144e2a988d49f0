"""`from_dask` and `to_dask`."""

from typing import Any

from numpy.typing import ArrayLike

from shoal.array import creation, evaluation, foreign, operands, reading
from shoal.array.arguments import Device
from shoal.array.handle import Array, node_of, wrap
from shoal.errors import TargetUnavailableError
from shoal.targets.registry import cluster_of, resolve


def from_dask(array: Any, device: Device = None) -> Array:
    """A Shoal array with the chunks of a `dask.array`, which workers compute when it is first used.

    It goes to the `dask` target of the enclosing `with`, else to the cluster that has its chunks or
    is Dask's default, else to the local one. On any other `device` it is computed at once.

    >>> import shoal as sh
    >>> import dask.array as da
    >>> sh.from_dask(da.arange(4, chunks=2), device="cpu") + 1
    Array([1, 2, 3, 4], dtype=int64)
    """
    if not foreign.is_dask_array(array):
        raise TypeError(
            f"from_dask: expected a dask.array.Array, not {type(array).__name__}; use sh.asarray"
        )
    target = resolve(device)
    if device is None and not target.gateway:
        target = cluster_of(array)
    if target.gateway:
        return wrap(operands.to_node("from_dask", array, target), target)
    return creation.asarray(array, device=target)


def to_dask(x: ArrayLike, /) -> Any:
    """Evaluates `x`, and gives a `dask.array` of its values.

    On the `dask` target the chunks stay on the workers. Unless Dask has a default client, the
    target's becomes that, so that `compute()` finds them.

    >>> import shoal as sh
    >>> sh.to_dask(sh.arange(4, device="cpu") * 2).compute()
    array([0, 2, 4, 6])
    """
    try:
        import dask.array as da
    except ImportError as error:
        raise TargetUnavailableError(
            f'to_dask: dask.array cannot be imported ({error}); pip install "shoal[dask]"'
        ) from None
    array = operands.as_array("to_dask", x)
    if not (gateway := array._target.gateway):
        return da.from_array(reading.shared(array), name=False)  # which copies
    buffer = node_of(evaluation.evaluate(array.copy() if array._node is None else array)).buffer
    assert buffer
    return gateway.to_dask(buffer)
