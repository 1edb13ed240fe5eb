"""Short lessons to explore, and the published experiments rebuilt; see also lessons.js."""

import json
from typing import Any

from dash import Output, dcc, html

from manifold_core.data.examples import EXAMPLES

from ..common.address import link
from ..common.live import Live
from ..common.registry import PAGES, register_page
from ..common.settings import View
from . import gallery
from .catalogue import GALLERY, HEADINGS, ITEMS, JOB, LESSON, LESSONS, exhibit_of
from .lesson import Experiment, Formula, Lesson
from .stage import stage

ONWARD, MEASURED = "lesson-onward", "lesson-measured"
LIVE_ONWARD = Live(ONWARD, LESSON, "lessons")
LIVE_MEASURED = Live(MEASURED, LESSON, "lessons")


@register_page("/lessons", "Lessons", order=60)
def layout(view: View) -> html.Div:
    key = view[LESSON]
    if key == GALLERY:
        introduction = html.P(
            "One click runs an experiment on this machine, with the code behind the other pages. "
            "Every measured number comes from that run, whether or not it agrees with the paper."
        )
        heading = html.Div([html.H1(HEADINGS[key]), introduction])
        top = html.Header([_steps(key), heading])
        return html.Div([top, gallery.cards(view)], className="lesson-gallery")
    item = ITEMS[key]
    text: list[Any]
    if isinstance(item, Lesson):
        text, right = [*_prose(item), _onward(view)], stage(item.exhibit, view)
    elif file := gallery.missing_file(item):
        text, right = _report(item, "Nothing yet."), gallery.download_prompt(item, file)
    else:
        measured = LIVE_MEASURED.region(view, html.Div(id=MEASURED, role="status"))
        text, right = [*_report(item, measured), _onward(view)], stage(item.exhibit, view)
    heading = html.Div([html.H1(item.heading), html.P(item.source, className="muted")])
    article = html.Article([_steps(key), heading, *text], className="sidebar lesson-text")
    return html.Div([article, right], className="workspace lesson")


def _steps(key: str) -> html.Nav:
    keys = list(HEADINGS)
    place = keys.index(key)

    def step(text: str, target: str, **attributes: Any) -> html.A:
        return link(text, None, {LESSON: target}, title=HEADINGS[target], **attributes)

    def turn(name: str, arrow: str, offset: int) -> Any:
        if not 0 <= place + offset < len(keys):
            return html.Span()
        marks = {
            "aria-label": name,
            "aria-keyshortcuts": "ArrowRight" if offset > 0 else "ArrowLeft",
        }
        return step(arrow, keys[place + offset], **marks)

    names = {lesson.key: str(number) for number, lesson in enumerate(LESSONS, 1)}
    current = key if key in names else GALLERY
    steps = [
        step(text, target, **{"aria-current": "step" if target == current else "false"})
        for target, text in (names | {GALLERY: "Gallery"}).items()
    ]
    about: dict[str, Any] = {"aria-label": "Lessons", "data-order": json.dumps(keys)}
    ends = turn("Previous", "←", -1), turn("Next", "→", 1)
    return html.Nav([ends[0], *steps, ends[1]], className="lesson-steps", **about)


def _prose(lesson: Lesson) -> list[Any]:
    parts = [_formula(p) if isinstance(p, Formula) else dcc.Markdown(p) for p in lesson.text]
    return [*parts, dcc.Markdown(f"**Try it.** {lesson.to_try}", className="note")]


def _formula(formula: Formula) -> html.Div:
    """The typeset drawing has no words of its own for a screen reader."""
    spoken: dict[str, Any] = {"aria-label": formula.spoken}
    drawing = dcc.Markdown(f"$$\n{formula.tex}\n$$", mathjax=True)
    return html.Div(drawing, className="formula", role="math", **spoken)


def _report(experiment: Experiment, measured: Any) -> list[Any]:
    credit = EXAMPLES[experiment.dataset].facts.credit
    return [
        html.Section([html.H2("What the authors reported"), html.P(experiment.reported)]),
        html.Section([html.H2("What we measure"), measured], className="note lesson-measured"),
        html.Section([html.H2("How our run differs"), html.P(experiment.setup)]),
        html.P(f"Data: {credit}.", className="muted", hidden=not credit),
    ]


def _onward(view: View) -> html.Div:
    return LIVE_ONWARD.region(view, html.Div(id=ONWARD, className="lesson-onward"))


@LIVE_ONWARD.callback(Output(ONWARD, "children"), JOB.tick)
def link_onward(view: View, _tick: object) -> html.A:
    exhibit = exhibit_of(view)
    words = f"Open this on the {PAGES[exhibit.path].title} page"
    return link(words, exhibit.path, exhibit.settings(view), fresh=True, className="button")


@LIVE_MEASURED.callback(Output(MEASURED, "children"), JOB.tick)
def show_findings(view: View, _tick: object) -> list[html.P]:
    item = ITEMS.get(view[LESSON])
    found = item.findings(item.exhibit.view(view)) if isinstance(item, Experiment) else None
    return [html.P(text) for text in found or ["The findings appear when the computation ends."]]
