"""Operations that move or combine elements, against NumPy.

Some targets take most of a second to build a kernel, so each test evaluates many results at once.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

import shoal as sh
from shoal.graph.node import Shape
from shoal.testing.samples import SHAPE, indices, sample, spoiled
from shoal.testing.subject import Subject

MODES = ("edge", "wrap", "reflect", "symmetric", "constant")


def shift(xp: Any, x: Any, amounts: Shape, mode: str) -> Any:
    if xp is sh:
        return sh.shift(x, amounts, mode=mode)
    padded = xp.pad(x, [(abs(n), abs(n)) for n in amounts], mode)
    return padded[tuple(slice(abs(n) - n, abs(n) - n + m) for n, m in zip(amounts, x.shape))]


class ShapeTests(Subject):
    def test_every_boundary_mode(self) -> None:
        def program(xp: Any, x: Any) -> Iterator[Any]:
            for mode in MODES:
                yield shift(xp, x, (2, -1), mode)
                yield shift(xp, x, (-150, 700), mode)  # more than twice round
            yield xp.roll(x, (5, -3), axis=(0, 1))

        self._agrees(program, sample(SHAPE))

    def test_chains_of_stencils(self) -> None:
        def program(xp: Any, x: Any) -> Iterator[Any]:
            for mode in MODES:
                x = shift(xp, x, (1, 0), mode) - shift(xp, x, (0, -2), mode) + x
            yield x

        self._agrees(program, sample(SHAPE))

    def test_views_and_broadcasts(self) -> None:
        def program(xp: Any, x: Any, cube: Any) -> Iterator[Any]:
            yield x[1:41, 3:43] + x[:40, :40].T
            yield x[::-1, ::7][:40, :40] * x[0, :40] + x[:40, 5:6]
            yield x.reshape(301, 67)[:40, 1:41]
            yield xp.permute_dims(cube, (2, 0, 1))

        self._agrees(program, sample(SHAPE), sample((5, 37, 3), "int32"))

    def test_updates_leave_earlier_values_alone(self) -> None:
        def program(xp: Any, x: Any) -> Iterator[Any]:
            yield x + 1
            x[1:-1, 1:-1] = x[:-2, 1:-1] + x[2:, 1:-1]
            row = x[3]
            row *= 2
            x[::2, 5] = 7
            x[x > 12] = -1
            yield x

        self._agrees(program, sample(SHAPE))

    def test_an_update_of_a_stored_array_may_overlap_its_source(self) -> None:
        host = sample(50_001)
        x = sh.asarray(host)
        arrays: tuple[Any, ...] = (host, x, host, x)
        for array in arrays:
            array[1:] += array[:-1].copy()
            sh.evaluate(x)
        np.testing.assert_array_equal(x, host)

    def test_joins(self) -> None:
        def program(xp: Any, x: Any) -> Iterator[Any]:
            yield xp.concatenate([x[:3] * 2, x, x[:0], -x[5:]])
            yield xp.stack([x, x + 1, x * x], axis=-1)
            yield xp.pad(x, ((1, 2), (3, 0)), constant_values=4)

        self._agrees(program, sample(SHAPE))

    @pytest.mark.parametrize(
        ("shape", "axis"),
        [(SHAPE, 0), (SHAPE, 1), (SHAPE, None), ((5, 33, 9), (0, 2)), ((40_001, 3), 0)],
        ids=str,
    )
    def test_reductions(self, shape: Shape, axis: Shape | int | None) -> None:
        def program(xp: Any, clean: Any, with_nans: Any) -> Iterator[Any]:
            for x in (clean, with_nans):
                names = ["sum", "min", "max"] + ["argmin", "argmax"] * (not isinstance(axis, tuple))
                yield from (getattr(xp, name)(x, axis=axis) for name in names)
            yield xp.prod(clean.astype("int32") | 1, axis=axis, dtype="int32")
            yield xp.any(with_nans != with_nans, axis=axis)
            yield xp.all(with_nans == with_nans, axis=axis)

        self._agrees(program, sample(shape), spoiled(shape))

    def test_reductions_of_every_dtype(self) -> None:
        def program(xp: Any, *arrays: Any) -> Iterator[Any]:
            for x in arrays:
                yield x.sum(axis=1, dtype=x.dtype)
                if x.dtype.kind != "c":
                    yield x.max(axis=1)

        self._agrees(program, *(sample(SHAPE, dtype) for dtype in self._device.dtypes))

    def test_a_reduction_and_its_readers(self) -> None:
        def program(xp: Any, x: Any) -> Iterator[Any]:
            odds = xp.exp(x - x.max(axis=1, keepdims=True))
            yield odds / odds.sum(axis=1, keepdims=True)

        self._agrees(program, sample(SHAPE), tolerance=1e-5)

    @pytest.mark.parametrize(("shape", "axis"), [(SHAPE, 0), (SHAPE, 1), ((70_001,), 0)], ids=str)
    def test_scans(self, shape: Shape, axis: Shape | int | None) -> None:
        def program(xp: Any, x: Any) -> Iterator[Any]:
            yield xp.cumsum(x, axis=axis)
            yield (xp.minimum if axis else xp.maximum).accumulate(x, axis=axis)
            yield xp.cumprod(xp.where(x > 0, 3, -1).astype("int32"), axis=axis, dtype="int32")

        self._agrees(program, spoiled(shape))

    def test_gathers(self) -> None:
        def program(xp: Any, x: Any, rows: Any, columns: Any) -> Iterator[Any]:
            yield x[rows, columns] + 1
            yield (x * 2)[rows]

        self._agrees(program, sample(SHAPE), indices(500, 67), indices(500, 301, seed=1))

    def test_masks(self) -> None:
        host = sample(SHAPE)
        x = sh.asarray(host)
        with self._needing("scan", "scatter", "gather"):
            np.testing.assert_array_equal(sh.to_numpy(x[x > 7]), host[host > 7], strict=True)

    def test_scatters_with_duplicates(self) -> None:
        def program(xp: Any, x: Any, where: Any, values: Any) -> Iterator[Any]:
            last = x.copy()
            last[where] = values
            yield last
            for ufunc, dtype in (
                (xp.add, "float32"),
                (xp.minimum, "float32"),
                (xp.maximum, "int32"),
            ):
                result = x.astype(dtype)
                ufunc.at(result, where, values.astype(dtype))
                yield result

        self._agrees(program, sample(301), indices(5000, 301), sample(5000, seed=1))

    def test_scatters_leave_neighbouring_bytes_alone(self) -> None:
        def program(xp: Any, x: Any, where: Any) -> Iterator[Any]:
            xp.add.at(x, where, xp.ones((), dtype=x.dtype))
            yield x

        narrowest = min(
            (t for t in self._device.dtypes if t.kind in "iu"), key=lambda t: t.itemsize
        )
        self._agrees(program, sample(301, narrowest), indices(5000, 150) * 2)

    @pytest.mark.parametrize("bad", [301, -302])
    def test_a_bad_index_names_its_line_and_spoils_nothing(self, bad: int) -> None:
        host, where = sample(301), indices(5000, 301)
        x, spoilt = sh.asarray(host), sh.asarray(np.where(np.arange(5000) == 4321, bad, where))
        with self._needing("check", "gather"):
            # An error names the innermost line outside Shoal, which this file is not.
            read = eval(compile("\n\nx[at]", "user.py", "eval"), {"x": x, "at": spoilt})
            with pytest.raises(IndexError, match=rf"(?s)(?=.*{bad})(?=.*user\.py:3\b)"):
                sh.to_numpy(read)
        with self._needing("check", "scatter"):
            written = x.copy()
            written[spoilt] = 1
            with pytest.raises(IndexError, match=str(bad)):
                sh.to_numpy(written)
        np.testing.assert_array_equal(sh.to_numpy(x), host)
        with self._needing("check", "gather"):
            np.testing.assert_array_equal(sh.to_numpy(x[sh.asarray(where)]), host[where])

    def test_empty_and_single_elements(self) -> None:
        def program(xp: Any, empty: Any, single: Any) -> Iterator[Any]:
            yield from (empty, empty + 1, empty.T, xp.cumsum(empty, axis=1), empty.sum(axis=0))
            yield from (empty.sum(axis=1), empty @ empty.T, xp.sort(empty))
            yield from (single, single * single, single.sum(), empty.prod() + single)

        self._agrees(program, sample((3, 0)), sample(()))

    def test_matrix_products(self) -> None:
        def program(xp: Any, a: Any, b: Any) -> Iterator[Any]:
            yield (a + 1) @ b
            yield a[0] @ b[:, 0]

        self._agrees(program, sample((2, 131, 150)), sample((150, 141), seed=1))

    def test_sorts_are_stable_with_nans_last(self) -> None:
        def program(xp: Any, x: Any) -> Iterator[Any]:
            yield xp.sort(x)
            yield xp.argsort(x, stable=True)

        self._agrees(program, spoiled((3, 301)))

    @pytest.mark.parametrize("length", [64, 45])
    def test_fourier_transforms(self, length: int) -> None:
        def program(xp: Any, x: Any) -> Iterator[Any]:
            spectrum = xp.fft.rfft(x)
            yield spectrum
            yield xp.fft.irfft(spectrum, n=length)

        with self._needing(np.complex64):
            self._agrees(program, sample((3, length)), tolerance=1e-5)

    def test_solvers(self) -> None:
        def program(xp: Any, a: Any) -> Iterator[Any]:
            yield xp.linalg.solve(a, a[0])

        self._agrees(program, sample((9, 9)) + 50 * np.eye(9, dtype=np.float32), tolerance=1e-5)
        with self._needing("host"), pytest.raises(np.linalg.LinAlgError):
            sh.to_numpy(sh.linalg.inv(sh.asarray(np.zeros((3, 3), np.float32))))
