"""A second file that describes the rows of the first, as the Embedding Projector takes one."""

import pandas as pd

from manifold_core.data import limits
from manifold_core.data.readers.arrays import join_columns
from manifold_core.data.readers.contents import Contents, counted, quoted, unique_names
from manifold_core.data.readers.records import plain_contents
from manifold_core.data.readers.splitting import split_lines
from manifold_core.data.table import TableError


def parse_labels(text: str, rows: int) -> pd.DataFrame:
    """One line for each row, and a header if there is one line more.

    A label may be any text, even a blank or a lone quotation mark, so no line is skipped.
    """
    if not text.strip():
        raise TableError("The file of labels is empty.")
    count = text.rstrip("\n").count("\n") + 1
    if count > rows + 1:
        raise _mismatch(count, rows)
    lines = text.removesuffix("\n").split("\n", rows + 1)[: max(count, rows)]
    limits.check_shape(len(lines), max(map(lines[0].count, "\t,;")) + 1)
    cells = _split(lines)
    if len(cells) == rows + 1:
        names, cells = unique_names(cells[0]), cells[1:]
    else:
        names = unique_names(["label"] * len(cells[0]))
    if len(cells) != rows:
        raise _mismatch(len(cells), rows)
    return plain_contents(
        dict(zip(names, map(list, zip(*cells, strict=True)), strict=True)), ""
    ).frame


def _split(lines: list[str]) -> list[list[str]]:
    for delimiter in "\t,;":
        if delimiter in lines[0]:
            parsed = [row for _, row in split_lines(lines, delimiter)]
            for cells in (parsed, [line.split(delimiter) for line in lines]):
                if len(cells) == len(lines) and len(set(map(len, cells))) == 1:
                    return cells
    return [
        [line[1:-1] if len(line) > 2 and line[0] == line[-1] == '"' else line] for line in lines
    ]


def _mismatch(count: int, rows: int) -> TableError:
    return TableError(
        f"The file of labels has {counted(count, 'line')}, but the table has "
        f"{counted(rows, 'row')}. It needs one for each row, with or without a header."
    )


def add_labels(contents: Contents, labels: pd.DataFrame) -> None:
    """Join by an id that both files carry, or else line by line."""
    frame = contents.frame
    if len(labels) != len(frame):
        raise _mismatch(len(labels), len(frame))
    for name in labels.columns[:2]:
        keys = pd.Index(labels[name])
        for own in frame.columns[:2]:
            comparable = keys.is_unique and frame[own].dtype == keys.dtype and frame[own].is_unique
            if comparable and labels.shape[1] > 1 and frame[own].isin(keys).all():
                matched = labels.iloc[keys.get_indexer(frame[own])].reset_index(drop=True)
                contents.remarks.append(f"Matched the labels to the rows by {quoted(own)}.")
                join_columns(contents, matched.drop(columns=name), "from the file of labels")
                return
    join_columns(contents, labels, "from the file of labels")
