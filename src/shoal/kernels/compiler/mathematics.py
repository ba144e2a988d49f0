"""The scalar functions of `math`, `cmath`, NumPy and Shoal."""

from __future__ import annotations

import cmath
import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from shoal.array import elementwise, special_functions, ufuncs
from shoal.errors import KernelError
from shoal.graph.dtypes import FLOAT32, FLOAT64, INT64, UINT64
from shoal.graph.ops import OPS, common_type
from shoal.kernels.compiler.arithmetic import apply, choose, promoted, weakened
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import as_scalar, convert, need_numbers, truth, value_of
from shoal.kernels.compiler.terms import (
    Scalar,
    Term,
    describe,
    dtype_of,
    is_integer,
    is_number,
    is_weak,
    spread_of,
    type_of,
)

Meaning: TypeAlias = Callable[..., Term]  # of a context, and then a call's arguments


def operation(name: str, arity: int) -> Meaning:
    def meaning(context: Context, *terms: Term) -> Term:
        if len(terms) != arity:
            raise KernelError(f"{name} takes {arity} in a kernel, not {len(terms)} arguments")
        return apply(context, name, *terms)

    return meaning


def _real(context: Context, x: Term) -> Term:
    need_numbers("this function", x)
    return convert(context, x, common_type(dtype_of(x), FLOAT32))


def _scaled(numerator: float, denominator: float, context: Context, x: Term, /) -> Term:
    x = _real(context, x)
    kind = dtype_of(x).type
    return apply(context, "multiply", x, kind(numerator) / kind(denominator))


def _skipping_nan(op: str, context: Context, a: Term, b: Term, /) -> Term:
    result = apply(context, op, a, b)
    result = choose(context, apply(context, "isnan", a), b, result)
    return choose(context, apply(context, "isnan", b), a, result)


def _float_power(context: Context, a: Term, b: Term, /) -> Term:
    need_numbers("float_power", a, b)
    dtype = common_type(type_of(a), type_of(b), FLOAT64)
    return apply(context, "pow", convert(context, a, dtype), convert(context, b, dtype))


def _where(context: Context, condition: Term, yes: Term, no: Term, /) -> Term:
    need_numbers("where", condition, yes, no)
    yes, no = [convert(context, side, dtype_of(side)) for side in promoted(context, yes, no)]
    return choose(context, as_scalar(context, truth(context, condition)), yes, no)


def _clip(context: Context, x: Term, /, min: Term = None, max: Term = None) -> Term:
    for op, bound in (("maximum", min), ("minimum", max)):
        if bound is not None:
            need_numbers("clip", x, bound)
            x = apply(context, op, *promoted(context, x, bound))
    return x


def rounded(context: Context, x: Term, /, decimals: Term = 0) -> Term:
    """With NumPy's sequence of roundings."""
    need_numbers("round", x)
    if isinstance(decimals, Scalar) or not is_integer(decimals) or abs(decimals) > 300:
        raise KernelError("round: the number of digits must be a constant; scale by 10.0 ** n")
    if dtype_of(x).kind in "biu" and decimals >= 0:
        return convert(context, x, dtype_of(x))
    if decimals == 0:
        return apply(context, "round", x)
    scale = math.prod([10.0] * abs(decimals))
    there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    whole = apply(context, "round", apply(context, there, x, scale))
    return convert(context, apply(context, back, whole, scale), dtype_of(x))


def _divmod(context: Context, a: Term, b: Term, /) -> Term:
    return apply(context, "floor_divide", a, b), apply(context, "remainder", a, b)


def _angle(context: Context, z: Term, /) -> Term:
    return apply(context, "atan2", apply(context, "imag", z), apply(context, "real", z))


def _sinc(context: Context, x: Term, /) -> Term:
    need_numbers("sinc", x)
    phase = apply(context, "multiply", x, math.pi)
    return _where(context, phase, apply(context, "divide", apply(context, "sin", phase), phase), 1)


def _nan_to_num(
    context: Context, x: Term, /, *, nan: Term = 0.0, posinf: Term = None, neginf: Term = None
) -> Term:
    need_numbers("nan_to_num", x)
    if (dtype := dtype_of(x)).kind == "c":
        raise KernelError("nan_to_num takes real numbers in a kernel; give it .real and .imag")
    result = convert(context, x, dtype)
    if dtype.kind == "f":
        for sign, fill in ((1, posinf), (-1, neginf)):
            fill = convert(context, sign * np.finfo(dtype).max if fill is None else fill, dtype)
            result = choose(context, apply(context, "equal", x, sign * math.inf), fill, result)
        result = choose(context, apply(context, "isnan", x), convert(context, nan, dtype), result)
    return result


