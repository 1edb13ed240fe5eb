"""Lessons on the likelihood against σ, and the exhibit that the LAND's experiments share."""

from collections.abc import Callable
from typing import Any

from dash import html

from manifold_core.backend.density import picture
from manifold_core.backend.density_pictures import Plane
from manifold_core.backend.likelihood import Sweep, normaliser_check
from manifold_core.backend.scales import PAPER_FAMILY
from manifold_core.land import Criterion

from .. import likelihood
from ..common.address import Changes
from ..common.data import DATASET, SIZE
from ..common.fitting import BACKGROUND, CRITERION, MEANS, criterion_of, current_model, signed
from ..common.layout import statistic
from ..common.model import METRIC, SIGMA
from ..common.plot import Plot
from ..common.settings import Choice, View
from ..common.verdicts import with_error
from ..figures.theme import Figure, message_figure
from ..likelihood.beside import check_view, density_view
from ..likelihood.curves import curve_view
from ..likelihood.settings import ALL_FAMILIES, BESIDE, NAIVE, SWEEP, WINS, sweep_so_far
from .lesson import OF_LESSON, Exhibit, Formula, Lesson, Panel, own

FILLING = "The curve fills in as each σ is scored."
PAPER_ONLY: Changes = {METRIC: PAPER_FAMILY, ALL_FAMILIES: False, BACKGROUND: False, WINS: False}
SAMPLES: dict[str, Changes] = {
    "few": {SIZE: 40},
    "arc": {},
    "ones": {DATASET: "mnist_1"},
}

CHECKED = own(SIGMA, "normaliser_sigma", default=0.1, limits=(0.015, 1.8), reach=1)
RULE = own(CRITERION, "lesson_criterion", options={"held_out": "Held-out", "train": "Training"})
SAMPLE = Choice(
    "lesson_sample",
    "Data",
    default="arc",
    options={"arc": "Arc", "few": "Small arc", "ones": "MNIST 1"},
    **OF_LESSON,
)


def _curve(describe: Callable[[View, Sweep], list[Any]]) -> Callable[[View], tuple[Figure, Any]]:
    def draw(view: View) -> tuple[Figure, Any]:
        if (found := sweep_so_far(view)) is None:
            return message_figure(FILLING), None
        figure, _ = curve_view(view, found)
        # A click would set the σ of the other pages.
        del figure["layout"]["meta"]
        return figure, describe(view, found) if found.is_complete else FILLING

    return draw


