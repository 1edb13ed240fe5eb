"""The choices that turn columns into coordinates, shown with the values that they took."""

import json
from typing import Any

from dash import html

from manifold_core.backend.datasets import positions_of
from manifold_core.data import Prepared

from ..common.controls import control
from ..common.settings import View
from ..shared.data import COLUMNS, DIMENSIONS, MAX_LISTED_COLUMNS, METHOD, SCALING, source_table
from .preview import select

AXES = ("x axis", "y axis", "z axis")


def form(view: View, data: Prepared | None) -> list[Any]:
    """The controls; `data` is None while their values give no points."""
    detail: html.Div | None
    if view[METHOD] == "columns":
        detail = _axis_menus(view, data)
    else:
        detail = _explained_variance(data) if data else None
    return [control(METHOD, view), detail, control(SCALING, view)]


def _axis_menus(view: View, data: Prepared | None) -> html.Div:
    table = source_table(view)
    # Columns that were left out, as constant or for gaps, stay ticked but are no axes.
    kept = positions_of(data.columns, table) if data else ()
    columns, chosen = table.columns, list(dict.fromkeys([*kept, *view[COLUMNS]]))
    axes = chosen[: view[DIMENSIONS]]
    numeric = [position for position, column in enumerate(columns) if column.numeric]
    listed = sorted({*numeric[:MAX_LISTED_COLUMNS], *axes})
    options = {str(position): columns[position].name for position in listed}
    menus = []
    for axis, position in enumerate(axes):
        label = AXES[axis] if axis < len(AXES) else f"Axis {axis + 1}"
        marks: dict[str, Any] = {"data-axis": axis, "data-focus": f"axis-{axis}"}
        menus.append(select(label, options, str(position), **marks))
    order: dict[str, Any] = {"data-columns": json.dumps(chosen)}
    return html.Div(menus, className="axes", **order)


def _explained_variance(data: Prepared) -> html.Div:
    shares = data.explained_variance
    bars = [
        html.Div(
            [
                f"{share:.0%}" if share >= 0.005 else "<1",
                html.Span(style={"height": f"{2.2 * share / shares[0]:.3f}rem"}),
            ],
            title=f"PC{number}: {share:.2%}",
            className="used" * (number <= data.n_dimensions),
        )
        for number, share in enumerate(shares, 1)
    ]
    summary = (
        f"The first {data.n_dimensions} components hold {shares[: data.n_dimensions].sum():.1%} "
        f"of the variance of {len(data.columns):,} columns."
    )
    return html.Div([html.Div(bars, className="scree"), html.P(summary, className="help")])
