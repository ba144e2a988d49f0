"""Fourier transforms over the last axes, one axis at a time.

A length with small factors takes one Stockham pass for each. Any other becomes a convolution whose
length is a power of two (Bluestein's method). A real transform is a complex one, of which the first
launch fills in what is not stored and the last drops what is not wanted.
"""

import math
from collections.abc import Sequence

from shoal.graph import dtypes
from shoal.ir.builder import Builder
from shoal.ir.operations import Complex, choose
from shoal.ir.operations.complex_arithmetic import constant, scale
from shoal.ir.value import Value, select
from shoal.schedule.plan import Operand
from shoal.targets.gpu.library.launcher import (
    Definition,
    Launcher,
    Stack,
    digits_upward,
    moved_last,
)
from shoal.targets.gpu.library.roots_of_unity import butterfly, chirp, root, times

_RADICES = (8, 4, 2, 3, 5, 7, 11, 13)
# Flags for how a transform reads its points and writes its results.
_EXCHANGED = 1  # real parts for imaginary ones; done at both ends, this inverts the transform
_HALVED = 2  # only the first half of a Hermitian spectrum is stored
_OVER_LENGTH, _OVER_ROOT = 4, 8  # the results are divided by the length, or by its square root


def fft(launcher: Launcher, x: Operand, out: Operand, rank: int, norm: str) -> None:
    """Also `rfft`, whose result is shorter than `x`."""
    scaling = {"backward": 0, "ortho": _OVER_ROOT, "forward": _OVER_LENGTH}[norm]
    for axis in range(-1, -rank - 1, -1):
        halved = _HALVED if x.dtype.kind == "f" else 0
        along = _Axis(launcher, out, axis)
        x = along.transform(x, out if axis == -rank else None, x.shape[axis], 0, scaling | halved)


def ifft(launcher: Launcher, x: Operand, out: Operand, rank: int, norm: str) -> None:
    """Also `irfft`, whose result is real."""
    writing = _EXCHANGED | {"backward": _OVER_LENGTH, "ortho": _OVER_ROOT, "forward": 0}[norm]
    for axis in range(-rank, -1):
        x = _Axis(launcher, x, axis).transform(x, None, x.shape[axis], _EXCHANGED, writing)
    reading = _EXCHANGED | (_HALVED if out.dtype.kind == "f" else 0)
    _Axis(launcher, out, -1).transform(x, out, out.shape[-1], reading, writing)


