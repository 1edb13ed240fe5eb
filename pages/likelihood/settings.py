"""The Likelihood page's settings, and the jobs that they name."""

from dataclasses import replace
from typing import Any

from manifold_core.backend.densities.density import picture
from manifold_core.backend.densities.density_pictures import DensityPicture, Plane
from manifold_core.backend.densities.likelihood import (
    NormaliserCheck,
    Sweep,
    SweepSpec,
    normaliser_check,
    sweep,
)
from manifold_core.backend.scales import opening_family, scales_of
from manifold_core.backend.storage.cache import Call
from manifold_core.metrics import FAMILIES

from ..common.jobs import Job
from ..common.settings import Choice, Switch, View
from ..shared.fitting import COMPONENT, criterion_of, current_model
from ..shared.model import METRIC, shown_axes

ALL_FAMILIES = Switch(
    "families",
    "Compare all metrics",
    default=True,
    group="curve",
    help="The others keep their default ρ. Training and the shading are this one's.",
)
WINS = Switch(
    "wins",
    "How often each σ wins",
    default=True,
    group="curve",
    help="In resamples of the held-out points.",
)
BOUND = Switch(
    "bound",
    "Straight-line bound",
    default=False,
    group="curve",
    help="The training likelihood with a straight line for every geodesic.",
)
SHARE = Switch(
    "share",
    "Failed Log maps",
    default=False,
    group="curve",
    help="The share of points whose geodesic was not found.",
)
NAIVE = Switch(
    "naive",
    "Naive likelihood",
    default=False,
    group="curve",
    help="Under the metric's own volume.",
)
BESIDE = Choice(
    "beside",
    "Beside the curve",
    default="density",
    options={"density": "Density", "normaliser": "Normaliser"},
)
# By the column of the curve that each shows.
EXTRAS = {"wins": WINS, "bound": BOUND, "bounded_share": SHARE, "naive": NAIVE}


def sweep_specs(view: View) -> tuple[SweepSpec, ...]:
    """A curve for each family. Their order is the data's, so a click on another starts no work."""
    model = current_model(view)
    data, metric = model.data, model.metric
    names = sorted(FAMILIES, key=lambda name: name != opening_family(data))
    rhos = {name: scales_of(data, name).rho for name in names} if view[ALL_FAMILIES] else {}
    usual = tuple(
        SweepSpec(data, name, rho, model.n_components, model.estimator, model.background)
        for name, rho in (rhos | {metric.family: metric.rho}).items()
    )
    # A criterion needs a sweep of its own only to widen the range.
    if (criterion := criterion_of(view)) == "held_out":
        return usual
    done = sweep.peek(usual)
    if done and not any(each.is_best_at_edge(criterion) for each in done.families.values()):
        return usual
    return tuple(replace(spec, criterion=criterion) for spec in usual)


def check_call(view: View) -> Call[NormaliserCheck]:
    return normaliser_check.call(current_model(view), int(view[COMPONENT]) - 1)


def picture_call(view: View) -> Call[DensityPicture]:
    """The very picture that the Density page opens on."""
    return picture.call(current_model(view), Plane(shown_axes(view)))


def _beside_call(view: View) -> Call[Any]:
    return check_call(view) if view[BESIDE] == "normaliser" else picture_call(view)


SWEEP = Job("sweep", lambda view: sweep.call(sweep_specs(view)), label="Scoring each σ")
SIDE = Job("beside", _beside_call, label="Fitting this σ")


def sweep_so_far(view: View) -> Sweep | None:
    """With the current family first, once it has a score."""
    found = SWEEP.so_far(view)
    return found.starting_with(view[METRIC]) if found and found.families else None
