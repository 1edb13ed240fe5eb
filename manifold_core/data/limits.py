"""How large a table may be. Readers check a declared size before they load what it describes."""

from manifold_core.data.table import TableError

MAX_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000
MAX_JSON_VALUES = 10_000_000
MAX_SKIPPED_ROWS = 5_000
# How many cells a reader works on at a time, to keep its memory small.
BLOCK_CELLS = 500_000


class LimitError(TableError):
    """The input is past one of the stated limits."""


def check_bytes(size: int) -> None:
    """Refuse a file that is too large as it stands."""
    if size > MAX_BYTES:
        raise LimitError(
            f"The file is {size / 1e6:,.1f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB. "
            "Save fewer rows or columns."
        )


def check_unpacked(size: int) -> None:
    """Refuse a packed file whose contents are too large."""
    if size > MAX_UNPACKED_BYTES:
        raise LimitError(
            f"The file unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e6:,.0f} MB. "
            "Save only the table that you need."
        )


def check_shape(rows: int, columns: int, partial: bool = False) -> None:
    """Refuse too many rows, columns or cells. `partial` says that more may follow."""
    for count, limit, unit in [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ]:
        if count > limit:
            raise LimitError(
                f"The table has {'at least ' * partial}{count:,} {unit}, "
                f"and the limit is {limit:,}. Save fewer {unit}."
            )


def check_json(count: int, size: int = 0) -> None:
    """Refuse JSON with too many values: parsed, each takes ten times the memory of a cell."""
    if size > MAX_BYTES:
        raise LimitError(
            f"The JSON unpacks to more than the limit of {MAX_BYTES / 1e6:,.0f} MB. "
            "Save the table as CSV or Parquet."
        )
    if count > MAX_JSON_VALUES:
        raise LimitError(
            f"The JSON has about {count:,} values, and the limit is {MAX_JSON_VALUES:,}. "
            "Save the table as CSV or Parquet."
        )
