"""NumPy-style array code, fused and compiled at run time, on every core with SIMD.

>>> import shoal as sh
>>> x = sh.asarray([1.0, 2.0, 3.0, 4.0])
>>> smooth = (sh.shift(x, -1) + x + sh.shift(x, 1)) / 3  # nothing has run
>>> sh.to_numpy(smooth)
array([1.33333333, 2.        , 3.        , 3.66666667])
"""

from math import e, inf, nan, pi

from numpy import (
    bool,
    complex64,
    complex128,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    newaxis,
    uint8,
    uint16,
    uint32,
    uint64,
)

from shoal.array.boundaries import pad, roll, shift
from shoal.array.creation import (
    array,
    asarray,
    empty,
    empty_like,
    full,
    full_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from shoal.array.data_types import astype, can_cast, finfo, iinfo, isdtype, result_type
from shoal.array.elementwise import clip, fma, imag, positive, real, round, where
from shoal.array.evaluation import evaluate, explain, to_numpy
from shoal.array.grids import arange, eye, indices, linspace, meshgrid, tril, triu
from shoal.array.handle import Array
from shoal.array.joining import concat, repeat, stack, tile
from shoal.array.products import matmul, outer
from shoal.array.reductions import (
    all,
    any,
    argmax,
    argmin,
    count_nonzero,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
)
from shoal.array.shaping import (
    broadcast_arrays,
    broadcast_to,
    expand_dims,
    flip,
    matrix_transpose,
    moveaxis,
    permute_dims,
    reshape,
    squeeze,
    swapaxes,
    unstack,
)
from shoal.array.ufuncs import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitwise_and,
    bitwise_invert,
    bitwise_left_shift,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    cbrt,
    ceil,
    conj,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    exp,
    exp2,
    expm1,
    floor,
    floor_divide,
    fmod,
    greater,
    greater_equal,
    hypot,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    nextafter,
    not_equal,
    pow,
    reciprocal,
    remainder,
    sign,
    signbit,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
)
from shoal.errors import KernelError, ShoalError, TargetUnavailableError, UnsupportedError
from shoal.runtime.profiling import profile
from shoal.targets.interface import Target
from shoal.targets.registry import target, targets

# `array` and `targets` hide the private subpackages of those names: import from them with `from`.
__all__ = [
    "Array", "KernelError", "ShoalError", "Target", "TargetUnavailableError", "UnsupportedError",
    "abs", "acos", "acosh", "add", "all", "any", "arange", "argmax", "argmin", "array", "asarray",
    "asin", "asinh", "astype", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert",
    "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "bool",
    "broadcast_arrays", "broadcast_to", "can_cast", "cbrt", "ceil", "clip", "complex64",
    "complex128", "concat", "conj", "copysign", "cos", "cosh", "count_nonzero", "divide", "e",
    "empty", "empty_like", "equal", "evaluate", "exp", "exp2", "expand_dims", "explain", "expm1",
    "eye", "finfo", "flip", "float32", "float64", "floor", "floor_divide", "fma", "fmod", "full",
    "full_like", "greater", "greater_equal", "hypot", "iinfo", "imag", "indices", "inf", "int8",
    "int16", "int32", "int64", "isdtype", "isfinite", "isinf", "isnan", "less", "less_equal",
    "linspace", "log", "log1p", "log2", "log10", "logaddexp", "logical_and", "logical_not",
    "logical_or", "logical_xor", "matmul", "matrix_transpose", "max", "maximum", "mean", "meshgrid",
    "min", "minimum", "moveaxis", "multiply", "nan", "negative", "newaxis", "nextafter",
    "not_equal", "ones", "ones_like", "outer", "pad", "permute_dims", "pi", "positive", "pow",
    "prod", "profile", "real", "reciprocal", "remainder", "repeat", "reshape", "result_type",
    "roll", "round", "shift", "sign", "signbit", "sin", "sinh", "sqrt", "square", "squeeze",
    "stack", "std", "subtract", "sum", "swapaxes", "tan", "tanh", "target", "targets", "tile",
    "to_numpy", "tril", "triu", "trunc", "uint8", "uint16", "uint32", "uint64", "unstack", "var",
    "where", "zeros", "zeros_like",
]  # fmt: skip
