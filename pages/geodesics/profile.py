"""What changes along the path from A to B: the panel under the plot."""

from dataclasses import replace
from typing import Any

import pandas as pd
from dash import html

from manifold_core.backend.paths.trajectories import profile_along, profile_rows
from manifold_core.data.table import as_text
from manifold_core.statistics.profiles import PathProfile

from ..common.layout import folded
from ..figures.points import class_colours
from ..figures.profiles import DEFAULT_COLUMNS, profile_figure
from ..figures.theme import Figure, message_figure
from ..shared.data import COLOUR
from .scene import MAX_POINTS
from .settings import PROFILED
from .work import Work

MAX_LISTED = 8


def label_of(work: Work) -> str | None:
    """The column of classes that colours the points, or else the first."""
    labels, colour = work.data.table.names("label"), work.view[COLOUR]
    return colour if colour in labels else next(iter(labels), None)


def profile_of(work: Work) -> PathProfile | None:
    """None until the path is solved. It has its band once the rows have been resampled."""
    if work.paths is None:
        return None
    profile = profile_along(work.metric.data, work.paths.points[0], label_of(work))
    banded = work.resampled and work.resampled.profile
    return replace(profile, low=banded.low, high=banded.high) if banded else profile


def draw_profile(work: Work) -> tuple[Figure, list[Any]]:
    if (profile := profile_of(work)) is None:
        return message_figure("The path is not solved yet."), []
    data, label = work.data, label_of(work)
    # The chosen columns are what the path was solved in, so the others tell more.
    changes = profile.changes
    changes = changes[changes.index.isin(data.annotations)] if data.annotations else changes
    columns = work.view[PROFILED] or list(changes.index[:DEFAULT_COLUMNS])
    colours = None if label is None else class_colours(data.column(label), MAX_POINTS)
    ids = [as_text(name) for name in data.row_ids.iloc[profile.nearest]]
    figure = profile_figure(profile, columns, colours, ids)
    return figure, _caption(work, profile, changes, ids)


def _caption(work: Work, profile: PathProfile, changes: pd.Series, ids: list[str]) -> list[Any]:
    largest = ", ".join(
        f"{name} {change:+.1f}".replace(" -", " −") for name, change in changes[:MAX_LISTED].items()
    )
    lines: list[Any] = [[html.Strong("Changing most"), f", in standard deviations: {largest}."]]
    if passed := profile.classes_passed:
        lines.insert(0, [html.Strong("Classes passed"), f": {' → '.join(map(as_text, passed))}."])
    notes = ["Each dot is a weighted mean of the rows near that stop. Arc length is Euclidean."]
    if profile.in_gap.any():
        notes.append("Grey marks empty space, where those rows are far away.")
    if profile.low is not None:
        notes.append("The band holds 90% of the resamples.")
    if (count := len(profile_rows(work.data))) < len(work.data.points):
        notes.append(f"A random {count:,} of the rows are used.")
    nearest = folded("Nearest rows", html.P(", ".join(dict.fromkeys(ids))), kind="diagnostics")
    return [*map(html.P, lines), html.P(" ".join(notes)), nearest]
