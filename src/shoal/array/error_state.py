"""`errstate`, so that NumPy code which silences floating-point warnings runs unchanged."""

from contextlib import AbstractContextManager, nullcontext


def errstate(
    *,
    all: str | None = None,
    divide: str | None = None,
    over: str | None = None,
    under: str | None = None,
    invalid: str | None = None,
) -> AbstractContextManager[None]:
    """Accepts "ignore", which is what Shoal always does. To raise, use `check_finite`.

    >>> import shoal as sh
    >>> with sh.errstate(divide="ignore"):
    ...     print(1 / sh.zeros(1))
    [inf]
    """
    if others := {all, divide, over, under, invalid} - {None, "ignore"}:
        raise ValueError(
            f'errstate: only "ignore" is supported, not {others.pop()!r}; '
            "to find the first NaN or infinity, use `with sh.check_finite():`"
        )
    return nullcontext()
