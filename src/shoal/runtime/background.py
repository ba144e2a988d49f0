"""Evaluations on a thread of their own, which can be stopped between kernels."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, Future, as_completed
from typing import Any, TypeVar

from shoal.runtime.evaluation import checkpoint

_Result = TypeVar("_Result")


class Evaluation(Future[_Result]):
    """A future that can be awaited, and cancelled until its result is there."""

    def __init__(self, work: Callable[[], _Result]) -> None:
        super().__init__()
        threading.Thread(target=self._run, args=(work,), name="shoal evaluation").start()

    def running(self) -> bool:
        return not self.done()

    def __await__(self) -> Generator[Any, None, _Result]:
        import asyncio

        return asyncio.wrap_future(self).__await__()

    def _stop_if_cancelled(self) -> None:
        if self.cancelled():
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


def first_to_finish(works: Sequence[Callable[[], _Result]]) -> _Result:
    """Cancels the others. If all fail, raises the error of the first in the list."""
    evaluations = [Evaluation(work) for work in works]
    try:
        succeeded = (each for each in as_completed(evaluations) if each.exception() is None)
        return next(succeeded, evaluations[0]).result()
    finally:
        for evaluation in evaluations:
            evaluation.cancel()
