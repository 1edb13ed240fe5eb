"""The Analysis page's settings, its two jobs, and the choices that it hands to the other pages."""

from typing import Any

from manifold_core.analysis import Analysis
from manifold_core.analysis.findings import percent
from manifold_core.analysis.result import FALSE_ALARM_RATE
from manifold_core.backend import analyses
from manifold_core.backend.analyses import AnalysisSpec, StoredKey
from manifold_core.backend.storage import saved_analyses

from ..common.jobs import Job
from ..common.settings import Choice, Setting, View
from ..density.settings import ALL_COLUMNS, MAX_CLUSTERS, N_CLUSTERS
from ..shared.data import (
    COLUMNS,
    DATASET,
    DIMENSIONS,
    METHOD,
    SCALING,
    TRIM,
    UploadKey,
    source_spec,
    source_table,
)
from ..shared.model import METRIC, RHO, SIGMA, K

_RATES = (0.001, 0.005, FALSE_ALARM_RATE, 0.05, 0.1)
_PREPARATION: dict[str, Setting[Any]] = {
    "columns": COLUMNS,
    "method": METHOD,
    "scaling": SCALING,
    "n_dimensions": DIMENSIONS,
    "trim": TRIM,
}
MODEL = (METRIC, SIGMA, RHO, K)


def _default_rate(view: View) -> str:
    saved = saved_analyses.load(view[DATASET])
    return str(saved.false_alarm_rate if saved else FALSE_ALARM_RATE)


def _rate_options(view: View) -> dict[str, str]:
    return {str(rate): percent(rate) for rate in sorted({*_RATES, float(_default_rate(view))})}


def _label_options(view: View) -> dict[str, str]:
    return {name: name for name in source_table(view).names("label")}


CLUSTERS = Choice(
    "n_clusters",
    "Number of clusters",
    default="auto",
    options={"auto": "Automatic"} | {str(n): str(n) for n in range(1, MAX_CLUSTERS + 1)},
    group="analysis",
    follows=("dataset",),
)
RATE = Choice(
    "false_alarms",
    "False-alarm rate",
    default=_default_rate,
    options=_rate_options,
    help="The share of ordinary rows that get flagged.",
    group="analysis",
    follows=("dataset",),
)
LABEL = Choice(
    "cross_with",
    "Cross-table with",
    default=lambda view: next(iter(_label_options(view)), ""),
    options=_label_options,
    group="analysis",
    follows=("dataset",),
)
NEW_ROWS = UploadKey(
    "scored", "The file of new rows", default="", group="analysis", follows=("dataset",)
)


def source(view: View) -> AnalysisSpec | StoredKey:
    """Which analysis these settings name."""
    read = {
        name: view[setting]
        for name, setting in _PREPARATION.items()
        if setting.name in view.address
    }
    given = {
        name: value for name, value in read.items() if _PREPARATION[name].name not in view.problems
    }
    count = view[CLUSTERS]
    return analyses.plan(source_spec(view), given, "auto" if count == "auto" else int(count))


def finished(view: View) -> Analysis | None:
    found = analyses.finished(source(view))
    return found and found.with_false_alarm_rate(float(view[RATE]))


def so_far(view: View) -> Analysis | None:
    """The analysis, or as much of it as its job has published."""
    if found := finished(view):
        return found
    found = JOB.partial(view)
    return found and found.with_false_alarm_rate(float(view[RATE]))


def ready(view: View) -> Analysis:
    if found := finished(view):
        return found
    raise ValueError("The analysis is not finished. Wait for it on the Analysis page.")


def adopted(view: View, analysis: Analysis) -> dict[Setting[Any], Any]:
    """The settings with which the other pages show the analysis's points, clusters and metric."""
    named, selection = source(view), analysis.fit.selection
    if isinstance(named, StoredKey):
        fields = analyses.choices_of(analysis, source_table(view))
    else:
        fields = {name: getattr(named.data, name) for name in _PREPARATION}
        fields["trim"] = view[TRIM] if TRIM.name in view.address else fields["trim"] or None
    changes = {_PREPARATION[name]: value for name, value in fields.items() if value is not None}
    # A number that was found is not handed on: given to the resamples, it changes the stability.
    count = analysis.fit.clusters.count
    is_given = analysis.choices.clusters_given and count <= MAX_CLUSTERS
    changes |= {N_CLUSTERS: str(count) if is_given else "auto", ALL_COLUMNS: True}
    if selection is None:
        return changes
    values = selection.metric, selection.sigma, selection.rho, selection.n_components
    return changes | dict(zip(MODEL, values, strict=True))


JOB = Job("analysis", lambda view: analyses.work(source(view)), label="Analysis")
SCORING = Job(
    "scoring",
    lambda view: (
        analyses.scored.call(source(view), StoredKey(view[NEW_ROWS])) if view[NEW_ROWS] else None
    ),
    label="New rows",
)
