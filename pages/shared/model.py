"""The settings that the Geodesics, Likelihood and Density pages share."""

from manifold_core.backend.densities.models import default_components
from manifold_core.backend.scales import PAPER_FAMILY, MetricSpec, opening_family, scales_of
from manifold_core.land import MAX_COMPONENTS
from manifold_core.metrics import FAMILIES, Scales

from ..common.export import python
from ..common.settings import Choice, Integer, Number, View
from .data import current_data, data_spec


def scales(view: View) -> Scales:
    return scales_of(data_spec(view), view[METRIC])


def metric_spec(view: View) -> MetricSpec:
    """The name of the current metric: what cached functions take."""
    return MetricSpec(data_spec(view), view[METRIC], view[SIGMA], view[RHO])


def metric_script(spec: MetricSpec) -> str:
    """Lines of Python, to follow `data_script`, that end with the `metric`."""
    family = FAMILIES[spec.family].__name__
    return f"from manifold_core.metrics import {family}\n\n" + python(
        f"metric = {family}(X, sigma=$sigma, rho=$rho)", sigma=spec.sigma, rho=spec.rho
    )


def _axis_options(view: View) -> dict[str, str]:
    return {str(n): name for n, name in enumerate(current_data(view).axis_names, 1)}


def _other_axis_options(view: View) -> dict[str, str]:
    return {key: name for key, name in _axis_options(view).items() if key != view[ACROSS]}


METRIC: Choice = Choice(
    "metric",
    "Metric",
    default=lambda view: opening_family(data_spec(view)),
    options={name: family.title for name, family in FAMILIES.items()},
    group="model",
    follows=("data",),
    help=lambda view: FAMILIES[view[METRIC]].description,
)
SIGMA = Number(
    "sigma",
    "Bandwidth σ",
    default=lambda view: scales(view).sigma,
    limits=lambda view: scales(view).sigma_range,
    log=True,
    overshoot=100,
    group="model",
    follows=("data", "metric"),
    implies={"metric": PAPER_FAMILY},
    help="How far each point's influence reaches.",
)
RHO = Number(
    "rho",
    "Floor ρ",
    default=lambda view: scales(view).rho,
    limits=lambda view: scales(view).rho_range,
    log=True,
    overshoot=100,
    group="model",
    follows=("data", "metric"),
    implies={"metric": PAPER_FAMILY},
    help=lambda view: FAMILIES[view[METRIC]].rho_description,
)
K = Integer(
    "k",
    "Components K",
    default=lambda view: default_components(data_spec(view)),
    limits=(1, MAX_COMPONENTS),
    group="model",
    follows=("data",),
    help="How many the density mixes. One cluster may need several.",
)
ACROSS = Choice(
    "across",
    "Horizontal axis",
    default="1",
    options=_axis_options,
    group="axes",
    follows=("data",),
    help="The model uses every dimension; the plot shows two.",
)
UP = Choice(
    "up",
    "Vertical axis",
    default=lambda view: next(iter(_other_axis_options(view))),
    options=_other_axis_options,
    group="axes",
    follows=("data", "across"),
)


def shown_axes(view: View) -> tuple[int, int]:
    """The two coordinates, from 0, that a plot of the data shows."""
    if current_data(view).n_dimensions == 2:
        return 0, 1
    return int(view[ACROSS]) - 1, int(view[UP]) - 1
