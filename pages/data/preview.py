"""The table as it was read: its first rows, each guess, and the means to change them."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd
from dash import html

from manifold_core.backend.datasets import DataSpec, positions_of, prepared, table_of
from manifold_core.backend.storage import uploads
from manifold_core.data import Prepared, Table
from manifold_core.data.readers import DELIMITERS
from manifold_core.data.table import Column

from ..common.address import link
from ..common.settings import Integer, View
from ..common.visitor import visitor
from ..shared.data import COLOUR, COLUMNS, DATASET, MAX_LISTED_COLUMNS, UploadKey, source_table
from ..shared.upload import file_button, transfer_area

SHOWN_ROWS, SHOWN_COLUMNS, MAX_CELL_LENGTH = 3, 24, 40
READING_OPTIONS = {
    "part": "Sheet or array",
    "transpose": "Each point is",
    "encoding": "Encoding",
    "delimiter": "Separator",
    "decimal": "Decimal mark",
    "skip_rows": "Rows to skip",
    "header": "First row",
    "genes": "Genes to add",
}
ENCODINGS = {
    "utf-8-sig": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows)",
    "mac-roman": "Western European (Mac)",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
}
UNMATCHED_NOTES = ("No label for", "No row for")
ROLES = {"feature": "annotation", "label": "class", "id": "id", "other": "annotation"}

REVIEW = UploadKey("review", "The file to review", default="", follows=("dataset",), rebuilds=True)
FIRST_COLUMN = Integer(
    "first_column",
    "The preview’s first column",
    default=1,
    limits=lambda view: (1, len(previewed_table(view).columns)),
    follows=("dataset", "review"),
)


def previewed_table(view: View) -> Table:
    """The file under review, which cannot be used as it stands, or else the current table."""
    return table_of(DataSpec(view[REVIEW])) if view[REVIEW] else source_table(view)


def panel(view: View) -> html.Section:
    """The frame of the preview, with how the file was read. `cells` fills it."""
    key, table = view[REVIEW] or view[DATASET], previewed_table(view)
    rows, columns = table.frame.shape
    size = f"{rows:,} row{'s' * (rows != 1)} × {columns:,} column{'s' * (columns != 1)}"
    body: list[Any] = [html.Div(id="data-cells")]
    stored = uploads.upload_id(key) is not None
    if stored and table.reading.format:
        size = f"{table.reading.format}, {size}"
        body.insert(0, _reading_controls(key, table))
    if view[REVIEW]:
        body.insert(0, _refusal(key, table))
    title = html.Summary([html.H2(table.facts.title if view[REVIEW] else "Table"), size])
    return html.Section(html.Details([title, *body], open=stored), className="panel preview")


def cells(view: View, data: Prepared | None) -> html.Div:
    """The first rows, under a tick box for each column that could be a coordinate."""
    table = previewed_table(view)
    chosen = positions_of(table.names("feature"), table) if view[REVIEW] else view[COLUMNS]
    first = view[FIRST_COLUMN] - 1
    shown = range(first, min(first + SHOWN_COLUMNS, len(table.columns)))
    uses = _uses(table, chosen, None if view[REVIEW] else data)
    # The menu of colours lists only so many columns, so a wide table offers each one here.
    colours = len(table.columns) > MAX_LISTED_COLUMNS and not view[REVIEW]
    head = html.Tr([_heading(table.columns[p], p, uses.get(p), colours) for p in shown])
    rows = table.frame.iloc[:SHOWN_ROWS, shown.start : shown.stop].itertuples(index=False)
    body = [html.Tr([html.Td(_cell(value)) for value in row]) for row in rows]
    grid = html.Div(
        html.Table([html.Thead(head), html.Tbody(body)], className="table"),
        className="cells",
        tabIndex=0,
    )
    footer = _pager(shown, len(table.columns))
    if view[REVIEW] and sum(column.numeric for column in table.columns) > 1:
        footer.append(html.Button("Use the ticked columns", className="button", value="use-ticked"))
    marks: dict[str, Any] = {"data-columns": json.dumps(chosen), "data-review": view[REVIEW]}
    return transfer_area(grid, html.Div(footer, className="row"), **marks)


def select(label: str, options: dict[str, str], value: str, **attributes: Any) -> html.Label:
    """A labelled menu whose changes assets/pages/data.js acts on."""
    entries = [html.Option(text, value=key, selected=key == value) for key, text in options.items()]
    return html.Label([html.Span(label), html.Select(entries, **attributes)], className="menu")


def _refusal(key: str, table: Table) -> html.Div | None:
    try:
        prepared(DataSpec(key))
    except ValueError as error:
        text = f"{table.facts.title} cannot be used as it stands. {error} The current data stays."
        close = link("Close", None, {REVIEW: None}, className="button")
        return html.Div([html.Span(text), close], className="note error refusal", role="alert")
    return None


def _reading_controls(key: str, table: Table) -> html.Div:
    upload, revision = uploads.find(key)
    reading, owned = table.reading, upload.owner == visitor()
    skipped = reading.skip_rows or 0
    options: dict[str, dict[Any, str]] = {
        "part": {p.name: f"{p.name} ({p.rows:,} × {p.columns:,})" for p in reading.parts},
        "transpose": {False: "a row", True: "a column"},
        "encoding": {reading.encoding: str(reading.encoding)} | ENCODINGS,
        "delimiter": dict(DELIMITERS),
        "decimal": {".": "point", ",": "comma"},
        "skip_rows": {n: str(n) for n in sorted({*range(30), *range(skipped, skipped + 5)})},
        "header": {True: "header", False: "data"},
    }
    controls: list[Any] = []
    for option, label in READING_OPTIONS.items():
        value = getattr(reading, option)
        marks: dict[str, Any] = {"data-reading": option, "data-key": key, "disabled": not owned}
        if option == "genes" and value is not None:
            box = html.Textarea(", ".join(value), rows=1, placeholder="CD3D, LYZ", **marks)
            controls.append(html.Label([html.Span(label), box], className="menu"))
        elif value is not None and options[option]:
            entries = {json.dumps(choice): text for choice, text in options[option].items()}
            controls.append(select(label, entries, json.dumps(value), **marks))
    if owned:
        label = "Replace labels" if revision.labels else "Add a labels file"
        buttons: list[Any] = [file_button(label, f"data/stored/{key}/labels")]
        if revision.labels:
            marks = {"data-key": key, "title": revision.labels_name, "className": "button"}
            buttons.append(html.Button("Remove labels", value="remove-labels", **marks))
        controls.append(html.Div(buttons, className="row labels"))
    else:
        controls.append(html.P("Only its owner can change how it is read.", className="help"))
    unmatched = [note for note in table.notes if note.startswith(UNMATCHED_NOTES)]
    warning = html.P(" ".join(unmatched), className="note warning") if unmatched else None
    return transfer_area(html.Div(controls, className="row reading"), warning)


def _uses(table: Table, chosen: Sequence[int], data: Prepared | None) -> dict[int, str]:
    """What becomes of each ticked column."""
    if data is None:
        return dict.fromkeys(chosen, "ticked")
    kept = positions_of(data.columns, table)
    modelled = kept if data.method == "pca" else kept[: data.n_dimensions]
    return (
        dict.fromkeys(chosen, "left out")
        | dict.fromkeys(kept, "embedding only")
        | dict.fromkeys(modelled, "used")
    )


def _heading(column: Column, position: int, use: str | None, colours: bool) -> html.Th:
    used = use is not None
    state: dict[str, Any] = {"aria-checked": json.dumps(used), "data-focus": f"tick-{position}"}
    tick = html.Button(
        _cell(column.name),
        role="checkbox",
        value=str(position),
        disabled=not column.numeric,
        className="tick",
        **state,
    )
    guess: list[Any] = [f"{position + 1} · {use or ROLES[column.role]}"]
    if colours:
        guess += [" · ", link("colour", None, {COLOUR: column.name})]
    contents = [tick, html.Small(guess)]
    return html.Th(contents, scope="col", title=column.reason, className="used" * (use == "used"))


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    text = f"{value:.7g}" if isinstance(value, float) else str(value)
    return text if len(text) <= MAX_CELL_LENGTH else text[: MAX_CELL_LENGTH - 1] + "…"


def _pager(shown: range, count: int) -> list[Any]:
    if len(shown) == count:
        return []
    last_page = max(count - SHOWN_COLUMNS, 0)
    starts = {
        "First": 0,
        "Earlier": max(shown.start - SHOWN_COLUMNS, 0),
        "Later": min(shown.stop, last_page),
        "Last": last_page,
    }
    return [
        html.Span(f"Columns {shown.start + 1:,} to {shown.stop:,} of {count:,}", className="muted"),
        *(
            link(label, None, {FIRST_COLUMN: start + 1})
            for label, start in starts.items()
            if start != shown.start
        ),
    ]
