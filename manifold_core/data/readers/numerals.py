"""Numbers as people write them: decimal commas, thousands marks, odd minus signs and gaps."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from manifold_core.arrays import Booleans, Floats
from manifold_core.data.readers.contents import quoted

OTHER_MARK = {".": ",", ",": "."}
USUAL_MISSING = ["", "NA", "NaN", "nan", "N/A", "?", "#N/A", "NULL", "null", "None"]
# Whole numbers whose text a float would not keep: ids of many digits, and "007".
LONG, PADDED = r"^\d{16,}$", r"^0\d+$"

# The last three kinds are a spreadsheet's errors, in any language, and Stata's and SAS's marks.
_MISSING = (
    r"^(|n[/.]?[ad]\.?|-?nan|<na>|null|none|nil|<?missing>?|[?*]|\.{1,3}|-{1,3}|\\n"
    r"|#[\pL\pM¡¿/]+0?[!?]|#n[/.]?[adv]|err:\d{3}|\.[a-z_])$"
)
_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_RESPELLINGS = [
    (r"[−–—‐]", "-"),
    (r"∞", "inf"),
    (r"^([-+(]?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
    (r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", r"-\1\2"),
    (r"^([-+]?\d*\.\d+)d([-+]?\d+)$", r"\1e\2"),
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


def matching(cells: pa.Array, pattern: str) -> Booleans:
    return np.asarray(pc.fill_null(pc.match_substring_regex(cells, pattern), False))


def parse_numbers(cells: pa.Array, decimal: str) -> Parsed:
    """Read text cells as numbers with the given decimal mark."""
    with suppress(pa.ArrowInvalid):
        plain = pc.if_else(pc.is_in(cells, pa.array(USUAL_MISSING)), None, cells)
        values = pc.cast(_with_point(plain, decimal), pa.float64())
        return Parsed(np.asarray(values), np.zeros(len(cells), dtype=bool))
    cells = written = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC")))
    for pattern, replacement in _RESPELLINGS:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    mark = f"[{OTHER_MARK[decimal]} '’]"
    grouped = rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}}([{decimal}]\d*)?$"
    cells = pc.if_else(matching(cells, grouped), pc.replace_substring_regex(cells, mark, ""), cells)
    plain = _with_point(cells, decimal)
    valid = matching(plain, _PLAIN)
    values = np.asarray(pc.cast(pc.if_else(valid, plain, None), pa.float64()))
    respelled = not cells.filter(valid).equals(written.filter(valid))
    return Parsed(values, ~valid & ~matching(cells, _MISSING), respelled)


def _with_point(cells: pa.Array, decimal: str) -> pa.Array:
    if decimal == ".":
        return cells
    return pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")


def plain_columns(rows: Sequence[Sequence[str]], decimal: str) -> list[int]:
    """The columns of these equally long rows that Arrow can read as numbers by itself."""
    cells = pa.array([cell.strip() for row in rows for cell in row], pa.string())
    number = matching(_with_point(cells, decimal), f"(?i){_PLAIN}")
    sound = number & ~matching(cells, f"{LONG}|{PADDED}")
    sound |= np.asarray(pc.is_in(cells, pa.array(USUAL_MISSING)))
    number, sound = (mask.reshape(len(rows) or 1, -1) for mask in (number, sound))
    return np.flatnonzero(sound.all(axis=0) & number.any(axis=0)).tolist()


def guess_decimal(numbers: list[str], delimiter: str, chosen: str | None) -> tuple[str, list[str]]:
    """The decimal mark under which most of these cells are numbers, and a remark if none tells.

    "1,234" and "1.234" have decimals unless other cells show otherwise, or commas split the cells.
    """
    if chosen:
        return chosen, []
    cells = pa.array(numbers, pa.string())
    point, comma = (parse_numbers(cells, mark) for mark in ".,")
    if lead := int(point.is_number.sum()) - int(comma.is_number.sum()):
        return "." if lead > 0 else ",", []
    doubtful = np.flatnonzero(point.is_number & comma.is_number & (point.values != comma.values))
    example = next((numbers[i] for i in doubtful if "," in numbers[i]), None)
    if not len(doubtful) or (example is None and delimiter in (",", " ")):
        return ".", []
    decimal = "," if example and delimiter != "," else "."
    example = example or numbers[doubtful[0]]
    kind = "decimal" if decimal in example else "thousands"
    return decimal, [
        f"{quoted(example)} can be read in two ways, and was taken to have a {kind} mark. "
        "Set the decimal mark if that is wrong."
    ]
