"""Finding the file of an example: in a supplied folder, among earlier downloads, or at its host."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from manifold_core.home import home, setting

HOST = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 15

Progress = Callable[[float], None]


class DownloadError(ValueError):
    """An example's file is not on this machine and could not be fetched."""


def download_folder() -> Path:
    """Where downloads are kept."""
    return home() / "examples"


@dataclass(frozen=True)
class RemoteFile:
    """A file at a fixed commit of a public repository."""

    path: str
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def local(self) -> Path | None:
        """A whole copy on this machine, if there is one."""
        for folder in filter(None, [setting("EXAMPLES"), str(download_folder())]):
            path = Path(folder).expanduser() / self.name
            if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256:
                return path
        return None

    def fetch(self, progress: Progress | None = None) -> Path:
        """The file, downloaded if need be. Nothing is kept unless its checksum is right."""
        if path := self.local():
            return path
        # Imported late: in a notebook without widgets, its progress bars warn on import.
        import pooch

        address = f"{HOST}/{self.path}"
        downloader = pooch.HTTPDownloader(
            progressbar=_Bar(self.size, progress), chunk_size=2**15, timeout=TIMEOUT_SECONDS
        )
        pooch.get_logger().setLevel("WARNING")
        try:
            folder = download_folder()
            return Path(pooch.retrieve(address, self.sha256, self.name, folder, None, downloader))
        except (OSError, ValueError) as error:
            raise DownloadError(
                f"{self.name} could not be downloaded: {_cause(error)}. Try again, or fetch "
                f"{address} elsewhere, put it unchanged in a folder, and name that folder in the "
                "environment variable MANIFOLD_EXPLORER_EXAMPLES."
            ) from error


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return "what arrived has the wrong checksum"
    # Failures of the disk carry an error number, and those of the transfer do not.
    if isinstance(error.errno, int):
        return f"it could not be saved ({error.strerror})"
    return "its host is out of reach, or the transfer broke off"


@dataclass
class _Bar:
    """The part of tqdm's interface that pooch calls."""

    size: int
    progress: Progress | None
    received: int = 0

    def update(self, count: int) -> None:
        self.received += count
        if self.progress:
            self.progress(min(self.received / self.size, 1.0))

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass
