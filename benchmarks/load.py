"""A class on one server, on loopback: visitors drag σ on their own uploads while some fit.

    python -m benchmarks.load [--visitors 30] [--seconds 120] [--backend local|celery]

It starts everything that it talks to. The visitors send what the pages send, without a browser.
"""

import argparse
import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
import requests

from benchmarks.harness import Row
from manifold_core.backend.storage import uploads
from manifold_core.data import load_example
from manifold_core.metrics import FAMILIES
from tests.servers import Redis, Server, Worker

BACKENDS = ("local", "celery")
MAX_VISITORS, MAX_SECONDS = 100, 600
FITTING_SHARE = 5  # one visitor in this many also fits
WIDE_SHARE = 5  # and another in this many has 2,000 rows in 10-D
FIT = "density-job"
POLL_SECONDS = 0.25


class Visitor:
    """One browser, with a data set whose first column has a name that no other has."""

    def __init__(self, url: str, number: int) -> None:
        self.url, self.number = url, number
        self.random = np.random.default_rng(number)
        self.mark = f"visitor{number}column"
        points = load_example("arc", size=300, seed=number).features.to_numpy()
        self.settings = {"metric": "local"}
        if number % WIDE_SHARE == 1:
            points = load_example("arc", size=2000, seed=number).features.to_numpy()
            points = np.column_stack([points, self.random.normal(0, 0.05, (len(points), 8))])
            self.settings = {"metric": "density", "method": "columns", "dimensions": "10"}
        table = pd.DataFrame(points).add_prefix("column ").rename(columns={"column 0": self.mark})
        self.key = uploads.store_file(table.to_csv(index=False).encode(), "arc.csv", self.mark)
        family = FAMILIES[self.settings["metric"]]
        self.log_range = np.log(family.default_scales(points).sigma_range)
        self.session = requests.Session()
        self.session.get(url, timeout=60)
        self.callbacks = self.session.get(f"{url}/_dash-dependencies", timeout=60).json()
        self.known: list[str] = []
        self.waits: list[float] = []
        self.frames: list[tuple[dict, Any]] = []
        self.failed = self.strayed = self.fits = 0

    def post(self, output: str, values: dict[str, Any], query: dict | None = None) -> Any:
        """Call the callback that writes to the component `output`. Other values are empty."""
        spec = next(each for each in self.callbacks if f"{output}." in each["output"])
        pairs = [each.rsplit(".", 1) for each in spec["output"].strip(".").split("...")]
        outputs = [{"id": name, "property": part} for name, part in pairs]
        body = {
            "output": spec["output"],
            "outputs": outputs if spec["output"].startswith("..") else outputs[0],
            "changedPropIds": [f"{next(iter(values))}.data"],
            **{
                part: [{**each, "value": values.get(each["id"])} for each in spec[part]]
                for part in ("inputs", "state")
            },
        }
        reply = self.session.post(
            f"{self.url}/_dash-update-component", json=body, params=query, timeout=60
        )
        reply.raise_for_status()
        self.strayed += reply.text.count("visitor") != reply.text.count(self.mark)
        return reply.json()

    def address(self) -> dict[str, str]:
        sigma = np.exp(self.random.uniform(*self.log_range))
        return {"dataset": self.key, "scaling": "none", "sigma": f"{sigma:.4g}", **self.settings}

    def frame(self, address: dict, changed: list[str] | None) -> Any:
        """The whole frame, or after a change only the parts that the first one did not hold."""
        request = {"address": address, "changed": changed, "known": self.known if changed else []}
        reply = self.session.post(f"{self.url}/live/geodesics", json=request, timeout=60)
        reply.raise_for_status()
        self.strayed += reply.text.count("visitor") != reply.text.count(self.mark)
        drawn = reply.json()
        self.failed += drawn["failure"] is not None
        if not changed:
            self.known = list(drawn["parts"])
        return drawn

    def drag(self, until: float) -> None:
        self.strayed += self.mark not in str(self.frame(self.address(), None))
        time.sleep(self.random.uniform())
        while time.monotonic() < until:
            address, begin = self.address(), time.perf_counter()
            try:
                drawn = self.frame(address, ["sigma"])
                if len(self.waits) % 20 == 0:
                    self.frames.append((address, drawn))
            except requests.RequestException:
                self.failed += 1
            self.waits.append(time.perf_counter() - begin)
            time.sleep(max(0, self.random.uniform(0.5, 1.5) - self.waits[-1]))

    def fit(self, until: float) -> None:
        while time.monotonic() < until:
            asked = {f"{FIT}-request": {"ticket": os.urandom(16).hex(), "address": self.address()}}
            try:
                started = self.post(f"{FIT}-ended", asked)
                handles = {name: started[name] for name in ("cacheKey", "job")}
                phase = "waiting"
                while phase in ("waiting", "running") and time.monotonic() < until:
                    time.sleep(POLL_SECONDS)
                    reply = self.post(f"{FIT}-ended", asked, handles)
                    phase = reply["progress"][f"{FIT}-status.data"]["phase"]
                self.fits += phase == "done"
                self.failed += phase in ("failed", "cancelled")
            except requests.RequestException:
                self.failed += 1
            time.sleep(self.random.uniform(1, 3))

    def check_frames(self) -> None:
        """A frame drawn in the crowd must be the one that the idle server draws."""
        self.strayed += sum(self.frame(at, ["sigma"]) != drawn for at, drawn in self.frames)