def _peaks(view: View, found: Sweep) -> list[Any]:
    curve = found.first.curve
    row = curve.iloc[found.first.nearest_row(view[SIGMA])]
    peak, naive = (curve["sigma"][curve[name].idxmax()] for name in ("train", "naive"))
    values = [statistic("Eq. 12", signed(row["train"])), statistic("Eq. 9", signed(row["naive"]))]
    return [
        html.P([f"Training points at σ = {row['sigma']:.3g}: ", *values]),
        html.P(f"Eq. 12 is highest at σ = {peak:.3g}, and the naive Eq. 9 at σ = {naive:.3g}."),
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


def _best(view: View) -> Changes:
    if (found := SWEEP.result(view)) is None:
        return {}
    model = found.first.model_at(found.first.sweep.best_row(criterion_of(view)))
    return {SIGMA: model.metric.sigma, MEANS: model.means}


def _draw_best(view: View) -> tuple[Figure, Any]:
    found = sweep_so_far(view)
    if view[MEANS] is not None:
        picture(current_model(view), Plane())
        sigma, words = view[SIGMA], "Fitted to all the points."
    elif found is not None:
        sigma = found.first.curve["sigma"].iloc[found.first.sweep.best_row(criterion_of(view))]
        words = "A quick fit at the best σ so far."
    else:
        return density_view(view, None)[0], "The density follows the first score."
    figure, _ = density_view(view, None if view[MEANS] else (view[METRIC], sigma))
    return figure, html.P([statistic("σ", f"{sigma:.3g}"), words])


_CHOICE_PANELS = [
    Panel(Plot("lesson-curve", "Likelihood against σ"), _curve(_choices), likelihood.CURVE_PLOT),
    Panel(Plot("lesson-best", "The density at the chosen σ"), _draw_best, likelihood.SIDE_PLOT),
]


def choice_exhibit(data: Callable[[View], Changes], *controls: Choice) -> Exhibit:
    """The curve over σ for some `data`, beside the density at the σ that a rule picks."""
    return Exhibit(
        "/likelihood",
        _CHOICE_PANELS,
        [*controls, RULE],
        lambda view: {**PAPER_ONLY, **data(view), CRITERION: view[RULE]},
        SWEEP.work,
        _best,
    )


NORMALISING = Lesson(
    "normalising",
    "Likelihoods under different metrics need re-normalising",
    "LAND paper, Eq. 9 and 12, Fig. 4b",
    [
        "To choose σ, why not take the one with the highest likelihood? Because a density is mass "
        "*per unit of volume*, and each metric brings its own unit. The same bell, "
        "*f* = exp(−½ *u*ᵀΣ⁻¹*u*), can be normalised in two ways:",
        Formula(
            r"\begin{aligned} C &= \int f(x)\,\sqrt{\det M_\sigma(x)}\;dx && \text{for Eq. 9} \\"
            r"\tilde C &= \int f(x)\;dx && \text{Eq. 12} \end{aligned}",
            "C is the integral of f against the volume of the metric. C tilde is its ordinary "
            "integral.",
        ),
        "The likelihood of Eq. 9 divides by *C*. A larger σ shrinks the metric everywhere, so *C* "
        "shrinks and that likelihood rises, whether or not the model got better. It is like "
        "growing taller by changing from feet to inches.",
        "Dividing by the second integral gives an ordinary density, which can be compared across "
        "σ and with any other model. That integral has no closed form. The paper estimates it by "
        "importance sampling, and checks the estimate against a grid, as the second plot does.",
    ],
    "Drag σ from 0.1 to the right end and read both likelihoods under the curve. The naive one "
    "gains several nats a point while the re-normalised one loses. Left to Eq. 9, you would pick "
    "the flattest metric on offer.",
    Exhibit(
        "/likelihood",
        [
            Panel(Plot("lesson-naive", "Two likelihoods"), _curve(_peaks), likelihood.CURVE_PLOT),
            Panel(
                Plot("lesson-normaliser", "Estimating Eq. 12 at this σ"),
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
        "Once likelihoods are comparable, σ is one more parameter to fit. Its curve has three "
        "regions. Too small, and the metric sees no shape. Too large, and it is flat, so mass "
        "spills off the data. In between lies the σ that the data supports.",
        "The paper scores each σ on the training points. But the metric is *built from* those "
        "points, and a small σ can lay a cheap path through each of them. A fair test uses points "
        "that neither the metric nor the fit has seen:",
        Formula(
            r"\hat\sigma = \arg\max_\sigma \; \frac1N \sum_{k=1}^{5} \sum_{n \in \text{fold } k}"
            r" \log p_\sigma^{(-k)}(x_n)",
            "The chosen sigma maximises the mean log density of each point, under a model that "
            "was built without that point's fold.",
        ),
        "Here *p*⁽⁻ᵏ⁾ is built without fold *k*. The level lines are simpler models, scored on "
        "the same folds. Where one lies above the peak, it beats this LAND at every σ.",
    ],
    "On the arc's 300 points the two curves nearly coincide. Choose Small arc, which has 40: the "
    "training curve now runs above the held-out one, promising more than new points get. Then "
    "choose MNIST 1, and switch between the two rules to compare the densities that they pick.",
    choice_exhibit(lambda view: SAMPLES[view[SAMPLE]], SAMPLE),
)
