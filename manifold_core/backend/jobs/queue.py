"""The one queue of jobs: who waits, who runs, who shares, and when a job is stopped.

It lives in the web process's memory, so no crash or restart can leave a lock behind. Requests
only touch tickets; one supervising thread does everything that starts, asks or stops a process.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from manifold_core.backend.jobs.progress import Progress
from manifold_core.backend.jobs.work import UNEXPECTED, Outcome, Run, Runner
from manifold_core.backend.storage import blobs
from manifold_core.backend.storage.cache import Call, forget
from manifold_core.backend.storage.stores import StorageError

MAX_JOBS = 200
TURN_SECONDS = 0.05
# A hidden tab may be allowed to ask only once a minute.
LEASE_SECONDS = 90.0
# Long enough for a page that is reloaded to find its job still running.
GRACE_SECONDS = 5.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    """What a page is told. `place` counts from 1, and `text` is a caption or a failure."""

    phase: Literal["waiting", "running", "done", "cancelled", "failed"]
    text: str = ""
    fraction: float | None = None
    revision: int = 0
    place: int = 0


@dataclass
class _Job:
    call: Call
    run: Run | None = None
    progress: Progress = field(default_factory=Progress)
    started_at: float = 0.0
    kept_until: float = 0.0

    def __post_init__(self) -> None:
        self._stored = list(filter(blobs.exists, self.call.datasets))

    def deleted_datasets(self) -> list[str]:
        return [dataset_id for dataset_id in self._stored if not blobs.exists(dataset_id)]


@dataclass
class _Ticket:
    """One page's interest in a job, which ends with a final status."""

    subject: _Job | Status
    gives_way: bool = False
    seen_at: float = field(default_factory=time.monotonic)


