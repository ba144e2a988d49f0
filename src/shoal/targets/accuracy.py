"""How a target's floats may differ from NumPy's."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """What a target gives in place of NumPy's bits. `shoal.testing` allows this and no more.

    `ulps` bounds the error of element-wise operations on real floats, by name. With
    `flushes_subnormals`, a subnormal operand or result may count as zero. With `contracts`, a
    product and a sum may be rounded once. Without `signed_zeros`, a zero may have either sign.
    Without `non_finite`, an operation on or to an infinity or a NaN may give anything.

    >>> from shoal.extend import Accuracy
    >>> Accuracy(ulps={"divide": 2.5}, flushes_subnormals=True).contracts
    False
    """

    ulps: Mapping[str, float] = field(default_factory=dict)
    flushes_subnormals: bool = False
    contracts: bool = False
    signed_zeros: bool = True
    non_finite: bool = True
