"""Running jobs on Celery workers, which may be on other machines.

A Celery message carries only a job's name. The rest is in a Redis hash that the web process
keeps alive: when it deletes the hash, or dies and lets it expire, the worker gives the job up.
The worker answers in a second hash.
"""

import functools
import os
import pickle
import secrets
import ssl
import threading
import time
from contextlib import suppress
from typing import Any

from celery import Celery, Task, shared_task, signals
from celery.exceptions import WorkerLostError

from manifold_core.backend.jobs.local import PRELOAD
from manifold_core.backend.jobs.progress import Progress
from manifold_core.backend.jobs.work import (
    DIED,
    UNEXPECTED,
    Outcome,
    machine_capacity,
    perform,
    yield_to_pages,
)
from manifold_core.backend.storage import blobs
from manifold_core.backend.storage.cache import Call
from manifold_core.backend.storage.digests import code_version
from manifold_core.backend.storage.stores import (
    KEY_PREFIX,
    StorageError,
    redis_client,
    storage_errors,
)
from manifold_core.home import setting

TASK = "manifold_explorer.job"
WORKERS = f"{KEY_PREFIX}workers"
ANSWER = ":answer"
# Workers give a sign of life every second, and the web process more often.
SILENCE_SECONDS = 8
LIFETIME = 2 * SILENCE_SECONDS
PICK_UP_SECONDS = 30
# A spawned process imports the libraries and loads the kernels before it is ready.
START_SECONDS = 120
NO_WORKER = "No worker is running to do this. Whoever runs the server must start one."
WORKER_LOST = "The worker that was doing this has stopped."
OTHER_VERSION = "A worker runs another version of the app or its libraries than the server does."


def _redis() -> Any:
    return redis_client()


def _now() -> int:
    # Redis's clock, since the machines' own may disagree.
    return _redis().time()[0]


def _live_workers() -> dict[str, int]:
    """The number of jobs that each worker can run at once."""
    found = _redis().zrangebyscore(WORKERS, _now() - SILENCE_SECONDS, "+inf")
    return {name.decode(): int(name.partition(b":")[0]) for name in found}


@functools.cache
def _celery(address: str) -> Celery:
    # Those of another project would override what is set here, the broker included.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    # Under the spawn method, macOS's default, a job's process knows only what it imports.
    celery = Celery("manifold_explorer", broker=address, include=[__name__, PRELOAD])
    if address.startswith("rediss://"):
        # Celery's default is to accept any certificate.
        celery.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    celery.conf.update(
        task_default_queue=f"{KEY_PREFIX}jobs",
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1},
        broker_transport_options={"socket_connect_timeout": 1},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_prefetch_multiplier=1,
        # With late acknowledgement, a busy worker leaves the next job to an idle one.
        task_acks_late=True,
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_lost_wait=1,
        worker_proc_alive_timeout=START_SECONDS,
        worker_max_memory_per_child=1_000_000,  # kB
    )
    return celery


class CeleryRunner:
    """The web process's side."""

    def prepare(self) -> None:
        pass

    def close(self) -> None:
        pass

    def capacity(self) -> int:
        with storage_errors():
            places = sum(_live_workers().values())
        if not places:
            raise ValueError(NO_WORKER)
        return places

    def start(self, call: Call) -> "CeleryRun":
        for dataset_id in call.datasets:
            blobs.share(dataset_id)
        return CeleryRun(call)


class CeleryRun:
    """One job, as the web process sees it."""

    def __init__(self, call: Call) -> None:
        self._name = f"{KEY_PREFIX}job:{secrets.token_hex(16)}"
        self._sent_at = time.monotonic()
        with storage_errors():
            self._renew(call=pickle.dumps(call), version=code_version())
            _celery(setting("REDIS")).send_task(TASK, [self._name])

    def _renew(self, **fields: object) -> list[Any]:
        steps = _redis().pipeline()
        if fields:
            steps.hset(self._name, mapping=fields)
        steps.expire(self._name, LIFETIME).expire(self._name + ANSWER, LIFETIME)
        steps.hget(self._name, "version").hmget(self._name + ANSWER, "worker", "news")
        *_, version, answer = steps.execute()
        return [version, *answer]

    def poll(self) -> Progress | Outcome:
        with storage_errors():
            version, worker, pickled = self._renew()
            workers = _live_workers()
        news = pickle.loads(pickled) if pickled else Progress()
        if isinstance(news, Outcome):
            return news
        if version is None:
            return Outcome("Redis lost this job, perhaps in a restart.")
        if worker is not None:
            return news if worker.decode() in workers else Outcome(WORKER_LOST)
        if not workers or time.monotonic() - self._sent_at > PICK_UP_SECONDS:
            return Outcome(NO_WORKER)
        return news

    def stop(self) -> None:
        # Without Redis the worker stops by itself.
        with suppress(StorageError), storage_errors():
            _redis().delete(self._name, self._name + ANSWER)


def _tell(name: str, **fields: object) -> None:
    with suppress(StorageError), storage_errors():
        steps = _redis().pipeline().hset(name + ANSWER, mapping=fields)
        steps.expire(name + ANSWER, LIFETIME).execute()


def _exit_when_unwanted(name: str, finished: threading.Event) -> None:
    parent, wanted_at = os.getppid(), time.monotonic()
    while not finished.wait(0.25):
        silent = time.monotonic() - wanted_at > SILENCE_SECONDS
        unwanted = False
        with suppress(StorageError), storage_errors():
            unwanted = not _redis().hexists(name, "version")
            silent, wanted_at = False, time.monotonic()
        if (unwanted or silent or os.getppid() != parent) and not finished.is_set():
            # Celery replaces the process.
            os._exit(1)


@shared_task(name=TASK, bind=True)
def _do_job(task: Task, name: str) -> None:
    call, version = _redis().hmget(name, "call", "version")
    if call is None:
        return
    if version.decode() != code_version():
        _tell(name, news=pickle.dumps(Outcome(OTHER_VERSION)))
        return
    _tell(name, worker=task.request.hostname)
    finished = threading.Event()
    threading.Thread(target=_exit_when_unwanted, args=(name, finished), daemon=True).start()

    try:
        outcome = perform(pickle.loads(call), lambda news: _tell(name, news=pickle.dumps(news)))
    finally:
        finished.set()
    _tell(name, news=pickle.dumps(outcome))


def run_worker() -> None:
    """Take jobs from Redis until stopped."""
    yield_to_pages()
    places = machine_capacity()
    worker = f"{places}:{secrets.token_hex(8)}@manifold-explorer"
    celery = _celery(setting("REDIS"))

    @signals.heartbeat_sent.connect(weak=False)
    def sign_of_life(**_: object) -> None:
        with suppress(StorageError), storage_errors():
            _redis().zadd(WORKERS, {worker: _now()})
            _redis().zremrangebyscore(WORKERS, "-inf", _now() - SILENCE_SECONDS - 1)

    @signals.worker_ready.connect(weak=False)
    def announce(**_: object) -> None:
        sign_of_life()
        print(f"The worker is ready for {places} jobs at a time.", flush=True)

    @signals.task_failure.connect(weak=False)
    def report_failure(args: list[str], exception: BaseException, **_: object) -> None:
        failure = DIED if isinstance(exception, WorkerLostError) else UNEXPECTED
        _tell(args[0], news=pickle.dumps(Outcome(failure)))

    celery.worker_main(
        [
            "--quiet",
            "worker",
            f"--concurrency={places}",
            f"--hostname={worker}",
            "--heartbeat-interval=1",
            "--without-gossip",
            "--without-mingle",
        ]
    )
