"""Lets the host stop a run: each loop that may be long tests the word before the run's slots.

The word stays set until the run has returned, so nothing reads what a stopped routine left undone.
"""

import functools

from shoal.ir.program import Function, Instruction
from shoal.targets.cpu.llvm.memory import I64
from shoal.targets.cpu.llvm.text import Block, Register, Writer, constant

_MAX_UNTESTED_TRIPS = 64


class StopTests:
    def __init__(self, function: Function, out: Writer, slots: Register) -> None:
        self._out, self._slots = out, slots
        self._sources = {v: each for each in function.region.walk() for v in each.results}

    def write(self, loop: Instruction) -> None:
        """At the start of the loop's body."""
        if self._is_short(loop):
            return
        out = self._out
        address = out.emit(self._slots.type, f"getelementptr i64, {self._slots}, i64 -1")
        word, going = out.emit(I64, f"load volatile i64, {address}"), out.new_block()
        out.fork(out.compare("icmp eq", word, constant(I64, 0)), going, self._exit, expected=True)
        out.enter(going)

    @functools.cached_property
    def _exit(self) -> Block:
        block = self._out.new_block()
        block.exit = "ret void"
        self._out.blocks.append(block)
        return block

    def _is_short(self, loop: Instruction) -> bool:
        """An innermost loop of a few trips: between literals, or up to `min(start + n, ...)`."""
        if loop.op != "loop" or any(
            each.op in ("loop", "while") for each in loop.regions[0].walk()
        ):
            return False
        start, stop, step = loop.args[:3]
        spans = []
        if start.literal is not None and stop.literal is not None:
            spans.append(stop.literal - start.literal)
        if (least := self._sources.get(stop)) and least.op == "min":
            sums = (self._sources.get(arg) for arg in least.args)
            ends = (each.args for each in sums if each and each.op == "add")
            spans += [n.literal for first, n in ends if first is start and n.literal is not None]
        return any(span <= _MAX_UNTESTED_TRIPS * (step.literal or 1) for span in spans)
