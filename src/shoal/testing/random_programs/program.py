"""A program, the functions that its lines may call, and how its results are compared."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import shoal as sh
from shoal.graph.node import Shape
from shoal.targets.registry import resolve
from shoal.testing.values import Host

_SUM_ERROR = 64  # in epsilons of the sum of magnitudes


class Program(NamedTuple):
    lines: tuple[str, ...]  # line n defines `v<n>`
    outputs: tuple[int, ...]

    def __str__(self) -> str:
        lines = [f"v{n} = {self.lines[n]}" for n in self.needed()]
        return "\n".join([*lines, f"evaluate({', '.join(f'v{n}' for n in self.outputs)})"])

    def operands(self, line: int) -> list[int]:
        return [int(n) for n in re.findall(r"\bv(\d+)", self.lines[line])]

    def needed(self) -> list[int]:
        found = set(self.outputs)
        for line in reversed(range(len(self.lines))):
            found.update(self.operands(line) if line in found else ())
        return sorted(found)

    def steps(self) -> Iterator[sh.Array]:
        """The array of each line that is needed."""
        names = dict(NAMES)
        for line in self.needed():
            names[f"v{line}"] = eval(self.lines[line], names)
            yield names[f"v{line}"]

    def record(self) -> list[sh.Array]:
        values = dict(zip(self.needed(), self.steps()))
        return [values[line] for line in self.outputs]

    def run(self, target: sh.Target) -> list[Host]:
        with target:
            outputs = self.record()
            sh.evaluate(*outputs)
            return [sh.to_numpy(output) for output in outputs]


def given(seed: int, shape: Shape, dtype: str, layout: str = "owned") -> sh.Array:
    """An input. Some have ties, extremes, infinities and NaNs."""
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    values: Host
    stored = {
        "transposed": shape[::-1],
        "strided": tuple(
            2 * n + 1 if axis >= len(shape) - 2 else n for axis, n in enumerate(shape)
        ),
        "broadcast": (1, *shape[1:])[: len(shape)],
    }.get(layout, shape)
    if kind in "fc":
        values = rng.standard_normal((*stored, 2)) * 20
        if seed % 4 == 0:
            specials = rng.choice([0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 1.0], values.shape)
            values = np.where(rng.random(values.shape) < 0.03, specials, values.round())
        values = values.view(complex)[..., 0] if kind == "c" else values[..., 0]
    else:
        limit = 1 if kind == "b" else 9 if seed % 2 else 2**63 - 1
        values = rng.integers(-limit, limit, stored)
    array: Any = np.array(values).astype(dtype)
    if shape and layout == "transposed":
        array = array.T
    elif shape and layout == "strided":
        array = array[(..., *[slice(1, None, 2)] * min(2, len(shape)))]
    elif shape and layout == "reversed":
        array = np.flip(array)
    elif layout == "broadcast":
        array = np.broadcast_to(array, shape)
    return sh.asarray(array, copy=None if layout == "owned" or resolve(None).is_remote else False)


def assigned(base: sh.Array, *writes: tuple[Any, Any]) -> sh.Array:
    """A copy of `base` after each (index, value); a callable value is given the array so far."""
    result = base.copy()
    for index, value in writes:
        result[index] = value(result) if callable(value) else value
    return result


def whole(x: sh.Array, modulus: int = 8) -> sh.Array:
    """Small whole numbers of the same dtype."""
    return ((sh.real(x) if x.dtype.kind == "c" else x).astype("int32") & modulus - 1).astype(
        x.dtype
    )


def rounded_sum(x: sh.Array, axis: Shape) -> sh.Array:
    return sh.sum(x, axis=axis)


NAMES: dict[str, Any] = {
    "sh": sh,
    "s": np.s_,
    **{f.__name__: f for f in (given, assigned, whole, rounded_sum)},
}


def disagreement(program: Program, targets: Sequence[sh.Target]) -> str | None:
    """How the targets differ from `reference` or from each other; None if they do not."""
    reference = sh.target("reference")
    wanted = program.run(reference)
    first: list[Host] = []
    for target in targets:
        results = program.run(target)
        first = first or results
        for line, got, right, earlier in zip(program.outputs, results, wanted, first):
            if (got.shape, got.dtype) != (right.shape, right.dtype):
                return f"v{line} is {got.dtype}{got.shape}, not {right.dtype}{right.shape}"
            wrong = differing(got, right)
            if program.lines[line].startswith("rounded_sum("):
                lines = list(program.lines)
                lines[line] = re.sub(r"\((v\d+)", r"(abs(\1)", lines[line], count=1)
                (scale,) = Program(tuple(lines), (line,)).run(reference)
                with np.errstate(all="ignore"):
                    allowed = _SUM_ERROR * np.finfo(got.dtype).eps * scale
                    wrong &= np.isfinite(scale) & ~(abs(got - right) <= allowed)
                if not wrong.any():
                    wrong, right = differing(got, earlier), earlier
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0].tolist())
                count = f"{wrong.sum()} of {wrong.size} differ"
                return f"v{line}{list(at)} is {got[at]}, not {right[at]}; {count} on {target}"
    return None


def differing(got: Host, right: Host) -> Host:
    if got.dtype.kind == "c":
        return differing(got.real, right.real) | differing(got.imag, right.imag)
    bits = f"u{got.itemsize}"
    return np.asarray((got.view(bits) != right.view(bits)) & ((got == got) | (right == right)))
