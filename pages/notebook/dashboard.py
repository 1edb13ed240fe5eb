"""The dashboard, served by a process of its own so that the notebook stays free."""

import atexit
import html
import os
import re
import subprocess
import sys
import tempfile
import time
import webbrowser
from pathlib import Path
from typing import Self, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.data import Prepared, Table, as_table

Source: TypeAlias = Table | pd.DataFrame | ArrayLike | os.PathLike[str]

_APP = Path(__file__).resolve().parents[2] / "app.py"
_READY = re.compile(r"Manifold Explorer is at (\S+)\s")
_COMPILING = re.compile(r"Compiling.*\n")
_SECONDS_TO_STOP = 10

_opened: list["Dashboard"] = []


class Dashboard:
    """A server from `open_dashboard`, at `url`. It ends with `stop`, or when this Python does."""

    def __init__(self, data: Source | None, name: str, port: int) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="manifold-explorer-")
        self._log = Path(self._folder.name) / "server.log"
        command = [sys.executable, str(_APP), f"--port={port}", "--no-browser", "--stop-at-eof"]
        if data is not None:
            command.append(str(_as_file(data, name, self._log.parent)))
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                # Interrupting a cell signals the kernel's whole process group.
                start_new_session=True,
            )
        try:
            self.url = self._wait_for_url()
        except BaseException:
            self.stop()
            raise

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        """End the server and its jobs. What it has stored is kept."""
        if self._process.stdin:
            self._process.stdin.close()
        try:
            self._process.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Dashboard at {self.url}>" if self.is_running else "<Dashboard, stopped>"

    def _repr_html_(self) -> str | None:
        url = html.escape(self.url)
        link = f'Manifold Explorer is at <a href="{url}" target="_blank">{url}</a>'
        return link if self.is_running else None

    def _wait_for_url(self) -> str:
        has_announced = False
        while True:
            has_ended = not self.is_running
            output = self._log.read_text(encoding="utf-8", errors="replace")
            if has_ended:
                raise ValueError(output.replace("Starting Manifold Explorer.", "").strip())
            if ready := _READY.search(output):
                return ready[1]
            if not has_announced and (notice := _COMPILING.search(output)):
                sys.stderr.write(notice[0])
                has_announced = True
            time.sleep(0.1)


def open_dashboard(
    data: Source | None = None, name: str = "notebook", *, port: int = 0, browser: bool = True
) -> Dashboard:
    """Serve the dashboard on this machine, and return as soon as it answers.

    The one that was opened before is stopped, so that running a cell again leaves none behind.

    Parameters
    ----------
    data : array, DataFrame, Table or the path of a file
        It is kept as an upload, under `name`. A DataFrame's index gives the rows' ids.
    port : 0 takes a free one
    browser : whether to open it in a new tab

    Raises
    ------
    ValueError
        If the data cannot be read, or the port is taken.
    """
    _stop_opened()
    _opened.append(dashboard := Dashboard(data, name, port))
    if browser:
        webbrowser.open(dashboard.url)
    return dashboard


@atexit.register
def _stop_opened() -> None:
    while _opened:
        _opened.pop().stop()


def _as_file(data: Source, name: str, folder: Path) -> Path:
    if isinstance(data, str | os.PathLike):
        return Path(data).absolute()
    table = data.table if isinstance(data, Prepared) else as_table(data)
    path = folder / (re.sub(r"[^\w .,()-]", "_", name)[:60] + ".parquet")
    ids = table.names("id")[:1]
    (table.frame.set_index(ids) if ids else table.frame).to_parquet(path, index=bool(ids))
    return path
