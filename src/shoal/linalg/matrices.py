"""Checks that an argument is a stack of matrices, and gives it a dtype that LAPACK has."""

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.handle import Array
from shoal.graph.dtypes import FLOAT64
from shoal.graph.node import Shape


def as_floats(name: str, x: ArrayLike) -> Array:
    x = operands.as_array(name, x)
    return x if x.dtype.kind in "fc" else x.astype(FLOAT64)


def as_matrices(name: str, x: ArrayLike) -> Array:
    x = as_floats(name, x)
    if x.ndim < 2:
        raise LinAlgError(f"{name}: an array of shape {x.shape} has fewer than two axes")
    return x


def as_squares(name: str, x: ArrayLike) -> Array:
    x = as_floats(name, x)
    check_square(name, x.shape)
    return x


def check_square(name: str, shape: Shape) -> None:
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise LinAlgError(f"{name}: needs square matrices in the last two axes, not shape {shape}")


def adjoint(x: Array) -> Array:
    return x.conj().mT if x.dtype.kind == "c" else x.mT
