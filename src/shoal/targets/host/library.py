"""Call nodes on the host: each goes to the routine that NumPy was built with."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph.node import Call

_ROUTINES: dict[str, Callable[..., Any]] = {"matmul": np.matmul}


def run_call(call: Call, operands: Sequence[NDArray[Any]], out: NDArray[Any]) -> None:
    with np.errstate(all="ignore"):
        _ROUTINES[call.name](*operands, out=out, **dict(call.options))


def describe_call(call: Call) -> str:
    return f"call {call.name}({', '.join(f'{name}={value!r}' for name, value in call.options)})"
