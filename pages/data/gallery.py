"""The data sets to choose from: the visitor's own, then the examples."""

from pathlib import Path
from typing import Any

from dash import get_asset_url, html

from manifold_core.backend.storage import uploads
from manifold_core.backend.storage.saved_analyses import is_analysis
from manifold_core.data.examples import EXAMPLES, PUBLISHED, SHAPES

from ..common.address import link
from ..common.settings import View
from ..common.visitor import visitor
from ..shared.data import DATASET
from ..shared.upload import transfer_area
from .preview import REVIEW


def gallery(view: View) -> html.Section:
    current, owned = view[DATASET], uploads.owned_by(visitor())
    sections = {
        "Your data": [_stored(upload, current) for upload in owned if not is_analysis(upload)],
        "Shapes": [_example(name, current) for name in SHAPES],
        "From the papers": [_example(name, current) for name in PUBLISHED],
    }
    children = [
        part
        for title, cards in sections.items()
        if cards
        for part in (html.H2(title), html.Ul(cards))
    ]
    return html.Section(children, className="panel gallery")


def _example(name: str, current: str) -> html.Li:
    example = EXAMPLES[name]
    lines = [html.Strong(example.facts.title), html.Span(example.facts.description)]
    if name in PUBLISHED:
        lines.append(html.Small(example.facts.credit))
    contents = [html.Img(src=get_asset_url(f"thumbnails/{name}.png"), alt=""), html.Span(lines)]
    marks = _marks(name, name == current)
    if name in SHAPES or isinstance(PUBLISHED[name].file, Path):
        return html.Li(link(contents, None, {DATASET: name, REVIEW: None}, **marks))
    return html.Li(transfer_area(html.Button(contents, value="download", **marks)))


def _stored(upload: uploads.Upload, current: str) -> html.Li:
    revision = upload.revisions[upload.current]
    # assets/pages/data.js writes the time, in the visitor's own zone.
    created: dict[str, Any] = {"data-created": upload.created}
    size = html.Span(f"{revision.rows:,} × {revision.columns:,}")
    lines = [html.Strong(upload.title), html.Time(**created), size]
    marks = _marks(upload.key, uploads.upload_id(current) == upload.id)
    card = html.Button(html.Span(lines), value="open", **marks)
    actions = []
    for action in ("Rename", "Delete"):
        about: dict[str, Any] = {
            "aria-label": f"{action} {upload.title}",
            "data-key": upload.key,
            "data-title": upload.title,
        }
        actions.append(html.Button(action, value=action.lower(), className="quiet", **about))
    return html.Li(transfer_area(card, html.Div(actions, className="actions")), className="stored")


def _marks(key: str, is_current: bool) -> dict[str, Any]:
    return {
        "className": "card",
        "data-key": key,
        "data-focus": f"card-{key}",
        "aria-current": "true" if is_current else "false",
    }
