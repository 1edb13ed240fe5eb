"""Real server processes on loopback, for the tests and the load benchmark."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]


def wait_until(condition, seconds=60, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.05)
    return value


def wait_for_exit(pid):
    def has_ended():
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(has_ended, what=f"process {pid} to end")


class Process:
    """A program that is ready once its output matches `ready`, and is stopped on exit."""

    def __init__(self, command, home, ready, settings=None, cwd=ROOT):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.log = self.home / f"output-{time.monotonic_ns()}.log"
        settings = {"HOME": home, **(settings or {})}
        environment = {f"MANIFOLD_EXPLORER_{name}": str(value) for name, value in settings.items()}
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                cwd=cwd,
                env={**os.environ, "PYTHONUTF8": "1", **environment},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        try:
            # The first start compiles.
            self.match = wait_until(lambda: self._find(ready), 600, f"{command} to start")
        except BaseException:
            self.stop()
            raise

    def _find(self, pattern):
        assert self.process.poll() is None, f"It ended early:\n{self.output()}"
        return re.search(pattern, self.output())

    def output(self):
        return self.log.read_text(encoding="utf-8", errors="replace")

    def family(self):
        """The process and all its descendants."""
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                parent = psutil.Process(self.process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def stop(self):
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


class Server(Process):
    """The app on a free port. `opening` is the address it printed; `url` has no path."""

    def __init__(self, home, *arguments, program=(sys.executable, "app.py"), **options):
        command = [*program, "--port", "0", "--no-browser", *arguments]
        super().__init__(command, home, r"is at ((http://[^/]+:(\d+))/\S*)\s", **options)
        self.opening, self.url, self.port = self.match.groups()


class Worker(Process):
    """A Celery worker. Its home is its own, as it would be on another machine."""

    def __init__(self, home, redis, program=(sys.executable, "app.py"), **options):
        super().__init__([*program, "--worker", "--redis", redis], home, "is ready", **options)


class Redis(Process):
    """A Redis that keeps nothing on disk, at `url`. A `certificate` file holds its key too."""

    def __init__(self, home, port=None, certificate=None):
        with socket.create_server(("127.0.0.1", port or 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        if certificate:
            self.url = self.url.replace("redis:", "rediss:")
            command += ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            command += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
        super().__init__(command, home, "Ready to accept connections", cwd=home)