def memory_of(programs: list[Any]) -> int:
    """Bytes in use, counting once the pages that processes share, where the system can tell."""
    total = 0
    for process in [member for program in programs for member in program.family()]:
        with suppress(psutil.Error):
            used = process.memory_full_info()
            total += getattr(used, "pss", used.uss)
    return total


def run_class(backend: str, n_visitors: int, seconds: float) -> Row:
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory()))
        settings = {"MANIFOLD_EXPLORER_HOME": str(home), "MANIFOLD_EXPLORER_REDIS": ""}
        stack.enter_context(patch.dict(os.environ, settings))
        helpers, options = [], ["--allow-host", "localhost"]  # which makes it a shared server
        if backend == "celery":
            redis = stack.enter_context(Redis(home))
            helpers = [redis, stack.enter_context(Worker(home / "worker", redis.url))]
            options += ["--redis", redis.url]
        server = stack.enter_context(Server(home, *options))
        visitors = [Visitor(server.url, number) for number in range(n_visitors)]

        until, memory = time.monotonic() + seconds, []
        with ThreadPoolExecutor(2 * n_visitors) as pool:
            work = [pool.submit(visitor.drag, until) for visitor in visitors]
            work += [pool.submit(visitor.fit, until) for visitor in visitors[::FITTING_SHARE]]
            while time.monotonic() < until:
                memory.append(memory_of([server, *helpers]))
                time.sleep(min(2, seconds / 8))
            for each in work:
                each.result()
        for visitor in visitors:
            visitor.check_frames()

    waits = [wait for visitor in visitors for wait in visitor.waits]
    quarters = [f"{np.median(part) / 1e6:.0f}" for part in np.array_split(memory, 4) if len(part)]
    note = (
        f"{len(waits)} replies, median {np.median(waits) * 1e3:.0f} ms; "
        f"{sum(visitor.fits for visitor in visitors)} fits; "
        f"{sum(visitor.failed for visitor in visitors)} failed; "
        f"{sum(visitor.strayed for visitor in visitors)} with wrong data; "
        f"MB by quarter {', '.join(quarters)}"
    )
    name = f"{n_visitors} visitors for {seconds:g} s, {backend}: 95% of slider replies"
    return Row(name, float(np.quantile(waits, 0.95)), goal=3, peak_bytes=max(memory), note=note)


def rows(n_visitors: int = 30, seconds: float = 120, backends: tuple = BACKENDS) -> Iterator[Row]:
    for backend in backends:
        if backend == "celery" and not shutil.which("redis-server"):
            yield Row("A class on Celery", note="not run: redis-server is not installed")
        else:
            yield run_class(backend, n_visitors, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description="Put a class's load on a server of its own.")
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--backend", choices=BACKENDS, help="both by default")
    options = parser.parse_args()
    if not (1 <= options.visitors <= MAX_VISITORS and 5 <= options.seconds <= MAX_SECONDS):
        parser.error(f"use 1 to {MAX_VISITORS} visitors, for 5 to {MAX_SECONDS} seconds")
    backends = (options.backend,) if options.backend else BACKENDS
    for row in rows(options.visitors, options.seconds, backends):
        print(f"{row.name}: {row.seconds or float('nan'):.3f} s ({row.note})", flush=True)


if __name__ == "__main__":
    main()
