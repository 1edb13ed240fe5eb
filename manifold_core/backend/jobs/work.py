"""What a job does, wherever it runs, and what the queue asks of a place that runs jobs."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from joblib import cpu_count

from manifold_core.backend.jobs.progress import Progress, reporting
from manifold_core.backend.storage.cache import Call, save
from manifold_core.backend.storage.stores import StorageError, storage_errors, store
from manifold_core.home import is_shared, number_setting
from manifold_core.threads import serial_libraries

UNEXPECTED = "Something went wrong in this computation. The server's log has the details."
DIED = "The computation was stopped from outside, perhaps because memory ran out."

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """The end of a job: its result is in the cache, or `failure` tells the user why not."""

    failure: str = ""


class Run(Protocol):
    """A job that has been handed to a process."""

    def poll(self) -> Progress | Outcome:
        """Its latest news."""

    def stop(self) -> None:
        """End it if it has not ended, and release what it holds."""


class Runner(Protocol):
    """A place that runs jobs. Its methods raise ValueError with a text for the user."""

    def prepare(self) -> None:
        """Do ahead of time whatever would make the next start slow."""

    def close(self) -> None:
        """Release what `prepare` holds."""

    def capacity(self) -> int:
        """How many jobs may run at once."""

    def start(self, call: Call) -> Run:
        """Hand `call` to a process."""


def machine_capacity() -> int:
    """How many jobs this machine runs at once: one for each core, unless set otherwise."""
    return max(1, int(number_setting("JOBS", cpu_count())))


def yield_to_pages() -> None:
    """Lower this process's priority, so that sliders stay live beside it."""
    if hasattr(os, "nice"):
        # A job has several threads, so beside a class's sliders it must yield a lot. On one
        # person's machine that much would let their other programs starve it.
        os.nice(15 if is_shared() else 5)


def perform(call: Call, send: Callable[[Progress], None]) -> Outcome:
    """Compute and store the result of `call`."""
    try:
        with serial_libraries(), reporting(call, send):
            send(Progress())
            save(call.key, call.compute())
        with storage_errors():
            if not store().has(call.key):
                raise StorageError("The result is larger than the server's cache.")
            store().delete(call.partial_key)
    except ValueError as error:
        logger.warning("%s gave no result.", call.key, exc_info=True)
        return Outcome(str(error) or UNEXPECTED)
    except MemoryError:
        return Outcome("The server ran out of memory. Try fewer rows or smaller settings.")
    except Exception:
        logger.exception("%s failed.", call.key)
        return Outcome(UNEXPECTED)
    return Outcome()
