"""What `compiler.compile_kernel(kernel, signature, target)` returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from shoal.ir.items import Failure, ItemProgram
    from shoal.kernels.compiler.captures import Captures

# The log is this many int64 words, zero at the start. The first counts the words that items asked
# for. Each record is a print's number from 1, the item's position and then the values' bits.
# A kernel sees it as int32 halves, since some GPUs have no wider atomics.
LOG_WORDS = 1 << 17

# The exception for a failure's two details.
Explanation: TypeAlias = Callable[[int, int], Exception]


@dataclass(frozen=True)
class Print:
    """One `print` in a kernel."""

    words: int
    text: Callable[[Sequence[int]], str]


@dataclass(frozen=True, eq=False)
class CompiledKernel:
    """Pointers are numbered as in the signature. The log, if any, comes after them."""

    program: ItemProgram
    reads: frozenset[int]  # atomics both read and write
    writes: frozenset[int]
    failures: tuple[Explanation, ...]  # by site, from 1; empty if no run can fail
    prints: tuple[Print, ...]  # empty if there is no log
    captures: Captures  # the values that are compiled in

    def error(self, failure: Failure) -> Exception:
        """What to raise: it names the user's file and line, and quotes the source."""
        return self.failures[failure.site - 1](*failure.details)

    def new_log(self) -> NDArray[Any]:
        return np.zeros(LOG_WORDS, np.int64)

    def printed(self, log: NDArray[Any]) -> str:
        """The text for `sys.stdout.write`, item by item, from the log after a run."""
        words = log[1 : 1 + log[0]].tolist()
        records, at = [], 0
        while at < len(words) and words[at]:
            statement, start = self.prints[words[at] - 1], at + 1 + self.program.position_count
            text = statement.text(words[start : start + statement.words])
            records.append((words[at + 1 : start], text))
            at = start + statement.words
        records.sort(key=lambda record: record[0])
        cut = "... (the rest of the kernel's output did not fit)\n" if at < log[0] else ""
        return "".join(text for _, text in records) + cut
