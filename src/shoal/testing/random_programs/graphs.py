"""Random graphs of any operations."""

import math
from collections.abc import Callable, Sequence

import numpy as np

import shoal as sh
from shoal.testing.random_programs.program import Program
from shoal.testing.random_programs.writer import DTYPES, MODES, Writer, index_of

_EXTENTS = [1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 13, 16, 17, 31, 33, 64, 67, 130, 257]


class GraphWriter(Writer):
    def write(self) -> Program:
        shape = [self.pick(_EXTENTS) for _ in range(self.pick([0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5]))]
        while math.prod(shape) > self.limit // 2:
            shape[self.random.randrange(len(shape))] = self.between(1, 4)
        if shape and self.chance(0.03):
            shape[self.random.randrange(len(shape))] = 0
        elif shape and (self.limit > 100_000 or self.chance(0.2)):
            shape[self.random.randrange(len(shape))] *= max(1, self.limit // 3 // math.prod(shape))
        self.values = [self.input(shape)]
        steps: list[Callable[[str], str | None]]
        steps = [self.unary, self.binary, self.binary, self.binary, self.where, self.sliced]
        steps += [self.transposed, self.reshaped, self.joined, self.repeated, self.shifted]
        steps += [self.shifted, self.padded, self.written, self.written, self.filled]
        steps += [self.reduced, self.reduced, self.product, self.stored]
        for _ in range(self.between(2, 14)):
            x = self.values[-1] if self.chance(0.7) else self.pick(self.values)
            result = self.pick(steps)(x)
            if result and self.names[result].size <= self.limit and len(self.shape(result)) <= 5:
                self.values.append(result)
        extra = [self.pick(self.values) for _ in range(self.pick([0, 1, 1, 2, 4]))]
        return self.finish([self.values[-1], *extra])

    def like(self, shape: Sequence[int], broadcasts: bool = False) -> str:
        """A value of this shape; for preference, one made from an earlier value."""
        shape = tuple(shape)
        if broadcasts and self.chance(0.3):
            shape = tuple(1 if self.chance(0.4) else n for n in shape[self.between(0, 1) :])
        same = [x for x in self.values if self.shape(x) == shape]
        if same and self.chance(0.75):
            return self.pick(same)
        x = self.pick(self.values)
        own = self.shape(x)
        if len(own) == len(shape) and 0 not in own and shape and self.chance(0.8):
            widths = [(max(0, n - m) // 2, -(-max(0, n - m) // 2)) for n, m in zip(shape, own)]
            starts = [self.between(0, max(0, m - n)) for n, m in zip(shape, own)]
            window = ", ".join(f"{start}:{start + n}" for start, n in zip(starts, shape))
            return self.add(f"sh.pad({x}, {widths}, mode='{self.pick(MODES)}')[{window}]")
        if self.chance(0.15):
            return self.add(f"sh.arange({math.prod(shape)}).reshape({shape})")
        return self.input(shape)

    def unary(self, x: str) -> str:
        if self.chance(0.4):
            return self.cast(x, self.pick(DTYPES))
        forms = {
            "b": ["~{}"],
            "c": ["-{}", "sh.conj({})", "{} + 2"],
            "f": ["-{}", "abs({})", "sh.sqrt(abs({}))", "sh.floor({})", "{} * 0.3", "sh.isnan({})"],
        }.get(self.kind(x), ["~{}", "-{}", "{} // 3", "{} % 7", "{} >> 2", "{} * 5", "{} / 3"])
        return self.add(self.pick(forms).format(x))

    def binary(self, x: str) -> str:
        y = self.like(self.shape(x), broadcasts=True)
        kind = sh.result_type(self.names[x], self.names[y]).kind
        forms = ["{} + {}"] * 3 + ["{} != {}"] + ["{} - {}"] * (kind != "b")
        if kind != "c":
            forms += ["{} * {}", "{} < {}", "{} / {}", "sh.maximum({}, {}) + 0"]
        if kind in "iu":
            forms += ["{} ^ {}", "{} // {}", "{} % {}", "sh.minimum({}, {})"]
        return self.add(self.pick(forms).format(*self.random.sample([x, y], 2)))

    def where(self, x: str) -> str:
        test, other = (self.like(self.shape(x), broadcasts=True) for _ in range(2))
        return self.add(f"sh.where({self.real(test)} > 0, {x}, {other})")

    def region(self, x: str) -> list[str]:
        parts = []
        for n in self.shape(x):
            start = self.between(0, n // 2)
            stop, step = self.between(min(n, start + 1), n), self.pick([1, 1, 2, 3, 5])
            forms = [":", ":", ":", f"{start}:{stop}:{step}", f"{start}:", f"::{-step}"]
            forms += [str(self.between(-n, n - 1))] if n else []
            parts.append(self.pick(forms + ["1:-1", ":-1"] * (n > 2)))
        return parts

    def sliced(self, x: str) -> str:
        parts = self.region(x)
        if self.chance(0.2):
            parts.insert(self.between(0, len(parts)), "None")
        return self.add(f"{x}[{index_of(parts)}]")

    def transposed(self, x: str) -> str:
        rank = len(self.shape(x))
        return self.add(f"sh.permute_dims({x}, {tuple(self.random.sample(range(rank), rank))})")

    def reshaped(self, x: str) -> str:
        shape, rest = [], self.names[x].size
        for _ in range(self.between(0, 3)):
            shape.append(self.pick([n for n in range(1, 70) if rest % n == 0]))
            rest //= shape[-1]
        shape.insert(self.between(0, len(shape)), rest)
        return self.add(f"{x}.reshape({tuple(shape)})")

    def joined(self, x: str) -> str | None:
        shape, count = self.shape(x), self.pick([2, 2, 3, 3, 4, 9, 12, 20])
        is_stack = not shape or self.chance(0.4)
        axis = self.between(0, len(shape) - (not is_stack))
        if is_stack and self.names[x].size * count > self.limit:
            return None
        pieces = [x]
        for _ in range(min(count - 1, 3)):
            own = shape if is_stack else (*shape[:axis], self.between(0, 5), *shape[axis + 1 :])
            pieces.append(self.like(own))
        pieces += [self.pick(pieces[1:]) for _ in range(count - len(pieces))]
        self.random.shuffle(pieces)
        return self.add(
            f"sh.{'stack' if is_stack else 'concat'}([{', '.join(pieces)}], axis={axis})"
        )

    def repeated(self, x: str) -> str:
        shape = self.shape(x)
        if shape and self.chance(0.4):
            axis = self.random.randrange(len(shape))
            return self.add(f"sh.repeat({x}, {self.pick([2, 3, 11])}, axis={axis})")
        if self.chance(0.3):
            return self.add(f"sh.broadcast_to({x}, {(self.pick(_EXTENTS), *shape)})")
        return self.add(f"sh.tile({x}, {tuple(self.pick([1, 1, 2, 3, 9]) for _ in shape)})")

    def shifted(self, x: str) -> str | None:
        axes, shape = self.axes(x), self.shape(x)
        amounts = tuple(self.amount(shape[axis]) for axis in axes)
        if not shape:
            return None
        if self.chance(0.15):
            return self.add(f"sh.roll({x}, {amounts[0]}, axis={self.pick([None, axes[0]])})")
        mode = self.pick([*map(repr, MODES), "'constant', fill=1"])
        return self.add(f"sh.shift({x}, {amounts}, axis={axes}, mode={mode})")

    def padded(self, x: str) -> str | None:
        shape = self.shape(x)
        widths = [(max(0, self.amount(n)), max(0, self.amount(n))) for n in shape]
        mode = "constant" if 0 in shape else self.pick(MODES)
        return self.add(f"sh.pad({x}, {widths}, mode='{mode}')") if shape else None

    def written(self, x: str) -> str:
        writes, dtype = [], self.names[x].dtype
        for _ in range(self.pick([1, 1, 2, 3])):
            index = index_of(self.region(x))
            shape = np.broadcast_to(0, self.shape(x))[eval(index, self.names)].shape
            value = self.pick(["1", f"lambda u: u[{index}] + u[{index}]", None, None])
            value = value or self.cast(self.like(shape, broadcasts=True), dtype)
            writes.append(f"({index}, {value})")
        return self.add(f"assigned({x}, {', '.join(writes)})")

    def filled(self, x: str) -> str | None:
        """Row by row, perhaps each from the one before."""
        if not self.shape(x) or 0 in self.shape(x):
            return None
        axis = self.random.randrange(len(self.shape(x)))
        rows, lead = min(self.shape(x)[axis], self.pick([3, 14, 40])), ":, " * axis
        other = self.cast(self.like(self.shape(x)), self.names[x].dtype)
        value = self.pick([f"{other}[{lead}-i]", f"u[{lead}i - 1] + {other}[{lead}i]"])
        writes = f"[(s[{lead}i], lambda u, i=i: {value}) for i in range({rows})]"
        return self.add(f"assigned({x}, *{writes})")

    def reduced(self, x: str) -> str:
        keepdims = self.chance(0.5)
        result = self.reduction(x, self.axes(x), keepdims)
        return self.add(f"{x} + {result}") if keepdims and self.chance(0.6) else result

    def product(self, x: str) -> str | None:
        if not self.shape(x):
            return None
        inner = self.shape(x)[-1]
        if inner * 17 > 4 * self.limit:
            return None
        y = self.like(self.pick([(inner,), (inner, 3), (inner, 17)]))
        return self.add(f"whole({x}, 4) @ whole({y}, 4) + 0")

    def stored(self, x: str) -> str | None:
        """An evaluated array, which an update may then overwrite in place."""
        stored = self.add(f"sh.evaluate({x}.copy())")
        return self.pick([self.written, self.filled, self.shifted])(stored)


def random_graph(seed: int, limit: int = 6000) -> Program:
    """Any operations, on arrays of up to `limit` elements."""
    return GraphWriter(seed, limit).write()
