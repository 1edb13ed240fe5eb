import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manifold_core.backend.storage import blobs, cache
from manifold_core.backend.storage.cache import cached, forget
from manifold_core.backend.storage.digests import digest
from manifold_core.backend.storage.stores import StorageError
from tests.backend.tasks import Stored, zeros
from tests.servers import ROOT

computed = []
plain_values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text("1,'", max_size=2), st.lists
)


@cached
def total(data, points, power=1):
    computed.append(power)
    if power < 0:
        raise ValueError("no")
    return np.sum(points) ** power


@pytest.fixture(autouse=True)
def _nothing_computed():
    computed.clear()


def test_a_result_is_computed_once_however_its_arguments_are_written():
    assert total.peek(None, np.ones(3)) is None
    assert total(None, np.ones(3)) == total(None, points=np.ones(3), power=1) == 3
    assert total.peek(None, np.ones(3)) == 3
    assert computed == [1]


def test_arrays_that_differ_in_a_middle_row_do_not_share_a_result():
    points = np.zeros((1000, 2))
    assert total(None, points) == 0
    points[500, 1] = 7
    assert total(None, points) == 7


def test_digests_see_shape_and_type_but_not_memory_order():
    points = np.arange(6.0).reshape(2, 3)
    assert digest(points) == digest(np.asfortranarray(points))
    assert len({digest(v) for v in (points, points.reshape(3, 2), points.view(np.int64))}) == 3
    with pytest.raises(TypeError, match="cannot be part of a cache key"):
        digest(object())


@given(plain_values, plain_values)
def test_digests_agree_exactly_when_values_do(first, second):
    assert (digest(first) == digest(second)) == (repr(first) == repr(second))


def test_an_argument_may_give_its_own_digest():
    @dataclass
    class Named:
        content_digest: str
        title: str

    assert digest(Named("a", "x")) == digest(Named("a", "y")) != digest(Named("b", "x"))


def test_new_code_does_not_see_old_results(monkeypatch):
    total(None, 2)
    monkeypatch.setattr(cache, "code_version", lambda: "another")
    assert total.peek(None, 2) is None


def test_errors_are_not_cached():
    for _ in range(2):
        with pytest.raises(ValueError, match="no"):
            total(None, 2, -1)
    assert computed == [-1, -1]


def test_forgetting_a_data_set_drops_its_results_alone():
    arguments = [Stored("a"), {"both": [Stored("a"), Stored("b")]}, Stored("b")]
    for data in arguments:
        total(data, 2)
    forget("a")
    assert [total.peek(data, 2) for data in arguments] == [None, None, 2]


@pytest.mark.parametrize("damage", ["flip", "cut", "remove"])
def test_a_damaged_entry_is_recomputed(home, damage):
    zeros(100_000)
    (path,) = home.rglob("*.val")
    content = path.read_bytes()
    if damage == "remove":
        path.unlink()
    else:
        path.write_bytes(content[:5000] + (b"\x7f" + content[5001:] if damage == "flip" else b""))
    assert zeros.peek(100_000) is None
    assert not zeros(100_000).any()
    assert zeros.peek(100_000) is not None


def test_a_damaged_index_is_replaced(home):
    (home / "cache").mkdir()
    (home / "cache" / "cache.db").write_bytes(b"not a database" * 100)
    total(None, 2)
    assert total.peek(None, 2) == 2


def test_clearing_the_cache_under_a_running_server_loses_no_upload(home):
    blobs.write("a", "points", b"1,2")
    total(None, 2)
    shutil.rmtree(home / "cache")
    total(None, 3)
    with closing(sqlite3.connect(home / "cache" / "cache.db")) as index:
        assert index.execute("SELECT COUNT(*) FROM Cache").fetchone() == (1,)
    assert blobs.read("a", "points") == b"1,2"


def test_the_cache_stays_within_its_size(home, monkeypatch):
    monkeypatch.setenv("MANIFOLD_EXPLORER_CACHE_MB", "2")
    for count in range(10_000, 10_060):
        zeros(count)
    zeros(200_000)
    assert sum(path.stat().st_size for path in home.rglob("*.val")) <= 2e6
    assert zeros.peek(10_000) is None
    assert zeros.peek(200_000) is not None


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_stored_files_are_private_and_ids_are_not_paths(home):
    (home / "cache").mkdir(mode=0o755)
    blobs.write("../../outside", "points", b"1,2")
    zeros(3)
    assert {path.name: path.stat().st_mode & 0o777 for path in home.iterdir()} == {
        "cache": 0o700,
        "datasets": 0o700,
    }
    assert [path.parents[1].name for path in home.rglob("points")] == ["datasets"]
    assert list(blobs.read_each("points")) == [b"1,2"]


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(home, monkeypatch):
    def no_space(handle):
        raise OSError(28, "No space left on device")

    blobs.write("a", "points", b"old")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(StorageError, match="full"):
        blobs.write("a", "points", b"new")
    assert [path.read_bytes() for path in home.glob("datasets/*/*")] == [b"old"]


def test_tidying_removes_what_a_killed_process_left(home):
    blobs.write("a", "points", b"1,2")
    zeros(100_000)
    (stored,), (entry,) = home.rglob("points"), home.rglob("*.val")
    leftovers = [stored.with_name("x.unfinished"), entry.with_name("half.val")]
    for path in leftovers:
        path.write_bytes(b"half")
    blobs.tidy()
    assert [path.exists() for path in [stored, entry, *leftovers]] == [True, True, False, False]


def test_the_library_imports_no_part_of_the_dashboard():
    code = "import manifold_core, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "manifold_core" in loaded
    assert not {"dash", "plotly", "flask", "celery"} & set(loaded)
