"""The element-wise functions of one or two operands: NumPy's ufuncs."""

from shoal.array import composites
from shoal.array.ufunc_factory import associative, binary, unary

# Arithmetic
add = associative("add", "`x1 + x2`.", "[1, 2], 10", "[11 12]")
subtract = binary("subtract", "`x1 - x2`.", "[1, 2], 10", "[-9 -8]")
multiply = associative("multiply", "`x1 * x2`.", "[1, 2], 10", "[10 20]")
divide = binary("divide", "`x1 / x2`, a float even for integers.", "[1, 2], 4", "[0.25 0.5 ]")
floor_divide = binary("floor_divide", "`x1 // x2`; 0 for integers over 0.", "-7, 2", "-4")
remainder = binary("remainder", "`x1 % x2`, with the sign of `x2`.", "-7, 3", "2")
fmod = binary("fmod", "The remainder with the sign of `x1`.", "-7, 3", "-1")
pow = binary("pow", "`x1 ** x2`.", "[2, 3], 3", "[ 8 27]")
float_power = binary(
    "float_power", "`x1 ** x2` in float64 or complex128.", "2, -1", "0.5", composites.float_power
)
maximum = associative("maximum", "The greater of each pair, or NaN.", "[1, 5], 3", "[3 5]")
minimum = associative("minimum", "The lesser of each pair, or NaN.", "[1, 5], 3", "[1 3]")
fmax = binary(
    "fmax", "The greater of each pair, skipping NaN.", "sh.nan, 3", "3.0", composites.fmax
)
fmin = binary("fmin", "The lesser of each pair, skipping NaN.", "sh.nan, 3", "3.0", composites.fmin)
positive = unary("positive", "`+x`: a copy.", "[1, -2]", "[ 1 -2]", composites.positive)
negative = unary("negative", "`-x`.", "[1, -2]", "[-1  2]")
abs = unary("abs", "The magnitude.", "[-1, 2]", "[1 2]")
fabs = unary("fabs", "The magnitude of a real number, as a float.", "-2", "2.0", composites.fabs)
sign = unary("sign", "-1, 0 or 1; `x / abs(x)` for complex numbers.", "[-5, 0, 3]", "[-1  0  1]")
square = unary("square", "`x * x`.", "[2, 3]", "[4 9]")
reciprocal = unary("reciprocal", "`1 / x`, in the dtype of `x`.", "[2.0, 4.0]", "[0.5  0.25]")
conj = unary("conj", "The complex conjugate.", "[1 + 2j]", "[1.-2.j]")

# Rounding, and the parts of a float
floor = unary("floor", "The nearest whole number below or equal.", "[-1.5, 1.5]", "[-2.  1.]")
ceil = unary("ceil", "The nearest whole number above or equal.", "[-1.5, 1.5]", "[-1.  2.]")
trunc = unary("trunc", "The nearest whole number towards zero.", "[-1.5, 1.5]", "[-1.  1.]")
rint = unary("rint", "The nearest whole float; halves go to even.", "2.5", "2.0", composites.rint)
copysign = binary("copysign", "The size of `x1` with the sign of `x2`.", "2.0, -0.0", "-2.0")
nextafter = binary("nextafter", "The float after `x1` towards `x2`.", "0.0, 1.0", "5e-324")
signbit = unary("signbit", "Whether the sign bit is set.", "[-0.0, 0.0]", "[ True False]")
isnan = unary("isnan", "Whether each element is NaN.", "[sh.nan, sh.inf]", "[ True False]")
isinf = unary("isinf", "Whether each element is infinite.", "[sh.nan, sh.inf]", "[False  True]")
isfinite = unary("isfinite", "Whether it is neither infinite nor NaN.", "[sh.nan]", "[False]")

