import numpy as np
from scipy.special import ndtr

import shoal as sh

SPOT, STRIKE, YEARS = np.random.default_rng(1).uniform((5, 1, 0.1), (100, 100, 10), (1001, 3)).T


def test_known_prices(example, target):
    call, put = example.black_scholes(*map(sh.asarray, (42.0, 40.0, 0.5)), 0.1, 0.2)
    assert (round(float(call), 2), round(float(put), 2)) == (4.76, 0.81)


def test_agrees_with_the_forward_form_and_the_exact_distribution(example, target):
    rate, volatility = 0.02, 0.3
    growth, spread = np.exp(rate * YEARS), volatility * np.sqrt(YEARS)
    forward = SPOT * growth
    d1, d2 = (np.log(forward / STRIKE) / spread + half for half in (spread / 2, -spread / 2))
    call = (forward * ndtr(d1) - STRIKE * ndtr(d2)) / growth
    put = (STRIKE * ndtr(-d2) - forward * ndtr(-d1)) / growth

    prices = example.black_scholes(*map(sh.asarray, (SPOT, STRIKE, YEARS)), rate, volatility)
    # The approximation's 7.5e-8, times a spot and a strike of up to 100 each.
    np.testing.assert_allclose(sh.evaluate(*prices), (call, put), rtol=0, atol=1.5e-5)


def test_both_prices_come_from_one_kernel(example):
    prices = example.black_scholes(*map(sh.asarray, (SPOT, STRIKE, YEARS)), 0.02, 0.3)
    assert len(sh.explain(*prices, target="cpu").kernels) == 1


def test_script_prints_the_known_prices(example, capsys):
    example.main()
    assert "    40  4.76  0.81\n" in capsys.readouterr().out
