"""Sends the main thread a signal in the middle of its work."""

import signal
import threading
from contextlib import contextmanager

import pytest


@contextmanager
def signalled_when(is_ready, handler, send=lambda: signal.raise_signal(signal.SIGINT)):
    """`handler` takes SIGINT, which `send` causes once `is_ready()`."""
    has_ended = threading.Event()

    def watch():
        while not has_ended.wait(0.002):
            if is_ready():
                return send()

    previous, watcher = signal.signal(signal.SIGINT, handler), threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        has_ended.set()
        watcher.join()
        signal.signal(signal.SIGINT, previous)


@contextmanager
def interrupted_when(is_ready, **options):
    with (
        signalled_when(is_ready, signal.default_int_handler, **options),
        pytest.raises(KeyboardInterrupt),
    ):
        yield
