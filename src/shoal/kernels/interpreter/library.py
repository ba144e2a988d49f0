"""What stands in for Python's, `math`'s, NumPy's and Shoal's scalar functions in a kernel."""

import builtins
import cmath
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from shoal.array import elementwise, special_functions, ufuncs
from shoal.graph import dtypes
from shoal.graph.dtypes import COMPLEX128, FLOAT64, INT64, DType
from shoal.graph.ops import OPS, common_type
from shoal.kernels.interpreter.numbers import (
    Int,
    convert,
    is_cut_short,
    is_weak,
    may_fail,
    operate,
    operate_weakly,
    plain,
    type_of,
    weak,
)
from shoal.kernels.vectors import Vector, by_component


@dataclass(frozen=True)
class _Conversion:
    """A type such as `float32` or `int`. NumPy still takes it as a dtype."""

    dtype: DType
    is_weak: bool = False

    def __call__(self, value: Any = 0) -> Any:
        result = convert(float(value) if isinstance(value, str) else value, self.dtype)
        return weak(result) if self.is_weak else result


class _ComplexConversion(_Conversion):
    def __call__(self, real: Any = 0, imag: Any = None) -> Any:
        parts = (real,) if imag is None else (real, imag)
        return weak(complex(*map(plain, parts)))


class _Range(Sequence[Int]):
    def __init__(self, *bounds: Any) -> None:
        is_stuck = len(bounds) == 3 and bounds[2] == 0 and not may_fail.get()
        self._range = range(0) if is_stuck else range(*bounds)

    def __len__(self) -> int:
        return len(self._range)

    def __getitem__(self, position: Any) -> Any:
        return Int(self._range[position])

    def __iter__(self) -> Iterator[Int]:
        return map(Int, self._range)


def _promoted(values: Sequence[Any]) -> list[Any]:
    dtype = common_type(*map(type_of, values))
    if any(is_cut_short(value, dtype) for value in values):
        dtype = INT64
    converted = [convert(value, dtype) for value in values]
    return list(map(weak, converted)) if all(map(is_weak, values)) else converted


def _extreme(choose: Callable[[Iterable[Any]], Any], *values: Any) -> Any:
    return choose(_promoted(values if len(values) > 1 else tuple(values[0])))


def _whole(name: str, x: Any) -> Any:
    return weak(convert(operate(name, x), INT64))


def _round(x: Any, digits: Any = None) -> Any:
    if digits is None:
        return _whole("round", x)
    rounded = np.round(plain(x), plain(digits))
    return weak(rounded) if is_weak(x) else rounded


def _isqrt(n: Any) -> Int:
    return Int(math.isqrt(n if n >= 0 or may_fail.get() else 0))


def power(base: Any, exp: Any) -> Any:
    """`**`, which NumPy's own integers would not leave to `operate`."""
    if isinstance(base, np.integer) and isinstance(exp, np.integer):
        return operate("pow", base, exp)
    if isinstance(base, Vector) or isinstance(exp, Vector):
        return by_component(power, "pow", base, exp)
    return base**exp


def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    return operate_weakly("floor_divide", a, b), operate_weakly("remainder", a, b)


def _in_own_precision(kind: type, function: Callable[..., Any], *values: Any) -> Any:
    """A function of `math` or `cmath`. It is weak, unless it is given a NumPy float."""
    typed = [value.dtype for value in values if isinstance(value, np.inexact)]
    dtype = common_type(*typed, kind)
    result = function(*[convert(value, dtype) for value in values])[()]
    return result if typed and result.dtype.kind != "b" else weak(result)


def _where(condition: Any, yes: Any, no: Any) -> Any:
    return operate("where", condition, *_promoted((yes, no)))


def _clip(x: Any, /, min: Any = None, max: Any = None) -> Any:
    for op, bound in (("maximum", min), ("minimum", max)):
        if bound is not None:
            x = operate(op, *_promoted((x, bound)))
    return x


def _log(x: Any, *base: Any) -> Any:
    return np.log(x) / np.log(*base) if base else np.log(x)


def _through_numpy(function: Callable[..., Any], *values: Any, **options: Any) -> Any:
    values, options = tuple(map(plain, values)), {key: plain(options[key]) for key in options}
    result = np.asarray(function(*values, **options))[()]
    if result.dtype == np.float16:  # which Shoal does not have
        return function(*map(np.float32, values), **options)
    return result


_COMPOSITES = "positive rint fabs degrees radians fmin fmax float_power round angle sinc nan_to_num"


def _stand_ins() -> Iterator[tuple[Any, Any]]:
    yield from [(dtype.type, _Conversion(dtype)) for dtype in dtypes.ALL]
    yield int, _Conversion(INT64, is_weak=True)
    yield float, _Conversion(FLOAT64, is_weak=True)
    yield complex, _ComplexConversion(COMPLEX128)
    yield range, _Range
    yield len, lambda sized: Int(len(sized))
    yield enumerate, lambda items, start=0: ((Int(n), x) for n, x in enumerate(items, start))
    yield from [(choose, partial(_extreme, choose)) for choose in (min, max)]
    yield round, _round
    yield divmod, _divmod
    yield pow, power
    yield math.isqrt, _isqrt

    meanings: dict[str, Callable[..., Any]] = {
        **{name: partial(operate, name) for name in OPS.keys() - {"remainder", "factorial"}},
        **{name: getattr(np, name) for name in ("fabs", "degrees", "radians")},
        "log": _log,
        "phase": np.angle,
        "hypot": lambda *sides: reduce(np.hypot, sides, 0),
    }
    for library, kind in ((math, float), (cmath, complex)):
        for name in meanings.keys() & vars(library).keys() - {"floor", "ceil", "trunc"}:
            yield getattr(library, name), partial(_in_own_precision, kind, meanings[name])
    for name in ("floor", "ceil", "trunc"):
        yield getattr(math, name), partial(_whole, name)

    meanings = {
        **{name: partial(operate, name) for name in OPS.keys() - {"cast", "complex"}},
        **{name: partial(_through_numpy, getattr(np, name)) for name in _COMPOSITES.split()},
        "where": _where,
        "clip": _clip,
        "divmod": lambda a, b: (operate("floor_divide", a, b), operate("remainder", a, b)),
    }
    for module in (np, ufuncs, elementwise, special_functions):
        for name in meanings.keys() & vars(module).keys():
            yield getattr(module, name), meanings[name]
    for synonym, name in ((np.deg2rad, "radians"), (np.rad2deg, "degrees"), (np.around, "round")):
        yield synonym, meanings[name]


# By `id`, since a kernel's globals need not be hashable. Every original lives in a module.
STAND_INS: dict[int, Any] = {id(original): stand_in for original, stand_in in _stand_ins()}
BUILTINS = {name: STAND_INS.get(id(value), value) for name, value in vars(builtins).items()}
