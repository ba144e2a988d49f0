"""Scalars in the graph. They are held as the bytes that a kernel will read."""

import struct
from typing import Any

import numpy as np

from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.node import CONSTANT, Node

SLOT_BYTES = 8

_PACKERS = {
    dtype.char: struct.Struct(f"={letter}{SLOT_BYTES - dtype.itemsize}x").pack
    for dtype, letter in zip(dtypes.ALL, "?bhiqBHIQfd")
}


def constant(value: Any, dtype: DType) -> Node:
    """A 0-d node. As in NumPy, a Python int that does not fit raises `OverflowError`."""
    try:
        contents = _PACKERS[dtype.char](value)
    except (KeyError, OverflowError, struct.error):  # complex, out of range, or float to integer
        with np.errstate(all="ignore"):
            contents = np.array(value, dtype).tobytes().ljust(SLOT_BYTES, b"\0")
    return Node(CONSTANT, contents, (), (), dtype)


def value_of(node: Node) -> Any:
    """A constant as a Python number."""
    return np.frombuffer(node.attr, node.dtype, 1).item()
