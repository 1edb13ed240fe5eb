"""What the Likelihood and Density pages share: the settings of a fit, and words about it."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from dash import html

from manifold_core.backend.densities.density_pictures import DensityPicture
from manifold_core.backend.densities.models import Means, Model, bounds_of_means
from manifold_core.backend.scales import MetricSpec
from manifold_core.land import MAX_FEATURES, Criterion, Estimator
from manifold_core.metrics import FAMILIES

from ..common.address import Changes, link
from ..common.controls import rebuilt_by
from ..common.export import python
from ..common.layout import statistic, workspace
from ..common.settings import Choice, Setting, Switch, View
from .data import DIMENSIONS, current_data, data_script, data_spec
from .model import METRIC, RHO, SIGMA, K, metric_spec, shown_axes

ESTIMATORS = {
    "maximum_likelihood": "Maximum likelihood",
    "riemannian": "Riemannian likelihood",
    "least_squares": "Least squares",
}


class Starts(Setting[Means | None]):
    """One point for each component, as `x,y;x,y`."""

    def parse(self, text: str, view: View) -> Means:
        try:
            means = np.array([mean.split(",") for mean in text.split(";")], dtype=float)
        except ValueError:
            means = np.empty(0)
        low, high = bounds_of_means(data_spec(view))
        if means.shape != (view[K], len(low)) or not ((low <= means) & (means <= high)).all():
            raise ValueError("it must be one point near the data for each component")
        return tuple(map(tuple, means.tolist()))

    def format(self, value: Means | None) -> str:
        return ";".join(",".join(map(repr, mean)) for mean in value or ())


ESTIMATOR = Choice(
    "estimator",
    "Estimator",
    default="maximum_likelihood",
    options=ESTIMATORS,
    group="fit",
    help="The paper maximises the Riemannian likelihood, then re-normalises.",
)
BACKGROUND = Switch(
    "background",
    "Background component",
    default=True,
    group="fit",
    help="A broad Student's t that takes the outliers. Only maximum likelihood has one.",
)
CRITERION = Choice(
    "criterion",
    "Choose σ by",
    default="held_out",
    options={"held_out": "Held-out", "train": "Training", "posterior": "Posterior"},
    help="Training is the paper's rule, and can overfit; the posterior adds a prior to it.",
)
# The likelihood has many optima in μ. With these in the URL, a model that was chosen by a click or
# a search is the same on every page, in a copied link and in an exported script.
MEANS = Starts(
    "means",
    "The starting means",
    default=None,
    group="fit",
    follows=("data", "model", "estimator", "background"),
)
COMPONENT = Choice(
    "component",
    "Component",
    default="1",
    options=lambda view: {str(number): str(number) for number in range(1, view[K] + 1)},
    follows=("data", "k"),
    help="The mean at which a slice or tangent space is taken.",
)


def current_model(view: View) -> Model:
    estimator = cast(Estimator, view[ESTIMATOR])
    return Model(metric_spec(view), view[K], estimator, view[BACKGROUND], means=view[MEANS])


def criterion_of(view: View) -> Criterion:
    return cast(Criterion, view[CRITERION])


def settings_of(model: Model) -> Changes:
    """The settings under which `current_model` has this metric and these components."""
    metric = model.metric
    scales: Changes = {METRIC: metric.family, SIGMA: metric.sigma, RHO: metric.rho}
    return {**scales, K: model.n_components, MEANS: model.means}


def metric_statistics(metric: MetricSpec) -> list[html.Span]:
    """The first numbers of a caption."""
    title = FAMILIES[metric.family].title
    values = {"Metric": title, "σ": f"{metric.sigma:g}", "ρ": f"{metric.rho:g}"}
    return [statistic(*pair) for pair in values.items()]


def axis_titles(view: View) -> list[str]:
    return [current_data(view).axis_names[axis] for axis in shown_axes(view)]


def plane_revision(view: View) -> str:
    """Zoom is kept for as long as this is the same."""
    return f"{data_spec(view).content_digest} {shown_axes(view)}"


def model_script(view: View, model: Model) -> str:
    """Lines of Python that end with the fitted `land`."""
    parameters = {name: value for name, value in model.parameters().items() if value is not None}
    arguments = "".join(f"    {name}=${name},\n" for name in parameters)
    fit = python(f"land = LAND(\n{arguments}).fit(X)", **parameters)
    return data_script(view) + "from manifold_core import LAND\n\n" + fit


def fit_warning(*pictures: DensityPicture) -> html.P | None:
    """For a caption, if a fit behind these pictures missed a tolerance."""
    words = []
    if not all(picture.is_normalised for picture in pictures):
        words.append(
            "The normaliser missed its tolerance, so the density may not integrate to 1. "
            "Try a larger σ or ρ."
        )
    if not all(picture.converged for picture in pictures):
        words.append("EM stopped before it converged. Try fewer components.")
    return html.P(" ".join(words), className="fit-warning") if words else None


def too_many_dimensions(view: View, title: str, question: str) -> html.Div | None:
    """The whole page, if the data has more dimensions than a LAND takes."""
    if (count := current_data(view).n_dimensions) <= MAX_FEATURES:
        return None
    ways = [
        link(
            f"Keep {MAX_FEATURES} dimensions",
            changes={DIMENSIONS: MAX_FEATURES},
            className="button primary",
        ),
        link(f"Geodesics in all {count}", "/geodesics", className="button"),
        link("Choose on the Data page", "/", className="button"),
    ]
    parts = [
        html.H2(f"A LAND takes at most {MAX_FEATURES} dimensions, and this data has {count}"),
        html.P(
            "Beyond that, its density cannot be normalised reliably. "
            "Geodesics and distances need no normaliser, and work as they are."
        ),
        html.Div(ways, className="ways-on"),
    ]
    stage = html.Section(parts, className="panel dimension-limit")
    return workspace(title, question, [rebuilt_by(DIMENSIONS)], stage)


def signed(value: float, digits: int = 2) -> str:
    return f"{value:,.{digits}f}".replace("-", "−")


def with_sampling_error(estimate: Mapping[Any, float] | pd.Series) -> str:
    """A `normaliser` and its `standard_error`, with no exponent below a million."""
    value, error = f"{estimate['normaliser']:.4g}", f"{estimate['standard_error']:.2g}"
    return f"{float(value):g} ± {float(error):g}"
