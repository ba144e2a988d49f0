"""Prices European options. Calls and puts share their work, and come from one kernel."""

import math

import shoal as sh

# Zelen and Severo's approximation to the normal distribution, good to 7.5e-8.
TAIL_SCALE = 0.2316419
TAIL_COEFFICIENTS = (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530)


def normal_cdf(x: sh.Array) -> sh.Array:
    t = 1 / (1 + TAIL_SCALE * abs(x))
    series = sh.zeros_like(t)
    for coefficient in TAIL_COEFFICIENTS:
        series = (series + coefficient) * t
    tail = series * sh.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    return sh.where(x < 0, tail, 1 - tail)


def black_scholes(
    spot: sh.Array, strike: sh.Array, years: sh.Array, rate: float, volatility: float
) -> tuple[sh.Array, sh.Array]:
    """The prices of the call and the put. The three arrays broadcast."""
    spread = volatility * sh.sqrt(years)
    d1 = (sh.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted_strike = strike * sh.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted_strike * normal_cdf(d1 - spread)
    return call, call - spot + discounted_strike


def main() -> None:
    spot, strikes, years = sh.asarray(42.0), sh.linspace(36, 48, 7), sh.asarray(0.5)
    calls, puts = sh.evaluate(*black_scholes(spot, strikes, years, rate=0.1, volatility=0.2))
    print("strike  call   put")
    for strike, call, put in zip(strikes.tolist(), calls.tolist(), puts.tolist()):
        print(f"{strike:6.0f}{call:6.2f}{put:6.2f}")


if __name__ == "__main__":
    main()