# Comparisons and logic
equal = binary("equal", "`x1 == x2`.", "[1, 2], 2", "[False  True]")
not_equal = binary("not_equal", "`x1 != x2`.", "[1, 2], 2", "[ True False]")
less = binary("less", "`x1 < x2`.", "[1, 2], 2", "[ True False]")
less_equal = binary("less_equal", "`x1 <= x2`.", "[2, 3], 2", "[ True False]")
greater = binary("greater", "`x1 > x2`.", "[2, 3], 2", "[False  True]")
greater_equal = binary("greater_equal", "`x1 >= x2`.", "[1, 2], 2", "[False  True]")
logical_and = associative("logical_and", "Whether both are non-zero.", "[0, 3], 1", "[False  True]")
logical_or = associative("logical_or", "Whether either is non-zero.", "[0, 3], 0", "[False  True]")
logical_xor = binary("logical_xor", "Whether just one is non-zero.", "[0, 3], 1", "[ True False]")
logical_not = unary("logical_not", "Whether each element is zero.", "[0, 3]", "[ True False]")

# Bits
bitwise_and = binary("bitwise_and", "`x1 & x2`.", "[5, 6], 3", "[1 2]")
bitwise_or = binary("bitwise_or", "`x1 | x2`.", "[4, 1], 2", "[6 3]")
bitwise_xor = binary("bitwise_xor", "`x1 ^ x2`.", "[5, 6], 3", "[6 5]")
bitwise_invert = unary("bitwise_invert", "`~x`.", "[0, 5]", "[-1 -6]")
bitwise_left_shift = binary("bitwise_left_shift", "`x1 << x2`.", "[1, 2], 2", "[4 8]")
bitwise_right_shift = binary("bitwise_right_shift", "`x1 >> x2`.", "[4, 8], 2", "[1 2]")

# Roots, exponentials and logarithms
sqrt = unary("sqrt", "The square root, correctly rounded.", "[4.0, 9.0]", "[2. 3.]")
cbrt = unary("cbrt", "The real cube root.", "[-8.0, 27.0]", "[-2.  3.]")
hypot = binary("hypot", "`sqrt(x1**2 + x2**2)`, without early overflow.", "[3.0], 4.0", "[5.]")
exp = unary("exp", "`e ** x`.", "[1.0]", "[2.71828183]")
exp2 = unary("exp2", "`2 ** x`.", "[3.0]", "[8.]")
expm1 = unary("expm1", "`exp(x) - 1`, accurate near zero.", "[1e-20]", "[1.e-20]")
log = unary("log", "The natural logarithm.", "[2.0]", "[0.69314718]")
log2 = unary("log2", "The logarithm to base 2.", "[8.0]", "[3.]")
log10 = unary("log10", "The logarithm to base 10.", "[100.0]", "[2.]")
log1p = unary("log1p", "`log(1 + x)`, accurate near zero.", "[1e-20]", "[1.e-20]")
logaddexp = binary(
    "logaddexp", "`log(exp(x1) + exp(x2))`, without overflow.", "[900.0], 0", "[900.]"
)

# Trigonometry, in radians
degrees = unary("degrees", "Radians as degrees.", "[sh.pi]", "[180.]", composites.degrees)
radians = unary("radians", "Degrees as radians.", "[180]", "[3.14159265]", composites.radians)
sin = unary("sin", "The sine of an angle in radians.", "[sh.pi / 6]", "[0.5]")
cos = unary("cos", "The cosine of an angle in radians.", "[sh.pi / 3]", "[0.5]")
tan = unary("tan", "The tangent of an angle in radians.", "[sh.pi / 4]", "[1.]")
asin = unary("asin", "The inverse sine, from -pi/2 to pi/2.", "[1.0]", "[1.57079633]")
acos = unary("acos", "The inverse cosine, from 0 to pi.", "[-1.0]", "[3.14159265]")
atan = unary("atan", "The inverse tangent, from -pi/2 to pi/2.", "[1.0]", "[0.78539816]")
atan2 = binary(
    "atan2", "The angle of the point with y = `x1`, x = `x2`.", "[0.0], -1", "[3.14159265]"
)
sinh = unary("sinh", "The hyperbolic sine.", "[1.0]", "[1.17520119]")
cosh = unary("cosh", "The hyperbolic cosine.", "[1.0]", "[1.54308063]")
tanh = unary("tanh", "The hyperbolic tangent.", "[1.0]", "[0.76159416]")
asinh = unary("asinh", "The inverse hyperbolic sine.", "[1.0]", "[0.88137359]")
acosh = unary("acosh", "The inverse hyperbolic cosine.", "[2.0]", "[1.3169579]")
atanh = unary("atanh", "The inverse hyperbolic tangent.", "[0.5]", "[0.54930614]")
