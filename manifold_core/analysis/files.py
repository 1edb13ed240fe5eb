"""The file that an analysis is saved in. docs/analysis.md describes format 1.

The manifest mirrors `Saved` field by field. A change to any of those types, or to the formulas
that score with them, needs a new version and a migration in `unpack`.
"""

import io
import json
import secrets
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from manifold_core.analysis import archive
from manifold_core.analysis.record import Fit, RowScores
from manifold_core.analysis.validation import check_fit
from manifold_core.arrays import Floats, Integers
from manifold_core.data import limits
from manifold_core.data.table import Column, Facts, Reading, Role, Table

FORMAT, VERSION = "manifold-explorer-analysis", 1
MANIFEST = "analysis.json"
SUFFIX = ".analysis"
MAX_BYTES = limits.MAX_UNPACKED_BYTES
MAX_MANIFEST_BYTES = 100_000_000

_FAULTS = (
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError, RuntimeError),
    *(EOFError, OSError, zipfile.BadZipFile, zlib.error),
)


class AnalysisFileError(ValueError):
    """A file cannot be opened as an analysis. The message names the cause."""


@dataclass(frozen=True)
class SavedColumn:
    """Numbers, or else distinct `texts` and each row's position among them, −1 where missing."""

    name: str
    role: Role
    numbers: Floats | None
    texts: tuple[str, ...]
    codes: Integers | None


@dataclass(frozen=True)
class Saved:
    """The index is of whole numbers, or else of texts."""

    title: str
    false_alarm_rate: float
    fit: Fit
    scores: RowScores
    columns: tuple[SavedColumn, ...]
    index_name: str | None
    index_numbers: Integers | None
    index_texts: tuple[str, ...]


def pack(table: Table, index: pd.Index, fit: Fit, scores: RowScores, rate: float) -> bytes:
    """The file's content."""
    if fit.density is None:
        raise ValueError("This analysis is not finished, and cannot be saved yet.")
    columns = tuple(_saved(column, table.frame[column.name]) for column in table.columns)
    whole = index.dtype.kind == "i"
    saved = Saved(
        table.facts.title or table.name,
        float(rate),
        fit,
        scores,
        columns,
        None if index.name is None else str(index.name),
        index.to_numpy(np.int64) if whole else None,
        () if whole else tuple(map(str, index)),
    )
    content = archive.write(MANIFEST, {"format": FORMAT, "version": VERSION}, saved)
    # What could not be opened again is better refused now.
    _check_sizes(zipfile.ZipFile(io.BytesIO(content)))
    return content


def unpack(source: Path | bytes) -> tuple[Table, pd.Index, Fit, RowScores, float]:
    """What `pack` was given."""
    _check_size(len(source) if isinstance(source, bytes) else source.stat().st_size, MAX_BYTES)
    content = source if isinstance(source, bytes) else source.read_bytes()
    foreign = AnalysisFileError("This is not an analysis that Manifold Explorer saved.")
    # The manifest is the first member, so even a file that was cut short shows what it was.
    if not content.startswith(b"PK") or MANIFEST.encode() not in content:
        raise foreign
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as members:
            _check_sizes(members)
            text = archive.read_member(members, MANIFEST)
            limits.check_json(text.count(b","))
            manifest = json.loads(text)
            if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
                raise foreign
            if manifest["version"] > VERSION:
                raise AnalysisFileError(
                    "This analysis was saved by a later release. Upgrade to open it."
                )
            return _restored(archive.decode(Saved, manifest, members))
    except (AnalysisFileError, limits.LimitError):
        raise
    except _FAULTS as error:
        raise AnalysisFileError(
            "This analysis file is damaged or incomplete. Save or download it again."
        ) from error


def write_whole(path: Path, content: bytes) -> None:
    """A failure leaves any earlier file at `path` as it was."""
    temporary = path.with_name(f".{secrets.token_hex(8)}{SUFFIX}")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _saved(column: Column, cells: pd.Series) -> SavedColumn:
    if cells.dtype.kind == "f":
        return SavedColumn(column.name, column.role, cells.to_numpy(np.float64), (), None)
    if cells.dtype.kind in "iu" and column.role == "feature":
        return _saved(column, cells.astype(np.float64))
    codes, texts = pd.factorize(cells)
    return SavedColumn(column.name, column.role, None, tuple(map(str, texts)), codes)


def _restored(saved: Saved) -> tuple[Table, pd.Index, Fit, RowScores, float]:
    cells = {
        column.name: np.array([*column.texts, None], dtype=object)[column.codes]
        if column.numbers is None
        else column.numbers
        for column in saved.columns
    }
    columns = tuple(Column(c.name, c.role, numeric=c.numbers is not None) for c in saved.columns)
    frame, facts = pd.DataFrame(cells), Facts(title=saved.title)
    table = Table(frame, columns, saved.title, Reading(header=True), facts=facts)
    labels = saved.index_texts if saved.index_numbers is None else saved.index_numbers
    index = pd.Index(labels, name=saved.index_name)
    limits.check_shape(*frame.shape)
    check_fit(saved.fit, saved.scores, table, len(index))
    return table, index, saved.fit, saved.scores, saved.false_alarm_rate


def _check_sizes(members: zipfile.ZipFile) -> None:
    _check_size(sum(member.file_size for member in members.infolist()), MAX_BYTES)
    _check_size(members.getinfo(MANIFEST).file_size, MAX_MANIFEST_BYTES, "'s ids and labels")


def _check_size(size: int, limit: int, part: str = "") -> None:
    if size > limit:
        raise AnalysisFileError(
            f"The analysis{part} would take {size / 1e6:,.0f} MB, and the limit is "
            f"{limit / 1e6:,.0f} MB."
        )
