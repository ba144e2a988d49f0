"""Short vectors: tuples of two to four scalars, with arithmetic and swizzles.

To the compiler a vector is a tuple that remembers its class. `components` builds one, `swizzle`
reads an attribute, the operators apply to each component, and the methods are kernel functions.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

from shoal.kernels.functions import kernel

_ALPHABETS = ("xyzw", "rgba")
BINARY_OPERATORS = (
    "add", "sub", "mul", "truediv", "floordiv", "mod", "pow",
    "and", "or", "xor", "lshift", "rshift",
)  # fmt: skip
UNARY_OPERATORS = ("neg", "pos", "abs", "invert")


def components(size: int, parts: Sequence[Any]) -> list[Any]:
    """A constructor's arguments with tuples spread out. A lone scalar fills every component."""
    if len(parts) == 1 and not isinstance(parts[0], tuple):
        return [parts[0]] * size
    spread = [each for part in parts for each in (part if isinstance(part, tuple) else (part,))]
    if len(spread) != size:
        raise TypeError(f"vec{size}: {len(spread)} components; give {size}, or one scalar for all")
    return spread


def swizzle(size: int, name: str) -> tuple[int, ...] | None:
    """The positions that an attribute such as `zyx` names, or None if it is not a swizzle."""
    for alphabet in _ALPHABETS:
        if 1 <= len(name) <= len(alphabet) and set(name) <= set(alphabet[:size]):
            return tuple(map(alphabet.index, name))
    return None


class Vector(tuple[Any, ...]):
    __slots__ = ()
    __array_ufunc__ = None  # so that a NumPy scalar on the left leaves the operator to us
    _size: ClassVar[int]

    def __new__(cls, *parts: Any) -> Self:
        values = components(cls._size, list(map(_row_as_tuple, parts)))
        for value in values:
            if hasattr(value, "__len__") and getattr(value, "shape", None) != ():
                raise TypeError(
                    f"{cls.__name__}: a component is a {type(value).__name__}; give scalars"
                )
        return super().__new__(cls, values)

    def __getattr__(self, name: str) -> Any:
        positions = swizzle(len(self), name)
        if positions is None:
            letters = " or ".join(alphabet[: len(self)] for alphabet in _ALPHABETS)
            raise AttributeError(
                f"{type(self).__name__} has no {name!r}; a swizzle is up to four of {letters}"
            )
        if len(positions) == 1:
            return self[positions[0]]
        return VECTORS[len(positions)](*[self[position] for position in positions])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(str, self))})"

    @kernel
    def norm(self) -> Any:
        """The Euclidean length."""
        return math.sqrt(self.dot(self))


def _row_as_tuple(value: Any) -> Any:
    return tuple(value) if getattr(value, "ndim", 0) == 1 else value


def by_component(apply: Callable[[Any, Any], Any], name: str, left: Any, right: Any) -> Vector:
    """One operand is a vector. The other is one too, or a tuple, a row or a scalar."""
    vector, other = (left, right) if isinstance(left, Vector) else (right, left)
    other = _row_as_tuple(other)
    others = other if isinstance(other, tuple) else (other,) * len(vector)
    if len(others) != len(vector):
        raise TypeError(
            f"{name}: vectors of {len(vector)} and {len(others)} components; "
            "make them the same size, for example with a swizzle"
        )
    operands = (vector, others) if vector is left else (others, vector)
    result: Vector = type(vector)(*map(apply, *operands))
    return result


def _binary(name: str, is_reflected: bool) -> Callable[[Vector, Any], Vector]:
    apply = getattr(operator, f"__{name}__")
    if is_reflected:
        return lambda self, other: by_component(apply, name, other, self)
    return lambda self, other: by_component(apply, name, self, other)


def _unary(name: str) -> Callable[[Vector], Vector]:
    apply = getattr(operator, name)
    return lambda self: type(self)(*map(apply, self))


for _name in BINARY_OPERATORS:
    setattr(Vector, f"__{_name}__", _binary(_name, is_reflected=False))
    setattr(Vector, f"__r{_name}__", _binary(_name, is_reflected=True))
for _name in UNARY_OPERATORS:
    setattr(Vector, f"__{_name}__", _unary(_name))


class vec2(Vector):
    """An immutable vector of two scalars, for kernels. See `vec3`.

    >>> import shoal as sh
    >>> sh.vec2(3.0, 4.0).norm()
    5.0
    """

    __slots__ = ()
    _size = 2

    @kernel
    def dot(self, other: Vector) -> Any:
        """The sum of the components' products."""
        x, y = other
        return self[0] * x + self[1] * y

    @kernel
    def cross(self, other: Vector) -> Any:
        """The z component of the cross product."""
        x, y = other
        return self[0] * y - self[1] * x


class vec3(Vector):
    """An immutable vector of three scalars, for kernels.

    It is made of scalars and shorter vectors, or of one scalar for every component. Arithmetic
    with vectors and scalars is element-wise. The components are `x y z w` or `r g b a`, and several
    letters give a vector. It is indexed, unpacked and compared as a tuple is.

    >>> import shoal as sh
    >>> v = sh.vec3(1, 2, 3)
    >>> 2 * v.zyx + sh.vec3(v.xy, 0)
    vec3(7, 6, 2)
    """

    __slots__ = ()
    _size = 3

    @kernel
    def dot(self, other: Vector) -> Any:
        """The sum of the components' products."""
        x, y, z = other
        return self[0] * x + self[1] * y + self[2] * z

    @kernel
    def cross(self, other: Vector) -> vec3:
        """The cross product."""
        x, y, z = other
        return vec3(self[1] * z - self[2] * y, self[2] * x - self[0] * z, self[0] * y - self[1] * x)


class vec4(Vector):
    """An immutable vector of four scalars, for kernels. See `vec3`.

    >>> import shoal as sh
    >>> sh.vec4(sh.vec3(0.5), 1.0).abgr
    vec4(1.0, 0.5, 0.5, 0.5)
    """

    __slots__ = ()
    _size = 4

    @kernel
    def dot(self, other: Vector) -> Any:
        """The sum of the components' products."""
        x, y, z, w = other
        return self[0] * x + self[1] * y + self[2] * z + self[3] * w


VECTORS: dict[int, type[Vector]] = {2: vec2, 3: vec3, 4: vec4}
