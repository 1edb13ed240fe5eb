"""What a plot offers besides its picture: tables, a script and an animation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

# Each of these takes the state that the page's address holds.
TableMaker = Callable[[Any], pd.DataFrame]
ScriptMaker = Callable[[Any], str]
FrameMaker = Callable[[Any, float], tuple[str, Any]]


@dataclass(frozen=True)
class Offer:
    tables: Mapping[str, TableMaker] = field(default_factory=dict)
    script: ScriptMaker | None = None
    sweep: FrameMaker | None = None


_offers: dict[str, Offer] = {}


def offer(
    graph_id: str,
    *,
    tables: Mapping[str, TableMaker] | None = None,
    script: ScriptMaker | None = None,
    sweep: FrameMaker | None = None,
) -> None:
    """Add entries to the export menu of the graph with this id.

    `tables` maps a title to a function from the address state to a frame, whose index is not
    written. `script` returns Python source. `sweep` also takes a position from 0 to 1, and returns
    a caption and the figure for that moment of an animation. All run inside a web request, and
    the text of a `ValueError` that they raise is shown in the menu.
    """
    _offers[graph_id] = Offer(dict(tables or {}), script, sweep)


def offered(graph_id: str) -> Offer:
    """Return what a graph offers; one that declared nothing still exports its picture."""
    return _offers.get(graph_id, Offer())
