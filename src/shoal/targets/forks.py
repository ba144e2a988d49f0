"""Locks that a forked child can use, though the threads that held them are gone."""

import functools
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from inspect import isclass
from typing import Any

_MAX_IMPORT_SECONDS = 5.0  # an import may itself be waiting for the thread that forks

_locks: "weakref.WeakSet[Any]" = weakref.WeakSet()


def on_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, where there is one."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def new_lock() -> "threading.RLock":
    """Reentrant, since a signal handler or a finalizer may use Shoal at any line."""
    lock = threading.RLock()
    _locks.add(lock)
    return lock


overwriting = new_lock()  # held while an evaluation updates its inputs in place
# A fork waits for each of these locks in turn: they surround what must not be copied half done.
barriers: list[Any] = [overwriting]
_forking = threading.local()


def _own_modules() -> list[Any]:
    modules = list(sys.modules.items())
    return [module for name, module in modules if name.startswith(("shoal.", "llvmlite"))]


def _finish_imports() -> None:
    """Much is imported at first use, and a child would wait for ever for half a module."""
    deadline = time.monotonic() + _MAX_IMPORT_SECONDS
    while threading.active_count() > 1 and time.monotonic() < deadline:
        specs = (getattr(module, "__spec__", None) for module in _own_modules())
        if not any(getattr(spec, "_initializing", False) for spec in specs):
            return
        time.sleep(0.005)


def _free_locks() -> None:
    locks = list(_locks)
    if sys.version_info < (3, 12):  # where each cached property has a lock
        classes = (each for m in _own_modules() for each in vars(m).values() if isclass(each))
        members = (member for each in set(classes) for member in vars(each).values())
        locks += [vars(m)["lock"] for m in members if type(m) is functools.cached_property]
    for lock in locks:
        if not lock._is_owned():
            lock._at_fork_reinit()


def _hold_barriers() -> None:
    _forking.held = held = ExitStack()
    _finish_imports()
    for lock in barriers:
        held.enter_context(lock)


def _release_barriers() -> None:
    _forking.held.close()


on_fork(before=_hold_barriers, after_in_parent=_release_barriers, after_in_child=_release_barriers)
on_fork(after_in_child=_free_locks)
