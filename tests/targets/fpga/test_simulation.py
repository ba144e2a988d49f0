"""The testbenches, on a circuit written by hand and on broken versions of it."""

import os
import signal
import tempfile
import threading

import numpy as np
import pytest

import shoal as sh
from shoal.graph.dtypes import UINT8
from shoal.targets.fpga import tools
from shoal.targets.fpga.circuit import Circuit, ScalarPort, Stream
from shoal.targets.fpga.design import Design
from shoal.targets.fpga.settings import Settings
from shoal.targets.fpga.simulation.running import simulate

# Adds `switch`, a word of C++, to each element. Other values of `fault` than 0 break it.
VHDL = """
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity adder is
  port (
    clk, rst, x_tvalid, x_tlast, y_tready : in std_logic;
    x_tdata, switch, fault : in std_logic_vector(7 downto 0);
    x_tready, y_tvalid, y_tlast : out std_logic;
    y_tdata : out std_logic_vector(7 downto 0)
  );
end entity;

architecture rtl of adder is
begin
  x_tready <= (y_tready or not y_tvalid) and not fault(0);
  process (clk) begin
    if rising_edge(clk) then
      if x_tready = '1' or fault(1) = '1' then
        y_tdata <= std_logic_vector(unsigned(x_tdata) + unsigned(switch));
      end if;
      if x_tready = '1' then
        y_tvalid <= x_tvalid or (fault(3) and y_tvalid and x_tlast);
        y_tlast <= x_tlast xor fault(2);
      end if;
      if rst = '1' then
        y_tvalid <= '0';
      end if;
    end if;
  end process;
end architecture;
"""
SIMULATORS = ["ghdl", "verilator"]


def run(simulator, frames=3, size=20, stalls=0.0, fault=0, poll=None):
    x = np.random.default_rng(0).integers(0, 256, (frames, size), np.uint8)
    streams = [(Stream(name, UINT8, (size,), 0),) for name in "xy"]
    scalars = tuple(ScalarPort(name, UINT8) for name in ("switch", "fault"))
    design = Design("adder", VHDL, Circuit(None, *streams, scalars, (), 1, size))
    values = dict(
        zip((*streams[0], *scalars), (x, np.array(7, np.uint8), np.array(fault, np.uint8)))
    )
    recording = simulate(design, values, frames, Settings(simulator, stalls, 5), poll)
    np.testing.assert_array_equal(recording.outputs[0], x + 7)
    return recording.clocks


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def test_both_simulators_count_the_same_clocks(scratch):
    assert [run(simulator) for simulator in SIMULATORS] == [61, 61]
    first, second = (run(simulator, stalls=0.5) for simulator in SIMULATORS)
    assert first == second > 120
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("simulator", SIMULATORS)
@pytest.mark.parametrize(
    ("fault", "frames", "stalls", "message"),
    [
        (1, 3, 0, "deadlock"),
        (2, 3, 0.5, "y: the element changed while it was stalled"),
        (4, 3, 0, "y: tlast is wrong"),
        (8, 1, 0, "y: an element follows the last frame"),
    ],
)
def test_a_broken_port_is_an_error(simulator, fault, frames, stalls, message, scratch):
    with pytest.raises(tools.ToolError, match=message):
        run(simulator, frames, stalls=stalls, fault=fault)
    assert not list(scratch.iterdir())


def test_ctrl_c_ends_the_simulator(scratch, monkeypatch):
    run("ghdl")
    killed, kill = [], tools._kill
    monkeypatch.setattr(tools, "_kill", lambda process: (kill(process), killed.append(process)))
    assert threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run("ghdl", frames=50_000, poll=lambda: os.kill(os.getpid(), signal.SIGINT))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert [process.returncode for process in killed] == [-signal.SIGKILL]
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_a_circuit_with_no_input_stream_finishes_its_slowest_output(simulator):
    def program(k):
        counts = sh.arange(3, dtype=sh.int16) + k
        return counts, sh.sum(1000 // counts)

    with sh.target("fpga", simulator=simulator):
        quick, slow = sh.jit(program)(sh.asarray(1, sh.int16))
    assert (quick.tolist(), int(slow)) == ([1, 2, 3], 1833)
