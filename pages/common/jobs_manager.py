"""The manager behind every background callback: it hands their work to the backend's queue.

Dash's own managers start one process or task for each request, at once, and say nothing of a
job that died. With this one a background callback names a cached call. The queue runs it, in a
local process or on Celery, and Dash's polling and cancelling act on the page's ticket for it.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import flask
from dash.background_callback.managers import BaseBackgroundCallbackManager

from manifold_core.backend.jobs import Status, job_queue
from manifold_core.backend.storage.cache import Call

from .address import explain

LONGEST_TICKET = 64


class QueueManager(BaseBackgroundCallbackManager):
    """For callbacks that take one ``{"ticket": …}`` and return a `Call`, or None."""

    def __init__(self) -> None:
        super().__init__(cache_by=None)
        self._secret = b""

    def get_or_create_signing_secret(self, generate: Callable[[], bytes]) -> bytes:
        self._secret = self._secret or generate()
        return self._secret

    def make_job_fn(self, fn: Callable, progress: bool, key: str | None = None) -> Callable:
        return fn

    def build_cache_key(self, fn: Callable, args: list, *_: Any, **__: Any) -> str:
        request = args[0] if isinstance(args[0], dict) else {}
        return str(request.get("ticket"))[:LONGEST_TICKET]

    def call_job_fn(
        self, key: str, job_fn: Callable[..., Call | None], args: list, context: Any
    ) -> str:
        # Dash would answer an exception here by asking again for ever.
        try:
            call = job_fn(*args)
            if call is None or call.peek() is not None:
                job_queue().settle(key, Status("done"))
            else:
                job_queue().submit(key, call)
        except Exception as error:
            job_queue().settle(key, Status("failed", explain(error)))
        return key

    def get_progress(self, key: str) -> list[dict] | None:
        status = job_queue().status(key)
        return None if status is None else [{**asdict(status), "ticket": key}]

    def job_running(self, job: str) -> bool:
        return job_queue().knows(job)

    def get_result(self, key: str, job: str) -> Any:
        # The final status has gone out as progress, and pages read results from the cache.
        return self.UNDEFINED if job_queue().knows(key) else key

    def terminate_job(self, job: str) -> None:
        if "cancelJob" in flask.request.args:
            job_queue().withdraw(job, grace=0)
        else:
            # The request that replaces it may be for the same work.
            job_queue().withdraw(job)

    def get_updated_props(self, key: str) -> dict:
        return {}


MANAGER = QueueManager()
