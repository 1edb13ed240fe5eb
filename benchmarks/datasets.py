"""Loading examples, preparing tables, and storing and reopening an upload."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import Row, measure
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.storage import uploads
from manifold_core.data import Table, load_example, prepare, suggest_dimensions
from manifold_core.data.table import Column


def _table(n_rows: int, n_columns: int) -> Table:
    random = np.random.default_rng(0)
    values = random.normal(size=(n_rows, 5)) @ random.normal(size=(5, n_columns))
    frame = pd.DataFrame(values + random.normal(size=values.shape)).add_prefix("c")
    return Table(frame, tuple(Column(name, "feature") for name in frame.columns))


def rows() -> Iterator[Row]:
    yield measure("Generate an arc of 100,000", partial(load_example, "arc", size=100_000))
    yield measure("Load and prepare MNIST 1", lambda: prepare(load_example("mnist_1")))
    for shape in [(1_000_000, 2), (100_000, 10), (1_000_000, 10), (5_000, 1_000), (5_000, 10_000)]:
        yield measure("Prepare {:,} × {:,}".format(*shape), partial(prepare, _table(*shape)))
    data = prepare(_table(100_000, 50))
    yield measure("Suggest the dimensions of 100,000 × 50", partial(suggest_dimensions, data))
    yield measure("Find prepared points again, as each frame does", lambda: prepared(DataSpec()))

    content = _table(200_000, 10).frame.to_csv(index=False, float_format="%.6f").encode()
    size = f"{len(content) / 1e6:.0f} MB"
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, MANIFOLD_EXPLORER_HOME=home):
        store = partial(uploads.store_file, content, "table.csv", "benchmark")
        yield measure(f"Read and store a CSV of {size}", store)
        yield measure(f"Reopen that upload of {size}", partial(uploads.load, store()))
