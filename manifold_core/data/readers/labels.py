"""A second file that describes the rows of the first, joined by id or else line by line."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from manifold_core.data import limits
from manifold_core.data.readers.cells import trimmed_text
from manifold_core.data.readers.contents import Contents, counted, quoted, quoted_list, unique_names
from manifold_core.data.readers.delimited import split_lines
from manifold_core.data.readers.records import plain_contents
from manifold_core.data.table import TableError


def add_labels(contents: Contents, labels: pd.DataFrame | str) -> None:
    """Annotate rows whose columns have their roles, from a table or from text."""
    frame = contents.frame
    if isinstance(labels, str):
        by_id, in_order = _split(labels, len(frame))
    else:
        cells = labels.astype("str").fillna("").replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        by_id = in_order = pd.DataFrame(np.vstack([labels.columns, cells]), dtype="str")
    ids = [_keys(frame[c.name]) for c in contents.known.values() if c.role == "id" or not c.numeric]
    varied = [at for at in by_id if by_id.shape[1] > 1 and 2 * by_id[at].nunique() > len(by_id)]
    pairs = [(_shared(own, by_id[at]), own, at) for at in varied for own in ids]
    count, own, at = max(pairs, key=lambda pair: pair[0], default=(-1, pd.Series(), 0))
    if count > 0:
        extra = _join_by_id(contents, own, by_id, at)
    elif count == 0:
        raise TableError(
            f"No id in the file of labels is in {quoted(own.name)}: the table has "
            f"{quoted(own.iloc[-1])}, and the labels have {quoted(by_id[at].iloc[-1])}. "
            "Make the ids agree, or leave them out of the labels to match the rows in order."
        )
    elif len(in_order) - len(frame) in (0, 1):
        extra = _typed(in_order, len(in_order) - len(frame))
        contents.remarks.append("Matched the labels to the rows in order.")
    else:
        raise TableError(
            f"The file of labels has {counted(len(in_order), 'line')}, but the table has "
            f"{counted(len(frame), 'row')}. It needs a line for each row, or the same ids."
        )
    contents.annotate(extra, "from the file of labels")


def _split(text: str, count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells in which to look for ids, and those to match in order.

    Matched in order, a label may be any text, even a blank or a lone quotation mark.
    """
    if not text.strip():
        raise TableError("The file of labels is empty.")
    limits.check_shape(length := text.rstrip("\n").count("\n") + 1, 1)
    lines = text.removesuffix("\n").split("\n", max(count, length))[: max(count, length)]
    some = list(filter(None, lines[:100]))
    delimiter = next((d for d in "\t,;|" if 2 * sum(d in line for line in some) > len(some)), " ")
    limits.check_shape(length, text.count(delimiter) // length)
    rows = [row for _, row in split_lines(lines, delimiter)]
    width = Counter(len(row) for row in rows if row).most_common(1)[0][0]
    limits.check_shape(len(rows), width)
    # R's header lacks its first name, and any further cells belong to the last label.
    rows[0] = [""] * (len(rows[0]) == width - 1) + rows[0]
    rows = [[*(row + [""] * width)[: width - 1], delimiter.join(row[width - 1 :])] for row in rows]
    cells = pd.DataFrame(rows, dtype="str")
    whole = pd.DataFrame(lines, dtype="str").replace(r'^"(.+)"$', r"\1", regex=True)
    return cells[cells.ne("").any(axis=1)].reset_index(
        drop=True
    ), whole if delimiter == " " else cells


def _keys(ids: pd.Series) -> pd.Series:
    """Ids as text, in which 7, 7.0 and 007 are the same."""
    text = trimmed_text(pa.array(ids.astype("str"), pa.string())).set_axis(ids.index)
    return text.str.replace(r"^0*(\d+)(\.0)?$", r"\1", regex=True)


def _shared(own: pd.Series, cells: pd.Series) -> int:
    """How many of the table's ids are in a column of the labels, or -1 if the two are not ids.

    Whole numbers may be alike by chance, so they need the same name, or to mostly match.
    """
    theirs = _keys(cells).dropna().drop_duplicates()
    count, leads = int(theirs.isin(own).sum()), cells.name == 0
    if (cells[:5].str.strip().str.lower() == str(own.name).lower()).any():
        return count
    if max(own.str.isdigit().mean(), theirs.str.isdigit().mean()) < 0.5:
        return count or (0 if leads and own.is_unique and len(theirs) == len(cells) else -1)
    needed = 0.5 * min(len(theirs), own.nunique()) if leads else 0.9 * own.nunique()
    return count if count > needed else -1


def _join_by_id(contents: Contents, own: pd.Series, table: pd.DataFrame, at: int) -> pd.DataFrame:
    keys, others = _keys(table[at]), table.drop(columns=at)
    # Above the first known id, a row is data if its labels recur, and the header has no digits.
    recurs = others.apply(lambda cells: cells.duplicated(keep=False) & (cells != "")).any(axis=1)
    above = table[: (keys.isin(own) | recurs).argmax()].to_numpy()
    headers = (i + 1 for i, row in enumerate(above) if not any(map(str.isdigit, "".join(row))))
    start = max(headers, default=min(len(above), 1))
    labels = _typed(others, start).set_axis(keys[start:])
    labels = labels[~table[start:].duplicated().to_numpy() & labels.index.notna()]
    repeated = labels.index.duplicated(keep=False)
    contents.remarks.append(f"Matched the labels to the rows by {quoted(own.name)}.")
    for remark, unmatched in [
        ("No label for {} of the table: {}.", own[~own.isin(labels.index)].dropna()),
        ("No row for {} in the file of labels: {}.", labels.index[~labels.index.isin(own)]),
        ("No label for {} that the labels give in two ways: {}.", labels.index[repeated]),
    ]:
        if names := list(unmatched.unique()):
            contents.remarks.append(remark.format(counted(len(names), "id"), quoted_list(names)))
    return labels[~repeated].reindex(own).reset_index(drop=True)


def _typed(table: pd.DataFrame, start: int) -> pd.DataFrame:
    """The rows from `start` on, named by the row above them if there is one."""
    names = unique_names(table.iloc[start - 1] if start else ["label"] * table.shape[1])
    return plain_contents(dict(table[start:].set_axis(names, axis="columns").items())).frame
