"""Reading tables: 100 MB of text in several forms beside `pandas.read_csv`, and other formats."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

from benchmarks.harness import Row, measure, timed
from benchmarks.samples import write_cells
from manifold_core.data.readers import read_table

FILE_BYTES = 100_000_000

# Arrow allocates outside Python's tracing, so memory is the growth of a fresh process.
_PEAK_MEMORY = """
import sys, threading, time, psutil
from benchmarks.samples import write_cells
from manifold_core.data.readers import read_table
process = psutil.Process()
before = peak = process.memory_info().rss
reader = threading.Thread(target=lambda: read_table(sys.argv[1]).features)
reader.start()
while reader.is_alive():
    peak = max(peak, process.memory_info().rss)
    time.sleep(0.002)
print(peak - before)
"""


def rows() -> Iterator[Row]:
    random = np.random.default_rng(0)
    scores = pd.DataFrame(random.normal(size=(10_000, 10)).round(7)).add_prefix("PC")
    scores["group"] = random.choice(["north", "south", "east"], len(scores))
    wide = pd.DataFrame(random.normal(size=(50, 5_000)).round(4)).add_prefix("gene")
    pixels = random.integers(0, 256, (500, 784)) * (random.random((500, 784)) < 0.3)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        for name, frame in [
            ("784 pixels", pd.DataFrame(pixels).add_prefix("pixel")),
            ("5,000 columns", wide),
            ("10 scores and a class", scores),
        ]:
            _write_repeated(path, frame.to_csv(index=False))
            baseline = _median_seconds(partial(pd.read_csv, path))
            yield _beside_pandas(f"read_table, 100 MB CSV, {name}", path, baseline)

        untidy = scores.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
        _write_repeated(path, untidy, "Scores für 2024\r\n\r\n", "\r\nSource: survey\r\n")
        yield _beside_pandas("read_table, the same with ; and a title and note", path, baseline)
        _write_repeated(path, scores.to_csv(index=False, sep=" "))
        yield _beside_pandas("read_table, the same with spaces", path, baseline)

        numbers = random.normal(size=(200_000, 10))
        for name, write in [
            ("CSV, 300 × 11", partial(scores[:300].to_csv, index=False)),
            ("xlsx, 10,000 × 11", partial(scores.to_excel, engine="openpyxl")),
            ("JSON records, 10,000 × 11", partial(scores.to_json, orient="records")),
            ("Parquet, 200,000 × 10", pd.DataFrame(numbers).add_prefix("PC").to_parquet),
            ("npy, 200,000 × 10", partial(np.save, arr=numbers)),
            ("mat, 200,000 × 10", partial(scipy.io.savemat, mdict={"X": numbers})),
        ]:
            with path.open("wb") as file:
                write(file)
            yield measure(f"read_table, {name}", partial(read_table, path))
        for count in (10_000, 100_000):
            cells = write_cells(Path(folder) / "cells.h5ad", count)
            work = partial(read_table, cells, genes=["gene7"])
            yield measure(f"read_table, h5ad of {count:,} cells, with one gene", work)


def _write_repeated(path: Path, text: str, title: str = "", note: str = "") -> None:
    header, body = text.split("\n", 1)
    path.write_bytes(f"{title}{header}\n{body * (FILE_BYTES // len(body))}{note}".encode("cp1252"))


def _median_seconds(work: Callable[[], object]) -> float:
    return statistics.median(timed(work) for _ in range(5))


def _beside_pandas(name: str, path: Path, baseline: float) -> Row:
    seconds = _median_seconds(lambda: read_table(path).features)
    peak = int(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, path]))
    note = (
        f"{seconds / baseline:.1f} × pandas on the clean file; "
        f"{peak / path.stat().st_size:.1f} × the file in memory"
    )
    return Row(name, seconds, peak_bytes=peak, note=note)
