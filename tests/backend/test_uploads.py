import json
import os
import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.storage import blobs, memory, uploads
from manifold_core.backend.storage.cache import cached
from manifold_core.backend.storage.stores import StorageError, store
from manifold_core.backend.storage.uploads import MissingDataError
from manifold_core.data import load_example, read_table
from manifold_core.data.drawing import marks_of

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
        lambda: uploads.save_settings(key, "bob", {}),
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
    flushed = iter(range(3))

    def fill_up(handle):
        if next(flushed, None) is None:
            raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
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


def test_a_store_written_by_the_first_release_opens_whole_and_can_be_changed(home):
    """The archive is the folder that commit b14254f left after one upload and one drawing."""
    with zipfile.ZipFile(Path(__file__).with_name("store_format_1.zip")) as archive:
        archive.extractall(home)
    blobs.tidy()
    drawing, birds = uploads.owned_by("ann")
    assert (drawing.title, birds.title, birds.current) == ("Drawing 1", "My birds", 1)
    assert marks_of(uploads.load(drawing.key)) == [[0, 0, 0], [1, 0, 0], [0.5, 1, 2]]
    table = uploads.load(birds.key)
    assert table.frame.iloc[1].to_dict() == {
        "id": "b", "Größe": 2.5, "mass": 4500, "toe": 1.5, "label": "tern"
    }  # fmt: skip
    assert (table.frame.shape, uploads.load(f"{birds.id}.0").frame.shape) == ((5, 5), (5, 4))
    assert list(prepared(DataSpec(birds.key)).row_ids) == list("abce")
    assert uploads.load_settings(birds.key) == {}
    pd.testing.assert_frame_equal(
        uploads.load(uploads.reread(birds.key, "ann", {})).frame, table.frame, check_dtype=False
    )


def test_a_record_of_a_later_release_says_so(home):
    key = uploads.store_file(CSV, "moons.csv", "ann")
    [path] = home.rglob(uploads.RECORD)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99}))
    with pytest.raises(ValueError, match="later release"):
        uploads.load(key)


@pytest.mark.parametrize(
    "damage", [None, 7, [], "text", {"size": None}, {"created": "now"}, {"revisions": []}]
)
def test_a_damaged_record_harms_no_other_upload(home, monkeypatch, damage):
    monkeypatch.setenv("MANIFOLD_EXPLORER_SHARED", "1")
    damaged = uploads.store_file(CSV, "moons.csv", "ann")
    [path] = home.rglob(uploads.RECORD)
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | damage if isinstance(damage, dict) else damage))
    key = uploads.store_file(CSV, "moons.csv", "ann")
    assert [upload.key for upload in uploads.owned_by("ann")] == [key]
    with pytest.raises(ValueError, match="damaged"):
        uploads.load(damaged)


def test_what_a_killed_upload_left_is_removed_at_the_next_start(home, monkeypatch):
    kept = uploads.store_file(CSV, "moons.csv", "ann")
    before = stored_files(home)
    blobs.write("killed under the first release", "_original", CSV)
    with monkeypatch.context() as kill:
        kill.setattr(shutil, "rmtree", lambda *_, **__: None)
        kill.setattr(Path, "rename", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            uploads.store_file(CSV, "killed.csv", "ann")
    assert len(stored_files(home)) > len(before) + 1
    assert [upload.key for upload in uploads.owned_by("ann")] == [kept]
    blobs.tidy()
    assert stored_files(home) == before


def test_an_owners_data_sets_never_share_a_title():
    keys = [uploads.store_file(CSV, "moons.csv", owner) for owner in ("ann", "ann", "bob")]
    assert [uploads.find(key)[0].title for key in keys] == [
        "moons.csv",
        "moons.csv (2)",
        "moons.csv",
    ]
    uploads.rename(keys[1], "ann", "moons.csv")
    assert uploads.find(keys[1])[0].title == "moons.csv (2)"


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
    for n in range(memory.BUDGET_BYTES // memory.MIN_ENTRY_BYTES):
        memory.remember(None, n, object, lambda _: 0)
    assert prepared(DataSpec(seed=1)) is not first
