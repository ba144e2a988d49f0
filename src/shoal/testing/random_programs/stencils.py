"""Random chains of stencils."""

import math

from shoal.graph.node import Shape
from shoal.testing.random_programs.program import Program
from shoal.testing.random_programs.writer import MODES, Writer


class _StencilWriter(Writer):
    def write(self) -> Program:
        self.rank = self.pick([1, 2, 2, 2, 3])
        channels = [self.between(2, 4)] if self.chance(0.25) else []
        side = (self.limit / math.prod(channels)) ** (1 / self.rank)
        least = int(side / (1.5 if self.limit > 100_000 else 4))
        grid = [
            self.between(1, 5) if self.chance(0.12) else self.between(least, int(side * 1.3))
            for _ in range(self.rank)
        ]
        is_planar = self.chance(0.3)
        self.first_axis = len(channels) * is_planar
        shape = channels + grid if is_planar else grid + channels
        self.dtype = self.pick(["float32", "float32", "float64", "int32", "uint8", "int16"])
        self.modes = self.pick([MODES, MODES, ["wrap"], MODES[:2], *([mode] for mode in MODES)])
        fields = [self.input(shape, self.dtype) for _ in range(self.pick([1, 1, 2, 3]))]
        forms = [self.by_shifts] * 4 + [self.by_padding, self.by_assignment, self.by_cropping]
        forms += [self.normalised] + [self.mixed] * len(channels)
        forms = self.pick([forms, forms, [self.pick(forms)]])
        outputs: list[str] = []
        seeds = [self.random.random() for _ in range(self.between(1, 4))]
        for seed in seeds * self.pick([1, 1, 2, 3]):  # repeating the seeds makes time steps
            self.random.seed(seed)
            result = self.pick(forms)(self.pick(fields))
            if self.chance(0.4):
                result = self.add(f"{result} {self.pick('+-')} {self.pick(fields)}")
            fields[self.random.randrange(len(fields))] = result
            outputs += [result] * self.chance(0.15)
        if self.chance(0.2):
            fields[0] = self.reduction(fields[0], self.axes(fields[0]), False)
        elif self.chance(0.2):
            window = ", ".join(self.pick([":", "1:", "2:-3", "::2", ":9", "-9:"]) for _ in shape)
            fields[0] = self.add(f"{fields[0]}[{window}]")
        return self.finish(outputs + fields)

    def taps(self, x: str, reach: int) -> list[Shape]:
        """Offsets for every axis."""
        spatial = range(self.first_axis, self.first_axis + self.rank)
        moving = self.pick([spatial, spatial, [self.pick(spatial)]])
        low, high = self.pick([(-reach, reach)] * 4 + [(0, reach), (-reach, 0), (1, reach)])
        return [
            tuple(self.between(low, high) * (a in moving) for a in range(len(self.shape(x))))
            for _ in range(self.between(2, 5))
        ]

    def combined(self, terms: list[str]) -> str:
        total = " + ".join(f"{term} * {n}" for n, term in enumerate(terms, 1))
        return f"({total}) / 7" if "float" in self.dtype else f"({total})"

    def by_shifts(self, x: str) -> str:
        mode, reach = self.pick(self.modes), self.pick([1, 1, 1, 2, 2, 3, 7, 70])
        terms = [
            f"sh.shift({x}, {tap}, mode='{mode if self.chance(0.9) else self.pick(self.modes)}')"
            for tap in self.taps(x, reach)
        ]
        return self.add(self.combined(terms))

    def windows(self, x: str, reach: int) -> tuple[list[str], str, list[tuple[int, int]]]:
        """Slices of `x` for each tap, their centre, and the margin that they leave."""
        taps = self.taps(x, reach)
        margins = [max(map(abs, offsets)) for offsets in zip(*taps)]
        slices = [
            ", ".join(f"{m + d}:{d - m or ''}" for m, d in zip(margins, tap))
            for tap in [[0] * len(margins), *taps]
        ]
        return slices[1:], slices[0], [(m, m) for m in margins]

    def by_padding(self, x: str) -> str:
        slices, _, widths = self.windows(x, self.pick([1, 2, 4]))
        padded = self.add(f"sh.pad({x}, {widths}, mode='{self.pick(self.modes)}')")
        return self.add(self.combined([f"{padded}[{window}]" for window in slices]))

    def by_cropping(self, x: str) -> str:
        slices, _, widths = self.windows(x, self.pick([1, 2]))
        if any(n <= 2 * m for n, (m, _) in zip(self.shape(x), widths)):
            return x
        inner = self.combined([f"{x}[{window}]" for window in slices])
        return self.add(f"sh.pad({inner}, {widths}, mode='{self.pick(self.modes)}')")

    def by_assignment(self, x: str) -> str:
        slices, centre, _ = self.windows(x, self.pick([1, 1, 2]))
        writes = [f"(s[{centre}], {self.combined([f'{x}[{window}]' for window in slices])})"]
        for axis in range(self.first_axis, self.first_axis + self.rank):
            lead = ":, " * axis
            for edge, near in ((0, 1), (-1, -2)) if self.shape(x)[axis] > 1 else ():
                copied = f"lambda u: u[{lead}{self.pick([near, near, -1 - near])}]"
                writes += [f"(s[{lead}{edge}], {self.pick(['1', copied])})"] * self.chance(0.5)
        return self.add(f"assigned({x}, {', '.join(writes)})")

    def normalised(self, x: str) -> str:
        last = len(self.shape(x)) - 1
        rows = self.reduction(x, (last if self.chance(0.7) else self.between(0, last),), True)
        return self.add(f"{x} - {self.cast(rows, self.dtype)}")

    def mixed(self, x: str) -> str:
        axis = 0 if self.first_axis else self.rank
        planes = [f"{x}[{':, ' * axis}{n}]" for n in range(self.shape(x)[axis])]
        pieces = ", ".join(f"{plane} - {self.pick(planes)} * 2" for plane in planes)
        return self.add(f"sh.stack([{pieces}], axis={axis})")


def random_stencils(seed: int, limit: int = 6000) -> Program:
    """Chains and time steps of stencils, on coupled fields of about `limit` elements."""
    return _StencilWriter(seed, limit).write()
