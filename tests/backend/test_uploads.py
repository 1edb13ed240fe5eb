import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from manifold_core.backend import blobs, memory, uploads
from manifold_core.backend.cache import cached
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.stores import StorageError, store
from manifold_core.backend.uploads import MissingDataError
from manifold_core.data import load_example, read_table

CSV = load_example("moons", size=40).frame.to_csv(index=False).encode()


@cached
def total(spec: DataSpec) -> float:
    return float(prepared(spec).points.sum())


def stored_files(home):
    return [path for path in (home / "datasets").rglob("*") if path.is_file()]


def test_an_upload_comes_back_as_it_was_read_after_the_cache_is_cleared():
    key = uploads.store_file(CSV, "moons.csv", "ann")
    store().clear()
    loaded, read = uploads.load(key), read_table(CSV, name="moons.csv")
    pd.testing.assert_frame_equal(loaded.frame, read.frame)
    assert (loaded.columns, loaded.reading, loaded.notes) == (
        read.columns,
        read.reading,
        read.notes,
    )


def test_a_derived_table_keeps_its_facts():
    roll = load_example("swiss_roll")
    loaded = uploads.load(uploads.store_table(roll, "Mine", "ann"))
    assert loaded.facts == replace(roll.facts, title="Mine")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_stored_files_are_private_and_named_by_nothing_the_user_sent(home):
    key = uploads.store_file(CSV, "../../escape.csv", "ann")
    assert stored_files(home)
    for path in stored_files(home):
        assert not (path.stat().st_mode | path.parent.stat().st_mode) & 0o077
        assert "escape" not in str(path)
        assert uploads.upload_id(key) not in str(path)


def test_a_link_lets_another_visitor_read_and_nothing_else():
    key = uploads.store_file(CSV, "moons.csv", "ann")
    assert uploads.owned_by("bob") == []
    for change in (
        lambda: uploads.rename(key, "bob", "mine"),
        lambda: uploads.delete(key, "bob"),
        lambda: uploads.reread(key, "bob", {"header": False}),
        lambda: uploads.prefer(key, "bob"),
        lambda: uploads.hand_over(key, "bob", "bob"),
    ):
        with pytest.raises(MissingDataError, match="Only the person"):
            change()
    assert uploads.load(key).facts.title == "moons.csv"
    assert uploads.store_file(CSV, "moons.csv", "bob") != key


@pytest.mark.parametrize(
    "key", ["", "..", "../cache.0", "0" * 32 + ".0", "{id}", "{id}.1", "{id}.00"]
)
def test_a_key_that_was_never_given_finds_nothing(key):
    known = uploads.upload_id(uploads.store_file(CSV, "moons.csv", "ann"))
    with pytest.raises(MissingDataError):
        prepared(DataSpec(key.format(id=known)))


def test_reading_again_leaves_earlier_links_as_they_were():
    first = uploads.store_file(CSV, "moons.csv", "ann")
    labels = ("names.txt", "\n".join(["left", "right"] * 20).encode())
    labelled = uploads.reread(first, "ann", {}, labels)
    again = uploads.reread(labelled, "ann", {"decimal": "."})
    assert [uploads.load(key).frame.shape[1] for key in (first, labelled, again)] == [3, 4, 4]
    assert uploads.reread(again, "ann", {}) == labelled
    uploads.prefer(labelled, "ann")
    assert [upload.key for upload in uploads.owned_by("ann")] == [labelled]


def test_renaming_keeps_results_and_deleting_drops_them(home):
    spec = DataSpec(uploads.store_file(CSV, "moons.csv", "ann"))
    result, call = total(spec), total.call(spec)
    uploads.rename(spec.dataset, "ann", " Two\nmoons ")
    assert (prepared(spec).title, total.peek(spec)) == ("Two moons", result)
    uploads.delete(spec.dataset, "ann")
    assert (call.peek(), stored_files(home)) == (None, [])
    with pytest.raises(MissingDataError):
        prepared(spec)


def test_a_bad_file_or_a_full_disk_leaves_nothing_behind(home, monkeypatch):
    with pytest.raises(ValueError, match="empty"):
        uploads.store_file(b"", "empty.csv", "ann")
    write = blobs.write

    def fill_up(dataset_id, name, content):
        if name == uploads.RECORD:
            raise StorageError("The disk is full.")
        write(dataset_id, name, content)

    monkeypatch.setattr(blobs, "write", fill_up)
    with pytest.raises(StorageError):
        uploads.store_file(CSV, "moons.csv", "ann")
    assert stored_files(home) == []


