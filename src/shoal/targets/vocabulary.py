"""The public names of operations, by which targets accept and refuse them.

`docs/targets.md` gives their meanings, which never change. A new meaning takes a new name.
"""

from typing import Any

from shoal.graph import node as kinds
from shoal.graph.ops import OPS

LEAVES = frozenset({"input", "scalar"})
LIBRARY = frozenset({"matmul", "matvec", "sort", "argsort", "fft", "ifft", "rfft", "irfft"})
_KINDS = {
    kinds.BUFFER: "input",
    kinds.CONSTANT: "scalar",
    kinds.INDEX: "arange",
    kinds.REINDEX: "reindex",
    kinds.RESHAPE: "reshape",
    kinds.STORE: "reshape",
    kinds.CONCAT: "concat",
    kinds.UPDATE: "update",
    kinds.REDUCE: "reduce",
    kinds.SCAN: "scan",
    kinds.CHECK: "check",
    kinds.GATHER: "gather",
    kinds.SCATTER: "scatter",
}
_SPECIAL_CASES = {"partition": "sort"}
WITH_IR = frozenset({"vectorize"})  # which is private, so no backend can take them
OPERATIONS = frozenset({*OPS, *_KINDS.values(), *LIBRARY, *WITH_IR, "arg_reduce", "host"})


def operation_of(kind: str, attr: Any) -> str:
    if kind == kinds.MAP:
        return "vectorize" if attr.definition else str(attr.name)
    if kind == kinds.CALL:
        name = _SPECIAL_CASES.get(attr.name, attr.name)
        return name if name in LIBRARY else "host"
    if kind in (kinds.REDUCE, kinds.SCAN) and attr.op not in ("sum", "prod", "min", "max"):
        return "arg_reduce" if attr.op in ("argmin", "argmax") else f"{kind}_{attr.op}"
    return _KINDS.get(kind, kind)
