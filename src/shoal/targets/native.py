"""Checks on what the implementation of a custom operation returns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph.dtypes import DType
from shoal.graph.node import Shape


class MismatchError(Exception):
    """Its text follows "the result". The user gets a `kind`, with the operation's name."""

    def __init__(self, kind: type[Exception], text: str) -> None:
        super().__init__(text)
        self.kind = kind


def wrong_type(value: Any, wanted: str) -> MismatchError:
    found = "None" if value is None else f"a {type(value).__module__}.{type(value).__name__}"
    return MismatchError(TypeError, f"is {found.replace('builtins.', '')}; return {wanted}")


def check_form(shape: Shape, dtype: DType, wanted_shape: Shape, wanted_dtype: DType) -> None:
    if tuple(shape) != wanted_shape:
        text = f"has shape {tuple(shape)}, but the shape rule says {wanted_shape}"
        raise MismatchError(ValueError, text)
    if dtype.newbyteorder("=") != wanted_dtype:
        text = f"is {dtype}, but the shape rule says {wanted_dtype}; convert it with astype"
        raise MismatchError(TypeError, text)


def checked_on_host(value: Any, shape: Shape, dtype: DType) -> NDArray[Any]:
    """A Python number takes the dtype, if NumPy's promotion would give it that."""
    if type(value) in (bool, int, float, complex):
        value = np.asarray(value, np.result_type(value, dtype))
    if not isinstance(value, np.ndarray | np.generic) or hasattr(value, "mask"):
        raise wrong_type(value, "a NumPy array")
    check_form(value.shape, value.dtype, shape, dtype)
    return np.asarray(value)