def test_the_quota_holds_for_uploads_at_the_same_moment(monkeypatch):
    uploads.store_file(CSV, "moons.csv", "ann")
    size = uploads.owned_by("ann")[0].size
    monkeypatch.setenv("MANIFOLD_EXPLORER_SHARED", "1")
    monkeypatch.setenv("MANIFOLD_EXPLORER_QUOTA_MB", str(3.5 * size / 1e6))
    monkeypatch.setenv("MANIFOLD_EXPLORER_STORE_MB", str(4.5 * size / 1e6))

    def attempt(_):
        with suppress(ValueError):
            uploads.store_file(CSV, "moons.csv", "ann")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(attempt, range(6)))
    assert len(uploads.owned_by("ann")) == 3
    with pytest.raises(ValueError, match="quota"):
        uploads.store_file(CSV, "moons.csv", "ann")
    uploads.store_file(CSV, "moons.csv", "bob")
    with pytest.raises(ValueError, match="space for uploads is full"):
        uploads.store_file(CSV, "moons.csv", "cat")


def test_a_changed_byte_is_reported_and_the_upload_can_still_be_deleted(home):
    key = uploads.store_file(CSV, "moons.csv", "ann")
    [cells] = home.rglob("*.parquet")
    content = bytearray(cells.read_bytes())
    content[200] ^= 1
    cells.write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        uploads.load(key)
    uploads.delete(key, "ann")
    assert stored_files(home) == []


def test_format_1_opens_and_a_later_one_says_so():
    identity, frame = "ab" * 16, pd.DataFrame({"u": [0.0, 1, 0], "v": [0.0, 0, 1]})
    revision = {"options": {}, "rows": 3, "columns": 2, "labels": None, "labels_name": None}
    record = {"version": 1, "id": identity, "owner": "ann", "title": "Old", "file_name": "old.csv"}
    record |= {"created": 0.0, "size": 1, "revisions": [revision], "current": 0}
    reading = {"format": "text", "part": None, "transpose": False, "header": True, "skip_rows": 0}
    facts = {"title": "", "description": "", "credit": "", "image_shape": None}
    description = {
        "columns": [{"name": n, "role": "feature", "reason": "", "numeric": True} for n in "uv"],
        "reading": reading | {"delimiter": ",", "decimal": ".", "parts": []},
        "remarks": [],
        "facts": facts | {"true_coordinates": [], "preparation": {}, "n_components": None},
    }
    blobs.write(identity, "table-0.parquet", frame.to_parquet())
    blobs.write(identity, "table-0.json", json.dumps(description).encode())
    blobs.write(identity, "record.json", json.dumps(record).encode())
    assert np.array_equal(prepared(DataSpec(f"{identity}.0")).points, frame)
    blobs.write(identity, "record.json", json.dumps(record | {"version": 99}).encode())
    with pytest.raises(ValueError, match="later release"):
        uploads.load(f"{identity}.0")


def test_uploads_survive_in_a_copy_of_the_home(home, tmp_path, monkeypatch):
    spec = DataSpec(uploads.store_file(CSV, "moons.csv", "ann"))
    before = spec.content_digest
    shutil.copytree(home / "datasets", tmp_path / "datasets")
    monkeypatch.setenv("MANIFOLD_EXPLORER_HOME", str(tmp_path))
    memory.release(spec.dataset_id)
    assert spec.content_digest == before


def test_specs_share_a_digest_exactly_when_they_give_the_same_points():
    spelt_out = DataSpec("arc", 300, 0.1, 0, (0, 1), "columns", 2, "none")
    assert DataSpec().content_digest == spelt_out.content_digest
    changes = [{}, {"size": 301}, {"noise": 0.11}, {"seed": 1}, {"columns": (1, 0)}]
    changes += [{"method": "pca"}, {"scaling": "common"}, {"dataset": "circle"}]
    assert len({DataSpec(**change).content_digest for change in changes}) == len(changes)


def test_points_are_prepared_once_and_memory_levels_off():
    first = prepared(DataSpec(seed=1))
    assert prepared(DataSpec(seed=1)) is first
    for n in range(memory.BUDGET_BYTES // memory.SMALLEST_BYTES):
        memory.remember(None, n, object, lambda _: 0)
    assert prepared(DataSpec(seed=1)) is not first
