"""Polynomial evaluation with fused multiply-adds."""

from collections.abc import Mapping, Sequence

from shoal.graph.dtypes import DType
from shoal.ir.operations.double_word import DoubleWord
from shoal.ir.value import Value, fma, multiply_add

# Horner's rule is one chain of dependent instructions. Beyond this many terms, two chains that
# overlap are worth the extra multiplication.
_LONGEST_CHAIN = 8


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """`coefficients[0] + coefficients[1] * x + ...`."""
    if len(coefficients) > _LONGEST_CHAIN:
        constant, linear, *rest = coefficients  # the largest terms come last, for accuracy
        even, odd = polynomial(x * x, rest[::2]), polynomial(x * x, rest[1::2])
        return multiply_add(multiply_add(multiply_add(odd, x, even), x, linear), x, constant)
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = multiply_add(total, x, coefficient)
    return total


def centred(x: Value, fits: Mapping[DType, tuple[float, float, Sequence[float]]]) -> DoubleWord:
    """A fit of `special_coefficients`, as its constant term and the rest."""
    centre, lost, (constant, *others) = fits[x.dtype]
    distance = x - centre if centre else x
    return DoubleWord(x.like(constant), fma(polynomial(distance, others), distance, lost))
