"""The local cluster, which has a process of its own.

In the user's process, Dask would import their script again in each worker, change their
environment and logging, and lose its workers to their Ctrl-C. This one ends when its input closes,
which happens however the user's process ends.
"""

import atexit
import contextlib
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
from typing import TYPE_CHECKING

from shoal.errors import TargetUnavailableError
from shoal.targets.dask.options import LocalOptions, array_memory
from shoal.targets.forks import new_lock

if TYPE_CHECKING:
    from distributed import Client

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from shoal.targets.dask.local import serve; serve(sys.argv[1])"
)
_ADDRESS_MARK = "scheduler at "
_SECONDS_TO_STOP = 20
_BATCH_SECONDS = 0.001  # Dask's 10 ms would delay most runs by that much
_MIN_LIMIT_TO_PAUSE = 400 * 10**6
_SHARE_FOR_STORED_CHUNKS = 0.8  # of a worker's memory for arrays; running tasks have the rest
_CONFIG = {
    "distributed.scheduler.work-stealing": False,  # it would part chunks from their neighbours
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "logging": {"distributed": "critical", "tornado": "critical", "asyncio": "critical"},
}


class LocalCluster:
    """It starts when `client` is first called, and again if that client has been closed."""

    def __init__(self, options: LocalOptions) -> None:
        self._options = options
        self._lock = new_lock()
        self._process: subprocess.Popen[str] | None = None
        self._client: Client | None = None
        self._owner = os.getpid()

    def client(self) -> "Client":
        if self._owner != os.getpid() and self._process:
            raise TargetUnavailableError(
                "the dask target's cluster belongs to the process that this one was forked from; "
                "use it there, or start processes with the 'spawn' method"
            )
        with self._lock:
            is_alive = self._process is not None and self._process.poll() is None
            if not (self._client and self._client.status == "running" and is_alive):
                self._stop()
                try:
                    self._start()
                except BaseException:
                    self._stop()
                    raise
            assert self._client
            return self._client

    def _start(self) -> None:
        self._owner = os.getpid()
        self._process = process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, json.dumps(self._options), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        from distributed import Client  # while the cluster starts

        assert process.stdout
        with process.stdout as lines:
            line = next((line for line in lines if line.startswith(_ADDRESS_MARK)), None)
        if line is None:
            raise TargetUnavailableError(
                f"the dask target's local cluster did not start (status {process.wait()}); its "
                "error is printed above. Give client= to use a cluster of your own"
            )
        address = line.removeprefix(_ADDRESS_MARK).strip()
        self._client = Client(address, set_as_default=False, direct_to_workers=True)
        if self._client.scheduler_comm:
            self._client.scheduler_comm.interval = _BATCH_SECONDS
        atexit.register(self._stop)  # after Dask's own, so that it runs before them

    def _stop(self) -> None:
        atexit.unregister(self._stop)
        client, process, self._client, self._process = self._client, self._process, None, None
        if self._owner != os.getpid():
            return
        if client:
            with contextlib.suppress(OSError, RuntimeError):
                client.close(timeout=_SECONDS_TO_STOP)
        if process and process.stdin:
            with contextlib.suppress(OSError), process.stdin:
                process.stdin.write("\n")  # a forked process may be holding the pipe open
            try:
                process.wait(_SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def serve(encoded_options: str) -> None:
    """The cluster's process."""
    import dask

    options = LocalOptions(*json.loads(encoded_options))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # which still removes the folder
    announcement = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # nobody will read the pipe that workers would inherit
    parent = dask.config.get("temporary-directory", None)
    with tempfile.TemporaryDirectory(".dask", "shoal-", parent, True) as folder:
        dask.config.set(_CONFIG | _memory_config(options) | {"temporary-directory": folder})
        import distributed

        with distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=options.workers,
            threads_per_worker=options.threads,
            memory_limit=options.memory_limit,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # it would take port 8787
            silence_logs=logging.CRITICAL,
        ) as cluster:
            with contextlib.suppress(OSError), announcement:
                print(f"\n{_ADDRESS_MARK}{cluster.scheduler_address}", file=announcement)
            sys.stdin.readline()


def _memory_config(options: LocalOptions) -> dict[str, object]:
    """Dask's thresholds ignore what a worker takes before it has any array."""
    limit = options.memory_limit
    target = _SHARE_FOR_STORED_CHUNKS * array_memory(limit) / limit
    config: dict[str, object] = {"distributed.worker.memory.target": target}
    if limit < _MIN_LIMIT_TO_PAUSE:  # with nothing to spill, it would never resume
        config["distributed.worker.memory.pause"] = False
    return config
