"""The queue, with real processes: forked, spawned, and on a Celery worker."""

import os
import shutil
import subprocess
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest
from kombu.exceptions import OperationalError

from manifold_core.backend.jobs import JobQueue, Status, remote
from manifold_core.backend.jobs.local import LocalRunner
from manifold_core.backend.jobs.work import DIED, UNEXPECTED
from manifold_core.backend.storage import blobs
from manifold_core.backend.storage.stores import NO_REDIS, redis_client
from tests.backend import tasks
from tests.backend.tasks import Stored, let_through, needs_redis, runs, steps, wait_for_run
from tests.servers import Redis, Worker, wait_for_exit, wait_until

needs_fork = pytest.mark.skipif(os.name == "nt", reason="Windows cannot fork")
FORK = pytest.param("fork", marks=needs_fork)
CELERY = pytest.param("celery", marks=needs_redis)


def on(*places):
    return pytest.mark.parametrize("runner", places, indirect=True)


def start_worker(home, redis):
    return Worker(home, redis.url, settings={"JOBS": 1})


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("worker")
    with Redis(home) as redis, start_worker(home, redis):
        yield redis


@pytest.fixture
def runner(request, monkeypatch):
    if request.param == "celery":
        monkeypatch.setenv("MANIFOLD_EXPLORER_REDIS", request.getfixturevalue("cluster").url)
        return remote.CeleryRunner()
    monkeypatch.setenv("MANIFOLD_EXPLORER_START_METHOD", request.param)
    monkeypatch.setenv("MANIFOLD_EXPLORER_JOBS", "1")
    return LocalRunner()


@pytest.fixture
def queue(runner):
    with closing(JobQueue(runner, time_limit=120)) as opened:
        yield opened


@pytest.fixture
def call(tmp_path):
    return steps.call(str(tmp_path), "a")


def reaches(queue, ticket, condition):
    def check():
        status = queue.status(ticket)
        is_final = status.phase not in ("waiting", "running")
        return status if is_final or condition(status) else None

    return wait_until(check, seconds=120)


def ending(queue, ticket):
    return reaches(queue, ticket, lambda status: False)


def halfway(queue, ticket):
    return reaches(queue, ticket, lambda status: status.revision)


@on(FORK, "spawn", CELERY)
def test_a_cancelled_job_stops_and_the_next_resumes_from_it(queue, call, tmp_path):
    queue.submit("first", call)
    assert halfway(queue, "first") == Status("running", "step 1 of 2", 0.5, revision=1)
    queue.withdraw("first", grace=0)
    assert ending(queue, "first") == Status("cancelled")
    wait_for_exit(runs(tmp_path, "a")[0])
    assert call.peek() is None

    let_through(tmp_path, "a")
    queue.submit("second", call)
    assert ending(queue, "second") == Status("done")
    assert call.peek() == runs(tmp_path, "a")
    assert call.partial() is None


@on(FORK, "spawn", CELERY)
def test_a_killed_job_is_reported_and_kernels_run_in_the_next(queue, call, tmp_path):
    queue.submit("killed", call)
    psutil.Process(wait_for_run(tmp_path, "a")).kill()
    assert ending(queue, "killed") == Status("failed", DIED)

    points = np.random.default_rng(0).normal(size=(30, 2))
    queue.submit("next", tasks.distance.call(points))
    assert ending(queue, "next") == Status("done")
    np.testing.assert_allclose(tasks.distance.peek(points), tasks.distance.uncached(points))


@on(FORK, CELERY)
def test_jobs_wait_in_order_and_identical_ones_are_shared(queue, tmp_path):
    for ticket, name in enumerate("abca"):
        queue.submit(str(ticket), steps.call(str(tmp_path), name))
    halfway(queue, "0")
    assert [queue.status(ticket).place for ticket in "0123"] == [0, 1, 2, 0]
    assert runs(tmp_path, "b") == []

    queue.withdraw("0", grace=0)
    let_through(tmp_path, "a")
    assert ending(queue, "3") == Status("done")
    assert len(runs(tmp_path, "a")) == 1
    halfway(queue, "1")
    assert queue.status("2") == Status("waiting", place=1)


@on(FORK)
def test_a_job_that_nobody_watches_gives_way(queue, call, tmp_path):
    queue.submit("unwatched", call)
    queue.give_way("unwatched")
    queue.submit("again", call)
    halfway(queue, "again")
    queue.withdraw("again", grace=0)
    queue.submit("watched", tasks.zeros.call(3))
    assert ending(queue, "watched") == Status("done")
    assert ending(queue, "unwatched") == Status("cancelled")


@on(FORK)
def test_a_job_stops_at_the_time_limit(runner, call):
    with closing(JobQueue(runner, time_limit=0.5)) as queue:
        queue.submit("slow", call)
        assert "time limit of 0.5 seconds" in ending(queue, "slow").text


@on(FORK)
def test_a_job_stops_when_its_tab_falls_silent(runner, call, tmp_path):
    with closing(JobQueue(runner, time_limit=120, lease=2)) as queue:
        queue.submit("tab", call)
        halfway(queue, "tab")
        wait_for_exit(runs(tmp_path, "a")[0])
        assert queue.status("tab") is None


