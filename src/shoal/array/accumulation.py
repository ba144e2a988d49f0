"""`add.at` and its kin: assignments in which a repeated index counts each time."""

from typing import Any

import numpy as np

from shoal.array import indexing, keys, operands, reading, recording
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph import indexed
from shoal.graph.dtypes import DType
from shoal.graph.elementwise import Operand, as_node, cast, type_of
from shoal.graph.ops import OPS

OPERATIONS = (
    "add", "subtract", "multiply", "divide", "minimum", "maximum",
    "bitwise_and", "bitwise_or", "bitwise_xor", "logical_and", "logical_or", "logical_xor",
)  # fmt: skip


def at(name: str, x: Any, key: Any, values: Any) -> None:
    """Combines each of `values` into `x[key]` with the operation `name`, in order.

    Unlike `x[key] += values`, an index that is repeated counts each time.

    >>> import shoal as sh
    >>> counts = sh.zeros(3, sh.int64)
    >>> sh.add.at(counts, [0, 2, 2], 1)
    >>> counts
    Array([1, 0, 2], dtype=int64)
    """
    label = f"{name}.at"
    if name not in OPERATIONS:
        raise TypeError(f"{label}: not supported; `at` is for {', '.join(OPERATIONS)}")
    if not isinstance(x, Array | np.ndarray):
        raise TypeError(f"{label}: the first argument must be an array, not {type(x).__name__}")
    target = operands.shared_target(label, (x, key, values))
    if isinstance(x, np.ndarray):
        copy = wrap(operands.to_node(label, x, target), target)
        at(name, copy, key, values)
        x[...] = reading.shared(copy)
        return
    located = keys.locate(x, key)
    if not isinstance(values, Array) and type(values) not in operands.PYTHON_SCALARS:
        values = wrap(operands.to_node(label, values, target), target)
    if not located.arrays or indexing.only_mask(located):  # no element is selected twice
        result = recording.binary(name, indexing.read(located), values)
        _check_result(label, x.dtype, result.dtype)
        indexing.write(located, result)
        return
    operand: Operand = values._operand() if isinstance(values, Array) else values
    dtype = OPS[name].signature((x.dtype, type_of(operand)))[1]
    _check_result(label, x.dtype, dtype)
    indices, shape = indexing.positions(located, label)
    spread = operands.broadcast_into(label, as_node(operand, dtype), shape)
    with target.write_lock:
        combined = indexed.scatter(cast(node_of(located.region), dtype), indices, spread, name)
        assign(located.region, cast(combined, x.dtype))


def _check_result(label: str, dtype: DType, result: DType) -> None:
    """The elements are combined in the result's dtype, and converted back once."""
    if result.kind != dtype.kind and not (result.kind in "iu" and dtype.kind in "iu"):
        raise TypeError(
            f"{label}: a {result} result cannot be accumulated in an array of {dtype}; "
            "convert the array or the values with astype"
        )
