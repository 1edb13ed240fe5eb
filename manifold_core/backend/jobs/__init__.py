"""Long computations: a queue in the web process, and runners that do the work elsewhere."""

import functools

from manifold_core.backend.jobs.local import LocalRunner
from manifold_core.backend.jobs.queue import JobQueue, Status
from manifold_core.backend.jobs.work import Runner
from manifold_core.home import number_setting, setting

__all__ = ["JobQueue", "Status", "job_queue"]


@functools.cache
def job_queue() -> JobQueue:
    """The web process's one queue, as the settings describe it."""
    runner: Runner
    if setting("REDIS"):
        from manifold_core.backend.jobs.remote import CeleryRunner

        runner = CeleryRunner()
    else:
        runner = LocalRunner()
    return JobQueue(runner, time_limit=number_setting("JOB_SECONDS", 900))
