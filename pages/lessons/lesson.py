"""What a lesson is made of.

A lesson keeps its controls under names of its own, so that reading it never disturbs the data or
the σ that the visitor has chosen for the other pages. `Exhibit.view` turns them into the settings
of a full page, whose own figures, jobs and exports then serve the lesson unchanged.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from manifold_core.backend.storage.cache import Call

from ..common.address import Changes
from ..common.plot import Plot
from ..common.settings import Bounded, Setting, View, named

Kind = TypeVar("Kind", bound=Setting[Any])

OF_LESSON: dict[str, Any] = {"group": "lessons", "follows": ("lesson",)}


def own(setting: Kind, name: str, **changes: Any) -> Kind:
    """A lesson's copy of a page's setting. Give fixed values for whatever depends on the data."""
    changes.setdefault("help", "")
    return replace(setting, name=name, **OF_LESSON, **changes)


@dataclass(frozen=True)
class Panel:
    """A plot. `draw` gives its figure and caption; it exports what the plot `like` does."""

    plot: Plot
    draw: Callable[[View], tuple[Any, Any]]
    like: Plot


@dataclass(frozen=True)
class Exhibit:
    """Panels with their controls, and the state of the page at `path` that they show.

    `state` reads the controls. `work` names the job for that state, and `outcome` gives any
    settings that its result decides, such as the best σ. Both read the full page's settings.
    """

    path: str
    panels: Sequence[Panel]
    controls: Sequence[Setting[Any]]
    state: Callable[[View], Changes]
    work: Callable[[View], Call[Any] | None] = lambda view: None
    outcome: Callable[[View], Changes] = lambda view: {}
    played: Bounded[Any] | None = None

    def settings(self, view: View) -> Changes:
        state = self.state(view)
        return {**state, **self.outcome(_with(view, state))}

    def view(self, view: View) -> View:
        """The full page's settings, beside the lesson's own and none of the visitor's others."""
        return _with(view, self.settings(view))


@dataclass(frozen=True)
class Formula:
    tex: str
    spoken: str


@dataclass(frozen=True)
class Lesson:
    """`text` holds paragraphs of Markdown, and the formula in its place among them."""

    key: str
    heading: str
    source: str
    text: Sequence[str | Formula]
    to_try: str
    exhibit: Exhibit


@dataclass(frozen=True)
class Experiment:
    """A published experiment. `findings` reads the exhibit's view: None until its job is done."""

    key: str
    heading: str
    source: str
    dataset: str
    reported: str
    setup: str
    findings: Callable[[View], list[str] | None]
    exhibit: Exhibit


def _with(view: View, settings: Changes) -> View:
    kept = {s.name for s in named([OF_LESSON["group"]])}
    address = {name: text for name, text in view.address.items() if name in kept}
    address |= {s.name: s.format(value) for s, value in settings.items() if value not in (None, ())}
    return View(address, view.changed)
