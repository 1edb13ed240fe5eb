"""What every reader hands back, before the columns have roles, and the words of its remarks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from manifold_core.data.roles import describe_column
from manifold_core.data.table import Column, Facts, Part, Reading, Role, TableError, listed


@dataclass
class Contents:
    """A frame of float64 and text columns. `known` holds the roles that the file itself settles.

    `padded` keeps the text of numbers such as "007", in case their column is no coordinate.
    """

    frame: pd.DataFrame
    reading: Reading = field(default_factory=Reading)
    remarks: list[str] = field(default_factory=list)
    known: dict[str, Column] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    padded: dict[str, pd.Series] = field(default_factory=dict)

    def annotate(self, extra: pd.DataFrame, reason: str, role: Role | None = None) -> None:
        """Add columns. Without a `role`, each is taken for a class, an id or neither."""
        names = unique_names([*self.frame.columns, *extra.columns])[self.frame.shape[1] :]
        self.frame = pd.concat([self.frame, extra.set_axis(names, axis="columns")], axis="columns")
        has_id = any(column.role == "id" for column in self.known.values())
        for name in names:
            guess = describe_column(self.frame[name], reason)
            # A column that happens to differ in every row must not displace the rows' own ids.
            is_rival = has_id and guess.role == "id"
            self.known[name] = replace(guess, role=role or ("other" if is_rival else guess.role))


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


def quoted(text: object, length: int = 40) -> str:
    """The start of some text from the file, ready for a message."""
    shown = " ".join(str(text)[: 4 * length].split())
    return f"“{shown[:length]}…”" if len(shown) > length else f"“{shown}”"


def quoted_list(texts: Sequence[object]) -> str:
    return listed([quoted(text) for text in texts[:5]], len(texts))


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def places(numbers: Sequence[int], unit: str) -> str:
    """Where some rows are in the file: "line 3", "lines 3, 8 and 9"."""
    return f"{unit}{'s' * (len(numbers) > 1)} {listed(list(map(str, numbers[:5])), len(numbers))}"


def remark_on_part(parts: Sequence[Part], name: str, noun: str) -> list[str]:
    """Says which sheet or array was read, where there was a choice. It must be one of `parts`."""
    others = [part.name for part in parts if part.name != name]
    if len(others) == len(parts):
        choices = listed([quoted(other) for other in others], limit=12)
        raise TableError(f"There is no {noun} named {quoted(name)}. The file has {choices}.")
    remark = f"Read the {noun} {quoted(name)}. The file also has {quoted_list(others)}."
    return [remark] * bool(others)
