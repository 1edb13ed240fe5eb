"""The Data page's requests, against its routes alone."""

import gzip
import shutil
import threading
from types import SimpleNamespace
from urllib.parse import urlsplit

import flask
import numpy as np
import pandas as pd
import pytest

from manifold_core.backend.storage import memory, uploads
from pages.common import visitor
from pages.data import install_routes
from pages.shared import model, upload

CSV = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=list("abc")).to_csv()
PAGE = {"Sec-Fetch-Dest": "document"}


@pytest.fixture
def client():
    server = flask.Flask(__name__)
    server.get("/")(lambda: "<p>A page</p>")
    app = SimpleNamespace(server=server, config=SimpleNamespace(routes_pathname_prefix="/"))
    visitor.install(server, "/")
    upload.install_routes(app)
    install_routes(app)
    return server.test_client()


def store(client, content=CSV, **options):
    return client.post("/data/upload?name=t.csv", data=content, **options).json


def test_an_upload_opens_as_its_owner_left_it_and_labels_change_none_of_that(client):
    key = store(client)["changes"]["dataset"]
    left = {"columns": "4,2", "method": "columns", "scaling": "common"}
    left |= {model.SIGMA.name: "0.4", model.RHO.name: "0.01", model.K.name: "3"}
    route = f"/data/stored/{key}"
    client.post(f"{route}/settings", json={"settings": left | {"first_column": "2", "other": "1"}})
    guest = client.application.test_client()
    assert "error" in guest.post(f"{route}/settings", json={"settings": {}}).json
    memory.release(uploads.upload_id(key))
    assert client.post(f"{route}/open").json["changes"] == left | {"dataset": key, "review": None}

    labelled = client.post(f"{route}/labels?name=l.txt", data="p\nq\n" * 20).json["changes"]
    assert labelled.items() >= (left | {"colour": "label"}).items()
    removed = client.post(f"/data/stored/{labelled['dataset']}/remove-labels").json["changes"]
    assert removed["dataset"] == key


def test_settings_that_give_no_points_do_not_keep_an_upload_shut(client):
    key = store(client)["changes"]["dataset"]
    client.post(f"/data/stored/{key}/settings", json={"settings": {"columns": "2"}})
    assert client.post(f"/data/stored/{key}/open").json["changes"]["dataset"] == key


def test_packed_files_take_turns_and_only_one_waits_in_a_thread(client):
    packed, replies = gzip.compress(CSV.encode()), []
    waiter = threading.Thread(target=lambda: replies.append(store(client, packed)))
    other = client.application.test_client()
    with upload.reading_turn():
        waiter.start()
        while not other.get("/upload/ready").json.get("busy"):
            assert waiter.is_alive()
        assert store(other, packed)["busy"]
        assert "changes" in store(other)
        assert not replies
    waiter.join()
    assert "changes" in replies[0]
    assert other.get("/upload/ready").json == {}


def test_a_full_temporary_folder_is_named(client, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    assert "temporary folder is full" in client.get("/upload/ready?bytes=2000000").json["error"]
    assert client.get("/upload/ready?bytes=900000").json == {}


def test_localhost_leads_to_one_list_with_the_uploads_of_both_names(client):
    keys = [
        store(client, base_url=f"http://{host}:8050")["changes"]["dataset"]
        for host in ("localhost", "127.0.0.1")
    ]
    assert len({uploads.find(key)[0].owner for key in keys}) == 2
    address = "http://localhost:8050/?k=2"
    while (reply := client.get(address, headers=PAGE)).location:
        address = reply.location
    assert urlsplit(address)[1:4] == ("127.0.0.1:8050", "/", "k=2")
    for key in keys:
        assert client.post(f"http://127.0.0.1:8050/data/stored/{key}/delete").json == {}
    proxied = PAGE | {"X-Forwarded-Host": "example.org"}
    assert client.get("http://localhost:8050/", headers=proxied).status_code == 200
