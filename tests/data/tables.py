"""A small table, and ways to save it, for the tests of the readers."""

import io

import numpy as np
import openpyxl
import pandas as pd

POINTS = np.random.default_rng(0).normal(size=(40, 3)).round(5)
CLASSES = np.arange(len(POINTS)) % 3
FRAME = pd.DataFrame(POINTS, columns=["a", "b", "c"])
CSV = FRAME.to_csv(index=False)


def saved(write, *arguments, **options) -> bytes:
    """The bytes that `write` puts in a file."""
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def lines(template: str) -> str:
    """A line for each point, with its number as {i} and its coordinates as {a}, {b} and {c}."""
    return "".join(
        template.format(i=i, a=a, b=b, c=c) + "\n" for i, (a, b, c) in enumerate(POINTS, start=1)
    )


def workbook(**sheets) -> bytes:
    """An xlsx file from a list of rows for each sheet."""
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    return saved(book.save)


def notes(table) -> str:
    return " ".join(table.notes)
