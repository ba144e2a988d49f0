"""Element-wise operations in a circuit, with the bits of `cpu`.

They are the IR's own definitions, but for those that borrow float64 or loop until they are done.
"""

from collections.abc import Callable, Sequence
from functools import partial

from shoal.errors import UnsupportedError
from shoal.graph.dtypes import FLOAT32, UINT32, DType
from shoal.ir import operations
from shoal.ir.operations import Number, float_division, integers, power
from shoal.ir.operations.layout import SINGLE
from shoal.ir.value import Value, select
from shoal.targets.fpga.floats.remainders import float_fmod
from shoal.targets.fpga.floats.words import bit


def compute(name: str, args: Sequence[Number], dtype: DType, fast: bool = False) -> Number:
    """As `ir.operations.apply`. Raises `UnsupportedError` for a power that needs float64."""
    first = args[0]
    if isinstance(first, Value):
        if first.dtype.kind in "iu" and name in _ON_INTEGERS:
            return _ON_INTEGERS[name](*args)
        if first.dtype is FLOAT32 and name in _ON_FLOATS:
            return (_FAST if fast else _ON_FLOATS)[name](*args)
    return operations.apply(name, args, dtype, fast)


def _integer_power(base: Value, exponent: Value) -> Value:
    """A step for each bit of the exponent. Range analysis drops those that are never set."""
    if exponent.literal is not None:
        return integers.power(base, exponent)
    result, base = base.like(1), integers.vanishing_base(base, exponent)
    for position in range(8 * exponent.dtype.itemsize):
        result, base = result * select(bit(exponent, position), base, 1), base * base
    return result


def _float_power(x: Value, y: Value, fast: bool) -> Value:
    # `cpu` takes a reciprocal in float64, whose second rounding changes nothing.
    largest = power.LARGEST_FAST_PRODUCT if fast else power.LARGEST_ACCURATE_PRODUCT
    smallest = -largest if fast else -1
    if y.literal in range(smallest, largest + 1):
        return power.repeated_product(x, int(y.literal or 0))
    exponent = "that is not a constant" if y.literal is None else f"of {y.literal:g}"
    raise UnsupportedError(
        f"pow: float32 with an exponent {exponent} needs float64, which the fpga target lacks; "
        f"use a whole constant from {smallest} to {largest}, products, or exp(y * log(x))"
    )


def _fmod(a: Value, b: Value) -> Value:
    return float_fmod(_bits(a), _bits(b)).bits_as(FLOAT32)


def _bits(x: Value) -> Value:
    if x.literal is None:
        return x.bits_as(UINT32)
    return x.builder.literal(SINGLE.bits_of(x.literal), UINT32)


_ON_INTEGERS: dict[str, Callable[..., Value]] = {
    **{name: partial(define, in_floats=False) for name, define in integers.DIVISIONS.items()},
    "pow": _integer_power,
}
_ON_FLOATS: dict[str, Callable[..., Value]] = {
    "fmod": _fmod,
    "remainder": partial(float_division.remainder, fmod=_fmod),
    "floor_divide": partial(float_division.floor_divide, fmod=_fmod),
    "pow": partial(_float_power, fast=False),
}
_FAST: dict[str, Callable[..., Value]] = {**_ON_FLOATS, "pow": partial(_float_power, fast=True)}
