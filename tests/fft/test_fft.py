"""`sh.fft` gives what `np.fft` gives, with SciPy and without."""

import numpy as np
import pytest

import shoal as sh
from shoal.targets.host import fourier


def _run(source, xp):
    rng = np.random.default_rng(0)
    real, long = rng.normal(size=(3, 6, 7)), rng.normal(size=(2, 300, 256))
    inputs = {
        "real": real,
        "single": real.astype(np.float32),
        "z": real + 1j * rng.normal(size=real.shape),
        "counts": np.arange(5, dtype=np.int8),
        "none": np.zeros((0, 4)),
        "long": long,
        "long_z": (long + 1j * long[::-1]).astype(np.complex64),
    }
    names = {name: getattr(xp.fft, name) for name in sh.fft.__all__}
    return eval(source, names | {name: xp.asarray(value) for name, value in inputs.items()})


def _check(source):
    got, wanted = _run(source, sh), _run(source, np)
    sh.evaluate(*got)
    for ours, theirs in zip(got, wanted, strict=True):
        tolerance = 20 * np.finfo(theirs.dtype).eps * np.abs(theirs).max(initial=0)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert np.abs(np.asarray(ours) - theirs).max(initial=0) <= tolerance


@pytest.mark.parametrize(
    "source",
    [
        "fft(z), fft(real, 4), fft(single, 9, 0), fft(counts, norm='ortho'), fft(z, 1)",
        "ifft(z, axis=1), ifft(single, norm='forward'), ifft(z[:, ::-2], n=8, norm=None)",
        "rfft(real), rfft(single, 10, 1, 'ortho'), irfft(z), irfft(z, 5, 0), irfft(single, 17)",
        "hfft(z), hfft(real, 5, 1, 'forward'), ihfft(real), ihfft(single, 4, norm='ortho')",
        "fftn(z), fftn(real, (4, -1), (2, 0)), ifftn(z, axes=(1,)), fftn(z, axes=())",
        "rfftn(real), rfftn(single, (8, 5), (2, 0)), irfftn(z), irfftn(z, (4, 7), (2, 1), 'ortho')",
        "fft2(real), ifft2(z, (4, 8)), rfft2(real, axes=(0, 1)), irfft2(z, norm='forward')",
        "fft(none), rfft(none), fft(none, 3, 0), fftshift(none)",
        "fftfreq(1), fftfreq(6), fftfreq(7, 0.1), rfftfreq(6, d=3), rfftfreq(7)",
        "fftshift(real), ifftshift(real), fftshift(z, 2), ifftshift(z, axes=(0, -1))",
    ],
)
def test_agrees_with_numpy(target, source):
    _check(source)


@pytest.mark.parametrize("missing", [(), ("scipy_pocketfft",), ("scipy_pocketfft", "scipy_fft")])
@pytest.mark.parametrize(
    "source",
    [
        "fft(long_z), ifft(long_z, axis=1), rfft(long), irfft(long_z), fft(long, axis=0)",
        "fft(long_z.ravel()), rfft(long.ravel()), fftn(long_z), rfft2(long), irfftn(long_z)",
        "[f(long[0], norm=m) for f in (fft, ifft, rfft, irfft2) for m in ('ortho', 'forward')]",
    ],
)
def test_long_transforms(source, missing, monkeypatch):
    for module in missing:
        monkeypatch.setattr(fourier, module, lambda: None)
    _check(source)


def test_pocketfft_is_used_where_scipy_has_it():
    has_it = hasattr(fourier.scipy_fft(), "_pocketfft")
    assert (fourier.scipy_pocketfft() is not None) == has_it


def test_the_input_is_not_overwritten():
    x = sh.evaluate(sh.ones(4096, sh.complex128))
    sh.evaluate(sh.fft.fft(x))
    assert (np.asarray(x) == 1).all()


def test_frequencies_take_a_dtype_and_a_traced_spacing(target):
    frequencies = sh.jit(lambda d: sh.fft.rfftfreq(4, d, dtype=sh.float32))(0.5)
    assert (frequencies.dtype, frequencies.tolist()) == (sh.float32, [0, 0.5, 1])


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("fft(z, 0)", ValueError),
        ("fft(none, axis=0)", ValueError),
        ("fft(z, axis=3)", IndexError),
        ("fft(z, 2.5)", TypeError),
        ("fft(z, norm='unit')", ValueError),
        ("rfft(z)", TypeError),
        ("irfft(z[..., :1])", ValueError),
        ("fftn(z, (2, 2), (0,))", ValueError),
        ("fft2(counts)", IndexError),
    ],
)
def test_misuse_raises_what_numpy_raises(source, error):
    with pytest.raises(error):
        _run(source, np)
    with pytest.raises(error, match=source.partition("(")[0] + ": "):
        _run(source, sh)
