"""Element-wise operations as C expressions of `a`, `b` and `c`, whose result has the type `T`."""

from typing import Any

import numpy as np

C_TYPES = {
    "bool": "_Bool",
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float32": "float",
    "float64": "double",
}
_MATH = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan"
_MATH += " sinh cosh tanh asinh acosh atanh"
_COMPARISONS = {"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="}
_COMPARISONS |= {"greater": ">", "greater_equal": ">="}
_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_OPERATORS |= {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}
_OPERATORS |= {"logical_and": "&&", "logical_or": "||", "logical_xor": "!="}

# One expression, or one for integers and one for floats, in which `$` is the `f` of `sqrtf`.
# What is missing here, such as `pow`, Shoal refuses for us.
ELEMENTWISE: dict[str, str | tuple[str, str]] = {
    **{name: f"a {sign} b" for name, sign in _OPERATORS.items()},
    # An int64 may be compared with a uint64.
    **{name: (f"(__int128)a {sign} b", f"a {sign} b") for name, sign in _COMPARISONS.items()},
    **{name: f"{name}$(a)" for name in _MATH.split()},
    **{name: f"{name}$(a, b)" for name in ("atan2", "hypot", "copysign", "nextafter")},
    **{name: ("a", f"{name}$(a)") for name in ("floor", "ceil", "trunc")},
    **dict.fromkeys(("cast", "real", "conj"), "a"),
    "round": ("a", "rint$(a)"),
    "abs": ("a < 0 ? -a : a", "fabs$(a)"),
    "negative": "-a",
    "square": "a * a",
    "remainder": (
        "!b || (b < 0 && b == -1) ? 0 : a % b + (a % b && (a < 0) != (b < 0) ? b : 0)",
        "a = fmod$(a, b), a == 0 ? copysign$(0, b) : (a < 0) != (b < 0) ? a + b : a",
    ),
    "fma": ("a * b + c", "fma$(a, b, c)"),
    "maximum": "a > b || a != a ? a : b",
    "minimum": "a < b || a != a ? a : b",
    "where": "a ? b : c",
    "isnan": "a != a",
    "isinf": "isinf((double)a)",
    "isfinite": "isfinite((double)a)",
    "logical_not": "!a",
    "bitwise_invert": "a ^ (T)-1",
    "bitwise_left_shift": "(uint64_t)b < 8 * sizeof a ? (uint64_t)a << b : 0",
    "bitwise_right_shift": "(uint64_t)b < 8 * sizeof a ? a >> b : a < 0 ? -1 : 0",
}


def expression(op: str, operand: np.dtype[Any], result: np.dtype[Any]) -> str:
    if op == "cast" and operand.kind == "f" and result.kind in "iu":  # it saturates
        low, high = np.iinfo(result).min, np.iinfo(result).max
        return f"a != a ? 0 : a <= {low}.0 ? (T){low} : a >= {high + 1}.0 ? (T){high}u : (T)a"
    forms = ELEMENTWISE[op]
    text = forms if isinstance(forms, str) else forms[operand.kind == "f"]
    return text.replace("$", "f" if operand == np.float32 else "")
