"""Lessons on the likelihood against σ, and the exhibit that the LAND's experiments share."""

from collections.abc import Callable
from typing import Any

from dash import html

from manifold_core.backend.densities.density import picture
from manifold_core.backend.densities.density_pictures import Plane
from manifold_core.backend.densities.likelihood import Sweep, normaliser_check
from manifold_core.backend.scales import PAPER_FAMILY
from manifold_core.land import Criterion

from .. import likelihood
from ..common.address import Changes
from ..common.layout import statistic
from ..common.plot import Plot
from ..common.settings import Choice, View
from ..figures.theme import Figure, message_figure
from ..likelihood.beside import check_view, density_view
from ..likelihood.curves import curve_view
from ..likelihood.settings import ALL_FAMILIES, BESIDE, NAIVE, SWEEP, WINS, sweep_so_far
from ..shared.data import DATASET, SIZE
from ..shared.fitting import BACKGROUND, CRITERION, MEANS, criterion_of, current_model, signed
from ..shared.model import METRIC, SIGMA
from ..shared.verdicts import with_error
from .lesson import OF_LESSON, Exhibit, Formula, Lesson, Panel, own

FILLING = "The curve fills in as each σ is scored."
PAPER_ONLY: Changes = {METRIC: PAPER_FAMILY, ALL_FAMILIES: False, BACKGROUND: False, WINS: False}
SAMPLES: dict[str, Changes] = {
    "few": {SIZE: 40},
    "arc": {},
    "ones": {DATASET: "mnist_1"},
}

CHECKED = own(SIGMA, "normaliser_sigma", default=0.1, limits=(0.015, 1.8), overshoot=1)
RULE = own(CRITERION, "lesson_criterion", options={"held_out": "Held-out", "train": "Training"})
SAMPLE = Choice(
    "lesson_sample",
    "Data",
    default="arc",
    options={"arc": "Arc", "few": "Small arc", "ones": "MNIST 1"},
    **OF_LESSON,
)


def curve_panel(plot: Plot, describe: Callable[[View, Sweep], list[Any]]) -> Panel:
    """The Likelihood page's curves, with a caption of the lesson's own once they are whole."""

    def draw(view: View) -> tuple[Figure, Any]:
        if (found := sweep_so_far(view)) is None:
            return message_figure(FILLING), None
        figure, _ = curve_view(view, found)
        # A click would set the σ of the other pages.
        del figure["layout"]["meta"]
        return figure, describe(view, found) if found.is_complete else FILLING

    return Panel(plot, draw, likelihood.CURVE_PLOT)


def _peaks(view: View, found: Sweep) -> list[Any]:
    curve = found.first.curve
    row = curve.iloc[found.first.nearest_row(view[SIGMA])]
    peak, naive = (curve["sigma"][curve[name].idxmax()] for name in ("train", "naive"))
    values = [
        statistic("Re-normalised", signed(row["train"])),
        statistic("Naive", signed(row["naive"])),
    ]
    return [
        html.P(f"Mean training log-likelihood at σ = {row['sigma']:.3g}:"),
        html.P(values),
        html.P(f"The first peaks at σ = {peak:.3g}, and the naive one at σ = {naive:.3g}."),
    ]


def _choices(view: View, found: Sweep) -> list[Any]:
    lines = []
    rules: dict[Criterion, str] = {"held_out": "Held-out chooses", "train": "Training chooses"}
    for rule, name in rules.items():
        row = found.first.curve.iloc[found.first.sweep.best_row(rule)]
        held_out = with_error(row["held_out"], row["held_out_error"])
        scores = statistic("Training", signed(row["train"])), statistic("Held-out", held_out)
        lines += [html.P(f"{name} σ = {row['sigma']:.3g}:"), html.P(scores)]
    return lines


def _draw_normaliser(view: View) -> tuple[Figure, Any]:
    # One component on the arc is quick enough to follow the slider without a job.
    normaliser_check(current_model(view), 0)
    return check_view(view)


def best_settings(view: View) -> Changes:
    """The σ that the finished curve chooses, with the means that were found there."""
    if (found := SWEEP.result(view)) is None:
        return {}
    family = found.families[view[METRIC]]
    model = family.model_at(family.sweep.best_row(criterion_of(view)))
    return {SIGMA: model.metric.sigma, MEANS: model.means}


