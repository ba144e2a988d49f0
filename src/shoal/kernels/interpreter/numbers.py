"""Weak numbers: Python's own, except that integers wrap at 64 bits and no operation raises.

Beside a NumPy scalar, one takes that scalar's type, as a Python number does in NumPy 2.
"""

import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from shoal.graph import oracles
from shoal.graph.dtypes import BOOL, INT64, DType
from shoal.graph.elementwise import POWER_SHORTCUTS
from shoal.graph.ops import OPS, OperandType, common_type
from shoal.graph.site import current_site, describe

_LIMIT = 1 << 63
# False in a vectorized function, which gives a number where a kernel's check would raise.
may_fail: ContextVar[bool] = ContextVar("may_fail", default=True)


class _Weak:
    __slots__ = ()
    __array_ufunc__ = None  # NumPy takes a subclass of float as float64, so it must leave it to us

    @property
    def dtype(self) -> DType:
        return common_type(type_of(self))


class Int(_Weak, int):
    __slots__ = ()


class Float(_Weak, float):
    __slots__ = ()


class Complex(_Weak, complex):
    __slots__ = ()


WEAK: dict[type, type] = {int: Int, float: Float, complex: Complex}
_PLAIN: dict[type, type] = {
    **{kind: kind for kind in (bool, *WEAK)},
    **{subclass: kind for kind, subclass in WEAK.items()},
}


def _plain_type(value: object) -> type | None:
    if kind := _PLAIN.get(type(value)):
        return kind
    if isinstance(value, np.generic):
        return None
    return next((kind for kind in WEAK if isinstance(value, kind)), None)  # such as an IntEnum


def is_weak(value: object) -> bool:
    return _plain_type(value) is not None


def plain(value: Any) -> Any:
    """What NumPy takes as weak. Anything else is left as it is."""
    kind = _plain_type(value)
    return kind(value) if kind else value


def weak(value: Any) -> Any:
    """A Python or NumPy number as a weak one."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is int:
        return Int(value if -_LIMIT <= value < _LIMIT else _wrapped(value, INT64))
    return WEAK[type(value)](value) if type(value) in WEAK else value


def type_of(value: Any) -> OperandType:
    if isinstance(value, np.generic):
        return value.dtype
    if (kind := _plain_type(value)) is None:
        raise TypeError(f"a {type(value).__name__} is not a number; give a scalar")
    return BOOL if kind is bool else kind


def convert(value: Any, dtype: DType) -> Any:
    """As an array's `astype`: integers wrap, floats saturate, and NaN becomes 0."""
    if type(value) is dtype.type:
        return value
    if isinstance(value, int | np.integer) and dtype.kind in "iu":
        return dtype.type(_wrapped(int(value), dtype))
    if isinstance(value, int | float | np.integer | np.floating) and dtype.kind == "f":
        return dtype.type(plain(value))
    type_of(value)  # refuses what is not a number
    return oracles.cast(np.array([plain(value)]), dtype)[0]


def _wrapped(value: int, dtype: DType) -> int:
    span = 1 << 8 * dtype.itemsize
    lowest = -span // 2 if dtype.kind == "i" else 0
    return (value - lowest) % span + lowest


def is_cut_short(value: Any, dtype: DType) -> bool:
    """Whether it is a weak integer that an integer dtype cannot hold."""
    return isinstance(value, int) and dtype.kind in "iu" and _wrapped(int(value), dtype) != value


def operate(name: str, *values: Any) -> Any:
    """An operation of the op table, which gives a NumPy scalar."""
    op = OPS[name]
    wanted, result = op.signature(tuple(map(type_of, values)))
    for value, dtype in zip(values, wanted):
        # As in NumPy. Compiled code checks only the narrow types, and wraps in the others.
        if dtype.itemsize < 4 and is_cut_short(value, dtype) and may_fail.get():
            raise OverflowError(
                f"Python integer {value} is out of bounds for {dtype}; convert the {dtype} with "
                f"int(x)\n  at {describe(current_site())}"
            )
    operands = list(map(convert, values, wanted))
    if name == "pow" and result.kind == "i" and operands[1] < 0 and may_fail.get():
        return np.pow(*operands)  # which raises
    if (
        name == "pow"
        and result.kind in "fc"
        and is_weak(values[1])
        and values[1] in POWER_SHORTCUTS
    ):
        return operate(POWER_SHORTCUTS[values[1]], operands[0])
    return op.reference(*operands)[()]


def operate_weakly(name: str, *values: Any) -> Any:
    """`operate`, whose result is weak if all its operands are."""
    if not all(map(is_weak, values)):
        return operate(name, *values)
    if name == "pow" and isinstance(values[1], int) and values[1] < 0:
        values = values[0], float(values[1])
    return weak(operate(name, *values))


def _binary(python: Callable[[Any, Any], Any], name: str, is_reflected: bool) -> Any:
    # Python's own result is the same wherever it gives one, and is ten times as quick.
    is_quick = name not in ("pow", "bitwise_left_shift")

    def method(self: Any, other: Any) -> Any:
        mine, kind = _PLAIN[type(self)], _plain_type(other)
        if kind is None and not isinstance(other, np.generic):
            return NotImplemented
        a, b = mine(self), kind(other) if kind else other
        if is_reflected:
            a, b = b, a
        if is_quick:
            try:
                return weak(python(a, b)) if kind else python(a, b)
            except (ArithmeticError, ValueError):
                pass
        return operate_weakly(name, a, b)

    return method


def _unary(python: Callable[[Any], Any]) -> Any:
    return lambda self: weak(python(plain(self)))


_ARITHMETIC = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide",
    "floordiv": "floor_divide", "mod": "remainder", "pow": "pow",
    "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift",
}  # fmt: skip
_COMPARISONS = {
    "eq": "equal", "ne": "not_equal", "lt": "less",
    "le": "less_equal", "gt": "greater", "ge": "greater_equal",
}  # fmt: skip

for _kind in WEAK.values():
    for _method, _name in (_ARITHMETIC | _COMPARISONS).items():
        _python = getattr(operator, f"__{_method}__")
        setattr(_kind, f"__{_method}__", _binary(_python, _name, is_reflected=False))
        if _method in _ARITHMETIC:
            setattr(_kind, f"__r{_method}__", _binary(_python, _name, is_reflected=True))
    for _method in ("neg", "pos", "abs", "invert"):
        setattr(_kind, f"__{_method}__", _unary(getattr(operator, _method)))
