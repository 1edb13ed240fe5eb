"""Points drawn by hand, as a table."""

import numpy as np
import pandas as pd

from manifold_core.data.table import Column, Facts, Table

CLASSES = "12345"
MAX_POINTS = 20_000
# The sheet's width and height, centred on the origin, so that drawings are of about unit size.
SHEET = (3.0, 2.0)
COLUMNS = (Column("x", "feature"), Column("y", "feature"), Column("class", "label", numeric=False))


def is_drawing(table: Table) -> bool:
    """Whether `drawn_table` made this table."""
    return not table.reading.format and table.columns == COLUMNS


def marks_of(table: Table) -> list[list[float]]:
    """What `drawn_table` was given."""
    if not is_drawing(table):
        raise ValueError("This data set is not a drawing.")
    places = table.frame[["x", "y"]].to_numpy() / SHEET + 0.5
    return np.column_stack([places, table.frame["class"].map(CLASSES.index)]).tolist()


def drawn_table(marks: object) -> Table:
    """A table from rows of x, y and class number, with x and y from 0 to 1 across the sheet."""
    malformed = ValueError("A drawing is a list of points on the sheet, each with its class.")
    if not isinstance(marks, list):
        raise malformed
    if not marks:
        raise ValueError("The sheet is empty. Spray some points first.")
    if len(marks) > MAX_POINTS:
        raise ValueError(f"A drawing may have {MAX_POINTS:,} points. Erase some.")
    try:
        x, y, classes = np.array(marks, dtype=np.float64).reshape(len(marks), 3).T
    except (TypeError, ValueError, OverflowError) as error:
        raise malformed from error
    if not (
        (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1) & np.isin(classes, range(len(CLASSES)))
    ).all():
        raise malformed
    names = np.array(list(CLASSES))[classes.astype(int)]
    frame = pd.DataFrame({"x": (x - 0.5) * SHEET[0], "y": (y - 0.5) * SHEET[1], "class": names})
    facts = Facts(preparation={"scaling": "none"}, n_components=len(set(names)))
    return Table(frame, COLUMNS, facts=facts)