class _Axis:
    """Transforms along one axis of arrays that are otherwise shaped as `like`."""

    def __init__(self, launcher: Launcher, like: Operand, axis: int, *live: Operand) -> None:
        self.launcher, self.shape, self.axis, self.live = launcher, like.shape, axis, live
        self.dtype = dtypes.of_kind("c", 2 * dtypes.component(like.dtype).itemsize)

    def transform(
        self, x: Operand, out: Operand | None, n: int, reading: int, writing: int
    ) -> Operand:
        """Without `out`, the result is a temporary."""
        radices = _radices(n)
        if radices is None:
            return self._by_convolution(x, out, n, reading, writing)
        done = 1
        for radix in radices:
            is_last = done * radix == n
            length = self.shape[self.axis] if is_last else n
            result = out if out and is_last else self._scratch(length, x)
            ends = {"reading": reading if done == 1 else 0, "writing": writing if is_last else 0}
            self._launch(_fft_pass, n // radix, [x, result], radix, n=n, done=done, **ends)
            x, done = result, done * radix
        return x

    def _by_convolution(
        self, x: Operand, out: Operand | None, n: int, reading: int, writing: int
    ) -> Operand:
        size = 1 << (2 * n - 2).bit_length()
        taps = self.launcher.scratch((size,), self.dtype, x)
        self.launcher.launch(_fft_taps, size, [taps], n=n)
        taps = _Axis(self.launcher, taps, -1, x).transform(taps, None, size, 0, _OVER_LENGTH)
        padded = self._scratch(size, x, taps)
        self._launch(_fft_chirp, size, [x, padded], n=n, reading=reading, writing=0)
        spectrum = _Axis(self.launcher, padded, self.axis, taps).transform(padded, None, size, 0, 0)
        product = self._scratch(size, spectrum, taps)
        self._launch(_fft_filter, size, [spectrum, product, taps])
        x = _Axis(self.launcher, product, self.axis).transform(
            product, None, size, _EXCHANGED, _EXCHANGED
        )
        out = out or self._scratch(self.shape[self.axis], x)
        self._launch(_fft_chirp, out.shape[self.axis], [x, out], n=n, reading=0, writing=writing)
        return out

    def _scratch(self, length: int, *live: Operand) -> Operand:
        shape = list(self.shape)
        shape[self.axis] = length
        return self.launcher.scratch(tuple(shape), self.dtype, *live, *self.live)

    def _launch(
        self,
        define: Definition,
        points: int,
        operands: Sequence[Operand],
        *constants: int,
        **arguments: int,
    ) -> None:
        """Threads are numbered in the order of memory, whichever the axis."""
        count = math.prod(self.shape) // self.shape[self.axis] * points
        arguments |= {"inner": math.prod(self.shape[self.axis :][1:]), "points": points}
        rows = [x if len(x.shape) == 1 else moved_last(x, self.axis) for x in operands]
        self.launcher.launch(define, count, rows, *constants, rank=1, team=None, **arguments)


def _radices(n: int) -> list[int] | None:
    """None if `n` has a large prime factor."""
    found = []
    for radix in _RADICES:
        while n % radix == 0:
            found.append(radix)
            n //= radix
    return (found or [1]) if n == 1 else None


def _fft_pass(
    b: Builder,
    number: Value,
    radix: int,
    x: Stack,
    out: Stack,
    *,
    n: Value,
    done: Value,
    reading: Value,
    writing: Value,
    inner: Value,
    points: Value,
) -> None:
    """Joins `radix` transforms of length `done` into one."""
    j, x, out = _locate(number, inner, points, x, out)
    k = j % done
    z = [_read(x, j + r * points, n, reading) for r in range(radix)]
    z[1:] = [times(z[r], root(r * k, done * radix, x.pointer.dtype)) for r in range(1, radix)]
    for r, term in enumerate(butterfly(z)):
        _write(out, (j - k) * radix + k + r * done, term, n, writing)


def _fft_taps(b: Builder, j: Value, out: Stack, n: Value) -> None:
    distance = j.min(out.shape[0] - j)
    real, imag = chirp(distance.min(n - 1), n, out.pointer.dtype)
    out.write([select(distance < n, part, 0) for part in (real, -imag)], j)


def _fft_chirp(
    b: Builder,
    number: Value,
    x: Stack,
    out: Stack,
    *,
    n: Value,
    reading: Value,
    writing: Value,
    inner: Value,
    points: Value,
) -> None:
    """Multiplies the first `n` points by the chirp, and pads them with zeros."""
    j, x, out = _locate(number, inner, points, x, out)
    z = times(_read(x, j.min(n - 1), n, reading), chirp(j.min(n - 1), n, x.pointer.dtype))
    _write(out, j, choose(j < n, z, constant(z, 0)), n, writing)


def _fft_filter(
    b: Builder, number: Value, x: Stack, out: Stack, taps: Stack, inner: Value, points: Value
) -> None:
    j, x, out = _locate(number, inner, points, x, out)
    out.write(times(Complex(*x.read(j)), Complex(*taps.read(j))), j)


def _locate(
    number: Value, inner: Value, points: Value, x: Stack, out: Stack
) -> tuple[Value, Stack, Stack]:
    """A thread's point, and its rows."""
    low, point, high = digits_upward(number, inner, points)
    return point, x.item(high * inner + low), out.item(high * inner + low)


def _read(x: Stack, j: Value, n: Value, flags: Value) -> Complex:
    if x.fields == 1:
        z = Complex(x.read(j)[0], j.builder.literal(0, x.pointer.dtype))
    else:
        is_mirrored = _has(flags, _HALVED) & (n - j < j)
        real, imag = x.read(select(is_mirrored, n - j, j))
        z = Complex(real, select(_is_real(j, n, flags), 0, select(is_mirrored, -imag, imag)))
    return choose(_has(flags, _EXCHANGED), Complex(z.imag, z.real), z)


def _write(out: Stack, j: Value, z: Complex, n: Value, flags: Value) -> None:
    length = n.to(out.pointer.dtype)
    divisor = select(_has(flags, _OVER_ROOT), length.sqrt(), length)
    z = scale(z, select(_has(flags, _OVER_ROOT | _OVER_LENGTH), 1 / divisor, 1))
    z = choose(_has(flags, _EXCHANGED), Complex(z.imag, z.real), z)
    element = (z.real, select(_is_real(j, n, flags), 0, z.imag))[: out.fields]
    j.builder.branch(j < out.shape[0], lambda: out.write(element, j))


def _is_real(j: Value, n: Value, flags: Value) -> Value:
    """Whether this term of a Hermitian spectrum is its own mirror image."""
    return _has(flags, _HALVED) & (j.eq(0) | j.eq(n - j))


def _has(flags: Value, flag: int) -> Value:
    return (flags & flag).ne(0)
