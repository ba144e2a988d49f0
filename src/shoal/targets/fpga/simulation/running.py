"""One simulation: chooses the simulator, gives it the vectors, and reads back what it recorded."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from shoal.graph.dtypes import INT64
from shoal.targets import events
from shoal.targets.failures import raise_if_out_of_bounds
from shoal.targets.fpga import tools
from shoal.targets.fpga.design import Design
from shoal.targets.fpga.settings import Settings
from shoal.targets.fpga.simulation.simulators import GateLevel, Ghdl, Simulator, Verilator
from shoal.targets.fpga.simulation.vectors import Port, decode, encode, file_name

_SIMULATORS: dict[str, type[Simulator]] = {"ghdl": Ghdl, "verilator": Verilator, "gates": GateLevel}
# From the FIRs on a Zen 3 core: a clock in GHDL, and how much longer Verilator takes to build.
_GHDL_SECONDS_PER_LINE = 1.5e-7
_BUILD_SECONDS_PER_LINE = 1.5e-3
_BUILD_SECONDS = 2.0


class Recording(NamedTuple):
    outputs: dict[int, NDArray[Any]]  # by the output's number, with the frames along a first axis
    clocks: int  # from the reset to the last transfer


def simulate(
    design: Design,
    values: Mapping[Port, NDArray[Any]],
    frames: int,
    settings: Settings,
    poll: Callable[[], None] | None = None,
) -> Recording:
    """`values` has every frame of each input and the value of each scalar."""
    circuit = design.circuit
    with tools.workspace() as folder:
        if settings.simulator:
            simulator = _SIMULATORS[settings.simulator](design, folder, poll)
        else:
            clocks = (circuit.latency + frames * circuit.interval) / (1 - settings.stalls)
            simulator = _quickest(design, clocks, folder, poll)
        simulator.build()
        label = f"{design.name} in {type(simulator).__name__}"
        with events.timed("launch", label, sum(array.nbytes for array in values.values())):
            for port, array in values.items():
                (folder / file_name(design.name, port)).write_text(encode(array), "utf-8")
            printed = simulator.run(frames, round(100 * settings.stalls), settings.seed % 65536)
            outputs = {
                port.number: decode(
                    (folder / file_name(design.name, port)).read_text("utf-8"), port.dtype
                ).reshape(frames, *port.shape)
                for port in circuit.outputs
            }
    statuses = decode("".join(re.findall(r"^check (\w+)", printed, re.MULTILINE)), INT64)
    raise_if_out_of_bounds([(c.entry, c.extent) for c in circuit.checks], statuses.tolist())
    (clocks,) = re.findall(r"PASS: \d+ frames in (\d+) clocks", printed)
    return Recording(outputs, int(clocks))


def _quickest(
    design: Design, clocks: float, folder: Path, poll: Callable[[], None] | None
) -> Simulator:
    lines = design.vhdl.count("\n")
    saved = clocks * lines * _GHDL_SECONDS_PER_LINE
    is_worth_building = saved > _BUILD_SECONDS + lines * _BUILD_SECONDS_PER_LINE
    if is_worth_building and all(map(tools.is_installed, Verilator.programs)):
        return Verilator(design, folder, poll)
    return Ghdl(design, folder, poll)
