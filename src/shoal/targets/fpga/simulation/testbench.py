"""A design's VHDL testbench. Export checks vectors with it, and evaluation records them."""

from collections.abc import Mapping
from importlib import resources
from string import Template

from shoal.targets.fpga.circuit import Circuit, Stream, width_of
from shoal.targets.fpga.design import Design
from shoal.targets.fpga.simulation.vectors import file_name

STALL_PERCENT = 30
SEED_STEP = 7919  # between the seeds of successive ports
QUIET_CLOCKS = 16  # after the last frame, in which no more elements may appear

_TESTBENCH = """\
-- The testbench of {name}. It stops with a failure at the first wrong element.

{models}
library ieee;
use ieee.std_logic_1164.all;
use std.textio.all;

entity {name}_tb is
  generic (
    folder : string := ".";  -- of the vectors
    frames : natural := {frames};  -- at most as many as the vectors hold
    stall_percent : natural := {stall_percent};  -- of clocks, on each port
    seed : natural := 0;
    recording : boolean := false  -- writes the outputs' files, and compares nothing
  );
end entity;

architecture test of {name}_tb is
  impure function first_value(path : string; width : positive) return std_logic_vector is
    file values : text open read_mode is path;
    variable row : line;
    variable bits : std_logic_vector(8 * ((width + 7) / 8) - 1 downto 0);
  begin
    readline(values, row);
    hread(row, bits);
    return bits(width - 1 downto 0);
  end function;

  signal clk : std_logic := '0';
  signal rst : std_logic := '1';
  signal valid, ready, last, done : std_logic_vector(0 to {last_stream});
{signals}
begin
  clk <= not clk after 5 ns;
  rst <= '0' after 20 ns;

  circuit : entity work.{name}
    port map (
      {ports}
    );

{drivers}

  process
    variable clocks, idle : natural := 0;
  begin
    wait until rising_edge(clk) and rst = '0';
    loop
      wait until rising_edge(clk);
      exit when (and done) = '1';
      clocks := clocks + 1;
      idle := 0 when (or (valid and ready and not done)) = '1' else idle + 1;
      assert idle < {patience} report "deadlock: no port moves" severity failure;
    end loop;
    wait for {quiet} ns;
{checks}    write(output, "PASS: " & to_string(frames) & " frames in "
      & to_string(clocks) & " clocks" & LF);
    std.env.finish;
  end process;
end architecture;
"""

_DRIVER = """\
  stream{n} : entity work.{name}_tb_{role}
    generic map (
      path => folder & "/{file}", size => {size}, frames => frames,
      stall_percent => stall_percent, seed => seed + {seed}{more}
    )
    port map (
      clk => clk, rst => rst, tdata => data{n}, tvalid => valid({n}), tready => ready({n}),
      tlast => last({n}), done => done({n})
    );"""

_CHECK = """\
    if recording then
      write(output, "check " & to_hstring(check{n}) & LF);
    else
      assert (or check{n}) = '0' report "{port}: an index is out of bounds" severity failure;
    end if;
"""


def patience(circuit: Circuit) -> int:
    """How many clocks may pass with no transfer before the circuit is called deadlocked."""
    return min(2 * (circuit.latency + circuit.interval) + 10_000, 2**31 - 1)


def write_testbench(design: Design, frames: int, tolerances: Mapping[Stream, float]) -> str:
    circuit, name = design.circuit, design.name
    streams = (*circuit.inputs, *circuit.outputs)
    signals, ports, drivers, checks = [], ["clk => clk", "rst => rst"], [], []

    def connect(port: str, signal: str, width: int, value: str = "") -> None:
        signals.append(f"  signal {signal} : std_logic_vector({width - 1} downto 0){value};")
        ports.append(f"{port} => {signal}" + ("(0)" if width == 1 else ""))

    for n, stream in enumerate(streams):
        connect(f"{stream.name}_tdata", f"data{n}", width_of(stream.dtype))
        ports += [f"{stream.name}_t{wire} => {wire}({n})" for wire in ("valid", "ready", "last")]
        is_input = n < len(circuit.inputs)
        more = (
            f',\n      port_name => "{stream.name}", recording => recording, '
            f"is_float => {str(stream.dtype.kind == 'f').lower()},\n"
            f"      is_endless => {str(not circuit.inputs).lower()}, "
            f"tolerance => {tolerances.get(stream, 0.0):.3e}"
        )
        drivers.append(
            _DRIVER.format(
                n=n,
                name=name,
                role="source" if is_input else "sink",
                file=file_name(name, stream),
                size=stream.size,
                seed=n * SEED_STEP,
                more="" if is_input else more,
            )
        )
    for n, scalar in enumerate(circuit.scalars):
        width = width_of(scalar.dtype)
        value = f' := first_value(folder & "/{file_name(name, scalar)}", {width})'
        connect(scalar.name, f"scalar{n}", width, value)
    for n, check in enumerate(circuit.checks):
        connect(check.name, f"check{n}", 64)
        checks.append(_CHECK.format(n=n, port=check.name))
    models = resources.files(__package__).joinpath("stream_models.vhd").read_text("utf-8")
    return _TESTBENCH.format(
        name=name,
        models=Template(models).substitute(name=name),
        frames=frames,
        stall_percent=STALL_PERCENT,
        last_stream=len(streams) - 1,
        signals="\n".join(signals),
        ports=",\n      ".join(ports),
        drivers="\n\n".join(drivers),
        patience=patience(circuit),
        quiet=10 * QUIET_CLOCKS,
        checks="".join(checks),
    )
