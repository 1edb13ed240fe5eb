"""How a task tells the page how far it has got. Outside a job, it costs nothing."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from manifold_core.backend.storage.cache import Call, save
from manifold_core.backend.storage.stores import StorageError

# Pages ask a few times a second; a fit may report thousands of times.
SECONDS_BETWEEN_REPORTS = 0.1


@dataclass(frozen=True)
class Progress:
    """`fraction` is None when the length is unknown; `revision` counts partial results."""

    fraction: float | None = None
    text: str = ""
    revision: int = 0


@dataclass
class _Listener:
    call: Call
    send: Callable[[Progress], None]
    last: Progress = Progress()
    sent_at: float = -SECONDS_BETWEEN_REPORTS


# A process runs one job at a time, and the job's own threads must find it too.
_listeners: list[_Listener] = []


@contextmanager
def reporting(call: Call, send: Callable[[Progress], None]) -> Iterator[None]:
    """Pass what is reported inside the block to `send`."""
    _listeners.append(_Listener(call, send))
    try:
        yield
    finally:
        _listeners.pop()


def report(fraction: float | None, text: str = "", partial: object = None) -> None:
    """Set the progress bar and its caption, and publish a partial result if one is given.

    Each partial result is stored at once and outlives the job: see `last_partial`.
    """
    if not _listeners:
        return
    listener = _listeners[-1]
    revision = listener.last.revision
    if partial is not None:
        with suppress(StorageError):
            save(listener.call.partial_key, partial)
            revision += 1
    elif time.monotonic() - listener.sent_at < SECONDS_BETWEEN_REPORTS:
        return
    listener.last = Progress(None if fraction is None else float(fraction), text, revision)
    listener.sent_at = time.monotonic()
    listener.send(listener.last)


def last_partial() -> Any:
    """What an earlier, interrupted run of the current job last published, or None."""
    return _listeners[-1].call.partial() if _listeners else None
