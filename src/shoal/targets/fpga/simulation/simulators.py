"""Builds a design's simulator, or finds it in the disk cache."""

import contextlib
import platform
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from string import Template

from shoal.targets import disk_cache, events
from shoal.targets.fpga import tools
from shoal.targets.fpga.circuit import width_of
from shoal.targets.fpga.design import Design
from shoal.targets.fpga.simulation import testbench
from shoal.targets.fpga.simulation.vectors import file_name

_EXECUTABLE = "simulator.exe" if sys.platform == "win32" else "simulator"
# For exp and log, -O1 took 35 s longer than -O0 to compile, and saved 14 s in a million clocks.
_LONG_FRAME = 2_000_000


class Simulator(ABC):
    """It reads and writes the vectors in its folder, and prints as the testbench does."""

    programs: tuple[str, ...]  # that it needs

    def __init__(self, design: Design, folder: Path, poll: Callable[[], None] | None) -> None:
        self._design, self._folder, self._poll = design, folder, poll

    def build(self) -> None:
        def compile_() -> None:
            with events.timed("compile", self._design.name):
                self._compile()

        self._fetch_or_make(_EXECUTABLE, self._design.vhdl + self._harness(), compile_)

    @abstractmethod
    def run(self, frames: int, stall_percent: int, seed: int) -> str: ...

    @abstractmethod
    def _harness(self) -> str: ...

    @abstractmethod
    def _compile(self) -> None: ...

    def _call(self, *command: str) -> str:
        return tools.run(command, self._folder, self._poll)

    def _write(self, name: str, text: str) -> None:
        (self._folder / name).write_text(text, encoding="utf-8")

    def _key(self, text: str) -> str:
        versions = map(tools.version, self.programs)
        return "\n".join([type(self).__name__, platform.machine(), *versions, text])

    def _fetch_or_make(self, name: str, text: str, make: Callable[[], object]) -> None:
        path, key = self._folder / name, self._key(text)
        if contents := disk_cache.fetch(key):
            path.write_bytes(contents)
            path.chmod(0o700)
            return
        make()
        with contextlib.suppress(OSError):  # GHDL's mcode back end writes no executable
            disk_cache.keep(key, path.read_bytes())


class Ghdl(Simulator):
    programs = ("ghdl",)

    def run(self, frames: int, stall_percent: int, seed: int) -> str:
        executable = self._folder / _EXECUTABLE
        in_memory = [tools.require("ghdl"), "-r", "--std=08", f"{self._design.name}_tb"]
        return self._call(
            *([str(executable)] if executable.exists() else in_memory),
            f"-gframes={frames}",
            f"-gstall_percent={stall_percent}",
            f"-gseed={seed}",
            "-grecording=true",
            "--ieee-asserts=disable",
        )

    def _harness(self) -> str:
        return testbench.write_testbench(self._design, 1, {})

    def _compile(self) -> None:
        ghdl = tools.require("ghdl")
        self._write("design.vhd", self._design.vhdl + "\n" + self._harness())
        self._call(ghdl, "-a", "--std=08", "-O0", "design.vhd")  # three times as quick to build
        if "mcode" not in tools.version("ghdl"):
            self._call(ghdl, "-e", "--std=08", "-o", _EXECUTABLE, f"{self._design.name}_tb")


