"""SciPy and scikit-learn compute with Shoal's arrays through the Array API, and return them."""

import numpy as np
import pytest
import scipy.fft
import sklearn
from scipy.integrate import trapezoid
from scipy.signal import fftconvolve
from scipy.special import logsumexp
from scipy.stats import zscore
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge

import shoal as sh

RNG = np.random.default_rng(0)
LABELS = np.arange(90) % 3
SAMPLES = RNG.normal(size=(90, 12)) + RNG.normal(size=(3, 12))[LABELS] / 2
RESPONSES = SAMPLES @ RNG.normal(size=12) + RNG.normal(size=90)


def _assert_matches(got, wanted, tolerance=1e-9):
    assert isinstance(got, sh.Array)
    np.testing.assert_allclose(np.asarray(got), wanted, tolerance, tolerance, strict=True)


SCIPY_CALLS = {
    "zscore": lambda x: zscore(x, axis=1, ddof=1),
    "logsumexp": lambda x: logsumexp(x * 300, axis=0),
    "weighted logsumexp": lambda x: logsumexp(x, b=abs(x)),
    "rfft": lambda x: scipy.fft.rfft(x, 100, axis=0),
    "fftconvolve": lambda x: fftconvolve(x, x[:5, :3], mode="same"),
    "trapezoid": lambda x: trapezoid(x, x[0] ** 2),
}


@pytest.mark.parametrize("name", SCIPY_CALLS)
def test_scipy(target, name):
    _assert_matches(SCIPY_CALLS[name](sh.asarray(SAMPLES)), SCIPY_CALLS[name](SAMPLES))


@pytest.mark.parametrize(
    ("estimator", "y", "methods"),
    [
        (PCA(3, svd_solver="full"), LABELS, ["transform", "score_samples"]),
        (PCA(3, svd_solver="covariance_eigh", whiten=True), LABELS, ["transform"]),
        (Ridge(solver="svd"), RESPONSES, ["predict"]),
        (LogisticRegression(), LABELS, ["predict", "predict_proba"]),
        (LogisticRegression(), LABELS % 2, ["predict", "predict_proba"]),
        (LinearDiscriminantAnalysis(), LABELS, ["predict", "predict_proba", "transform"]),
    ],
    ids=["pca", "whitened pca", "ridge", "multinomial", "binary", "lda"],
)
def test_scikit_learn(target, estimator, y, methods):
    theirs = sklearn.clone(estimator).fit(SAMPLES, y)
    wanted = [getattr(theirs, method)(SAMPLES) for method in methods]
    wanted_score = theirs.score(SAMPLES, y)
    samples, y = sh.asarray(SAMPLES), sh.asarray(y)
    with sklearn.config_context(array_api_dispatch=True):
        ours = sklearn.clone(estimator).fit(samples, y)
        for method, answer in zip(methods, wanted):
            _assert_matches(getattr(ours, method)(samples), answer, tolerance=1e-6)
        assert ours.score(samples, y) == pytest.approx(wanted_score)
