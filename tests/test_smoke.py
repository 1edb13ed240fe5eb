"""One pass through each library that the app stands on. .ci/minimums runs it on their oldest."""

import io
from contextlib import closing

import anndata
import numpy as np
import pandas as pd
import pytest
import requests

from manifold_core import LAND, LLLVM, load_example, read_table
from manifold_core.backend.jobs import JobQueue
from manifold_core.backend.jobs.local import LocalRunner
from manifold_core.backend.jobs.remote import CeleryRunner
from tests.backend.tasks import needs_redis, zeros
from tests.servers import Redis, Server, Worker, wait_until

NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
ROWS = NUMBERS.assign(town=["Zürich", "Łódź"] * 30)
WRITERS = {
    "csv": lambda path: ROWS.to_csv(path, index=False, sep=";", decimal=","),
    "parquet": ROWS.to_parquet,
    "xlsx": lambda path: ROWS.to_excel(path, index=False),
    "json": lambda path: ROWS.to_json(path, orient="records"),
}


@pytest.mark.parametrize("extension", WRITERS)
def test_a_file_keeps_its_numbers_and_letters(extension, tmp_path):
    WRITERS[extension](path := tmp_path / f"rows.{extension}")
    table = read_table(path)
    np.testing.assert_allclose(table.features, NUMBERS, atol=1e-9)
    assert list(table.metadata["town"]) == list(ROWS["town"])


def test_anndata_is_read(tmp_path):
    with pd.option_context("future.infer_string", False):
        anndata.AnnData(NUMBERS.to_numpy()).write_h5ad(tmp_path / "cells.h5ad")
    np.testing.assert_allclose(read_table(tmp_path / "cells.h5ad").features, NUMBERS)


def test_the_server_opens_a_file_draws_it_and_exports(home):
    ROWS.to_csv(home / "rows.csv", index=False)
    with Server(home, home / "rows.csv") as server:
        key = server.opening.partition("dataset=")[2]
        assert requests.get(f"{server.url}/_dash-layout").ok
        frame = requests.post(f"{server.url}/live/geodesics", json={"address": {"dataset": key}})
        assert frame.json()["failure"] is None
        assert frame.json()["outputs"]
        export = f"{server.url}/export/geodesics-plot"
        distances = pd.read_csv(io.BytesIO(requests.get(f"{export}/table/0?dataset={key}").content))
        assert (distances["geodesic length"] > 0).all()
        drawing = '<svg xmlns="http://www.w3.org/2000/svg"><text y="20">σ</text></svg>'.encode()
        pdf = requests.post(f"{export}/picture/pdf?width=85&height=60", data=drawing)
        assert pdf.content.startswith(b"%PDF")
        assert "Traceback" not in server.output()


def test_the_models_follow_an_arc():
    X = load_example("arc", size=100).features.to_numpy()
    land = LAND().fit(X)
    assert land.score(X) > land.score(X + X.std(axis=0))
    along = LLLVM(n_components=1, n_neighbors=8).fit(X).embedding_[:, 0]
    assert abs(np.corrcoef(along, X[:, 0])[0, 1]) > 0.9


def result_from(runner):
    call = zeros.call(3)
    with closing(JobQueue(runner, time_limit=300)) as queue:
        queue.submit("a", call)
        wait_until(lambda: queue.status("a").phase not in ("waiting", "running"), 300)
    return list(call.peek())


def test_a_local_process_does_a_job():
    assert result_from(LocalRunner()) == [0, 0, 0]


@needs_redis
def test_a_worker_does_a_job(home, monkeypatch):
    with Redis(home) as redis, Worker(home, redis.url, settings={"JOBS": 1}):
        monkeypatch.setenv("MANIFOLD_EXPLORER_REDIS", redis.url)
        assert result_from(CeleryRunner()) == [0, 0, 0]
