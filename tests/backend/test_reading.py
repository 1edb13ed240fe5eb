import gzip
import os
import sys

import numpy as np
import pytest

from manifold_core.backend.storage import reading
from manifold_core.data.readers import is_plain_text
from tests.data.tables import CSV, POINTS, saved, workbook

PACKED = gzip.compress(CSV.encode())


@pytest.fixture(autouse=True)
def without_the_fork_server(monkeypatch):
    """It would load the kernels first."""
    monkeypatch.setenv("MANIFOLD_EXPLORER_START_METHOD", "spawn")


class Crash:
    """Ends the process that it is sent to, as a fault in native code would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_only_plain_text_counts_as_small():
    assert is_plain_text(CSV.encode("utf-16"))
    assert not any(map(is_plain_text, [PACKED, workbook(Data=POINTS), saved(np.save, POINTS)]))


def test_a_crash_is_a_refusal_and_the_next_file_is_read():
    with pytest.raises(ValueError, match="damaged"):
        reading.read_upload(PACKED, name=Crash())
    np.testing.assert_array_equal(reading.read_upload(PACKED).features, POINTS)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_memory_is_capped(monkeypatch):
    monkeypatch.setattr(reading, "MAX_MEMORY_BYTES", 100_000_000)
    with pytest.raises(ValueError, match="more memory"):
        reading.read_upload(saved(np.savez_compressed, np.zeros((10_000, 4_000), np.int8)))
