"""Tasks whose course a test controls through files in a folder."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from manifold_core import LocalMetric
from manifold_core.backend.jobs.progress import last_partial, report
from manifold_core.backend.storage import blobs
from manifold_core.backend.storage.cache import cached
from tests.servers import wait_until

needs_redis = pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")


@dataclass(frozen=True)
class Stored:
    dataset_id: str


@cached
def steps(folder: str, name: str, data: Stored | None = None):
    """Notes its process, publishes one step, and publishes another once it is let through."""
    with Path(folder, f"{name}.runs").open("a") as runs:
        runs.write(f"{os.getpid()}\n")
    done = last_partial() or [os.getpid()]
    report(0.5, "step 1 of 2", partial=done)
    while not Path(folder, f"{name}.go").exists():
        time.sleep(0.02)
    if Path(folder, f"{name}.refuse").exists():
        raise ValueError("These <b>points</b> will not do.")
    if Path(folder, f"{name}.crash").exists():
        raise KeyError("a secret of the server")
    if Path(folder, f"{name}.full").exists():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    return [*done, os.getpid()]


@cached
def read_stored(data: Stored):
    return blobs.read(data.dataset_id, "points"), blobs.read(data.dataset_id, "_original") is None


@cached
def distance(points: np.ndarray):
    return LocalMetric(points, 0.3, 1e-2).distance(points[:1], points[1:3])


@cached
def zeros(count: int):
    return np.zeros(count)


def runs(folder, name):
    """The process of each run so far."""
    path = Path(folder, f"{name}.runs")
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def wait_for_run(folder, name, number=1):
    return wait_until(lambda: runs(folder, name)[number - 1 :], what=f"{name} to run")[0]


def let_through(folder, name):
    Path(folder, f"{name}.go").touch()


@cached
def native_threads():
    return {pool["num_threads"] for pool in threadpool_info()}
