"""NumPy's functions on Shoal arrays: lazy where Shoal has them, and NumPy's own elsewhere."""

from collections import deque

import numpy as np
import pytest
import scipy.special

import shoal as sh
from shoal.array import dispatch


@pytest.mark.parametrize(
    "source",
    [
        "np.concatenate([f, np.ones((1, 7), 'f4')]), np.stack((g, g), 1), np.where(b, f, 0)",
        "np.clip(f, 0, 1), np.clip(f, None, 1), np.clip(f, min=0), np.round(a=f, decimals=1)",
        "np.var(f, 0, None, None, 1, True), np.nansum(f, axis=1), np.zeros_like(f, order='K')",
        "np.reshape(f, (7, 5)), np.tile(g, reps=2), np.pad(g, 1, 'constant', constant_values=2)",
        "np.sort(f, 0), np.transpose(d, (1, 0, 2)), np.isclose(f, g), np.isposinf(f), np.copy(f)",
        "np.einsum('ij,j', f, g), np.dot(f, g), np.linalg.norm(i, 1, 0), np.diff(i, 2)",
        "np.linalg.solve(np.eye(5) * 2, d[0, 0]), np.fft.fft(d, 4, 1), np.vecdot(f, f, axis=0)",
        "np.lib.stride_tricks.sliding_window_view(g, 3), np.cumsum(i, 1), np.take(g, [1, 0])",
        "np.add.reduce(i, 1), np.maximum.accumulate(i), np.multiply.outer(g, u), np.rint(f)",
        "np.add(i, 1, dtype='f4'), np.add(f, 1, out=f, where=b), np.fmax(f, 0.1), np.deg2rad(d)",
        "np.add.at(g, [0, 0], 1); np.matmul(f, g, out=f[:, 0]); np.sum(f, 0, out=f[0]); f, g",
    ],
)
def test_stays_lazy(agrees, run, source):
    with sh.profile() as p:
        run(source, sh)
    assert p.launches == 0
    agrees(source, ulps=4)


@pytest.mark.parametrize(
    "source",
    [
        "np.median(f, axis=0), np.histogram(f, 3)[0], np.block([[f, f]]), np.emath.sqrt(g)",
        "np.pad(g, 1, 'mean'), np.reshape(f, -1, order='F'), np.zeros_like(g, dtype='f2')",
        "np.where(b, 'yes', 'no'), np.linspace(g, 2 * g, 3), np.concatenate([g, u], dtype='f8')",
        "np.gcd(i, 6), *np.modf(f), np.add.reduceat(g, [0, 3]), np.subtract.reduce(i)",
        "np.broadcast_arrays(f, g)",
        "np.add(f, 1, order='F'), np.add(g, 1, dtype='f2'), np.linalg.eigvals(f[:, :5] * 0)",
    ],
)
def test_what_shoal_lacks_runs_in_numpy(reference, run, source):
    for got, wanted in zip(run(source, sh), run(source, np), strict=True):
        assert type(got) is np.ndarray
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_numpy_can_write_to_arrays_but_not_to_earlier_expressions(agrees):
    agrees(
        "old = f + 0; np.fill_diagonal(f, 9); np.copyto(f[4], g); np.putmask(i, b, 0); "
        "np.fmod.at(u, [0, 0], 2); r = np.gcd(k, 4, out=k); r += 1; "
        "np.median(f, 0, out=g); old, f, i, u, k, g"
    )


def test_other_libraries_ufuncs(reference):
    x = sh.asarray([0.0, 1.0])
    np.testing.assert_array_equal(
        scipy.special.erfi(x), scipy.special.erfi([0.0, 1.0]), strict=True
    )
    np.testing.assert_allclose(x, [0, 1])


def test_arrays_in_another_container(reference):
    assert np.select(deque([sh.arange(2) > 0]), [5]).tolist() == [0, 5]
    assert np.concatenate(deque([sh.ones(1), sh.zeros(1)])).tolist() == [1, 0]


def test_another_array_type_gets_its_turn(reference):
    class Other:
        def __array_function__(self, *details):
            return "other"

    assert np.concatenate([sh.ones(1), Other()]) == "other"


def test_targets_do_not_mix():
    with pytest.raises(ValueError, match="to_device"):
        np.concatenate([sh.ones(1, device="cpu"), sh.ones(1, device="reference")])


