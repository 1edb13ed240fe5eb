"""What every reader is asked for and what it hands back, before the columns have roles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from manifold_core.data.table import Column, Facts, Part, Reading, TableError, listed


@dataclass(frozen=True)
class Options:
    """The user's choices; None leaves a choice to the reader."""

    part: str | None = None
    transpose: bool | None = None
    header: bool | None = None
    skip_rows: int | None = None
    delimiter: str | None = None
    decimal: str | None = None


@dataclass
class Contents:
    """A frame of float64 and text columns. `known` holds the roles that the file itself settles."""

    frame: pd.DataFrame
    reading: Reading
    remarks: list[str] = field(default_factory=list)
    known: dict[str, Column] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)


def unique_names(names: Iterable[object]) -> list[str]:
    """Trimmed names, with one made up for each blank and a number after each repeat."""
    taken: dict[str, int] = {}
    for position, given in enumerate(names, start=1):
        name = stem = " ".join(str(given).split()) or f"column {position}"
        while name in taken:
            taken[stem] += 1
            name = f"{stem} ({taken[stem]})"
        taken[name] = 1
    return list(taken)


def quoted(text: object, most: int = 40) -> str:
    """The start of some text from the file, ready for a message."""
    shown = " ".join(str(text)[: 4 * most].split())
    return f"“{shown[:most]}…”" if len(shown) > most else f"“{shown}”"


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def find_part(parts: Sequence[Part], name: str, noun: str) -> Part:
    """The sheet or array that the user asked for."""
    for part in parts:
        if part.name == name:
            return part
    choices = listed([quoted(part.name) for part in parts], most=12)
    raise TableError(f"There is no {noun} named {quoted(name)}. The file has {choices}.")


def remark_on_part(parts: Sequence[Part], name: str, noun: str) -> list[str]:
    """Says which sheet or array was read, where there was a choice."""
    others = [quoted(part.name) for part in parts if part.name != name]
    return [f"Read the {noun} {quoted(name)}. The file also has {listed(others)}."] * bool(others)
