"""The settings that the Geodesics, Likelihood and Density pages share."""

from manifold_core.backend.geodesics import max_sigma
from manifold_core.backend.scales import scales_of
from manifold_core.geometry.scales import Scales

from .data import current_data, data_spec
from .settings import Choice, Integer, Number, View

MOST_COMPONENTS = 8


def scales(view: View) -> Scales:
    return scales_of(data_spec(view))


def _axis_options(view: View) -> dict[str, str]:
    return {str(n): name for n, name in enumerate(current_data(view).axis_names, 1)}


def _other_axis_options(view: View) -> dict[str, str]:
    return {key: name for key, name in _axis_options(view).items() if key != view[ACROSS]}


SIGMA = Number(
    "sigma",
    "Bandwidth σ",
    default=lambda view: scales(view).sigma,
    limits=lambda view: scales(view).sigma_range,
    log=True,
    reach=100,
    maximum=lambda view: max_sigma(data_spec(view)),
    group="model",
    follows=("data",),
    help="How far each point's influence reaches.",
)
RHO = Number(
    "rho",
    "Floor ρ",
    default=lambda view: scales(view).rho,
    limits=lambda view: scales(view).rho_range,
    log=True,
    reach=100,
    group="model",
    follows=("data",),
    help="Smaller makes empty space costlier.",
)
K = Integer(
    "k",
    "Components K",
    default=lambda view: current_data(view).n_components,
    limits=(1, MOST_COMPONENTS),
    group="model",
    follows=("data",),
    help="How many clusters the density has.",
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
