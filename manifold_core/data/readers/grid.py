"""Collects the cells below a header, a block of rows at a time, in little memory."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from manifold_core.data import limits


class Grid:
    """Cells that arrived as numbers lie in `values`, and those that arrived as text in `texts`.

    `values` has a row for each column and later becomes the table itself, so a large file's
    numbers exist once. `texts[j]` maps the first row of a block to column j's cells in it.
    """

    def __init__(self, width: int, most_rows: int) -> None:
        limits.check_shape(most_rows, width)
        self.width, self.rows = width, 0
        self.values = np.empty((width, most_rows))
        self.texts: list[dict[int, pa.Array]] = [{} for _ in range(width)]
        self.lines = np.empty(most_rows, dtype=np.int64)
        self.filled = np.empty(most_rows, dtype=np.int16)

    def add_batch(
        self, batch: pa.RecordBatch, lines: ArrayLike, numeric: Sequence[int] = ()
    ) -> None:
        """Add rows, with their numbers in the file. The columns not in `numeric` are text."""
        rows = slice(self.rows, self.rows + len(batch))
        self.lines[rows], self.filled[rows] = lines, len(numeric)
        if numeric:
            block = batch.select(numeric).to_tensor(null_to_nan=True, row_major=False)
            self.values[numeric, rows] = block.to_numpy().T
        for position in set(range(self.width)).difference(numeric):
            cells = self.texts[position][self.rows] = batch.column(position)
            self.filled[rows] += pc.binary_length(cells).to_numpy() > 0
        self.rows = rows.stop

    def add_rows(self, rows: Sequence[Sequence[str]], lines: Sequence[int]) -> None:
        if rows:
            columns = [pa.array(map(str.strip, c), pa.string()) for c in zip(*rows, strict=True)]
            self.add_batch(pa.record_batch(columns, names=[""] * self.width), lines)

    def text(self, position: int) -> pa.ChunkedArray:
        """The column's cells, with nulls where they arrived as numbers."""
        chunks, row = [], 0
        for start, cells in self.texts[position].items():
            chunks += [pa.nulls(start - row, pa.string()), cells] if start > row else [cells]
            row = start + len(cells)
        return pa.chunked_array([*chunks, pa.nulls(self.rows - row, pa.string())])
