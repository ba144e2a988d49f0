"""Element-wise operations on a GPU.

They are the IR's own definitions, and so give the bits of `cpu`, with two exceptions. Those that
would borrow float64 for narrower operands do without it, as a GPU may lack it or be 64 times slower
at it. Under `fast_math`, float32 uses the hardware's approximations.
"""

import math
from collections.abc import Callable, Sequence
from typing import cast

from shoal.graph.dtypes import FLOAT32, INT32, INT64, UINT32, DType
from shoal.ir import operations
from shoal.ir.operations import Complex, Number, integers, power
from shoal.ir.operations.coefficients import HALF_PI
from shoal.ir.operations.layout import SINGLE
from shoal.ir.operations.software_fma import software_fma
from shoal.ir.value import Value, fma, select
from shoal.targets.gpu.launch import Limits

# For `demotion.py`: a number as a float32 and its rounding error, and what may be done with those.
SPLIT = "split"
COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


def apply(name: str, args: Sequence[Number], dtype: DType, fast: bool, limits: Limits) -> Number:
    """As `ir.operations.apply`. It uses float64 only for operands or results of that precision."""
    if name == SPLIT:
        return _split(cast(Value, args[0]))
    if name in COMPARISONS and any(isinstance(arg, Value) for arg in args):
        args = [arg.real if isinstance(arg, Complex) else arg for arg in args]  # both are rounded
    first = args[0]
    if isinstance(first, Value):
        if first.dtype is FLOAT32 and fast and name in _FAST:
            return _FAST[name](*args)
        if first.dtype is FLOAT32 and name == "pow":
            return _power(first, cast(Value, args[1]), fast, limits)
        if name == "fma" and first.dtype.kind == "f" and not limits.has_fma:
            return software_fma(*cast(Sequence[Value], args))
        if first.dtype in (INT32, UINT32) and name in integers.DIVISIONS:
            return integers.DIVISIONS[name](*args, in_floats=False)
    return operations.apply(name, args, dtype, fast)


def _split(x: Value) -> Complex:
    near = x.to(FLOAT32)
    if x.dtype.kind not in "iu" or x.dtype.itemsize < 4:
        return Complex(near, near.like(0))
    # Halves, since the float may have been rounded to just beyond the dtype's range.
    half = (near * 0.5).to(x.dtype)
    error = (x - half - half).to(INT64 if x.dtype.itemsize == 8 else INT32).to(FLOAT32)
    return Complex(near, select(abs(near) < 2.0**SINGLE.fraction_bits * 2, 0, error))


def _native(name: str, *args: Value) -> Value:
    return args[0].builder.pure("native", args, FLOAT32, name)


def _power(x: Value, y: Value, fast: bool, limits: Limits) -> Value:
    """Products, while their error is within the 4 ULP of CUDA's `powf`."""
    if y.literal in (range(-8, 9) if fast else range(-2, 5)):
        count = int(y.literal or 0)
        # Inverted first, as the product could overflow where its reciprocal is still a float.
        return power.repeated_product(1 / x if count < 0 else x, abs(count))
    return _native("pow", x, y) if limits.has_pow else power.power_unwidened(x, y)


def _within_a_turn(x: Value) -> Value:
    """The hardware's sine and cosine lose accuracy beyond pi."""
    turns = fma(x, 1 / math.tau, SINGLE.rounder) - SINGLE.rounder
    for part in HALF_PI[FLOAT32][:2]:
        x = fma(turns, -4 * part, x)
    return x


_FAST: dict[str, Callable[..., Value]] = {
    "divide": lambda a, b: _native("fast_divide", a, b),
    "reciprocal": lambda x: _native("fast_divide", x.like(1), x),
    "sqrt": lambda x: _native("fast_sqrt", x),
    "hypot": lambda a, b: _native("fast_sqrt", fma(a, a, b * b)),
    "exp": lambda x: _native("fast_exp2", x * math.log2(math.e)),
    "exp2": lambda x: _native("fast_exp2", x),
    "log": lambda x: _native("fast_log2", x) * math.log(2),
    "log2": lambda x: _native("fast_log2", x),
    "log10": lambda x: _native("fast_log2", x) * math.log10(2),
    "sin": lambda x: _native("fast_sin", _within_a_turn(x)),
    "cos": lambda x: _native("fast_cos", _within_a_turn(x)),
}
