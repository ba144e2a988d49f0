"""What the writers of random programs share."""

import random
from collections.abc import Sequence

import shoal as sh
from shoal.graph.node import Shape
from shoal.testing.random_programs.program import NAMES, Program

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, *["float32", "float64"] * 3, "complex64", "complex128"]
MODES = ["edge", "wrap", "reflect", "symmetric", "constant"]
LAYOUTS = ["owned", "owned", "owned", "borrowed", "transposed", "strided", "reversed", "broadcast"]


class Writer:
    """Records each line as it is written, to learn its shape and dtype."""

    def __init__(self, seed: int, limit: int) -> None:
        self.random, self.limit = random.Random(seed), limit
        self.pick, self.between = self.random.choice, self.random.randint
        self.lines: list[str] = []
        self.names = dict(NAMES)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def add(self, line: str) -> str:
        name = f"v{len(self.lines)}"
        with sh.target("reference"):
            self.names[name] = eval(line, self.names)
        self.lines.append(line)
        return name

    def shape(self, name: str) -> Shape:
        return tuple(self.names[name].shape)

    def kind(self, name: str) -> str:
        return str(self.names[name].dtype.kind)

    def input(self, shape: Sequence[int], dtype: str | None = None) -> str:
        dtype, layout = dtype or self.pick(DTYPES), self.pick(LAYOUTS)
        return self.add(f"given({self.between(0, 999)}, {tuple(shape)}, '{dtype}', '{layout}')")

    def real(self, x: str) -> str:
        return self.add(f"sh.{self.pick(['real', 'imag'])}({x})") if self.kind(x) == "c" else x

    def cast(self, x: str, dtype: object) -> str:
        if self.names[x].dtype == dtype:
            return x
        return self.add(f"{x if 'complex' in str(dtype) else self.real(x)}.astype('{dtype}')")

    def amount(self, extent: int) -> int:
        far = 2 * extent + 3
        return self.between(-3, 3) if self.chance(0.8) else self.between(-far, far)

    def axes(self, x: str) -> Shape:
        rank = len(self.shape(x))
        return tuple(sorted(self.random.sample(range(rank), self.between(min(1, rank), rank))))

    def reduction(self, x: str, axes: Shape, keepdims: bool) -> str:
        op = self.pick(
            ["sum", "sum", "sum", "prod", "min", "max", "any", "all", "argmin", "argmax"]
        )
        if 0 in self.shape(x):
            op = self.pick(["sum", "prod", "any", "all"])
        x = x if op == "sum" else self.real(x)
        is_float = self.kind(x) in "fc"
        axis: Shape | int | None = axes
        if op.startswith("arg"):
            axis = axes[-1] if axes and (keepdims or self.chance(0.8)) else None
        elif is_float and op in ("sum", "prod"):
            x = f"whole({x}, 4)" if op == "sum" else f"(whole({x}, 2) * 2 - 1)"
        tail = " + 0.0" if is_float and op in ("min", "max") else ""
        return self.add(f"sh.{op}({x}, axis={axis}, keepdims={keepdims}){tail}")

    def finish(self, outputs: list[str]) -> Program:
        floats = [x for x in outputs if self.kind(x) in "fc"]
        if floats and self.chance(0.4):
            x = self.pick(floats)
            # NumPy adds a strided axis term by term, so it is a poor oracle for a long one.
            if self.names[x].size < 50_000 or len(self.shape(x)) == 1:
                outputs = [name for name in outputs if name != x or self.chance(0.5)]
                outputs.append(self.add(f"rounded_sum({x}, {self.axes(x)})"))
        return Program(tuple(self.lines), tuple(dict.fromkeys(int(x[1:]) for x in outputs)))


def index_of(parts: list[str]) -> str:
    return f"s[{', '.join(parts) or '...'}]"