class JobQueue:
    """First come, first served. Tickets for the same call share one job."""

    def __init__(self, runner: Runner, time_limit: float, lease: float = LEASE_SECONDS) -> None:
        self._runner = runner
        self._time_limit = time_limit
        self._lease = lease
        self._jobs: dict[str, _Job] = {}
        self._tickets: dict[str, _Ticket] = {}
        self._ended_at: dict[str, float] = {}
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closed = False
        self._supervisor = threading.Thread(target=self._supervise, name="jobs", daemon=True)
        self._supervisor.start()

    def submit(self, ticket: str, call: Call) -> None:
        """Ask for `call`. The job goes on for as long as some ticket's status is asked for."""
        with self._lock:
            if call.key not in self._jobs and len(self._jobs) >= MAX_JOBS:
                raise ValueError("The server's queue is full. Try again in a few minutes.")
            self._tickets[ticket] = _Ticket(self._jobs.setdefault(call.key, _Job(call)))
        self._wake.set()

    def settle(self, ticket: str, status: Status) -> None:
        """Give a ticket its final status without any job."""
        with self._lock:
            self._tickets[ticket] = _Ticket(status)

    def withdraw(self, ticket: str, grace: float = GRACE_SECONDS) -> None:
        """Give up a ticket. A job left with none stops after `grace`, or once it is in the way."""
        with self._lock:
            held = self._tickets.get(ticket)
            if held and isinstance(held.subject, _Job):
                held.subject.kept_until = time.monotonic() + grace
                held.subject = Status("cancelled")

    def give_way(self, ticket: str) -> None:
        """Let the ticket's job go on only while no other needs its place."""
        if held := self._tickets.get(ticket):
            held.gives_way = True

    def status(self, ticket: str) -> Status | None:
        """How the ticket's job stands. A final status is given once, and None thereafter."""
        with self._lock:
            held = self._tickets.get(ticket)
            if held is None:
                return None
            held.seen_at = time.monotonic()
            job = held.subject
            if isinstance(job, Status):
                del self._tickets[ticket]
                return job
            if job.started_at:
                news = job.progress
                return Status("running", news.text, news.fraction, news.revision)
            waiting = [key for key, other in self._jobs.items() if not other.started_at]
            return Status("waiting", place=waiting.index(job.call.key) + 1)

    def knows(self, ticket: str) -> bool:
        """Whether the ticket still has a status to give."""
        return ticket in self._tickets

    def has_job(self, call: Call) -> bool:
        """Whether `call` is waiting or running, for anyone."""
        return call.key in self._jobs

    def had_job(self, call: Call) -> bool:
        """Whether `call` has a job, or had one in the last few seconds."""
        with self._lock:
            ended_at = self._ended_at.get(call.key, float("-inf"))
            return call.key in self._jobs or time.monotonic() - ended_at < 2 * GRACE_SECONDS

    def close(self) -> None:
        """Stop every job, and the queue."""
        self._closed = True
        self._wake.set()
        # It may be waiting for a process that is still starting; those end with this one.
        self._supervisor.join(timeout=3)

    def _supervise(self) -> None:
        while not self._closed:
            self._wake.clear()
            try:
                self._turn()
            except Exception as error:
                self._fail(list(self._jobs.values()), error)
            self._wake.wait(TURN_SECONDS if self._jobs else self._lease)
        for job in list(self._jobs.values()):
            self._end(job, Status("failed", "The server was stopped."))
        self._runner.close()

    def _turn(self) -> None:
        self._forget_the_silent()
        self._drop(lambda job: not job.run or not self._is_kept(job))
        running = [job for job in list(self._jobs.values()) if job.run]
        for job in running:
            self._follow(job)
        if waiting := [job for job in list(self._jobs.values()) if not job.run]:
            free = self._runner.capacity() - sum(job.run is not None for job in running)
            free += self._drop(lambda job: job.run is not None, at_most=len(waiting) - free)
            for job in waiting[: max(0, free)]:
                self._start(job)
        self._runner.prepare()

    def _forget_the_silent(self) -> None:
        oldest = time.monotonic() - self._lease
        with self._lock:
            self._tickets = {n: held for n, held in self._tickets.items() if held.seen_at > oldest}
            self._ended_at = {key: then for key, then in self._ended_at.items() if then > oldest}

    def _holders(self, job: _Job) -> list[_Ticket]:
        return [held for held in self._tickets.values() if held.subject is job]

    def _is_kept(self, job: _Job) -> bool:
        return bool(self._holders(job)) or time.monotonic() < job.kept_until

    def _drop(self, condition: Callable[[_Job], bool], at_most: int = MAX_JOBS) -> int:
        """Stop jobs that meet `condition` and that nobody is waiting for, and count them."""
        with self._lock:
            subjects = [held.subject for held in self._tickets.values() if not held.gives_way]
            needed = {job.call.key for job in subjects if isinstance(job, _Job)}
            spare = [job for key, job in self._jobs.items() if key not in needed and condition(job)]
            spare = spare[: max(0, at_most)]
            for job in spare:
                self._close(job, Status("cancelled"))
        for job in spare:
            self._stop(job)
        return len(spare)

    def _start(self, job: _Job) -> None:
        job.started_at = time.monotonic()
        try:
            job.run = self._runner.start(job.call)
        except Exception as error:
            self._fail([job], error)

    def _follow(self, job: _Job) -> None:
        assert job.run is not None
        news = job.run.poll()
        if job.deleted_datasets():
            self._end(job, Status("failed", "The data set has been deleted."))
        elif isinstance(news, Outcome):
            self._end(job, Status("failed", news.failure) if news.failure else Status("done"))
        elif time.monotonic() - job.started_at > self._time_limit:
            limit = f"This reached the server's time limit of {self._time_limit:g} seconds."
            self._end(job, Status("failed", f"{limit} Try fewer rows or smaller settings."))
        else:
            job.progress = news

    def _fail(self, jobs: list[_Job], error: Exception) -> None:
        expected = isinstance(error, ValueError)
        logger.error("Jobs cannot run: %s", error, exc_info=None if expected else error)
        for job in jobs:
            self._end(job, Status("failed", str(error) if expected else UNEXPECTED))

    def _end(self, job: _Job, status: Status) -> None:
        with self._lock:
            self._close(job, status)
        self._stop(job)

    def _close(self, job: _Job, status: Status) -> None:
        del self._jobs[job.call.key]
        self._ended_at[job.call.key] = time.monotonic()
        for held in self._holders(job):
            held.subject = status

    def _stop(self, job: _Job) -> None:
        run, job.run = job.run, None
        if run:
            run.stop()
        # The job may have stored something since the deletion.
        for dataset_id in job.deleted_datasets():
            with suppress(StorageError):
                forget(dataset_id)