class Verilator(Simulator):
    """Simulates the netlist that GHDL synthesises."""

    programs = ("ghdl", "verilator", "g++")

    def run(self, frames: int, stall_percent: int, seed: int) -> str:
        return self._call(str(self._folder / _EXECUTABLE), *map(str, (frames, stall_percent, seed)))

    def _verilog(self) -> str:
        return self._design.verilog(self._folder, self._poll)

    def _harness(self) -> str:
        circuit, name = self._design.circuit, self._design.name
        lines = []
        for n, stream in enumerate((*circuit.inputs, *circuit.outputs)):
            port, is_input = f"top.{stream.name}", n < len(circuit.inputs)
            put = f"[&](uint64_t bits) {{ {port}_tdata = bits; }}" if is_input else "nullptr"
            file = f'open_file("{file_name(name, stream)}", "{"r" if is_input else "w"}")'
            lines.append(
                f'streams.push_back({{"{stream.name}", {file}, {width_of(stream.dtype)}, '
                f"{stream.size}, (seed + {n * testbench.SEED_STEP}) % 65536 + 1, {port}_tvalid, "
                f"{port}_tready, {port}_tlast, {put}, [&] {{ return (uint64_t){port}_tdata; }}}});"
            )
        lines += [
            f'top.scalar{n} = read_hex(open_file("{file_name(name, scalar)}", "r"));'
            for n, scalar in enumerate(circuit.scalars)
        ]
        checks = (
            f'std::printf("check %016llx\\n", (unsigned long long)top.{check.name});'
            for check in circuit.checks
        )
        template = Template(resources.files(__package__).joinpath("harness.cpp").read_text("utf-8"))
        return template.substitute(
            connections="\n".join(lines),
            checks="\n".join(checks),
            quiet=testbench.QUIET_CLOCKS,
            patience=testbench.patience(circuit),
            is_endless=int(not circuit.inputs),
        )

    def _wrapper(self) -> str:
        """Numbers the scalar ports, since Verilator renames any that is a word of C++."""
        circuit = self._design.circuit
        ports = [("input", 1, "clk", "clk"), ("input", 1, "rst", "rst")]
        for n, stream in enumerate((*circuit.inputs, *circuit.outputs)):
            along, against = ("input", "output") if n < len(circuit.inputs) else ("output", "input")
            for wire, width in {
                "data": width_of(stream.dtype),
                "valid": 1,
                "ready": 1,
                "last": 1,
            }.items():
                port = f"{stream.name}_t{wire}"
                ports.append((against if wire == "ready" else along, width, port, port))
        for n, scalar in enumerate(circuit.scalars):
            ports.append(("input", width_of(scalar.dtype), f"scalar{n}", scalar.name))
        ports += [("output", 64, check.name, check.name) for check in circuit.checks]
        declared = ", ".join(f"{way} [{width - 1}:0] {outer}" for way, width, outer, _ in ports)
        connected = ", ".join(f".{inner}({outer})" for _, _, outer, inner in ports)
        return (
            f"module wrapper_({declared});\n{self._design.name} circuit({connected});\nendmodule\n"
        )

    def _compile(self) -> None:
        verilator = tools.require("verilator")
        self._write("netlist.v", self._verilog() + self._wrapper())
        self._call(
            verilator,
            *("--cc", "netlist.v", "--top-module", "wrapper_", "--prefix", "Vdesign"),
            *("--Mdir", ".", "--default-language", "1364-2005", "--x-assign", "0"),
            *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
        )
        include = Path(self._call(verilator, "--getenv", "VERILATOR_ROOT").strip(), "include")
        compiler = [tools.require("g++"), "-std=c++17", "-w", "-pthread"]
        compiler += [f"-I{include}", f"-I{include / 'vltstd'}"]
        # Verilator's headers take a second to read, so each half is one translation unit.
        parts = (include / "verilated.cpp", include / "verilated_threads.cpp")
        runtime = "".join(f'#include "{part}"\n' for part in parts if part.exists())
        self._write("runtime.cpp", runtime + "double sc_time_stamp() { return 0; }\n")
        self._fetch_or_make(
            "runtime.o", runtime, lambda: self._call(*compiler, "-c", "runtime.cpp")
        )
        model = "".join(f'#include "{part.name}"\n' for part in self._folder.glob("Vdesign*.cpp"))
        self._write("main.cpp", model + self._harness())
        streams = (*self._design.circuit.inputs, *self._design.circuit.outputs)
        level = "-O1" if any(stream.size > _LONG_FRAME for stream in streams) else "-O0"
        self._call(*compiler, level, "-s", "main.cpp", "runtime.o", "-o", _EXECUTABLE)


class GateLevel(Verilator):
    """Simulates the gates and flip-flops that Yosys makes of GHDL's netlist."""

    def _verilog(self) -> str:
        script = f"synth -flatten -top {self._design.name}; splitnets; opt_clean -purge; "
        self._design.run_yosys(script + "write_verilog -noattr gates.v", self._folder, self._poll)
        return (self._folder / "gates.v").read_text("utf-8")
