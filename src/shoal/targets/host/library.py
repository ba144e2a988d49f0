"""Call nodes on the host: each goes to a routine of NumPy's, or of SciPy's where that is faster.

A routine takes the operands, which it must not write, and fills `out`. `array/calls.py` gives the
conventions. The routines here that do not use `threads` leave threading to BLAS.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shoal.graph.node import Call
from shoal.targets.host import elimination, fourier, sorts
from shoal.targets.host.blocks import Host
from shoal.targets.host.limits import usable_cores
from shoal.targets.host.memory import pool

_default_threads = functools.cache(usable_cores)


def _matvec(matrices: Host, vectors: Host, out: Host) -> None:
    np.matmul(matrices, vectors[..., None], out=out[..., None])


def _solve_vector(matrices: Host, vectors: Host) -> Host:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def _require_found(positions: Host, out: Host) -> None:
    """`nanargmin` and `nanargmax` record -1 where there was no number to find."""
    if (positions < 0).any():
        raise ValueError(
            "nanargmin or nanargmax: All-NaN slice encountered; mask such slices first"
        )
    out[...] = positions


def _storing(routine: Callable[..., Any]) -> Callable[..., None]:
    """For a routine that allocates its results. Copying them costs little beside factorising."""

    def store(*operands: Host, out: Host, **options: Any) -> None:
        pool.expect(2 * out.nbytes)  # the results, and at least as much to work in
        results = routine(*operands, **options)
        if isinstance(results, tuple):
            rows = [np.reshape(result, (*out.shape[:-1], -1)) for result in results]
            np.concatenate(rows, axis=-1, out=out)
        else:
            out[...] = results

    return store


_LAPACK = "cholesky det eig eigh eigvals eigvalsh inv qr slogdet solve svd svdvals"
_ROUTINES: dict[str, Callable[..., Any]] = {
    "matmul": np.matmul,
    "matvec": _matvec,
    "require_found": _require_found,
    "lu": _storing(elimination.factorise),
    "lu_solve": _storing(elimination.solve_factorised),
    "solve_triangular": _storing(elimination.solve_triangular),
    "solve_vector": _storing(_solve_vector),
    **{name: _storing(getattr(np.linalg, name)) for name in _LAPACK.split()},
}
_THREADED_ROUTINES: dict[str, Callable[..., None]] = {
    "sort": sorts.sort,
    "argsort": sorts.argsort,
    "partition": sorts.partition,
    **{name: functools.partial(fourier.transform, name) for name in fourier.TRANSFORMS},
}


def run_call(call: Call, operands: Sequence[Host], out: Host, threads: int | None = None) -> None:
    """`threads` defaults to the cores that this process may use."""
    with np.errstate(all="ignore"):
        if threaded := _THREADED_ROUTINES.get(call.name):
            threaded(*operands, out, threads or _default_threads(), **dict(call.options))
            return
        try:
            _ROUTINES[call.name](*operands, out=out, **dict(call.options))
        except np.linalg.LinAlgError as error:
            raise np.linalg.LinAlgError(f"{call.name}: {error}") from None


def describe_call(call: Call) -> str:
    return f"call {call.name}({', '.join(f'{name}={value!r}' for name, value in call.options)})"
