"""The `fpga` target. Listing the targets imports this, so the compiler is imported when needed."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from shoal.graph import dtypes
from shoal.graph.capture import Graph
from shoal.graph.node import Buffer
from shoal.targets.fpga import tools
from shoal.targets.fpga.settings import Settings
from shoal.targets.host.target import HostTarget
from shoal.targets.interface import Definition, KernelOutline

if TYPE_CHECKING:
    from shoal.targets.fpga.executable import GraphExecutable, ProgramExecutable
    from shoal.targets.fpga.report import Report


class FpgaTarget(HostTarget):
    """Arrays stay on the host, and stream through a simulation of the circuit's VHDL.

    `simulator` is "ghdl", "verilator" (on GHDL's netlist) or "gates" (on Yosys's). Each port pauses
    at random, from `seed`, on the share `stalls` of the clocks.
    """

    name = "fpga"
    kinds = ("fpga",)
    dtypes = (dtypes.BOOL, *dtypes.SIGNED, *dtypes.UNSIGNED, dtypes.FLOAT32)
    is_emulated = True
    specialises = True
    overwrites_inputs = False
    runs_custom_ops = False

    def __init__(self, simulator: str | None = None, stalls: float = 0.0, seed: int = 0) -> None:
        super().__init__()
        self._settings = Settings(simulator, stalls, seed)

    @property
    def description(self) -> str:  # type: ignore[override]
        if not tools.is_installed("ghdl"):
            return "VHDL-2008, for export only"
        has_verilator = tools.is_installed("verilator") and tools.is_installed("g++")
        return f"VHDL-2008, simulated by GHDL{' and Verilator' if has_verilator else ''}"

    def check_can_run(self) -> None:
        tools.require("ghdl")

    def prepare(self, graph: Graph) -> "GraphExecutable":
        from shoal.targets.fpga.executable import GraphExecutable

        return GraphExecutable(graph, self._settings)

    def specialise(self, program: Definition) -> "ProgramExecutable":
        from shoal.targets.fpga.executable import ProgramExecutable

        return ProgramExecutable(program, self._settings)

    def outline(self, graph: Graph) -> list[KernelOutline]:
        return self.prepare(graph).outline([], None)

    def outline_with(
        self, graph: Graph, inputs: Sequence[Buffer | str], scalars: bytes
    ) -> list[KernelOutline]:
        return self.prepare(graph).outline(inputs, scalars)

    def export(self, program: Definition, name: str, **options: Any) -> Mapping[str, str | bytes]:
        from shoal.targets.fpga.export import export_files

        _check_options("export", options, ("frames", "seed", "inputs"))
        return export_files(program, name, **options)

    def report(self, program: Definition, **options: Any) -> "Report":
        from shoal.targets.fpga.design import design_of
        from shoal.targets.fpga.report import Report

        _check_options("report", options, ("seed", "speed"))
        return Report(design_of(program), **options)


def _check_options(operation: str, options: Mapping[str, Any], known: Sequence[str]) -> None:
    for option in options:
        if option not in known:
            raise TypeError(
                f"{operation}: the fpga target has no option {option!r}; it has {', '.join(known)}"
            )
