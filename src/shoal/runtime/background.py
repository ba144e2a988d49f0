"""Evaluations on a thread of their own, which can be cancelled."""

import atexit
import threading
import time
import weakref
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from typing import Any, TypeVar

from shoal.errors import ShoalError
from shoal.runtime.evaluation import checkpoint
from shoal.targets.forks import on_fork
from shoal.targets.interrupts import POLL_SECONDS

_MAX_EXIT_SECONDS = 1.0
_Result = TypeVar("_Result")
_evaluations: "weakref.WeakSet[Evaluation[Any]]" = weakref.WeakSet()


class Evaluation(Future[_Result]):
    """A future that can be awaited, and cancelled until its result is there."""

    def __init__(self, work: Callable[[], _Result]) -> None:
        super().__init__()
        self._has_callbacks = self._is_cancelled = False
        # A daemon, since Python would wait for any other thread before `_end_all` could stop it.
        self._thread = threading.Thread(None, self._run, "shoal evaluation", (work,), daemon=True)
        _evaluations.add(self)
        try:
            self._thread.start()
        except BaseException:  # after Ctrl-C, nobody will have this future to cancel
            self.cancel()
            raise

    def add_done_callback(self, fn: Callable[[Future[_Result]], object]) -> None:
        self._has_callbacks = True
        super().add_done_callback(fn)

    def cancel(self) -> bool:
        self._is_cancelled = super().cancel()
        return self._is_cancelled

    def running(self) -> bool:
        return not self.done()

    def __await__(self) -> Generator[Any, None, _Result]:
        import asyncio

        return asyncio.wrap_future(self).__await__()

    def _stop_if_cancelled(self) -> None:
        if self._is_cancelled:  # `cancelled()` takes a lock that Ctrl-C can leave held
            raise CancelledError

    def _run(self, work: Callable[[], _Result]) -> None:
        # To `Future`, this is pending until the end, since it refuses to cancel one that runs.
        checkpoint.set(self._stop_if_cancelled)
        try:
            result = work()
        except BaseException as error:
            if self.set_running_or_notify_cancel():
                self.set_exception(error)
        else:
            if self.set_running_or_notify_cancel():
                self.set_result(result)


@atexit.register
def _end_all() -> None:
    """Nobody can ask for a result any more, unless by a callback."""
    evaluations = list(_evaluations)
    unwanted = [each for each in evaluations if not each._has_callbacks]
    for evaluation in unwanted:
        evaluation.cancel()
    for evaluation in evaluations:
        if evaluation._has_callbacks and evaluation._thread.is_alive():
            evaluation._thread.join()
    deadline = time.monotonic() + _MAX_EXIT_SECONDS  # one may be waiting behind a daemon's work
    for evaluation in unwanted:
        if evaluation._thread.is_alive():
            evaluation._thread.join(max(0, deadline - time.monotonic()))


def _fail_all() -> None:
    """In a forked child, where their threads are gone and their callbacks are the parent's."""
    for evaluation in list(_evaluations):
        evaluation._condition = threading.Condition()
        if not evaluation.done():
            Future.__init__(evaluation)
            evaluation.set_exception(
                ShoalError(
                    "evaluate_async: this evaluation was running when the process forked, and "
                    "goes on only in the parent; evaluate the arrays again here"
                )
            )


on_fork(after_in_child=_fail_all)


def first_to_finish(works: Sequence[Callable[[], _Result]]) -> _Result:
    """Cancels the others. If all fail, raises the error of the first in the list."""
    evaluations: list[Evaluation[_Result]] = []
    try:
        evaluations += map(Evaluation, works)
        running: set[Future[_Result]] = set(evaluations)
        while running:
            done, running = wait(running, POLL_SECONDS, FIRST_COMPLETED)
            for each in evaluations:
                if each in done and each.exception() is None:
                    return each.result()
        return evaluations[0].result()
    finally:
        for evaluation in evaluations:
            evaluation.cancel()
