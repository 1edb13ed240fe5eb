"""The families' curves over σ, and what they say."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from dash import html

from manifold_core.backend.densities.likelihood import FamilyCurve, Sweep
from manifold_core.backend.scales import scales_of
from manifold_core.folds import compare
from manifold_core.land import Criterion
from manifold_core.metrics import FAMILIES

from ..common.address import link
from ..common.layout import statistic
from ..common.settings import View
from ..figures.likelihood import REFERENCES, baselines_figure, curve_figure
from ..figures.theme import Figure, message_figure
from ..shared.data import current_data, data_spec
from ..shared.fitting import criterion_of, settings_of, signed
from ..shared.model import METRIC, SIGMA
from ..shared.verdicts import margin, sample_caveat, verdict
from .settings import ALL_FAMILIES, EXTRAS, NAIVE, SWEEP

WHY_NAIVE = (
    "The naive likelihood misleads: it is a density per unit of the metric's own volume, which "
    "changes with σ, so its values cannot be compared."
)


def waiting_view(view: View) -> tuple[Figure, list[Any]]:
    """Before any σ is scored: the baselines, if they are known."""
    found = SWEEP.so_far(view)
    if found is None or found.references is None:
        return message_figure("The curve fills in as each σ is scored."), []
    levels = {name: score.mean for name, score in found.references.items()}
    numbers = [statistic(REFERENCES[name][0], signed(level)) for name, level in levels.items()]
    words = (
        "These are the scores to beat: Gaussian mixtures (GMM) and a kernel density estimate "
        "(KDE). The curve fills in as each σ is scored, which above 2-D takes seconds or more."
    )
    figure = baselines_figure(levels, _span(view, [view[METRIC]]))
    return figure, [html.P(numbers), html.P(words)]


def curve_view(view: View, found: Sweep) -> tuple[Figure, list[Any]]:
    criterion, families = criterion_of(view), list(found.families.values())
    figure = curve_figure(
        [_with_best(family, criterion) for family in families],
        {name: score.mean for name, score in (found.references or {}).items()},
        criterion=criterion,
        extras=[name for name, switch in EXTRAS.items() if view[switch]],
        current=view[SIGMA],
        span=_span(view, found.families),
        is_complete=found.first.is_complete,
        by_family=view[ALL_FAMILIES],
        revision=data_spec(view).content_digest,
        meta={"picks": [_picks(family) for family in families]},
    )
    return figure, _caption(view, found)


def ranked(found: Sweep, criterion: Criterion) -> list[FamilyCurve]:
    """The families by their held-out likelihood at the σ that `criterion` picks, best first."""
    return sorted(found.families.values(), key=lambda each: -each.best_scores(criterion).mean)


def family_verdict(found: Sweep, criterion: Criterion = "held_out") -> str:
    """The best family against the next."""
    best, *others = ranked(found, criterion)
    if not others:
        return ""
    lead = compare(best.best_scores(criterion), others[0].best_scores(criterion))
    return f"The {_name(best)} metric {margin(lead, f'the {_name(others[0])} metric')}."


def _span(view: View, shown: Iterable[str]) -> tuple[float, float]:
    """The range of σ that the curves will come to cover."""
    names = FAMILIES if view[ALL_FAMILIES] else shown
    ends = [end for name in names for end in scales_of(data_spec(view), name).sigma_range]
    return min(ends), max(ends)


def _name(family: FamilyCurve) -> str:
    return FAMILIES[family.spec.family].title.lower()


def _with_best(family: FamilyCurve, criterion: Criterion) -> pd.DataFrame:
    curve = family.curve.copy(deep=False)
    curve.attrs["best_sigma"] = curve["sigma"].iloc[family.sweep.best_row(criterion)]
    return curve


def _picks(family: FamilyCurve) -> list[dict[str, str]]:
    """For assets/pages/likelihood.js: what a click on each σ puts in the URL."""
    choices = (settings_of(family.model_at(row)) for row in range(len(family.curve)))
    return [{s.name: s.format(value) for s, value in each.items()} for each in choices]


def _caption(view: View, found: Sweep) -> list[Any]:
    criterion = criterion_of(view)
    best = ranked(found, criterion)[0]
    row = best.sweep.best_row(criterion)
    model, score = best.model_at(row), best.curve.iloc[row]
    choice = f"{_name(best)} metric, σ = {model.metric.sigma:g}"
    answer = [
        statistic("Best" if found.is_complete else "Best so far", choice),
        link("Use it", None, settings_of(model)),
    ]
    errors = (
        f"Held-out {signed(score['held_out'])}, ± {score['held_out_error']:.3f} between folds "
        f"(band) and ± {score['numerical_error']:.3f} numerical (whiskers). This σ wins "
        f"{score['wins']:.0%} of resamples."
    )
    notes = []
    if found.is_complete:
        notes = _findings(view, found, best)
    elif found.references is not None:
        notes = [verdict(best.best_scores(criterion), found.references, "So far, its LAND")]
    notes += [WHY_NAIVE] * view[NAIVE]
    return [html.P(answer), html.P(" ".join(filter(None, notes))), html.P(errors)]


def _findings(view: View, found: Sweep, best: FamilyCurve) -> list[str]:
    criterion = criterion_of(view)
    score, notes = best.best_scores(criterion), [family_verdict(found, criterion)]
    if found.references is not None:
        notes.append(verdict(score, found.references, "Its LAND" if notes[0] else "This LAND"))
    if all(compare(score, other).verdict == "tie" for other in best.sweep.held_out):
        notes.append("Every σ ties with the best: at this ρ, σ hardly matters.")
    elif best.is_best_at_edge(criterion):
        notes.append("The best σ is at the end of a widened range, so the data does not fix it.")
    return [*notes, sample_caveat(score, len(current_data(view).points))]
