"""Settings: each is declared once, lives in the query string and is checked when read."""

import json
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

T = TypeVar("T")
# A default, a limit or a list of options: fixed, or worked out from the other settings.
Given: TypeAlias = T | Callable[["View"], T]

SETTINGS: dict[str, "Setting[Any]"] = {}
MAX_QUOTE_LENGTH = 40


@dataclass(eq=False)
class Setting(Generic[T]):
    """One entry of the query string. Subclass it and write `parse` for a new kind of value.

    `follows` names the settings, or groups of them, that this one only makes sense under: when
    one changes, this one returns to its default. A change to one that `rebuilds` lays the page
    out anew. `implies` gives the value that a leader has in a link which names this setting
    without it; the browser therefore writes that leader whenever it writes this one.
    """

    name: str
    label: str
    _: KW_ONLY
    default: Given[T]
    help: Given[str] = ""
    group: str = ""
    follows: tuple[str, ...] = ()
    implies: Mapping[str, str] = field(default_factory=dict)
    rebuilds: bool = False

    def __post_init__(self) -> None:
        if SETTINGS.setdefault(self.name, self) is not self:
            raise ValueError(f"Two settings are named {self.name!r}.")

    def parse(self, text: str, view: "View") -> T:
        """Return the value, or raise ValueError with the end of a sentence: "it must be …"."""
        raise NotImplementedError

    def format(self, value: T) -> str:
        return str(value)

    def refusal(self, text: str, error: ValueError) -> str:
        """The sentence that says why `parse` refused `text`."""
        quote = text if len(text) <= MAX_QUOTE_LENGTH else text[:MAX_QUOTE_LENGTH] + "…"
        return f"{self.label} cannot be “{quote}”: {str(error).rstrip('.')}."

    def leaders(self) -> list["Setting[Any]"]:
        return [other for other in named(self.follows) if other is not self]


@dataclass(eq=False, kw_only=True)
class Bounded(Setting[T]):
    """A slider's value. A typed or linked one may be `overshoot` times beyond its ends."""

    limits: Given[tuple[float, float]]
    step: float | None = None
    log: bool = False
    overshoot: float = 1

    def number(self, text: str, view: "View") -> float:
        low, high = view.given(self.limits)
        low, high = low / self.overshoot, high * self.overshoot
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise ValueError(f"it must be a number from {low:.7g} to {high:.7g}")
        return value


class Number(Bounded[float]):
    def parse(self, text: str, view: "View") -> float:
        return self.number(text, view)


class Integer(Bounded[int]):
    def parse(self, text: str, view: "View") -> int:
        value = self.number(text, view)
        if not value.is_integer():
            raise ValueError("it must be a whole number")
        return int(value)


@dataclass(eq=False, kw_only=True)
class Choice(Setting[str]):
    """One key of `options`, which maps keys to labels."""

    options: Given[Mapping[str, str]]

    def parse(self, text: str, view: "View") -> str:
        if text not in view.given(self.options):
            raise ValueError("there is no such choice")
        return text


@dataclass(eq=False, kw_only=True)
class Choices(Setting[tuple[str, ...]]):
    """At least `fewest` different keys of `options`, in the order chosen."""

    options: Given[Mapping[str, str]]
    fewest: int = 0

    def parse(self, text: str, view: "View") -> tuple[str, ...]:
        options = view.given(self.options)
        try:
            keys = json.loads(text)
        except (ValueError, RecursionError):
            keys = None
        if not isinstance(keys, list) or not all(isinstance(k, str) and k in options for k in keys):
            raise ValueError("there is no such choice")
        if len(set(keys)) < self.fewest:
            raise ValueError(f"choose at least {self.fewest}")
        return tuple(dict.fromkeys(keys))

    def format(self, value: tuple[str, ...]) -> str:
        return json.dumps(list(value), separators=(",", ":"), ensure_ascii=False)


class Entry(Setting[T]):
    """A value that is typed into a box; subclasses write `parse` and `format`."""

    def text(self, view: "View") -> str:
        """What the box holds."""
        return self.format(view[self])


class Search(Entry[T]):
    """An entry that offers completions while it is typed."""

    def suggestions(self, text: str, view: "View") -> dict[str, str]:
        """Texts that `parse` accepts, each with a few words about it."""
        raise NotImplementedError


class Switch(Setting[bool]):
    def parse(self, text: str, view: "View") -> bool:
        if text not in ("0", "1"):
            raise ValueError("it must be 0 or 1")
        return text == "1"

    def format(self, value: bool) -> str:
        return "1" if value else "0"


def named(names: Collection[str]) -> list[Setting[Any]]:
    """The settings that have one of these names or belong to one of these groups."""
    return [s for s in SETTINGS.values() if s.name in names or s.group in names]


class View:
    """The settings of one browser tab. `view[SIGMA]` is always a value that passed its check.

    An impossible value gives way to the default, and `problems` says so. `changed` names the
    settings that differ from what the tab now shows, or is None when everything must be drawn.
    """

    def __init__(self, address: object = None, changed: Collection[str] | None = None) -> None:
        entries = address.items() if isinstance(address, dict) else ()
        self.address = {name: str(text) for name, text in entries if name in SETTINGS}
        self.changed = changed
        self.problems: dict[str, str] = {}
        self._known: dict[Any, Any] = {}

    def __getitem__(self, setting: Setting[T]) -> T:
        if setting not in self._known:
            self._known[setting] = self._read(setting)
        return self._known[setting]

    def given(self, value: Given[T]) -> T:
        """A fixed value as it is, or a function of this view, which is called only once."""
        if not callable(value):
            return value
        if value not in self._known:
            self._known[value] = value(self)
        return self._known[value]

    def check_all(self) -> None:
        for name in self.address:
            self[SETTINGS[name]]

    def only_changed(self, *settings: Setting[Any]) -> bool:
        """Whether the tab already shows this view, but for some of these settings."""
        return self.changed is not None and set(self.changed) <= {s.name for s in settings}

    def _read(self, setting: Setting[T]) -> T:
        text = self.address.get(setting.name)
        if text is None:
            text = self._implied(setting)
        if text is not None and not self._lost_leader(setting):
            try:
                return setting.parse(text, self)
            except ValueError as error:
                refusal = setting.refusal(text, error)
                self.problems[setting.name] = f"{refusal} The default is used instead."
        return self.given(setting.default)

    def _implied(self, setting: Setting[T]) -> str | None:
        rules = (SETTINGS[name].implies for name in self.address)
        return next((rule[setting.name] for rule in rules if setting.name in rule), None)

    def _lost_leader(self, setting: Setting[T]) -> bool:
        """A σ chosen for a data set that has gone means nothing on the one shown in its place."""
        leaders = [leader for leader in setting.leaders() if leader.name in self.address]
        for leader in leaders:
            self[leader]
        return any(leader.name in self.problems for leader in leaders)
