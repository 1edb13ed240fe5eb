"""The Density page's settings, and the jobs that they name."""

from dataclasses import replace
from typing import cast

from manifold_core.backend.densities.clusters import Clusters, clusters
from manifold_core.backend.densities.density import Baseline, budget_of, study
from manifold_core.backend.densities.density_pictures import Plane
from manifold_core.backend.densities.models import Model
from manifold_core.backend.storage.cache import Call

from ..common.jobs import Job
from ..common.settings import Choice, Switch, View
from ..shared.data import data_spec
from ..shared.fitting import COMPONENT, current_model
from ..shared.model import shown_axes

COMPARISONS = ["gaussian_mixture", "least_squares"]
MAX_CLUSTERS = 24

SHOW = Choice(
    "show",
    "Show",
    default="density",
    options={
        "density": "The density",
        "gaussian_mixture": "LAND beside Gaussians",
        "least_squares": "LAND beside least squares",
        "tangent": "A tangent space",
    },
    group="density",
)
SCALE = Choice(
    "scale", "Scale", default="linear", options={"linear": "Linear", "log": "Log"}, group="density"
)
LINES = Choice(
    "lines",
    "Contours",
    default="density",
    options={"density": "Density", "geodesic": "Geodesic", "none": "None"},
    group="density",
)
POINTS = Choice(
    "points",
    "Colour points by",
    default="cluster",
    options={
        "cluster": "Cluster",
        "component": "Component",
        "likelihood": "Log density",
        "column": "A column",
    },
    group="density",
)
N_CLUSTERS = Choice(
    "clusters",
    "Number of clusters",
    default="auto",
    options={"auto": "As many as valleys separate"}
    | {str(count): str(count) for count in range(1, MAX_CLUSTERS + 1)},
    group="density",
    follows=("data",),
)
ALL_COLUMNS = Switch(
    "cluster_all",
    "Cluster on all columns",
    default=False,
    group="density",
    follows=("data",),
    help="As the analysis does. Otherwise, on the kept dimensions.",
)
SAMPLES = Switch("samples", "Samples from the model", default=False, group="density")
SECTION = Choice(
    "section",
    "Other dimensions",
    default="marginal",
    options={"marginal": "Marginal", "slice": "Slice"},
    group="density",
    help="Integrate them out, or fix them at a component's mean.",
)
NORMALISER = Choice(
    "normaliser",
    "Normaliser",
    default="grid",
    options={"grid": "Grid", "importance": "Importance sampling"},
    group="density",
    help="How the density is made to integrate to 1.",
)


def model_of(view: View) -> Model:
    """Above 2-D there is no grid, so the choice of normaliser changes nothing."""
    is_sampled = view[NORMALISER] == "importance" and budget_of(data_spec(view)).is_2d
    return replace(current_model(view), normaliser="importance" if is_sampled else "auto")


def plane_of(view: View) -> Plane:
    is_slice = view[SECTION] == "slice" and not budget_of(data_spec(view)).is_2d
    return Plane(shown_axes(view), int(view[COMPONENT]) - 1 if is_slice else None)


def baseline_of(view: View) -> Baseline | None:
    return cast(Baseline, view[SHOW]) if view[SHOW] in COMPARISONS else None


def n_clusters_of(view: View) -> int | None:
    return None if view[N_CLUSTERS] == "auto" else int(view[N_CLUSTERS])


def _clusters_call(view: View) -> Call[Clusters]:
    return clusters.call(data_spec(view), n_clusters_of(view), view[ALL_COLUMNS])


STUDY = Job(
    "density",
    lambda view: study.call(model_of(view), plane_of(view), baseline_of(view)),
    label="The density",
)
CLUSTERS = Job("clusters", _clusters_call, label="The clusters")
