"""Ctrl-C and other signals during native work.

Python runs signal handlers on the main thread, between bytecodes. So work that may be long goes to
another thread while the main one waits. Whatever handler is installed then runs as usual, on any
system, and the work stops only if it raises.
"""

import _signal  # type: ignore[import-not-found]  # `signal` wraps each result in an enum, slowly
import _thread
import atexit
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from shoal.targets.forks import on_fork

# A signal does not end a wait on Windows, nor does `_thread.interrupt_main` anywhere.
POLL_SECONDS = 0.05
_SIGNALS = tuple(_signal.valid_signals())

_idle: "list[SimpleQueue[_Errand]]" = []  # the inboxes of threads that have no errand
_abandoned: "set[_Errand]" = set()


def sees_signals() -> bool:
    return threading.get_ident() == threading.main_thread().ident


class _Errand:
    def __init__(self, work: Callable[[], object]) -> None:
        self.work: Callable[[], object] | None = work  # None once it is not wanted
        self.error: BaseException | None = None
        self.running, self.unfinished = _thread.allocate_lock(), _thread.allocate_lock()
        self.unfinished.acquire()

    def run(self) -> None:
        with self.running:
            try:
                if work := self.work:
                    work()
            except BaseException as error:
                self.error = error
            self.work = None


def _serve(inbox: "SimpleQueue[_Errand]") -> None:
    while True:
        errand = inbox.get()
        errand.run()
        _abandoned.discard(errand)
        _idle.append(inbox)
        errand.unfinished.release()
        del errand


def _send(errand: _Errand) -> bool:
    """False if no thread can take it."""
    if sys.is_finalizing():
        return False
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        try:
            _thread.start_new_thread(_serve, (inbox,))
        except RuntimeError:
            return False
    inbox.put(errand)
    return True


def run_interruptibly(
    work: Callable[[], object],
    stop: Callable[[], object] | None = None,
    poll: Callable[[], object] | None = None,
    grace: float = 0.0,
) -> None:
    """Calls `work`, unless a signal handler or `poll` raises meanwhile.

    Then the work gets `grace` seconds to finish, `stop` is called to make it return, and the
    exception is raised once it has. Without `stop` it is left to run, so it must own its memory.
    """
    if not poll and not sees_signals():
        work()
        return
    errand = _Errand(work)
    try:
        if _send(errand):
            while not errand.unfinished.acquire(True, POLL_SECONDS):
                if poll:
                    poll()
        else:
            errand.run()
    except BaseException:
        errand.work = None
        while stop:
            try:
                if errand.running.locked() and not errand.unfinished.acquire(True, grace):
                    stop()
                with errand.running:
                    break
            except BaseException:  # a second Ctrl-C must not free memory that is in use
                grace = 0.0
        if errand.running.locked():
            _abandoned.add(errand)
        raise
    if errand.error:
        try:
            raise errand.error
        finally:
            errand.error = None


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Handlers run when the block ends. For short work that must be done whole."""
    if not sees_signals():
        yield
        return
    found = zip(_SIGNALS, map(_signal.getsignal, _SIGNALS))
    handlers = {number: handler for number, handler in found if callable(handler)}
    arrived: dict[int, Any] = {}
    is_deferring = True

    def receive(number: int, frame: Any) -> None:
        if is_deferring:
            arrived[number] = frame
        else:
            handlers[number](number, frame)

    try:
        for number in handlers:
            _signal.signal(number, receive)
        yield
    finally:
        is_deferring = False
        for number, handler in handlers.items():
            _signal.signal(number, handler)
        for number, frame in arrived.items():
            handlers[number](number, frame)


def _finish_abandoned() -> None:
    """BLAS can crash or hang if the process forks, or unloads it, in the middle of a call."""
    for errand in list(_abandoned):
        with errand.running:
            _abandoned.discard(errand)


@atexit.register
def _finish_at_exit() -> None:
    # After an uncaught Ctrl-C, Python ends by the signal itself, and unloads nothing.
    if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) or hasattr(sys, "ps1"):
        _finish_abandoned()


on_fork(before=_finish_abandoned, after_in_child=_idle.clear)
