"""The server's share of an export."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Row, measure
from pages.common.export.spreadsheet import to_csv
from pages.common.export.vectors import to_pdf


def rows() -> Iterator[Row]:
    random = np.random.default_rng(0)
    for count in (3_000, 30_000):
        marks = "".join(
            f'<path transform="translate({x:.2f},{y:.2f})" style="opacity:0.8" '
            'd="M2,0A2,2 0 1,1 0,-2A2,2 0 0,1 2,0Z"/>'
            for x, y in random.uniform(0, 400, (count, 2))
        )
        drawing = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 400">{marks}</svg>'
        yield measure(f"PDF of {count:,} points", partial(to_pdf, drawing.encode(), 85, 85))
    for count in (20_000, 200_000):
        frame = pd.DataFrame(random.normal(size=(count, 3)), columns=["x", "y", "log density"])
        frame["label"] = random.choice(["control", "-treated"], count)
        yield measure(f"CSV of {count:,} rows", partial(to_csv, frame))
