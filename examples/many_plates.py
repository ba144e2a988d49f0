"""Ten thousand small heat problems. The code solves one, and `vmap` solves them all."""

import shoal as sh


def cool(plate: sh.Array, rate: sh.Array, steps: int) -> sh.Array:
    """A plate whose edges keep their temperature, some time later."""

    def step(_: sh.Array, u: sh.Array) -> sh.Array:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] += rate * (around - 4 * u[1:-1, 1:-1])
        return u

    cooled: sh.Array = sh.fori_loop(0, steps, step, plate)
    return cooled


def main(count: int = 10_000) -> None:
    hot = sh.pad(sh.ones((30, 30), dtype=sh.float32), 1)
    rates = sh.linspace(0.01, 0.25, count, dtype=sh.float32)
    heat_left = sh.vmap(lambda rate: cool(hot, rate, 40).sum() / hot.sum())(rates)
    for n in (0, count // 2, count - 1):
        print(f"rate {rates[n]:.2f}: {heat_left[n]:.1%} of the heat is left")


if __name__ == "__main__":
    main()
