"""A second file that describes the rows of the first, joined by id or else line by line."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from manifold_core.data import limits
from manifold_core.data.readers.contents import Contents, counted, quoted, quoted_list, unique_names
from manifold_core.data.readers.records import plain_contents
from manifold_core.data.readers.splitting import split_lines
from manifold_core.data.table import TableError


def add_labels(contents: Contents, ids: Sequence[str], labels: pd.DataFrame | str) -> None:
    """Annotate the rows from a table or from text. `ids` are the columns that name them."""
    frame = contents.frame
    if isinstance(labels, str):
        lines = labels.removesuffix("\n").split("\n", limits.MAX_ROWS + 1)
        if not labels.strip():
            raise TableError("The file of labels is empty.")
        limits.check_shape(len(lines), max(map(labels[:100_000].split("\n")[0].count, "\t,; ")) + 1)
        tables = list(_splittings(lines)) if ids else []
    else:
        cells = labels.astype("str").fillna("").replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        tables = [pd.DataFrame(np.vstack([labels.columns, cells]), dtype="str")]

    own = {name: _keys(frame[name]) for name in ids}
    pairs = [
        (count, -position, name, index)
        for index, table in enumerate(tables)
        for position in range(table.shape[1] if table.shape[1] > 1 else 0)
        for name in ids
        if (count := _shared(own[name], table[position])) is not None
    ]
    if pairs:
        count, position, name, index = max(pairs, key=lambda pair: pair[:2])
        if not count:
            raise TableError(
                f"No id in the file of labels is in {quoted(name)}: the table has "
                f"{quoted(own[name].iloc[-1])}, and the labels have "
                f"{quoted(tables[index][-position].iloc[-1])}. Make the ids agree, or leave "
                "them out of the labels to match the rows in order."
            )
        extra = _join_by_id(contents, own[name], tables[index], -position)
    else:
        table = _line_by_line(lines, len(frame)) if isinstance(labels, str) else tables[0]
        if len(table) - len(frame) not in (0, 1):
            raise TableError(
                f"The file of labels has {counted(len(table), 'line')}, but the table has "
                f"{counted(len(frame), 'row')}. It needs a line for each row, or the same ids."
            )
        extra = _typed(table, len(table) - len(frame))
        contents.remarks.append("Matched the labels to the rows in order.")
    contents.annotate(extra, "from the file of labels")


def _splittings(lines: list[str]) -> Iterator[pd.DataFrame]:
    """The lines under each delimiter that gives most of them several cells, without titles."""
    for delimiter in "\t,;| ":
        if 2 * sum(delimiter in line for line in lines[:100]) > sum(map(bool, lines[:100])):
            rows = [row for _, row in split_lines(lines, delimiter) if "".join(row).strip()]
            width = Counter(map(len, rows)).most_common(1)[0][0]
            limits.check_shape(len(rows), width)
            # Any further cells belong to the last label, and R's header lacks its first name.
            rows[0] = [""] * (width > 1 and len(rows[0]) == width - 1) + rows[0]
            rows = [[*row[: width - 1], delimiter.join(row[width - 1 :])] for row in rows]
            yield pd.DataFrame(rows, dtype="str").fillna("")


def _line_by_line(lines: list[str], rows: int) -> pd.DataFrame:
    """A label may be any text, even a blank or a lone quotation mark, so no line is skipped."""
    lines = lines[: max(rows, *(i + 1 for i, line in enumerate(lines) if line))]
    for delimiter in filter(lines[0].__contains__, "\t,;"):
        parsed = [row for _, row in split_lines(lines, delimiter)]
        for cells in (parsed, [line.split(delimiter) for line in lines]):
            if len(cells) == len(lines) and len(set(map(len, cells))) == 1:
                return pd.DataFrame(cells, dtype="str")
    return pd.DataFrame(lines, dtype="str").replace(r'^"(.+)"$', r"\1", regex=True)


def _keys(ids: pd.Series) -> pd.Series:
    """Ids as text, in which 7, 7.0 and 007 are the same."""
    text = ids.astype("str").str.strip().str.normalize("NFD").replace("", np.nan)
    return text.str.replace(r"^0*(\d+)(\.0)?$", r"\1", regex=True)


def _shared(own: pd.Series, cells: pd.Series) -> int | None:
    """How many of the table's ids are in a column of the labels, or None if it holds no ids.

    Whole numbers may be alike by chance, so they need the same name, or to lead and mostly match.
    """
    theirs = _keys(cells).dropna().drop_duplicates()
    if 2 * len(theirs) <= len(cells):
        return None
    count, leads = int(theirs.isin(own).sum()), cells.name == 0
    if (cells[:5].str.strip().str.lower() == str(own.name).lower()).any():
        return count
    if not own.str.isdigit().any() and theirs.str.isdigit().mean() < 0.5:
        return count if count or (leads and len(theirs) > 0.9 * len(cells)) else None
    return count if leads and 2 * count > min(len(theirs), own.nunique()) else None


def _join_by_id(contents: Contents, own: pd.Series, table: pd.DataFrame, at: int) -> pd.DataFrame:
    keys, others = _keys(table[at]), table.drop(columns=at)
    # Above the first known id, a row is data if its labels recur or if its id is just mistyped.
    start = int(keys.isin(own).argmax())
    recurs = others.apply(lambda cells: cells.duplicated(keep=False) & (cells != "")).any(axis=1)
    while start > 1 and (recurs[start - 1] or _alike(keys[start - 1], keys[start])):
        start -= 1
    start -= start == 1 and bool(recurs[0])
    labels = _typed(others, start).set_axis(keys[start:])
    labels = labels[~table[start:].duplicated().to_numpy() & labels.index.notna()]
    repeated = labels.index.duplicated(keep=False)
    contents.remarks.append(f"Matched the labels to the rows by {quoted(own.name)}.")
    for remark, unmatched in [
        ("No label for {} of the table", own[~own.isin(labels.index)].dropna()),
        ("No row for {} in the file of labels", labels.index[~labels.index.isin(own)]),
        ("No label for {} that the labels give in two ways", labels.index[repeated]),
    ]:
        if names := list(unmatched.unique()):
            contents.remarks.append(
                f"{remark.format(counted(len(names), 'id'))}: {quoted_list(names)}."
            )
    return labels[~repeated].reindex(own).reset_index(drop=True)


def _alike(first: object, second: object) -> bool:
    return all(any(map(str.isdigit, str(key))) for key in (first, second))


def _typed(table: pd.DataFrame, start: int) -> pd.DataFrame:
    """The rows from `start` on, named by the row above them if there is one."""
    names = unique_names(table.iloc[start - 1] if start else ["label"] * table.shape[1])
    return plain_contents(dict(table[start:].set_axis(names, axis="columns").items())).frame
