"""float32 operands on which arithmetic tends to go wrong, and exact answers to judge it by."""

import numpy as np

from shoal.graph.dtypes import FLOAT32
from shoal.testing.values import edge_values, every_combination, random_bits


def from_fields(rng, exponents):
    """Floats with these stored exponents. Most fractions end in a run of zeros or of ones."""
    size = len(exponents)
    fraction, run = rng.integers(0, 1 << 23, size), (1 << rng.integers(0, 24, size)) - 1
    shapes = [fraction, fraction & ~run, fraction | run, fraction & run]
    fraction = np.choose(rng.integers(0, 4, size), shapes)
    bits = rng.integers(0, 2, size) << 31 | np.clip(exponents, 0, 255) << 23 | fraction
    return bits.astype(np.uint32).view(np.float32)


def hard_operands(seed, size):
    """Three arrays: special values in every combination, then ties, cancellations and extremes."""
    rng = np.random.default_rng(seed)
    sizes = np.float32([0, 1e-45, 1.1754942e-38, 1.1754944e-38, 1, 1.5, 3.4028235e38, np.inf])
    specials, edges = np.float32([*sizes, *-sizes, np.nan]), edge_values(FLOAT32)
    a, b = every_combination(edges, edges)
    groups = [every_combination(specials, specials, specials), (a, b, rng.permutation(a))]
    n = -(-(size - sum(len(group[0]) for group in groups)) // 8)

    def near(centre, spread=27):
        return centre + rng.integers(-spread, spread + 1, n)

    anywhere, limit = rng.integers(0, 255, n), rng.choice([-10, 1, 254], n)
    for first, second in [
        (anywhere, near(anywhere)),  # sums that overlap
        (near(limit, 3), near(limit, 3)),  # and that cancel, underflow or overflow
        (anywhere, near(limit + 127 - anywhere, 14)),  # products at the limits
        (anywhere, near(anywhere + 127 - limit, 14)),  # quotients at the limits
        (near(140), near(127)),  # around the integers
        (np.zeros(n, int), near(200, 54)),  # a subnormal factor
    ]:
        exponents = (first, second, near(first + second - 127, 52))
        groups.append([from_fields(rng, exponent) for exponent in exponents])
    a, b = from_fields(rng, anywhere), from_fields(rng, near(127, 100))
    with np.errstate(all="ignore"):  # an addend that cancels all but the product's last bits
        c = ((-a * b).view(np.int32) + near(0, 2).astype(np.int32)).view(np.float32)
    groups += [(a, b, c), [random_bits(rng, FLOAT32, n) for _ in range(3)]]
    return [np.concatenate(parts)[:size] for parts in zip(*groups)]


def exact_fma(a, b, c):
    """The product is exact in float64. The sum is rounded to odd, so a second rounding is safe."""
    with np.errstate(all="ignore"):
        product, addend = np.float64(a) * np.float64(b), np.float64(c)
        total = product + addend
        from_addend = total - product
        error = (product - (total - from_addend)) + (addend - from_addend)
        moves = np.isfinite(total) & (error != 0) & (total.view(np.int64) & 1 == 0)
        return np.float32(np.where(moves, np.nextafter(total, error * np.inf), total))


def hard_integers(seed, dtype, size):
    """Of every length, and many of them halfway between two floats or next to that."""
    rng = np.random.default_rng(seed)
    bits = random_bits(rng, dtype, size)
    if dtype.kind == "b":
        return bits
    down, up = rng.integers(0, 8 * dtype.itemsize, (2, size)).astype(dtype)
    rounder = (bits >> down << up) + rng.integers(-1, 2, size).astype(dtype)
    mixed = np.choose(rng.integers(0, 3, size), [bits, bits >> down, rounder])
    return np.concatenate([edge_values(dtype), mixed])[:size]
