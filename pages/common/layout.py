"""The arrangement that pages share: a few controls beside plots that fill the window."""

from collections.abc import Sequence
from typing import Any

from dash import html


def workspace(
    title: str, question: str, controls: Sequence[Any], stage: Any, advanced: Sequence[Any] = ()
) -> html.Div:
    """A page with a sidebar. Plot panels in `stage` share its height."""
    sidebar = [html.Header([html.H1(title), html.P(question, className="question")]), *controls]
    if advanced:
        sidebar.append(folded("Advanced", *advanced))
    return html.Div(
        [html.Div(sidebar, className="sidebar"), html.Div(stage, className="stage")],
        className="workspace",
    )


def folded(title: str, *children: Any, kind: str = "", is_open: bool = False) -> html.Details:
    return html.Details(
        [html.Summary(title), html.Div(list(children), className="stack")],
        className=f"folded {kind}",
        open=is_open,
    )


def diagnostics(*children: Any) -> html.Details:
    """A closed fold for normalisers, solver counts and the like, in a caption or a panel."""
    return folded("Diagnostics", *children, kind="diagnostics")


def side_by_side(*children: Any) -> html.Div:
    """Equal columns, which stack in a narrow window."""
    return html.Div(list(children), className="side-by-side")


def statistic(label: str, value: str) -> html.Span:
    """A labelled number for a caption."""
    return html.Span([label, " ", html.Strong(value)], className="statistic")
