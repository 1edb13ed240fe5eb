"""The ways to bring data: a file, pasted text, or a drawing (assets/pages/drawing.js)."""

from typing import Any

from dash import html

from manifold_core.data import drawing, limits
from manifold_core.data.readers import FORMAT_NAMES

from ..figures.theme import CATEGORIES
from ..shared.upload import file_button, transfer_area

PIXELS_PER_UNIT = 400


def sources() -> html.Div:
    buttons = [
        file_button("Upload", "data/upload", class_name="button primary"),
        html.Button("Paste", value="paste", className="button"),
        html.Button("Draw", value="draw", className="button"),
    ]
    formats = f"Or drop a file here: {FORMAT_NAMES}, up to {limits.MAX_BYTES / 1e6:.0f} MB."
    return transfer_area(
        html.Div(buttons, className="row"), html.P(formats, className="help"), id="data-sources"
    )


def limits_note() -> html.P:
    return html.P(
        f"A table may have {limits.MAX_ROWS:,} rows, {limits.MAX_COLUMNS:,} columns and "
        f"{limits.MAX_CELLS:,} cells, and unpack to {limits.MAX_UNPACKED_BYTES / 1e6:.0f} MB.",
        className="help",
    )


def dialogs() -> list[html.Dialog]:
    named: dict[str, Any] = {"aria-label": "Pasted table"}
    text = html.Textarea(placeholder="x\ty\n0.1\t1.3\n0.4\t0.9", wrap="off", **named)
    return [
        _dialog("paste", "Paste a table", "Copy cells from a spreadsheet, or any text.", text),
        _dialog(
            "draw",
            "Draw a data set",
            "Drag to spray points. With a keyboard, the arrows move the brush and Space sprays.",
            *_drawing_sheet(),
        ),
    ]


def _dialog(name: str, title: str, advice: str, *children: Any) -> html.Dialog:
    actions = [
        html.Button("Cancel", value="close", className="button"),
        html.Button("Use this data", value=f"use-{name}", className="button primary"),
    ]
    label: dict[str, Any] = {"aria-label": title}
    return html.Dialog(
        transfer_area(
            html.H2(title),
            html.P(advice, className="help"),
            *children,
            html.Div(actions, className="row actions"),
        ),
        id=f"{name}-dialog",
        className="data-dialog",
        **label,
    )


def _drawing_sheet() -> list[Any]:
    def choice(label: Any, kind: str, value: object, pressed: bool, **more: Any) -> html.Button:
        marks: dict[str, Any] = {f"data-{kind}": value, "aria-pressed": str(pressed).lower()}
        return html.Button(label, **marks, **more)

    pens = [
        choice([html.Span(className="swatch"), name], "pen", n, n == 0, style={"--pen": colour})
        for n, (name, colour) in enumerate(zip(drawing.CLASSES, CATEGORIES, strict=False))
    ]
    widths = {"Fine": 20, "Medium": 45, "Broad": 90}
    brushes = [choice(name, "brush", radius, name == "Medium") for name, radius in widths.items()]
    tools = [
        html.Div([*pens, choice("Erase", "pen", "erase", False)], className="segments"),
        html.Div(brushes, className="segments"),
        html.Button("Undo", value="undo", className="button"),
        html.Button("Clear", value="clear", className="button"),
        html.Output(id="drawn-count", className="muted"),
    ]
    width, height = (round(side * PIXELS_PER_UNIT) for side in drawing.SHEET)
    marks: dict[str, Any] = {"aria-label": "Drawing sheet", "data-max": drawing.MAX_POINTS}
    sheet = html.Canvas(
        id="sheet", width=width, height=height, tabIndex=0, role="application", **marks
    )
    return [html.Div(tools, className="row"), sheet]