def _draw_best(view: View) -> tuple[Figure, Any]:
    found = sweep_so_far(view)
    if view[MEANS] is not None:
        picture(current_model(view), Plane())
        sigma, words = view[SIGMA], "Fitted to all the points."
    elif found is not None and view[METRIC] in found.families:
        sigma = found.first.curve["sigma"].iloc[found.first.sweep.best_row(criterion_of(view))]
        words = "A quick fit at the best σ so far."
    else:
        return density_view(view, None)[0], "The density follows the first score."
    figure, _ = density_view(view, None if view[MEANS] else (view[METRIC], sigma))
    return figure, html.P([statistic("σ", f"{sigma:.3g}"), words])


BEST = Panel(Plot("lesson-best", "The density at the chosen σ"), _draw_best, likelihood.SIDE_PLOT)
_CHOICE_PANELS = [curve_panel(Plot("lesson-curve", "Likelihood against σ"), _choices), BEST]


def choice_exhibit(data: Callable[[View], Changes], *controls: Choice) -> Exhibit:
    """The curve over σ for some `data`, beside the density at the σ that a rule picks."""
    return Exhibit(
        "/likelihood",
        _CHOICE_PANELS,
        [*controls, RULE],
        lambda view: {**PAPER_ONLY, **data(view), CRITERION: view[RULE]},
        SWEEP.work,
        best_settings,
    )


NORMALISING = Lesson(
    "normalising",
    "Likelihoods under different metrics need re-normalising",
    "LAND paper, Eq. 9 and 12, Fig. 4b",
    [
        "Why not choose the bandwidth σ of a locally adaptive normal distribution (LAND) by its "
        "likelihood? Because a density is mass *per unit of volume*, and each metric *M* brings "
        "its own unit. The same bell, *f* = exp(−½ *u*ᵀΣ⁻¹*u*), can be normalised in two ways:",
        Formula(
            r"\begin{aligned} C &= \int f(x)\,\sqrt{\det M_\sigma(x)}\;dx && \text{naive} \\"
            r"\tilde C &= \int f(x)\;dx && \text{re-normalised} \end{aligned}",
            "C is the integral of f against the volume of the metric. C tilde is its ordinary "
            "integral.",
        ),
        "The naive likelihood divides by *C*. A larger σ shrinks the metric everywhere, so *C* "
        "shrinks and that likelihood rises, whether or not the model got better. It is like "
        "growing taller by changing from feet to inches.",
        "Dividing by the second integral gives an ordinary density, which can be compared across "
        "σ and with any other model. That integral has no closed form. The paper estimates it by "
        "importance sampling, and checks the estimate against a grid, as the second plot does.",
    ],
    "Drag σ from 0.1 to the right end and read both likelihoods under the curve. The naive one "
    "rises steeply while the re-normalised one falls. By the naive one, you would pick the "
    "flattest metric on offer.",
    Exhibit(
        "/likelihood",
        [
            curve_panel(Plot("lesson-naive", "Two likelihoods"), _peaks),
            Panel(
                Plot("lesson-normaliser", "The normaliser at this σ"),
                _draw_normaliser,
                likelihood.SIDE_PLOT,
            ),
        ],
        [CHECKED],
        lambda view: {**PAPER_ONLY, SIGMA: view[CHECKED], NAIVE: True, BESIDE: "normaliser"},
        SWEEP.work,
    ),
)

CHOOSING = Lesson(
    "choosing",
    "The data can choose σ, and training data can mislead",
    "LAND paper, Fig. 4d to 4g",
    [
        "For a locally adaptive normal distribution (LAND), the metric's bandwidth σ is one more "
        "parameter to fit. Its likelihood curve has three regions. Too small, and the metric sees "
        "no shape. Too large, and it is flat, so mass spills off the data. In between lies the σ "
        "that the data supports.",
        "The paper scores each σ on the training points. But the metric is *built from* those "
        "points, and a small σ can lay a cheap path through each of them. A fair test uses points "
        "that neither the metric nor the fit has seen:",
        Formula(
            r"\hat\sigma = \arg\max_\sigma \; \frac1N \sum_{k=1}^{5} \sum_{n \in \text{fold } k}"
            r" \log p_\sigma^{(-k)}(x_n)",
            "The chosen sigma maximises the mean log density of each point, under a model that "
            "was built without that point's fold.",
        ),
        "Here *p*⁽⁻ᵏ⁾ is built without fold *k*. Of σ that tie within their numerical errors (the "
        "whiskers), the largest is chosen. The horizontal lines are Gaussian mixtures (GMM) and a "
        "kernel density estimate (KDE), scored on the same folds.",
    ],
    "On the arc's 300 points the two curves nearly coincide. Choose Small arc, which has 40: the "
    "training curve now runs above the held-out one, promising more than new points get, most of "
    "all at small σ. Then choose MNIST 1, and switch the rule to compare the densities.",
    choice_exhibit(lambda view: SAMPLES[view[SAMPLE]], SAMPLE),
)
