"""What a design costs on a Lattice ECP5, according to Yosys and nextpnr."""

import functools
import json
from typing import NamedTuple

from shoal.errors import TargetUnavailableError, UnsupportedError
from shoal.targets.fpga import tools
from shoal.targets.fpga.design import Design
from shoal.targets.fpga.settings import check_whole

_SPEED_GRADES = (6, 7, 8)
_GOAL_MHZ = 200  # beyond most designs, so that placement keeps working on the longest path
_MAX_LUT_SHARE = 0.8  # a fuller part may never finish routing
# A carry cell is two LUTs. A distributed RAM is four, and two more for its write port.
_LUTS_IN_CELL = {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6}


class _Resources(NamedTuple):
    luts: int
    registers: int
    multipliers: int
    ram_blocks: int


_PARTS = {
    25: _Resources(24288, 24288, 28, 56),
    45: _Resources(43848, 43848, 72, 108),
    85: _Resources(83640, 83640, 156, 208),
}


class Report:
    """A circuit's timing and size. The tools run when a figure that needs them is first read.

    `latency` and `interval` need none. `seed` is the placer's, and `speed` the part's grade.
    """

    def __init__(self, design: Design, seed: int = 1, speed: int = 6) -> None:
        check_whole("report", "seed", seed, 0)
        if speed not in _SPEED_GRADES:
            raise ValueError(f"report: speed must be 6 (the slowest), 7 or 8, not {speed!r}")
        self._design, self._seed, self._speed = design, int(seed), int(speed)

    @property
    def latency(self) -> int:
        """Clocks from the first input to the first element of every output."""
        return self._design.circuit.latency

    @property
    def interval(self) -> int:
        """Clocks from the start of one frame to the start of the next."""
        return self._design.circuit.interval

    @property
    def luts(self) -> int:
        """Four-input LUTs, including those of carry chains and distributed RAM."""
        return self._used.luts

    @property
    def registers(self) -> int:
        """Flip-flops."""
        return self._used.registers

    @property
    def multipliers(self) -> int:
        """Of 18 by 18 bits."""
        return self._used.multipliers

    @property
    def ram_blocks(self) -> int:
        """Of 18 kbit."""
        return self._used.ram_blocks

    @property
    def part(self) -> str:
        """The smallest that fits."""
        return f"LFE5U-{self._size}F-{self._speed}"

    @functools.cached_property
    def clock_mhz(self) -> float:
        """The highest rate after placing and routing the circuit by itself, with no pins."""
        return _clock_mhz(self._design, self._size, self._speed, self._seed)

    @functools.cached_property
    def _used(self) -> _Resources:
        return _synthesised(self._design)[1]

    @property
    def _size(self) -> int:
        needed = self._used._replace(luts=round(self.luts / _MAX_LUT_SHARE))
        for size, offered in _PARTS.items():
            if all(need <= offer for need, offer in zip(needed, offered)):
                return size
        largest = ", ".join(f"{count} {what}" for what, count in offered._asdict().items())
        raise UnsupportedError(
            f"report: the circuit is too large to route on any ECP5 (at most {largest}), so it has "
            "no clock rate; use narrower dtypes, shorter rows or fewer operations"
        )

    def __repr__(self) -> str:
        lines = [
            f"latency      {self.latency} clocks",
            f"interval     {self.interval} clocks a frame",
        ]
        try:
            lines += [
                f"LUTs         {self.luts}",
                f"registers    {self.registers}",
                f"multipliers  {self.multipliers}",
                f"RAM blocks   {self.ram_blocks}",
            ]
            lines.append(f"clock        {self.clock_mhz:.1f} MHz, routed for an {self.part}")
        except (TargetUnavailableError, UnsupportedError) as error:
            lines.append(f"({error})")
        return "\n".join(lines)


@functools.lru_cache(maxsize=4)
def _synthesised(design: Design) -> tuple[bytes, _Resources]:
    """Yosys's netlist, and what it uses."""
    with tools.workspace() as folder:
        script = f"synth_ecp5 -top {design.name} -json cells.json; tee -q -o counts.json stat -json"
        design.run_yosys(script, folder)
        counts = json.loads((folder / "counts.json").read_text("utf-8"))["design"][
            "num_cells_by_type"
        ]
        luts = sum(counts.get(cell, 0) * each for cell, each in _LUTS_IN_CELL.items())
        others = (counts.get(cell, 0) for cell in ("TRELLIS_FF", "MULT18X18D", "DP16KD"))
        return (folder / "cells.json").read_bytes(), _Resources(luts, *others)


@functools.lru_cache(maxsize=64)
def _clock_mhz(design: Design, size: int, speed: int, seed: int) -> float:
    command = [
        *tools.yowasp("nextpnr_ecp5"),
        *(f"--{size}k", "--package", "CABGA381", "--speed", str(speed), "--out-of-context"),
        *("--json", "cells.json", "--report", "timing.json", "--seed", str(seed % 2**31)),
        *("--freq", str(_GOAL_MHZ), "--timing-allow-fail", "--quiet"),
    ]
    with tools.workspace() as folder:
        (folder / "cells.json").write_bytes(_synthesised(design)[0])
        tools.run(command, folder)
        clocks = json.loads((folder / "timing.json").read_text("utf-8"))["fmax"]
    return round(min(float(clock["achieved"]) for clock in clocks.values()), 2)
