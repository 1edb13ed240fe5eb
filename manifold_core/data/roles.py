"""Guesses which columns are coordinates, and which are ids, classes or dates.

A column of whole numbers may be an id or a class. Its name decides where it can; otherwise its
values do, and such a guess is withdrawn if it would leave fewer than two coordinates. Columns that
are mostly empty or constant, or that stand beside ready-made components, are annotations.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers
from manifold_core.data import families, survey
from manifold_core.data.table import Column
from manifold_core.threads import lazy

_ID_ENDINGS = {"id", "idx", "iid", "fid", "sid", "uid", "eid", "identifier", "key", "barcode"}
_ID_NAMES = re.compile(
    r"index|unnamed|rownames?|rowid|zip|"
    r"(row|obs|observation|sample|subject|patient|participant|individual|case|record|serial|item"
    r"|specimen|point|cell|station|id)( ?(n[or]|num|number|index|names?|code|id))?"
)
_CLASS_ENDINGS = {
    *["class", "classes", "label", "labels", "cluster", "clusters", "group", "category", "type"],
    *["species", "target", "digit", "quality", "sex", "gender", "batch", "fold", "stage", "code"],
    *["condition", "treatment", "cultivar", "variety", "outcome", "diagnosis", "status", "site"],
    *["region", "pop", "cohort", "leiden", "louvain", "kmeans", "replicate", "month", "season"],
    *["pclass", "kind", "state", "phenotype", "klasse", "classe", "gruppe"],
}
_YEAR_WORDS = {"year", "yr", "jahr", "année", "annee", "año", "anno"}
_DATE_WORDS = {"date", "datetime", "timestamp", "datum"}
_COUNT_WORDS = {"n", "num", "count", "counts", "number", "per", "total", "pixel", "px", "age"}
_MAX_CLASSES = 100


def guess_columns(frame: pd.DataFrame, known: Mapping[str, Column]) -> tuple[Column, ...]:
    """A role for each column of a frame of float64 and text, keeping those already `known`."""
    roles = dict(known)
    numeric = []
    for name, series in frame.items():
        if name in roles:
            continue
        if series.dtype != np.float64:
            roles[str(name)] = describe_column(series)
            continue
        column = _Numbers(str(name), series.to_numpy())
        if by_name := _role_by_name(column):
            roles[column.name] = by_name
        else:
            numeric.append(column)

    doubts = _roles_by_values(numeric)
    # The column that counts rows is the likeliest to be an axis after all, so it is first back.
    doubts.sort(key=lambda column: column.role != "id")
    lacking = max(0, 2 - (len(numeric) - len(doubts)))
    roles.update({column.name: column for column in doubts[lacking:]})
    chosen = [column for column in numeric if column.name not in roles]
    idle = {column.name: reason for column in chosen if (reason := _why_idle(column))}
    if len(chosen) - len(idle) >= 2:
        roles.update({name: Column(name, "other", reason) for name, reason in idle.items()})
    names = [column.name for column in chosen if column.name not in roles]
    for name, reason in families.annotations(frame, names).items():
        roles[name] = Column(name, "other", reason)
    return tuple(roles.get(name) or Column(name, "feature") for name in frame.columns)


def with_whole_codes(frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """The frame with its numeric ids and classes as integers, so that 7 is never shown as 7.0."""
    codes = [column.name for column in columns if column.role in ("id", "label") and column.numeric]
    whole = [n for n in codes if ((frame[n].abs() <= 2**53) & (frame[n] % 1 == 0)).all()]
    return frame.astype(dict.fromkeys(whole, np.int64)) if whole else frame


def describe_column(series: pd.Series, reason: str = "") -> Column:
    """The role of a column that is not a coordinate: a class, an id or neither."""
    name, numeric, distinct = str(series.name), series.dtype == np.float64, series.nunique()
    if distinct == 0:
        return Column(name, "other", "empty", numeric=False)
    if numeric and not _Numbers(name, series.to_numpy()).is_whole:
        return Column(name, "other", reason)
    if not numeric and series.dropna()[:20].str.match(r"\d{1,4}([-/.])\d\d?\1\d{2,4}\b").all():
        return Column(name, "other", reason or "dates", numeric)
    if distinct == series.count() > 0.9 * len(series):
        return Column(name, "id", reason or "text, different in every row", numeric)
    if distinct <= _MAX_CLASSES or 10 * distinct <= len(series):
        return Column(name, "label", reason or "text, taken for classes", numeric)
    return Column(name, "other", reason or "text", numeric)


@dataclass
class _Numbers:
    """A numeric column. Most are settled by their first values, so the rest is found on demand."""

    name: str
    cells: Floats

    @lazy
    def values(self) -> Floats:
        finite = np.isfinite(self.cells)
        return self.cells if finite.all() else self.cells[finite]

    @lazy
    def words(self) -> list[str]:
        return families.words_of(self.name)

    @property
    def is_named(self) -> bool:
        return self.words not in ([], ["column"], ["v"], ["var"])

    @lazy
    def is_whole(self) -> bool:
        return all(
            np.array_equal(np.rint(part), part, equal_nan=True)
            for part in (self.cells[:50], self.cells)
        ) and bool(len(self.values))

    @lazy
    def range(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())

    @lazy
    def is_distinct(self) -> bool:
        return all(pd.Index(part).is_unique for part in (self.cells[:200], self.cells))

    @lazy
    def class_sizes(self) -> Integers | None:
        """How often each value comes, if they are codes such as 0, 1, 2 or -1, 1."""
        lowest, highest = self.range
        if lowest not in (-1, 0, 1) or not lowest < highest <= _MAX_CLASSES:
            return None
        sizes = np.bincount((self.values - lowest).astype(np.int64))
        sizes = sizes[sizes > 0]
        dense = len(sizes) >= 0.6 * (highest - lowest + 1)
        return sizes if dense and 3 * len(sizes) <= len(self.values) else None

    @lazy
    def looks_like_classes(self) -> bool:
        """Classes come in runs or in like numbers, whereas counts thin out towards their tail."""
        sizes = self.class_sizes
        if sizes is None:
            return False
        in_runs = np.count_nonzero(np.diff(self.values)) < len(sizes)
        few = len(sizes) <= 12 or not self.is_named
        return bool(in_runs or (few and sizes.min() >= max(2, 0.3 * sizes.mean())))


def _why_idle(column: _Numbers) -> str | None:
    # A few figures typed beside a table would otherwise cost it most of its rows.
    if np.isnan(column.cells).mean() > 0.5:
        return "mostly empty"
    # The blank pixels of an image, and a gene with no counts, keep their place in the table.
    if not column.is_whole and survey.constant_columns(column.cells[:, None])[0]:
        return "the same number in every row"
    return None


def _role_by_name(column: _Numbers) -> Column | None:
    name, words = column.name, column.words
    if np.isnan(column.cells[0]) and np.isnan(column.cells).all():
        return Column(name, "other", "empty", numeric=False)
    if _DATE_WORDS & {*words[:1], *words[-1:]}:
        return Column(name, "other", "named as a date")
    if words == ["target"] and not (
        column.is_whole and len(pd.unique(column.values)) <= _MAX_CLASSES
    ):
        return Column(name, "other", "named as a target")
    if not column.is_whole:
        return None
    if words in (["no"], ["nr"], ["number"]) and column.is_distinct:
        return Column(name, "id", "named as an id")
    ending = words[-1] if words else ""
    if _YEAR_WORDS & set(words) and column.range[0] >= 1000 and column.range[1] <= 2200:
        return Column(name, "label", "years")
    # "cell 1", "cell 2" and "sample_7" head columns of counts.
    numbered = name[-1].isdigit() and ending not in ("unnamed", "id")
    if name == "#" or (
        not numbered and (ending in _ID_ENDINGS or _ID_NAMES.fullmatch(" ".join(words)))
    ):
        role = describe_column(pd.Series(column.cells, name=name)).role
        return Column(name, role, "named as an id")
    if ending in _CLASS_ENDINGS and not numbered and not _COUNT_WORDS & set(words):
        distinct = len(pd.unique(column.values))
        if distinct <= _MAX_CLASSES and (
            column.range[1] <= 1000 or 3 * distinct <= len(column.cells)
        ):
            return Column(name, "label", "whole numbers, named as a class")
    return None


def _roles_by_values(numeric: list[_Numbers]) -> list[Column]:
    whole = [column for column in numeric if column.is_whole]
    # In a table of pixels, counts or ratings, whole numbers are the measurements.
    of_counts = len(whole) >= 3 and len(whole) > 0.7 * len(numeric)
    names = {column.name for column in numeric}
    # Beside its partners, "y" is not a class, nor "X" the row names that R has read back.
    axes = next((set(each) for each in ("xyz", "XYZ") if names.issuperset(each)), set())
    found = []
    for column in whole:
        if column.name in axes or (_COUNT_WORDS & set(column.words) and column.words != ["n"]):
            continue
        is_first, is_last = column is numeric[0], column is numeric[-1]
        if reason := _why_an_id(column, is_first and not of_counts):
            found.append(Column(column.name, "id", reason))
        elif found and found[0].role == "id" and np.array_equal(column.cells, whole[0].cells):
            found.append(Column(column.name, "id", found[0].reason))
        elif of_counts:
            if (is_first or is_last) and _stands_out_as_classes(column, whole):
                found.append(Column(column.name, "label", "a few whole numbers, taken for classes"))
        elif column.range[0] == column.range[1] and len(column.values) > 2:
            found.append(Column(column.name, "other", "the same whole number in every row"))
        elif not column.is_named and column.range[0] >= 1900 and column.range[1] <= 2100:
            found.append(Column(column.name, "label", "years"))
        elif column.looks_like_classes or (
            column.class_sizes is not None
            and (
                len(column.class_sizes) == 2
                or ((is_first or is_last) and (not column.is_named or column.words == ["y"]))
            )
        ):
            found.append(Column(column.name, "label", "a few whole numbers, taken for classes"))
    return found


def _why_an_id(column: _Numbers, leads_fractions: bool) -> str | None:
    count = len(column.cells)
    if (
        count < 3
        or (column.name.lower() in ("x", "y", "z") and column.name != "X")
        or not column.is_distinct
    ):
        return None
    lowest, highest = column.range
    if highest - lowest == count - 1 and (count >= 10 or (np.diff(column.cells) == 1).all()):
        return "counts the rows"
    if (
        leads_fractions
        and count >= 10
        and (column.name == "X" or not column.is_named)
        and lowest >= 0
    ):
        rising = (np.diff(column.values) > 0).all()
        # Measurements this closely packed would have repeated by chance.
        if rising or count**2 > 10 * (highest - lowest):
            return "a different whole number in every row"
    return None


def _stands_out_as_classes(column: _Numbers, whole: list[_Numbers]) -> bool:
    """Whether a column at the edge of a table of counts is unlike the columns beside it."""
    if column.class_sizes is None:
        return False
    others = [other for other in whole if other is not column]
    if all(other.class_sizes is None and other.range[1] > 2 * column.range[1] for other in others):
        return column.looks_like_classes or not column.is_named
    alike = sum(other.range == column.range and other.looks_like_classes for other in others)
    return column.looks_like_classes and len(others) > 5 and alike <= 0.05 * len(others)
