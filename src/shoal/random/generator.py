"""`default_rng` and `Generator`, with the signatures of NumPy's."""

from collections.abc import MutableSequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import shoal as sh
from shoal.array import operands, outputs
from shoal.array.arguments import ShapeLike, integer, one_axis
from shoal.array.handle import Array
from shoal.graph.dtypes import FLOAT32, DType
from shoal.kernels.functions import VectorizedFunction
from shoal.random import draws, sampling, variates
from shoal.random.items import ItemGenerator
from shoal.random.parameters import float_dtype, reals, required, shape_of_draw, shown
from shoal.random.philox import PhiloxStream, as_scalar, scramble
from shoal.random.seeds import state_from
from shoal.targets.registry import resolve
from shoal.transforms.streams import Source, Stream, Word
from shoal.transforms.tracing import current_trace

_Variates = tuple[VectorizedFunction, VectorizedFunction]  # for float32 and float64
_UNIFORM = variates.uniform32, variates.uniform64
_NORMAL = variates.normal32, variates.normal64
_EXPONENTIAL = variates.exponential32, variates.exponential64


class Generator(Source):
    """A stream of random numbers. Make one with `default_rng`.

    A draw is a lazy array, whose values are fixed when it is written. It lives where its array
    parameters do, or else on the current target. Each `jit` call, loop step, `vmap` lane and item
    of a kernel draws fresh numbers. Threads may share a generator, and it can be pickled.

    >>> import shoal as sh
    >>> rng = sh.random.default_rng(0)
    >>> x, y = rng.random(100_000), rng.random(100_000)
    >>> round(4 * float(sh.mean(x * x + y * y < 1)), 1)
    3.1
    """

    def __init__(self, seed: Any = None) -> None:
        self._streams = _streams_from(*state_from(seed))

    def __repr__(self) -> str:
        return "Generator(Philox4x32-10)"

    @property
    def _draws(self) -> Stream:
        return self._streams[0]

    def spawn(self, n_children: int) -> list["Generator"]:
        """New, independent generators. They neither depend on this one's draws nor change them."""
        if (count := integer("spawn", "n_children", n_children)) < 0:
            raise ValueError(f"spawn: n_children is {count}; give a number that is not negative")
        return [self._over(*_streams_from(*self._streams[1].branch())) for _ in range(count)]

    def random(
        self, size: ShapeLike | None = None, dtype: DTypeLike | None = None, out: Any = None
    ) -> Array:
        """Floats that are uniform in [0, 1)."""
        return self._standard("random", _UNIFORM, size, dtype, out)

    def standard_normal(
        self, size: ShapeLike | None = None, dtype: DTypeLike | None = None, out: Any = None
    ) -> Array:
        """Normal floats, with mean 0 and standard deviation 1."""
        return self._standard("standard_normal", _NORMAL, size, dtype, out)

    def standard_exponential(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        method: str = "zig",
        out: Any = None,
    ) -> Array:
        """Exponential floats with mean 1. Both of NumPy's methods give the same numbers here."""
        if method not in ("zig", "inv"):
            raise ValueError(f"standard_exponential: method is {method!r}; give 'zig' or 'inv'")
        return self._standard("standard_exponential", _EXPONENTIAL, size, dtype, out)

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Floats that are uniform in [low, high)."""
        name, dtype = "uniform", float_dtype("uniform", dtype, low, high)
        start, stop = reals(name, "low", low, dtype), reals(name, "high", high, dtype)
        shape = shape_of_draw(name, size, start, stop)
        with np.errstate(all="ignore"):
            width = stop - start
        bounds = f"{name}: low is {shown(start)} and high is {shown(stop)}"
        if not isinstance(width, Array) and not np.isfinite(width).all():
            raise OverflowError(f"{bounds}, so the range is not finite; give nearer bounds")
        width = required(width, width < 0, f"{bounds}, so high - low < 0; swap them")
        result = self._scaled(name, _UNIFORM, shape, dtype, width, start)
        exact = result.device.precision(dtype)  # whose rounding could give `high`
        return sh.minimum(result, np.nextafter(stop.astype(exact), start.astype(exact)))

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Normal floats, with mean `loc` and standard deviation `scale`."""
        return self._normal("normal", loc, scale, size, dtype)

    def lognormal(
        self,
        mean: ArrayLike = 0.0,
        sigma: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Floats whose logarithm is normal, with that mean and standard deviation."""
        return sh.exp(self._normal("lognormal", mean, sigma, size, dtype))

    def exponential(
        self,
        scale: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Exponential floats, with mean `scale`."""
        name, dtype = "exponential", float_dtype("exponential", dtype, scale)
        factor = _scale(name, scale, dtype)
        return self._scaled(name, _EXPONENTIAL, shape_of_draw(name, size, factor), dtype, factor)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """Integers that are uniform in [low, high), or in [0, low). `endpoint` includes the end."""
        if (dtype := operands.checked_dtype("integers", dtype)).kind not in "iub":
            raise TypeError(f"integers: cannot draw {dtype}; give an integer dtype or bool")
        if high is None:
            low, high = 0, low
        return draws.integers(self._draws, low, high, size, dtype, bool(endpoint))

    def choice(
        self,
        a: ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """A sample of `a` along `axis`, or of `arange(a)`, with probabilities `p`.

        `shuffle=False` waives the random order of a sample, which it has anyway.
        """
        target, shape = operands.shared_target("choice", (a, p)), shape_of_draw("choice", size)
        with target:
            population, length, axis = _population("choice", a, axis)
        if length < 0:
            raise ValueError(f"choice: a is {length}; give a positive integer or an array")
        places = sampling.chosen(self._draws, length, shape, bool(replace), p, target)
        return places if population is None else sh.take(population, places, axis=axis)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        """A copy of `x` in a random order along `axis`, or `arange(x)` in a random order."""
        population, length, axis = _population("permutation", x, axis)
        target = operands.shared_target("permutation", [population])
        places = sampling.order(self._draws, max(length, 0), target)
        return places if population is None else sh.take(population, places, axis=axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Puts a Shoal array, a NumPy array or a list in a random order, in place."""
        if isinstance(x, Array | np.ndarray) and x.ndim:
            axis = one_axis("shuffle", axis, x.ndim)
            places = sampling.order(self._draws, x.shape[axis], operands.shared_target("", [x]))
            x[...] = x[(slice(None),) * axis + (places,)]
        elif isinstance(x, MutableSequence):
            one_axis("shuffle", axis, 1)
            for place, item in enumerate([x[n] for n in self.permutation(len(x)).tolist()]):
                x[place] = item
        else:
            raise TypeError(
                f"shuffle: cannot reorder this {type(x).__name__} in place; give a list, or an "
                "array with at least one axis"
            )

    def _standard(self, name: str, kind: _Variates, size: Any, dtype: Any, out: Any) -> Array:
        place = outputs.destination(name, out)
        dtype = float_dtype(name, dtype, place)
        shape = shape_of_draw(name, size, place)
        if place is not None and (place.shape, place.dtype) != (shape, dtype):
            raise (ValueError if place.dtype == dtype else TypeError)(
                f"{name}: out is {place.dtype} of shape {place.shape}, but the draw is {dtype} of "
                f"shape {shape}; make them agree"
            )
        target = operands.shared_target(name, [place])
        result = draws.draw(self._draws, kind[dtype is not FLOAT32], shape, target)
        return outputs.deliver(name, result, out)

    def _normal(self, name: str, loc: Any, scale: Any, size: Any, dtype: Any) -> Array:
        dtype = float_dtype(name, dtype, loc, scale)
        mean, factor = reals(name, "the mean", loc, dtype), _scale(name, scale, dtype)
        shape = shape_of_draw(name, size, mean, factor)
        return self._scaled(name, _NORMAL, shape, dtype, factor, mean)

    def _scaled(
        self, name: str, kind: _Variates, shape: Any, dtype: DType, factor: Any, offset: Any = None
    ) -> Array:
        target = operands.shared_target(name, (factor, offset))
        result: Array = draws.draw(self._draws, kind[dtype is not FLOAT32], shape, target) * factor
        return result if offset is None else result + offset

    def _for_kernel(self) -> ItemGenerator:
        key, counter = self._draws.branch()
        if current_trace.get() is None and not isinstance(key, int):
            raise TypeError(
                "parallel_for_each: a generator's seed is a sh.parameter; make the generator and "
                "launch the kernel in a function marked with @sh.jit"
            )
        return ItemGenerator(as_scalar(key, resolve(None)), as_scalar(counter, resolve(None)))


def default_rng(seed: Any = None) -> Generator:
    """A generator whose numbers depend only on `seed`. They are not those of NumPy.

    The seed is a non-negative integer or a sequence of them, and may be traced. None takes fresh
    entropy from the system, and a `Generator` is returned as it is.

    >>> import shoal as sh
    >>> first, second = sh.random.default_rng(7), sh.random.default_rng(7)
    >>> first.integers(1, 7, 5).tolist() == second.integers(1, 7, 5).tolist()
    True
    """
    return seed if isinstance(seed, Generator) else Generator(seed)


def _streams_from(key: Word, counter: Word) -> tuple[Stream, Stream]:
    """One for draws, and one for children."""
    return PhiloxStream(*scramble(key, counter, 0)), PhiloxStream(*scramble(key, counter, 1))


def _scale(name: str, scale: Any, dtype: DType) -> Any:
    factor = reals(name, "the scale", scale, dtype)
    message = f"{name}: the scale is {shown(factor)}, and scale < 0 is not allowed; negate it"
    return required(factor, factor < 0, message)


def _population(name: str, a: Any, axis: int) -> tuple[Array | None, int, int]:
    """The array, or None for an integer's `arange`; its length; and the axis."""
    if not isinstance(a, int | np.integer) and (array := operands.as_array(name, a)).ndim:
        axis = one_axis(name, axis, array.ndim)
        return array, array.shape[axis], axis
    if not isinstance(a, int | np.integer) and array.dtype.kind not in "iu":
        raise ValueError(
            f"{name}: the population is one {array.dtype}; give an integer or an array"
        )
    return None, integer(name, "the population", a), one_axis(name, axis, 1)
