"""Long computations: a queue in the web process, and runners that do the work elsewhere."""

import functools

from ..home import number_setting, setting
from .local import LocalRunner
from .queue import JobQueue, Status
from .work import Runner

__all__ = ["JobQueue", "Status", "job_queue"]


@functools.cache
def job_queue() -> JobQueue:
    """The web process's one queue, as the settings describe it."""
    runner: Runner
    if setting("REDIS"):
        from .remote import CeleryRunner

        runner = CeleryRunner()
    else:
        runner = LocalRunner()
    return JobQueue(runner, time_limit=number_setting("JOB_SECONDS", 900))