@on(FORK)
@pytest.mark.parametrize(
    ("fault", "message"),
    [("refuse", "will not do"), ("crash", UNEXPECTED), ("full", "disk, which may be full")],
)
def test_a_failure_has_a_message_and_is_not_kept(queue, call, tmp_path, fault, message):
    (tmp_path / f"a.{fault}").touch()
    let_through(tmp_path, "a")
    queue.submit("failing", call)
    assert message in ending(queue, "failing").text
    assert call.peek() is None

    (tmp_path / f"a.{fault}").unlink()
    queue.submit("again", call)
    assert ending(queue, "again") == Status("done")


@on(FORK)
def test_a_result_too_large_to_keep_is_a_failure(queue, monkeypatch):
    monkeypatch.setenv("MANIFOLD_EXPLORER_CACHE_MB", "1")
    queue.submit("large", tasks.zeros.call(200_000))
    assert "larger than the server's cache" in ending(queue, "large").text


@on(FORK)
def test_deleting_a_data_set_stops_its_jobs(queue, tmp_path):
    blobs.write("upload", "points", b"1,2")
    call = steps.call(str(tmp_path), "a", Stored("upload"))
    queue.submit("orphan", call)
    halfway(queue, "orphan")
    blobs.delete("upload")
    assert ending(queue, "orphan") == Status("failed", "The data set has been deleted.")
    wait_for_exit(runs(tmp_path, "a")[0])
    assert call.partial() is None


@on(CELERY)
def test_a_worker_with_another_disk_gets_the_data_until_it_is_deleted(queue):
    blobs.write("upload", "points", b"1,2")
    blobs.write("upload", "_original", b"for the web server alone")
    call = tasks.read_stored.call(Stored("upload"))
    queue.submit("read", call)
    assert ending(queue, "read") == Status("done")
    assert call.peek() == (b"1,2", True)

    blobs.delete("upload")
    assert (call.peek(), blobs.read("upload", "points")) == (None, None)


@on(CELERY)
def test_a_worker_with_other_code_refuses(queue, call, monkeypatch):
    monkeypatch.setattr(remote, "code_version", lambda: "another")
    queue.submit("mismatch", call)
    assert ending(queue, "mismatch") == Status("failed", remote.OTHER_VERSION)


@needs_redis
def test_no_worker_a_killed_worker_and_no_redis_each_say_so(call, tmp_path, monkeypatch):
    with Redis(tmp_path) as redis, closing(JobQueue(remote.CeleryRunner(), 120)) as queue:
        monkeypatch.setenv("MANIFOLD_EXPLORER_REDIS", redis.url)
        queue.submit("alone", call)
        assert ending(queue, "alone") == Status("failed", remote.NO_WORKER)

        with start_worker(tmp_path / "worker", redis) as worker:
            queue.submit("killed", call)
            halfway(queue, "killed")
            worker.process.kill()
            wait_for_exit(runs(tmp_path, "a")[0])
        assert ending(queue, "killed") == Status("failed", remote.WORKER_LOST)
        assert call.peek() is None
        wait_until(lambda: not redis_client().keys("*:job:*"))

        redis.stop()
        queue.submit("down", call)
        assert ending(queue, "down") == Status("failed", NO_REDIS)
        assert tasks.zeros(2).tolist() == [0, 0]


@on(FORK)
def test_a_job_starts_no_threads_of_blas_or_openmp(queue):
    call = tasks.native_threads.call()
    queue.submit("ticket", call)
    assert ending(queue, "ticket").phase == "done"
    assert call.peek() == {1}


@needs_redis
def test_a_spawning_worker_does_jobs_whatever_celery_s_variables_say(call, tmp_path, monkeypatch):
    as_on_macos = "import app, billiard; billiard.set_start_method('spawn'); app.main()"
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"):
        monkeypatch.setenv(f"CELERY_{name}", "memory://")
    options = {"program": (sys.executable, "-c", as_on_macos), "settings": {"JOBS": 1}}
    with Redis(tmp_path) as redis, Worker(tmp_path, redis.url, **options):
        monkeypatch.setenv("MANIFOLD_EXPLORER_REDIS", redis.url)
        monkeypatch.setattr(remote, "PICK_UP_SECONDS", 100)
        with closing(JobQueue(remote.CeleryRunner(), time_limit=120)) as queue:
            queue.submit("a", call)
            assert halfway(queue, "a").phase == "running"
            assert "spawn" in psutil.Process(wait_for_run(tmp_path, "a")).cmdline()[-2]
            let_through(tmp_path, "a")
            assert ending(queue, "a").phase == "done"


@needs_redis
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_broker_s_certificate_is_checked(tmp_path):
    pem = tmp_path / "redis.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", *subject]
    pem.write_bytes(subprocess.check_output([*request, "-keyout", "-"]))

    def connect(address):
        with remote._celery(address).connection_for_write() as connection:
            return connection.ensure_connection(max_retries=0).connected

    with Redis(tmp_path, certificate=pem) as redis:
        trusted = f"{redis.url}?ssl_ca_certs={pem}"
        assert connect(trusted)
        for address in (redis.url, trusted.replace("127.0.0.1", "localhost")):
            with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
                connect(address)
