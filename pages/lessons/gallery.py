"""The gallery's cards, and what stands in for an experiment whose data is yet to be fetched."""

from pathlib import Path
from typing import Any

from dash import Output, get_asset_url, html

from manifold_core.data.examples import PUBLISHED
from manifold_core.data.examples.download import RemoteFile

from ..common.address import link
from ..common.live import Live
from ..common.settings import View
from ..shared.upload import transfer_area
from .catalogue import LESSON
from .experiments import EXPERIMENTS
from .lesson import Experiment

LIVE = Live("lesson-gallery", LESSON)


def missing_file(experiment: Experiment) -> RemoteFile | None:
    """The file that must be downloaded first, if any."""
    example = PUBLISHED.get(experiment.dataset)
    if example is None or isinstance(example.file, Path) or example.file.local():
        return None
    return example.file


def cards(view: View) -> html.Div:
    return LIVE.region(view, html.Div(list(map(_card, EXPERIMENTS)), className="lesson-cards"))


def download_prompt(experiment: Experiment, file: RemoteFile) -> html.Div:
    offline = (
        f"With no network, copy {file.name} from a machine that has it into a folder, and start "
        "the dashboard with the environment variable MANIFOLD_EXPLORER_EXAMPLES set to that folder."
    )
    parts = [
        html.H2("This experiment needs its data"),
        html.P("It is downloaded once, and then works offline."),
        _download_button(experiment, file),
        html.P(offline, className="muted"),
    ]
    return html.Div(html.Section(parts, className="panel lesson-download"), className="stage")


def _download_button(experiment: Experiment, file: RemoteFile) -> html.Div:
    marks: dict[str, Any] = {"data-fetch": experiment.dataset, "data-opens": experiment.key}
    label = f"Download {file.size / 1e6:.1f} MB and rebuild"
    return transfer_area(html.Button(label, className="button primary", **marks))


def _card(experiment: Experiment) -> html.Section:
    about: dict[str, Any] = {"aria-label": f"Rebuild: {experiment.heading}"}
    action: Any = link(
        "Rebuild", None, {LESSON: experiment.key}, className="button primary", **about
    )
    if file := missing_file(experiment):
        action = _download_button(experiment, file)
    head = [
        html.Img(src=get_asset_url(f"thumbnails/{experiment.dataset}.png"), alt=""),
        html.Div([html.H2(experiment.heading), html.P(experiment.source, className="muted")]),
        action,
    ]
    return html.Section(
        [
            html.Div(head, className="lesson-card-head"),
            html.P([html.Strong("Reported. "), experiment.reported]),
            html.P([html.Strong("Measured. "), html.Span(id=_measured(experiment))]),
        ],
        className="panel",
    )


def _measured(experiment: Experiment) -> str:
    return f"measured-{experiment.key}"


@LIVE.callback(*(Output(_measured(experiment), "children") for experiment in EXPERIMENTS))
def show_findings(view: View) -> list[Any]:
    """What has been rebuilt already. This computes nothing, and downloads nothing."""
    found = [
        None if missing_file(each) else each.findings(each.exhibit.view(View()))
        for each in EXPERIMENTS
    ]
    waiting = html.Span("Not yet: rebuild it, and the result is kept here.", className="unmeasured")
    return [" ".join(sentences) if sentences else waiting for sentences in found]
