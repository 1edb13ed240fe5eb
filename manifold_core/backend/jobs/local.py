"""Running each job in a process of its own on this machine.

The web process never forks itself: a child would inherit the locks that its other threads
held in SQLite, numba and BLAS. Jobs are forked from an idle fork server instead, or spawned
ahead of time where forking is unsafe or impossible.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from manifold_core.backend.jobs.progress import Progress
from manifold_core.backend.jobs.work import DIED, Outcome, machine_capacity, perform, yield_to_pages
from manifold_core.backend.storage.cache import Call
from manifold_core.home import PREFIX, setting

PRELOAD = f"{__package__}.preload"
START_METHODS = {"fork": "forkserver", "spawn": "spawn"}


def process_context() -> Any:
    """The `multiprocessing` context from which the web process may safely start another."""
    method = setting("START_METHOD", "fork" if sys.platform == "linux" else "spawn")
    if method not in START_METHODS:
        raise ValueError(f"{PREFIX}START_METHOD must be fork or spawn, not {method!r}.")
    context = multiprocessing.get_context(START_METHODS[method])
    if method == "fork":
        context.set_forkserver_preload([PRELOAD])
    return context


class LocalRunner:
    """Keeps one process ready, and gives it to the next job."""

    def __init__(self) -> None:
        self._context = process_context()
        self._capacity = machine_capacity()
        self._spare: LocalRun | None = None

    def capacity(self) -> int:
        return self._capacity

    def prepare(self) -> None:
        if self._spare is None:
            self._spare = LocalRun(self._context)

    def close(self) -> None:
        if self._spare:
            self._spare.stop()

    def start(self, call: Call) -> "LocalRun":
        run, self._spare = self._spare, None
        if run is None or not run.process.is_alive():
            run = LocalRun(self._context)
        run.begin(call)
        return run


class LocalRun:
    """One process, which does one job and exits."""

    def __init__(self, context: Any) -> None:
        self._connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            self.process.start()
        self._news: Progress | Outcome = Progress()

    def begin(self, call: Call) -> None:
        # The process was started earlier, perhaps under other settings.
        settings = {name: value for name, value in os.environ.items() if name.startswith(PREFIX)}
        self._connection.send((settings, pickle.dumps(call)))

    def poll(self) -> Progress | Outcome:
        try:
            while isinstance(self._news, Progress) and self._connection.poll():
                self._news = self._connection.recv()
        except (EOFError, OSError):
            self._news = Outcome(DIED)
        return self._news

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.process.close()
        self._connection.close()


def _exit_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)


def _serve(connection: Connection) -> None:
    # Ctrl+C reaches the whole process group, and it is for the server to end its jobs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_server, daemon=True).start()
    yield_to_pages()
    import_module(PRELOAD)
    with suppress(EOFError, ConnectionError):
        settings, call = connection.recv()
        os.environ.update(settings)
        connection.send(perform(pickle.loads(call), connection.send))
