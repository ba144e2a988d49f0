"""Spares PoCL 3.0 its header of built-in functions, which takes 0.25 s to read for each kernel.

The header's guard is defined, and a kernel is given declarations of the few functions that it
calls. They name the same code in PoCL's library.
"""

import re
from collections.abc import Iterable

NO_HEADER = "-D_OPENCL_H_"

_FLOATS, _INTEGERS = ("float", "double"), ("int", "uint", "long", "ulong")
_ATOMICS = {"add": 1, "min": 1, "max": 1, "and": 1, "or": 1, "xor": 1, "xchg": 1, "cmpxchg": 2}


def _pure(names: str, types: Iterable[str], operands: int) -> dict[str, list[str]]:
    return {
        name: [f"__attribute__((const)) {t} {name}({', '.join([t] * operands)})" for t in types]
        for name in names.split()
    }


def _atomic(prefix: str, types: Iterable[str]) -> dict[str, list[str]]:
    return {
        f"{prefix}_{op}": [
            f"{t} {prefix}_{op}(volatile {space} {t}*{f', {t}' * operands})"
            for t in types
            for space in ("__global", "__local")
        ]
        for op, operands in _ATOMICS.items()
    }


_OVERLOADS = {
    **_pure("fabs sqrt floor ceil trunc rint", _FLOATS, 1),
    **_pure("copysign pow", _FLOATS, 2),
    **_pure("fma", _FLOATS, 3),
    **_pure("native_sqrt native_exp2 native_log2 native_sin native_cos", ["float"], 1),
    **_pure("native_divide", ["float"], 2),
    **_pure("mul_hi", _INTEGERS, 2),
    **_atomic("atomic", _INTEGERS[:2]),
    **_atomic("atom", _INTEGERS[2:]),
    **{
        name: [f"__attribute__((const)) size_t {name}(uint)"]
        for name in ("get_local_id", "get_group_id", "get_global_offset")
    },
    "barrier": ["__attribute__((convergent)) void barrier(cl_mem_fence_flags)"],
    "mem_fence": ["void mem_fence(cl_mem_fence_flags)"],
}


def with_declarations(text: str) -> str:
    """The kernel, for building with `NO_HEADER`. Its lines keep their numbers."""
    called = sorted(_OVERLOADS.keys() & re.findall(r"(\w+)\(", text))
    lines = [f"__attribute__((overloadable)) {form};" for f in called for form in _OVERLOADS[f]]
    return "\n".join([*lines, "#line 1", text])
