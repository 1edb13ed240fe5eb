"""The lesson on choosing among families of metrics."""

from typing import Any

from dash import html

from manifold_core.backend.densities.likelihood import Sweep
from manifold_core.metrics import FAMILIES, DensityMetric

from ..common.plot import Plot
from ..common.settings import Choice, View
from ..likelihood.curves import family_verdict, ranked
from ..likelihood.settings import SWEEP, WINS
from ..shared.data import DATASET, SIZE
from ..shared.model import METRIC
from ..shared.verdicts import verdict
from .curves import BEST, best_settings, curve_panel
from .lesson import OF_LESSON, Exhibit, Formula, Lesson

SHAPE = Choice(
    "family_data",
    "Data",
    default="spiral",
    options={"spiral": "Spiral", "gaussian": "Gaussian"},
    **OF_LESSON,
)
SHOWN = Choice(
    "family_metric",
    "Metric",
    default=DensityMetric.name,
    options={name: family.title for name, family in FAMILIES.items()},
    **OF_LESSON,
)


def _verdicts(view: View, found: Sweep) -> list[Any]:
    best = ranked(found, "held_out")[0].best_scores("held_out")
    baselines = verdict(best, found.references, "Its LAND") if found.references else None
    return [html.P(html.Strong(family_verdict(found))), html.P(baselines)]


FAMILY = Lesson(
    "family",
    "The metric is a choice, and likelihood can make it",
    "Beyond the papers",
    [
        "The **local variance** metric of the first lesson is one way to make empty space costly. "
        "The **density** metric is another. It lets a path travel at a speed *v* that rises with "
        "a kernel density estimate (KDE) of the data, and measures the time that it takes:",
        Formula(
            r"M(x) = \frac{I}{v\big(\hat p_\sigma(x)\big)^2}",
            "M of x is the identity over the square of the speed, which is a function of the "
            "density estimate at x.",
        ),
        "Their lengths have different units, so no length can say which is right. But each gives a "
        "locally adaptive normal distribution (LAND) that integrates to 1 over the same plane. "
        "Score both on the same held-out points, each at its best σ, and the **likelihood** "
        "decides. A lead within two standard errors is a tie.",
        "It picks the best of what it is offered, and no more. The horizontal lines are Gaussian "
        "mixtures (GMM) and the KDE itself, which may predict better than either LAND.",
    ],
    "On the spiral the density metric wins. Switch the metric, and see which density keeps to the "
    "arm. Then choose Gaussian: with no shape to follow, the two metrics tie, and neither beats a "
    "plain Gaussian.",
    Exhibit(
        "/likelihood",
        [curve_panel(Plot("lesson-families", "Two metrics on the same folds"), _verdicts), BEST],
        [SHAPE, SHOWN],
        lambda view: {DATASET: view[SHAPE], SIZE: 300, METRIC: view[SHOWN], WINS: False},
        SWEEP.work,
        best_settings,
    ),
)
