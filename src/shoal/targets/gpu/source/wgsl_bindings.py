"""Binds a WGSL kernel's arrays another way: with more access, or in several parts.

Only a launch knows its buffers' sizes and which of them are the same, so this rewrites the text.
Each use of an array in parts becomes a call, which chooses the part:

    x_0[i]                      ->  x_0_read(i)
    x_0[i] = bits;              ->  x_0_write(i, bits);
    atomicAdd(&x_0[i], bits)    ->  x_0_atomicAdd(i, bits)
"""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from shoal.targets.gpu.source.spelling import braced

_STORAGE = re.compile(r"@group\(0\) @binding\((\d+)\) var<storage, \w+> (\w+): array<(.+)>;")
_UNIFORM = re.compile(r"@binding\(\d+\) var<uniform>")
_INDEX = r"\[([^\[\]]+)\]"


class Binding(NamedTuple):
    """Of one pointer. Its parts take consecutive numbers, and the uniform comes after them all."""

    is_written: bool
    parts: int = 1


def rebound(text: str, bindings: Sequence[Binding], part_bytes: int) -> str:
    """`part_bytes` is the size of every part but an array's last, and a multiple of 16."""
    firsts = list(itertools.accumulate((binding.parts for binding in bindings), initial=0))
    for declaration in list(_STORAGE.finditer(text)):
        number, name, cell = int(declaration[1]), declaration[2], declaration[3]
        is_written, parts = bindings[number]
        names = [f"{name}_part{n}" for n in range(parts)] if parts > 1 else [name]
        storage = f"var<storage, {'read_write' if is_written else 'read'}>"
        lines = [
            f"@group(0) @binding({firsts[number] + n}) {storage} {part}: array<{cell}>;"
            for n, part in enumerate(names)
        ]
        if parts > 1:
            text, uses = _with_calls(text, name)
            for use in uses:
                lines += _chooser(name, use, cell, names, part_bytes)
        text = text.replace(declaration[0], "\n".join(lines))
    return _UNIFORM.sub(f"@binding({firsts[-1]}) var<uniform>", text)


def _with_calls(text: str, name: str) -> tuple[str, list[str]]:
    """The new text, and the kinds of use that it has."""
    text = re.sub(rf"\b(atomic\w+)\(&{name}{_INDEX}", rf"{name}_\1(\2", text)
    text = re.sub(rf"\b{name}{_INDEX} = ([^;]+);", rf"{name}_write(\1, \2);", text)
    text = re.sub(rf"\b{name}{_INDEX}", rf"{name}_read(\1)", text)
    return text, sorted(set(re.findall(rf"\b{name}_(read|write|atomic[A-Z]\w+)\(", text)))


def _chooser(name: str, use: str, cell: str, parts: Sequence[str], part_bytes: int) -> list[str]:
    value = cell.removeprefix("atomic<").removesuffix(">") if "atomic" in cell else cell
    cells = part_bytes // ((8 if "64" in cell else 4) * (int(cell[3]) if "vec" in cell else 1))
    operands = {"read": "", "atomicLoad": "", "atomicCompareExchangeWeak": "ab"}.get(use, "a")
    call = f"{use}({', '.join(['&CELL', *operands])})"
    lines, result = [], f" -> {value}"
    match use:
        case "read":
            statement = "return CELL;"
        case "write" | "atomicStore":
            statement, result = "CELL = a;" if use == "write" else f"{call};", ""
        case "atomicCompareExchangeWeak":  # whose own result has a type that cannot be named
            outcome = f"{name}_outcome"
            lines = [f"struct {outcome} {{ old_value: {value}, exchanged: bool }}"]
            statement = f"let r = {call}; return {outcome}(r.old_value, r.exchanged);"
            result = f" -> {outcome}"
        case _:
            statement = f"return {call};"
    labels = [*(f"case {n}u" for n in range(len(parts) - 1)), "default"]
    cases = [
        f"{label}: {{ {statement.replace('CELL', f'{part}[i % {cells}u]')} }}"
        for label, part in zip(labels, parts)
    ]
    params = ", ".join(["i: u32", *(f"{operand}: {value}" for operand in operands)])
    return lines + braced(
        f"fn {name}_{use}({params}){result}", braced(f"switch i / {cells}u", cases)
    )
