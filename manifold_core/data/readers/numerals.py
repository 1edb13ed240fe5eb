"""Numbers as people write them: decimal commas, thousands marks, odd minus signs and gaps."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from manifold_core.arrays import Booleans, Floats

OTHER_MARK = {".": ",", ",": "."}
MARK_NAMES = {".": "point", ",": "comma"}

_MISSING = pa.array(
    [
        *["", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "nil", "missing"],
        *["nd", "n.d.", "?", ".", "..", "...", "-", "--", "---", "*", "\\n", "<missing>"],
    ]
)
# A spreadsheet's errors, in any language, and Stata's and SAS's lettered marks.
_MISSING_CODE = r"^(#[\pL¡¿/]+0?[!?]|#n[/.]?[adv]|err:\d{3}|\.[a-z_])$"
USUAL_MISSING = ["", "NA", "N/A", "?", ".", "#N/A", "NULL", "null", "None"]
_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_CODE = r"^(0\d+|\d{16,})$"
# Each is a cheap test for whether any cell needs it, a pattern and its replacement.
_RESPELLINGS = [
    (r"[−–—‐]", r"[−–—‐]", "-"),
    (r"∞", r"∞", "inf"),
    (r"[$€£¥%]", r"^([-+(]?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
    (r"^\(", r"^\(([\d.,' ]+)\)$", r"-\1"),
    (r"\d-$", r"^([\d.,' ]+)-$", r"-\1"),
    (r"\dd", r"^([-+]?\d*\.\d+)d([-+]?\d+)$", r"\1e\2"),
]


@dataclass(frozen=True)
class Parsed:
    """The value of each cell, NaN if it has none, and which cells hold text instead.

    `respelled` says that some number had a thousands mark, a unit sign or an unusual minus.
    """

    values: Floats
    is_text: Booleans
    respelled: bool = False

    @property
    def is_number(self) -> Booleans:
        return ~np.isnan(self.values)


def parse_numbers(cells: pa.Array | pa.ChunkedArray, decimal: str) -> Parsed:
    """Read text cells as numbers with the given decimal mark."""
    numbers = parse_plain(cells, decimal)
    if numbers is None:
        return _parse_freely(cells, decimal)
    return Parsed(numbers.to_numpy(zero_copy_only=False), np.zeros(len(cells), dtype=bool))


def are_codes(cells: pa.Array) -> bool:
    """Whether these are digits that a float would change: "007", or an 18-digit id."""
    digits = pc.ascii_is_decimal(cells)
    if 2 * digits.true_count <= len(cells):
        return False
    return bool(pc.match_substring_regex(cells, _CODE).true_count)


def plain_columns(rows: Sequence[Sequence[str]], decimal: str) -> list[int]:
    """The columns of these equally long rows that Arrow can read as numbers by itself."""
    if not rows:
        return []
    cells = pa.array([cell.strip() for row in rows for cell in row], pa.string())
    shape = (len(rows), len(rows[0]))
    plain = pc.match_substring_regex(
        cells, _PLAIN.replace(r"\.", f"[{decimal}]") + "|^nan$", ignore_case=True
    )
    number, missing, code = (
        mask.to_numpy(zero_copy_only=False).reshape(shape)
        for mask in (
            plain,
            pc.is_in(cells, pa.array(USUAL_MISSING)),
            pc.match_substring_regex(cells, _CODE),
        )
    )
    sound = (number | missing).all(axis=0) & number.any(axis=0) & ~code.any(axis=0)
    return np.flatnonzero(sound).tolist()


def parse_plain(cells: pa.Array, decimal: str) -> pa.Array | None:
    """The cells as numbers if a program wrote them all, else None. This is the fast way."""
    if decimal == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    with suppress(pa.ArrowInvalid):
        # A cast is slow where it fails on every cell, so a few go first.
        pc.cast(cells[:20], pa.float64())
        return pc.cast(cells, pa.float64())
    cells = pc.ascii_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(USUAL_MISSING)), None, cells)
    with suppress(pa.ArrowInvalid):
        pc.cast(cells[:20], pa.float64())
        return pc.cast(cells, pa.float64())
    return None


def _parse_freely(cells: pa.Array, decimal: str) -> Parsed:
    cells = pc.utf8_normalize(pc.fill_null(cells, ""), "NFKC")
    cells = written = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    for sign, pattern, replacement in _RESPELLINGS:
        if pc.any(pc.match_substring_regex(cells, sign)).as_py():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    missing = pc.or_(pc.is_in(cells, _MISSING), pc.match_substring_regex(cells, _MISSING_CODE))

    mark = f"[{OTHER_MARK[decimal]} '’]"
    grouped = pc.match_substring_regex(
        cells, rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}}([{decimal}]\d*)?$"
    )
    if pc.any(grouped).as_py():
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, mark, ""), cells)
    changed = pc.not_equal(cells, written)
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    valid = pc.match_substring_regex(cells, _PLAIN)
    return Parsed(
        pc.cast(pc.if_else(valid, cells, None), pa.float64()).to_numpy(zero_copy_only=False),
        ~pc.or_(valid, missing).to_numpy(zero_copy_only=False),
        bool(pc.any(pc.and_(valid, changed)).as_py()),
    )


def guess_decimal(rows: Sequence[Sequence[str]], usual: str) -> tuple[str, str | None]:
    """The decimal mark under which most cells are numbers.

    Also returns a cell such as "1,234" if every marked number could be read either way.
    """
    cells = pa.array([cell for row in rows for cell in row], pa.string())
    point, comma = (parse_numbers(cells, mark) for mark in ".,")
    lead = int(point.is_number.sum()) - int(comma.is_number.sum())
    if lead:
        return "." if lead > 0 else ",", None
    doubtful = np.flatnonzero(point.is_number & comma.is_number & (point.values != comma.values))
    if not len(doubtful):
        return ".", None
    example = cells[int(doubtful[0])].as_py().strip()
    mark = "," if "," in example else "."
    position = np.concatenate([np.arange(len(row)) for row in rows])
    beside = cells.filter(np.isin(position, position[doubtful])).to_pylist()
    # "950" in a column with "1,234" is what thousands look like.
    if any(re.fullmatch(r"\s*-?[1-9]\d\d\s*", cell) for cell in beside):
        return OTHER_MARK[mark], example
    return ("." if mark == "." else usual), example
