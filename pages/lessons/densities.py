"""Lessons on the LAND and its mean."""

from dataclasses import replace
from typing import Any

from dash import html

from manifold_core.backend.densities.density import Study, details, picture
from manifold_core.backend.densities.density_pictures import Plane
from manifold_core.backend.lessons import gap_to_data

from .. import density
from ..common.layout import statistic
from ..common.plot import Plot
from ..common.settings import View
from ..density.caption import notes
from ..density.scene import DensityScene
from ..density.settings import LINES, SHOW, STUDY, baseline_of, model_of
from ..shared.fitting import BACKGROUND, ESTIMATOR, ESTIMATORS
from ..shared.model import SIGMA
from .lesson import Exhibit, Formula, Lesson, Panel, own

SCORING = "Scoring it on held-out points…"

WIDTH = own(SIGMA, "normal_sigma", default=0.08, limits=(0.03, 2), overshoot=1)
SPACE = own(SHOW, "normal_show", options={"density": "Data space", "tangent": "Tangent space"})
MEAN_WIDTH = own(SIGMA, "mean_sigma", default=0.3, limits=(0.05, 0.4), overshoot=1)
MEASURE = own(
    ESTIMATOR,
    "mean_estimator",
    label="Likelihood",
    options={"maximum_likelihood": "Ordinary", "riemannian": "Riemannian"},
)


def _scene(view: View) -> DensityScene:
    """One component on the arc is quick to fit, so only the held-out scores wait for the job."""
    if (whole := STUDY.result(view)) is not None:
        return DensityScene(view, whole)
    model = model_of(view)
    models = [model, replace(model, estimator="least_squares")] if baseline_of(view) else [model]
    pictures = {str(each.estimator): picture(each, Plane()) for each in models}
    return DensityScene(view, Study(pictures, details(model)))


def _draw_density(view: View) -> tuple[Any, Any]:
    scene = _scene(view)
    return scene.figure(), [html.P(notes(scene)), html.P(scene.verdict() or SCORING)]


def _draw_means(view: View) -> tuple[Any, Any]:
    scene = _scene(view)
    gaps = [
        statistic(ESTIMATORS[name], f"{gap_to_data(scene.model.data, each.means[0]):.3f}")
        for name, each in scene.pictures.items()
    ]
    first = html.P(["From the mean to the nearest point: ", *gaps])
    return scene.figure(), [first, html.P(scene.verdict() or SCORING)]


NORMAL = Lesson(
    "normal",
    "A normal distribution can bend too",
    "LAND paper, Fig. 2",
    [
        "A Gaussian asks of each point: how far is it from the mean, and in what direction? It "
        "answers with the straight arrow *x* − μ, so its contours are ellipses whatever the data.",
        "Keep the question and change the arrow. Let Log point the way the geodesic from μ to "
        "*x* sets out, and be as long as that geodesic:",
        Formula(
            r"\begin{gathered} p(x) \propto \exp\big(-\tfrac12\, u^\top \Sigma^{-1} u\big)"
            r"\\ u = \sqrt{M(\mu)}\;\operatorname{Log}_\mu(x) \end{gathered}",
            "p of x is proportional to the exponential of minus one half u transposed Sigma "
            "inverse u, where u is the logarithm map of x at mu, in normal coordinates.",
        ),
        "This is the **locally adaptive normal distribution**, or LAND. It still has one mean and "
        "one covariance. All of the bending comes from the metric.",
        "That is economy, not a promise to win. A mixture of several Gaussians can also follow an "
        "arc, and the line under the plot says which predicts new points better.",
    ],
    "Choose Tangent space, which draws each point at its *u*. The arc straightens, and the bent "
    "contours become ellipses. Then go back and drag σ to the right end: the metric flattens, and "
    "the LAND turns into something close to a plain Gaussian.",
    Exhibit(
        "/density",
        [Panel(Plot("lesson-density", "One LAND on the arc"), _draw_density, density.PLOT)],
        [WIDTH, SPACE],
        lambda view: {SIGMA: view[WIDTH], SHOW: view[SPACE], LINES: "geodesic", BACKGROUND: False},
        STUDY.work,
    ),
)

MEAN = Lesson(
    "mean",
    "The least-squares mean can leave the data",
    "LAND paper, Fig. 3",
    [
        "For a Gaussian, the most likely mean is the point with the least squared distance to the "
        "data. It is tempting to fit a locally adaptive normal distribution (LAND) the same way, "
        "with geodesic distances *d*:",
        Formula(
            r"\begin{aligned} \mu_{\text{LS}} &= \arg\min_\mu \sum_n d(\mu, x_n)^2 \\"
            r"\mu_{\text{ML}} &= \arg\min_\mu \sum_n \tfrac12\, u_n^\top \Sigma^{-1} u_n"
            r" + N \log C(\mu, \Sigma) \end{aligned}",
            "The least-squares mean minimises the sum of squared geodesic distances. The "
            "maximum-likelihood mean minimises half the sum of squared Mahalanobis distances plus "
            "N times the log of the normaliser.",
        ),
        "In flat space the two agree, because the normaliser *C* does not depend on μ. On a "
        "learned metric it does. The likelihood charges for mass that is spent where there is no "
        "data, and least squares does not.",
        "So once geodesics cut the corner, the least-squares mean slides inside the bend, and "
        "takes the peak of the density with it. The most likely mean need not be central: here it "
        "can move to a tip of the arc, or just past it, from where one ridge covers the data best.",
    ],
    "Drag σ down to 0.08: both means lie on the arc. Raise it again, and watch the least-squares "
    "mean sink into the gap. Then choose the Riemannian likelihood, which is taken under the "
    "metric's own volume. The paper prefers it to least squares, but here its mean sinks too.",
    Exhibit(
        "/density",
        [Panel(Plot("lesson-means", "Two estimates on one metric"), _draw_means, density.PLOT)],
        [MEAN_WIDTH, MEASURE],
        lambda view: {
            SIGMA: view[MEAN_WIDTH],
            SHOW: "least_squares",
            ESTIMATOR: view[MEASURE],
            BACKGROUND: False,
        },
        STUDY.work,
    ),
)
