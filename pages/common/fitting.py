"""What the Likelihood and Density pages share: the model in the address, and words about it."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from dash import html

from manifold_core.backend.models import Means, Model
from manifold_core.land.component import Estimator

from .address import Changes
from .data import current_data, data_script, data_spec
from .export import python
from .model import RHO, SIGMA, K, shown_axes
from .settings import Choice, Setting, View

ESTIMATORS = {
    "maximum_likelihood": "Maximum likelihood",
    "riemannian": "Riemannian likelihood",
    "least_squares": "Least squares",
}
RIVALS = {
    "gaussian_mixture": "a Gaussian mixture with the same K",
    "gaussian_mixture_bic": "a Gaussian mixture chosen by BIC",
    "kernel_density": "a kernel estimate",
}
# Scores closer than this, in nats a point, are called level.
LEVEL = 0.01
# Beyond so many points, in 2-D and above, cross-validation looks at samples of its folds.
MOST_UNSAMPLED = {True: 6250, False: 250}


class Starts(Setting[Means | None]):
    """One point for each component, as `x,y;x,y`."""

    def parse(self, text: str, view: View) -> Means:
        X = current_data(view).points
        try:
            means = np.array([mean.split(",") for mean in text.split(";")], dtype=float)
        except ValueError:
            means = np.empty(0)
        reach = 10 * np.ptp(X, axis=0).max()
        low, high = X.min(axis=0) - reach, X.max(axis=0) + reach
        if means.shape != (view[K], X.shape[1]) or not ((low <= means) & (means <= high)).all():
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
CRITERION = Choice(
    "criterion",
    "Choose σ by",
    default="held_out",
    options={"held_out": "Held-out", "train": "Training", "posterior": "Posterior"},
    help="Training is the paper's rule, and can overfit; the posterior adds a prior to it.",
)
# The likelihood has many optima in μ. With these in the address, a model that was chosen by a
# click or a search is the same on every page, in a copied link and in an exported script.
MEANS = Starts(
    "means", "The starting means", default=None, group="fit", follows=("data", "model", "estimator")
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
    return Model(data_spec(view), view[K], view[SIGMA], view[RHO], estimator, means=view[MEANS])


def settings_of(model: Model) -> Changes:
    """The settings under which `current_model` is this one."""
    return {K: model.n_components, SIGMA: model.sigma, RHO: model.rho, MEANS: model.means}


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


def verdict(score: float, rivals: Mapping[str, float], subject: str = "The LAND") -> str:
    """Who wins on held-out points, in plain words. `rivals` are keyed as `RIVALS` is."""
    same = score - rivals["gaussian_mixture"]
    first = f"{subject} {margin(same)} {RIVALS['gaussian_mixture']}"
    name = max(rivals.keys() - {"gaussian_mixture"}, key=lambda key: (rivals[key], key))
    lead = score - rivals[name]
    joint = "but" if (same >= LEVEL) != (lead >= LEVEL) and same > lead else "and"
    return f"{first}, {joint} {margin(lead)} {RIVALS[name]}."


def folds_note(view: View) -> str:
    """The sentence owed when held-out scores rest on samples."""
    count, dimensions = current_data(view).points.shape
    is_sampled = count > MOST_UNSAMPLED[dimensions == 2]
    return "Each fold is fitted and scored on a random sample of its points." if is_sampled else ""


def margin(lead: float) -> str:
    """The verb between two models, the first of which leads by so many nats a point."""
    if abs(lead) < LEVEL:
        return "is level with"
    return f"is {abs(lead):.2f} nats a point {'better' if lead > 0 else 'worse'} than"


def signed(value: float, digits: int = 2) -> str:
    return f"{value:,.{digits}f}".replace("-", "−")


def with_sampling_error(estimate: Mapping[Any, float] | pd.Series) -> str:
    """A sampled `normaliser` and its `standard_error`, with no exponent below a million."""
    value, error = f"{estimate['normaliser']:.4g}", f"{estimate['standard_error']:.2g}"
    return f"{float(value):g} ± {float(error):g}"


def with_error(score: pd.Series) -> str:
    """A `held_out` score and its standard error, with digits enough to show that."""
    digits = 2 if score["held_out_error"] >= 0.01 else 3
    return f"{signed(score['held_out'], digits)} ± {score['held_out_error']:.{digits}f}"


def pending(text: str) -> html.P:
    """A caption that fades its plot, which belongs to earlier settings."""
    return html.P(text, className="pending")
