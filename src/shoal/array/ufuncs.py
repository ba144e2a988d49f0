"""The op table's operations on one or two operands, as the functions that users call."""

from typing import Any, Protocol

from numpy.typing import ArrayLike

from shoal.array import recording
from shoal.array.handle import Array


class Unary(Protocol):
    def __call__(self, x: ArrayLike, /) -> Array: ...


class Binary(Protocol):
    def __call__(self, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...


def _unary(name: str, summary: str, arguments: str, printed: str) -> Unary:
    def function(x: ArrayLike, /) -> Array:
        return recording.unary(name, x)

    _describe(function, name, summary, arguments, printed)
    return function


def _binary(name: str, summary: str, arguments: str, printed: str) -> Binary:
    def function(x1: ArrayLike, x2: ArrayLike, /) -> Array:
        return recording.binary(name, x1, x2)

    _describe(function, name, summary, arguments, printed)
    return function


def _describe(function: Any, name: str, summary: str, arguments: str, printed: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = (
        f"{summary}\n\n>>> import shoal as sh\n>>> print(sh.{name}({arguments}))\n{printed}\n"
    )


# Arithmetic
add = _binary("add", "`x1 + x2`.", "[1, 2], 10", "[11 12]")
subtract = _binary("subtract", "`x1 - x2`.", "[1, 2], 10", "[-9 -8]")
multiply = _binary("multiply", "`x1 * x2`.", "[1, 2], 10", "[10 20]")
divide = _binary("divide", "`x1 / x2`, a float even for integers.", "[1, 2], 4", "[0.25 0.5 ]")
floor_divide = _binary("floor_divide", "`x1 // x2`; 0 for integers over 0.", "-7, 2", "-4")
remainder = _binary("remainder", "`x1 % x2`, with the sign of `x2`.", "-7, 3", "2")
fmod = _binary("fmod", "The remainder with the sign of `x1`.", "-7, 3", "-1")
pow = _binary("pow", "`x1 ** x2`.", "[2, 3], 3", "[ 8 27]")
maximum = _binary("maximum", "The greater of each pair, or NaN.", "[1, 5], 3", "[3 5]")
minimum = _binary("minimum", "The lesser of each pair, or NaN.", "[1, 5], 3", "[1 3]")
negative = _unary("negative", "`-x`.", "[1, -2]", "[-1  2]")
abs = _unary("abs", "The magnitude.", "[-1, 2]", "[1 2]")
sign = _unary("sign", "-1, 0 or 1; `x / abs(x)` for complex numbers.", "[-5, 0, 3]", "[-1  0  1]")
square = _unary("square", "`x * x`.", "[2, 3]", "[4 9]")
reciprocal = _unary("reciprocal", "`1 / x`, in the dtype of `x`.", "[2.0, 4.0]", "[0.5  0.25]")
conj = _unary("conj", "The complex conjugate.", "[1 + 2j]", "[1.-2.j]")

# Rounding, and the parts of a float
floor = _unary("floor", "The nearest whole number below or equal.", "[-1.5, 1.5]", "[-2.  1.]")
ceil = _unary("ceil", "The nearest whole number above or equal.", "[-1.5, 1.5]", "[-1.  2.]")
trunc = _unary("trunc", "The nearest whole number towards zero.", "[-1.5, 1.5]", "[-1.  1.]")
copysign = _binary("copysign", "The size of `x1` with the sign of `x2`.", "2.0, -0.0", "-2.0")
nextafter = _binary("nextafter", "The float after `x1` towards `x2`.", "0.0, 1.0", "5e-324")
signbit = _unary("signbit", "Whether the sign bit is set.", "[-0.0, 0.0]", "[ True False]")
isnan = _unary("isnan", "Whether each element is NaN.", "[sh.nan, sh.inf]", "[ True False]")
isinf = _unary("isinf", "Whether each element is infinite.", "[sh.nan, sh.inf]", "[False  True]")
isfinite = _unary("isfinite", "Whether it is neither infinite nor NaN.", "[sh.nan]", "[False]")

# Comparisons and logic
equal = _binary("equal", "`x1 == x2`.", "[1, 2], 2", "[False  True]")
not_equal = _binary("not_equal", "`x1 != x2`.", "[1, 2], 2", "[ True False]")
less = _binary("less", "`x1 < x2`.", "[1, 2], 2", "[ True False]")
less_equal = _binary("less_equal", "`x1 <= x2`.", "[2, 3], 2", "[ True False]")
greater = _binary("greater", "`x1 > x2`.", "[2, 3], 2", "[False  True]")
greater_equal = _binary("greater_equal", "`x1 >= x2`.", "[1, 2], 2", "[False  True]")
logical_and = _binary("logical_and", "Whether both are non-zero.", "[0, 3], 1", "[False  True]")
logical_or = _binary("logical_or", "Whether either is non-zero.", "[0, 3], 0", "[False  True]")
logical_xor = _binary("logical_xor", "Whether just one is non-zero.", "[0, 3], 1", "[ True False]")
logical_not = _unary("logical_not", "Whether each element is zero.", "[0, 3]", "[ True False]")

# Bits
bitwise_and = _binary("bitwise_and", "`x1 & x2`.", "[5, 6], 3", "[1 2]")
bitwise_or = _binary("bitwise_or", "`x1 | x2`.", "[4, 1], 2", "[6 3]")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.", "[5, 6], 3", "[6 5]")
bitwise_invert = _unary("bitwise_invert", "`~x`.", "[0, 5]", "[-1 -6]")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`.", "[1, 2], 2", "[4 8]")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`.", "[4, 8], 2", "[1 2]")

# Roots, exponentials and logarithms
sqrt = _unary("sqrt", "The square root, correctly rounded.", "[4.0, 9.0]", "[2. 3.]")
cbrt = _unary("cbrt", "The real cube root.", "[-8.0, 27.0]", "[-2.  3.]")
hypot = _binary("hypot", "`sqrt(x1**2 + x2**2)`, without early overflow.", "[3.0], 4.0", "[5.]")
exp = _unary("exp", "`e ** x`.", "[1.0]", "[2.71828183]")
exp2 = _unary("exp2", "`2 ** x`.", "[3.0]", "[8.]")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near zero.", "[1e-20]", "[1.e-20]")
log = _unary("log", "The natural logarithm.", "[2.0]", "[0.69314718]")
log2 = _unary("log2", "The logarithm to base 2.", "[8.0]", "[3.]")
log10 = _unary("log10", "The logarithm to base 10.", "[100.0]", "[2.]")
log1p = _unary("log1p", "`log(1 + x)`, accurate near zero.", "[1e-20]", "[1.e-20]")
logaddexp = _binary(
    "logaddexp", "`log(exp(x1) + exp(x2))`, without overflow.", "[900.], 0", "[900.]"
)

# Trigonometry, in radians
sin = _unary("sin", "The sine of an angle in radians.", "[sh.pi / 6]", "[0.5]")
cos = _unary("cos", "The cosine of an angle in radians.", "[sh.pi / 3]", "[0.5]")
tan = _unary("tan", "The tangent of an angle in radians.", "[sh.pi / 4]", "[1.]")
asin = _unary("asin", "The inverse sine, from -pi/2 to pi/2.", "[1.0]", "[1.57079633]")
acos = _unary("acos", "The inverse cosine, from 0 to pi.", "[-1.0]", "[3.14159265]")
atan = _unary("atan", "The inverse tangent, from -pi/2 to pi/2.", "[1.0]", "[0.78539816]")
atan2 = _binary(
    "atan2", "The angle of the point with y = `x1`, x = `x2`.", "[0.0], -1", "[3.14159265]"
)
sinh = _unary("sinh", "The hyperbolic sine.", "[1.0]", "[1.17520119]")
cosh = _unary("cosh", "The hyperbolic cosine.", "[1.0]", "[1.54308063]")
tanh = _unary("tanh", "The hyperbolic tangent.", "[1.0]", "[0.76159416]")
asinh = _unary("asinh", "The inverse hyperbolic sine.", "[1.0]", "[0.88137359]")
acosh = _unary("acosh", "The inverse hyperbolic cosine.", "[2.0]", "[1.3169579]")
atanh = _unary("atanh", "The inverse hyperbolic tangent.", "[0.5]", "[0.54930614]")