def test_under_jit(reference):
    centred = sh.jit(lambda x: x if np.iscomplexobj(x) else x - np.mean(x) * np.ndim(x))
    assert centred(sh.arange(3.0)).tolist() == [-1, 0, 1]
    with pytest.raises(TypeError, match="traced"):
        sh.jit(np.unwrap)(sh.ones(3))
    with pytest.raises(ValueError, match="concat: shapes"):
        sh.jit(lambda x: np.concatenate([x, x[None]]))(sh.ones(3))


def test_numpys_statistics_reach_shoals_only_in_a_trace():
    x = sh.asarray([4.0, 1.0, 2.0])
    assert type(np.median(x)) is np.float64 and type(np.convolve(x, x)) is np.ndarray
    assert sh.jit(lambda x: np.median(x))(x) == 2


# `np.f(x)` gives a Shoal array for these, and programs may rely on that.
ANSWERED_BY_SHOAL = """
absolute add all allclose amax amin angle any append arccos arccosh arcsin arcsinh arctan arctan2
arctanh argmax argmin argsort argwhere around array_equal array_split astype atleast_1d atleast_2d
atleast_3d average bitwise_and bitwise_or bitwise_xor broadcast_to can_cast cbrt ceil clip
column_stack concatenate conjugate copy copysign cos cosh count_nonzero cross cumprod cumsum
cumulative_prod cumulative_sum deg2rad degrees diag diagonal diff divide divmod dot dstack einsum
empty_like equal exp exp2 expand_dims expm1 fabs fft.fft fft.fft2 fft.fftn fft.fftshift fft.hfft
fft.ifft fft.ifft2 fft.ifftn fft.ifftshift fft.ihfft fft.irfft fft.irfft2 fft.irfftn fft.rfft
fft.rfft2 fft.rfftn flatnonzero flip fliplr flipud float_power floor floor_divide fmax fmin fmod
full_like gradient greater greater_equal hsplit hstack hypot imag inner interp invert isclose
isfinite isin isinf isnan kron left_shift less less_equal linalg.cholesky linalg.cond linalg.cross
linalg.det linalg.diagonal linalg.eigh linalg.eigvalsh linalg.inv linalg.lstsq linalg.matmul
linalg.matrix_norm linalg.matrix_power linalg.matrix_rank linalg.matrix_transpose linalg.multi_dot
linalg.norm linalg.outer linalg.pinv linalg.qr linalg.slogdet linalg.solve linalg.svd linalg.svdvals
linalg.tensordot linalg.trace linalg.vecdot linalg.vector_norm linspace log log10 log1p log2
logaddexp logical_and logical_not logical_or logical_xor logspace matmul matrix_transpose max
maximum mean meshgrid min minimum moveaxis multiply nan_to_num nanargmax nanargmin nanmax nanmean
nanmin nanprod nanstd nansum nanvar ndim negative nextafter nonzero not_equal ones_like outer pad
positive power prod ptp put_along_axis rad2deg radians ravel real reciprocal remainder repeat
reshape result_type right_shift rint roll rot90 round searchsorted shape sign signbit sin sinc sinh
size sliding_window_view sort split sqrt square squeeze stack std subtract sum swapaxes take
take_along_axis tan tanh tensordot tile trace transpose tril triu trunc unique unique_all
unique_counts unique_inverse unique_values unstack var vdot vecdot vsplit vstack where zeros_like
"""
NUMPY_MODULES = [(np, ""), (np.lib.stride_tricks, ""), (np.linalg, "linalg."), (np.fft, "fft.")]


def _is_answered_by_shoal(function):
    if isinstance(function, np.ufunc):
        return dispatch._own_ufunc(function, "__call__")
    is_dispatched = type(function) is type(np.mean)
    own = is_dispatched and dispatch._own_function(function)
    return own and function.__name__ not in dispatch._LEFT_UNLESS_TRACED


def test_a_new_namesake_does_not_change_the_type_that_numpy_returns():
    answered = {
        prefix + function.__name__
        for module, prefix in NUMPY_MODULES
        for function in vars(module).values()
        if _is_answered_by_shoal(function)
    }
    new = answered - set(ANSWERED_BY_SHOAL.split())
    assert not new, f"np.f(x) has given NumPy's types for {new}; add to _LEFT_UNLESS_TRACED"
    assert {"mean", "sin", "linalg.solve", "fft.fft", "sliding_window_view"} <= answered
    assert all(hasattr(sh, name) and hasattr(np, name) for name in dispatch._LEFT_UNLESS_TRACED)