def _numpy_meanings() -> dict[Any, Meaning]:
    by_name: dict[str, Meaning] = {
        **{n: operation(n, getattr(np, n).nin) for n in (*OPS, "positive") if hasattr(ufuncs, n)},
        "real": operation("real", 1),
        "imag": operation("imag", 1),
        "fma": operation("fma", 3),
        "rint": lambda context, x, /: apply(context, "round", _real(context, x)),
        "fabs": lambda context, x, /: apply(context, "abs", _real(context, x)),
        "degrees": functools.partial(_scaled, 180, math.pi),
        "radians": functools.partial(_scaled, math.pi, 180),
        "fmin": functools.partial(_skipping_nan, "minimum"),
        "fmax": functools.partial(_skipping_nan, "maximum"),
        "float_power": _float_power,
        "where": _where,
        "clip": _clip,
        "round": rounded,
        "divmod": _divmod,
        "angle": _angle,
        "sinc": _sinc,
        "nan_to_num": _nan_to_num,
    }
    found = {
        getattr(module, name): meaning
        for name, meaning in by_name.items()
        for module in (np, ufuncs, elementwise)
        if callable(getattr(module, name, None))
    }
    found |= {f: operation(f.__name__, 1) for f in special_functions.FUNCTIONS}
    synonyms = {np.rad2deg: "degrees", np.deg2rad: "radians", np.around: "round"}
    return found | {function: by_name[name] for function, name in synonyms.items()}


def _of_math(function: Callable[..., Any], meaning: Meaning, kind: type = float) -> Meaning:
    """It keeps the precision of floats that have a dtype. Of anything else it is weak."""

    def call(context: Context, *terms: Term) -> Term:
        need_numbers(function.__name__, *terms)
        if all(is_weak(term) and not isinstance(term, Scalar) for term in terms):
            try:
                return function(*terms)
            except (ArithmeticError, ValueError, TypeError):
                pass  # it gives what it would at run time
        typed = [dtype_of(t) for t in terms if not is_weak(t) and dtype_of(t).kind in "fc"]
        type_ = common_type(*typed, kind) if typed else kind
        result = meaning(context, *[convert(context, term, type_) for term in terms])
        return result if typed and dtype_of(result).kind != "b" else weakened(context, result)

    return call


def to_integer(name: str, context: Context, x: Term, /) -> Term:
    """`name` is a way to round."""
    need_numbers(name, x)
    if not isinstance(x, Scalar) and dtype_of(x).kind == "f" and math.isfinite(x):
        return int(getattr(np, name)(x))
    return convert(context, apply(context, name, x) if dtype_of(x).kind == "f" else x, int)


def _log(context: Context, x: Term, base: Term = None, /) -> Term:
    result = apply(context, "log", x)
    return result if base is None else apply(context, "divide", result, apply(context, "log", base))


def _hypot(context: Context, first: Term, /, *others: Term) -> Term:
    hypot = functools.partial(apply, context, "hypot")
    return functools.reduce(hypot, others, first) if others else apply(context, "abs", first)


def _integer_operand(context: Context, name: str, x: Term) -> Term:
    if not is_integer(x):
        raise KernelError(f"{name} needs integers, not {describe(x)}; convert it with int(x)")
    return convert(context, x, int)


def _gcd(context: Context, a: Term, b: Term, /) -> Term:
    terms = [_integer_operand(context, "gcd", x) for x in (a, b)]
    start = [abs(value_of(context, term)).to(UINT64) for term in terms]
    last, _ = context.builder.repeat(start, lambda _, y: y.ne(0), lambda x, y: (y, x % y.max(1)))
    return Scalar(last.to(INT64), int, spread_of(*terms))


def _isqrt(context: Context, n: Term, /) -> Term:
    value = value_of(context, _integer_operand(context, "isqrt", n))
    context.require(value >= 0, ValueError, "isqrt: {} is negative", value)
    near = value.max(0).to(FLOAT64).sqrt().to(INT64)  # to 24 bits, on a device without float64
    root = (near + value.max(0) / near.max(1)) >> 1  # right, or one too large
    return Scalar(root - (root * root > value.max(0)).to(INT64), int, spread_of(n))


def _of_constants(function: Callable[..., Any], context: Context, *terms: Term) -> Term:
    name = f"{function.__module__}.{function.__name__}"
    if not all(is_number(term) and not isinstance(term, Scalar) for term in terms):
        raise KernelError(
            f"a kernel can call {name} only on constants; write it as a @sh.kernel function, "
            "or compute it before the launch and pass the result"
        )
    try:
        return function(*terms)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise KernelError(f"{name}: {error}") from None


def _math_meanings(of_numpy: dict[Any, Meaning]) -> dict[Any, Meaning]:
    special: dict[str, Meaning] = {"log": _log, "hypot": _hypot, "fma": operation("fma", 3)}
    special |= {name: operation(name, 1) for name in ("erf", "erfc", "gamma", "lgamma")}
    found: dict[Any, Meaning] = {}
    for module, kind in ((math, float), (cmath, complex)):
        for name, function in inspect.getmembers(module, inspect.isbuiltin):
            # `math.remainder` rounds its quotient, unlike NumPy's.
            meaning = special.get(name) or of_numpy.get(getattr(ufuncs, name, None))
            if meaning and name != "remainder":
                found[function] = _of_math(function, meaning, kind)
            elif function is not math.prod:
                found[function] = functools.partial(_of_constants, function)
    found |= {math.gcd: _gcd, math.isqrt: _isqrt}
    found[cmath.phase] = _of_math(cmath.phase, _angle, complex)
    for name in ("floor", "ceil", "trunc"):
        found[getattr(math, name)] = functools.partial(to_integer, name)
    return found


FUNCTIONS = _numpy_meanings()
FUNCTIONS |= _math_meanings(FUNCTIONS)
