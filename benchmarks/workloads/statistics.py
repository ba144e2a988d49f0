"""Statistics, finance and machine learning."""

import math

from benchmarks.workload import Array, Data, Host, Namespace, Workload

# Abramowitz and Stegun, formula 26.2.17.
_P, _B = 0.2316419, (0.319381530, -0.356563782, 1.781477937, -1.821255978, 1.330274429)
_DENSITY_AT_ZERO = 1 / math.sqrt(2 * math.pi)
_INTEREST, _SIGMA = 0.02, 0.3  # per year


def pi(xp: Namespace, x: Array, y: Array) -> Array:
    """Counts the darts, thrown at a unit square, that land in the circle inside it."""
    radius = xp.sqrt(xp.square(2 * x - 1) + xp.square(2 * y - 1))
    hits = xp.sum(xp.astype(radius <= 1, xp.int32))
    return 4 * xp.astype(hits, xp.float32) / (x.shape[0] * x.shape[1])


def _phi(xp: Namespace, z: Array) -> Array:
    """The chance that a standard normal variable is below `z`."""
    t = 1 / (1 + _P * xp.abs(z))
    series = t * (_B[0] + t * (_B[1] + t * (_B[2] + t * (_B[3] + t * _B[4]))))
    beyond = _DENSITY_AT_ZERO * xp.exp(z * z * -0.5) * series
    return xp.where(z < 0, beyond, 1 - beyond)


def black_scholes(xp: Namespace, price: Array, strike: Array, term: Array) -> tuple[Array, Array]:
    """Values calls and puts, at a logarithm and three exponentials for each pair."""
    deviation = _SIGMA * xp.sqrt(term)
    upper = (xp.log(price / strike) + (_INTEREST + 0.5 * _SIGMA * _SIGMA) * term) / deviation
    delta, exercised = _phi(xp, upper), _phi(xp, upper - deviation)
    present = xp.exp(-_INTEREST * term) * strike
    call = price * delta - present * exercised
    put = present * (1 - exercised) - price * (1 - delta)
    return call, put


def softmax(xp: Namespace, logits: Array) -> Array:
    """Turns each row into probabilities. A row is needed three times, and fits in cache."""
    peak = xp.max(logits, axis=-1, keepdims=True)
    odds = xp.exp(logits - peak)
    return odds / xp.sum(odds, axis=-1, keepdims=True)


def standardize(xp: Namespace, table: Array) -> Array:
    """Gives z-scores for the 24 columns of a tall float64 table, reducing across its rows."""
    return (table - xp.mean(table, axis=0)) / xp.std(table, axis=0)


def _options(data: Data) -> list[Host]:
    shape = data.shape(4_000_000)
    return [data.reals(shape, 5, 30), data.reals(shape, 1, 100), data.reals(shape, 0.25, 10)]


# The tolerance allows for a few darts on the circle itself, when there are not many.
PI = Workload(pi, lambda data: list(data.reals((2, *data.shape(4096, 4096)))), 1e-4)
BLACK_SCHOLES = Workload(black_scholes, _options)
SOFTMAX = Workload(softmax, lambda data: [data.reals((*data.shape(8192), 2048), -4, 4)])
STANDARDIZE = Workload(
    standardize, lambda data: [data.rng.normal(50, 10, (*data.shape(400_000), 24))], 1e-10
)
