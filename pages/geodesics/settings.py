"""The Geodesics page's own settings."""

import re

from manifold_core.backend.paths.ends import first_ends
from manifold_core.backend.scales import rounded

from ..common.settings import Choice, Choices, Entry, Integer, Switch, View, named
from ..shared.data import DIMENSIONS, MAX_LISTED_COLUMNS, current_data, data_spec
from ..shared.model import ACROSS, SIGMA, UP, scales
from .ends import End

MAX_COMPARED = 8
MAX_PROFILED = 8
AXES, SPACE = "axes", "3d"


class Sigmas(Entry[tuple[float, ...]]):
    def parse(self, text: str, view: View) -> tuple[float, ...]:
        words = re.findall(r"[^\s,;]+", text)
        if not 1 <= len(words) <= MAX_COMPARED:
            raise ValueError(f"give from 1 to {MAX_COMPARED} numbers")
        return tuple(sorted({SIGMA.parse(word, view) for word in words}))

    def format(self, value: tuple[float, ...]) -> str:
        return ", ".join(f"{sigma:g}" for sigma in value)


def _spread_of_sigmas(view: View) -> tuple[float, ...]:
    return tuple(rounded(factor * scales(view).sigma, 2) for factor in (0.1, 0.4, 2.5, 4, 12))


def _view_options(view: View) -> dict[str, str]:
    data = current_data(view)
    space = {SPACE: "3-D"} if data.n_dimensions > 2 else {}
    return {AXES: "Two axes", **space, **{name: name for name in data.layout_columns}}


def _default_view(view: View) -> str:
    data = current_data(view)
    if data.n_dimensions == 2 or view.address.keys() & {ACROSS.name, UP.name}:
        return AXES
    return SPACE if data.n_dimensions == 3 else next(iter(data.layout_columns), AXES)


def _profile_options(view: View) -> dict[str, str]:
    data = current_data(view)
    names = [*data.annotations[:MAX_LISTED_COLUMNS], *data.columns[:MAX_LISTED_COLUMNS]]
    return {name: name for name in names}


class _Profiled(Choices):
    def parse(self, text: str, view: View) -> tuple[str, ...]:
        if len(chosen := super().parse(text, view)) > MAX_PROFILED:
            raise ValueError(f"choose at most {MAX_PROFILED}")
        return chosen


VIEW = Choice(
    "view",
    "Draw on",
    default=_default_view,
    options=_view_options,
    group="geodesics",
    follows=("data",),
)
CURVES = Choice(
    "curves",
    "Show",
    default="pair",
    options={"pair": "One pair", "many": "Many", "sigmas": "Several σ"},
    group="geodesics",
)
PATTERN = Choice(
    "pattern",
    "Between",
    default="fan",
    options={"fan": "A and the data", "random": "Random pairs"},
    group="geodesics",
)
COUNT = Integer(
    "count",
    "Number of curves",
    default=50,
    limits=(1, 200),
    group="geodesics",
    help="Their ends are random data points.",
)
DRAW = Integer(
    "draw",
    "Random draw",
    default=0,
    limits=(0, 99),
    group="geodesics",
    help="Each number picks other data points as ends.",
)
COMPARED = Sigmas(
    "sigmas",
    "Compare with σ",
    default=_spread_of_sigmas,
    group="geodesics",
    follows=("data",),
    help="Up to eight values, with commas.",
)
# A row or a class is the same in any number of dimensions, so chosen ends outlast that change.
_ENDS_FOLLOW = tuple(each.name for each in named(["data"]) if each is not DIMENSIONS)
START = End(
    "a",
    "From A",
    default=lambda view: first_ends(data_spec(view))[0],
    group="geodesics",
    follows=_ENDS_FOLLOW,
)
END = End(
    "b",
    "To B",
    default=lambda view: first_ends(data_spec(view))[1],
    group="geodesics",
    follows=_ENDS_FOLLOW,
    help="Search for a row's id or a class.",
)
PROFILE = Switch(
    "profile",
    "Changes along the path",
    default=lambda view: data_spec(view).dataset_id is not None,
    group="profile",
)
PROFILED = _Profiled(
    "profile_columns",
    "Columns to follow",
    default=(),
    options=_profile_options,
    group="profile",
    follows=("dataset", "columns"),
    help="With none chosen, those that change most.",
)
DISTANCES = Switch(
    "distances",
    "Colour by distance from A",
    default=False,
    group="geodesics",
    help="An order for all rows, or pseudotime.",
)
RESAMPLE = Switch(
    "resample",
    "Resample the rows",
    default=False,
    group="geodesics",
    help="Would this path survive another sample?",
)
QUANTITY = Choice(
    "layer",
    "Background",
    default="volume",
    options={"volume": "Volume", "curvature": "Curvature"},
    group="geodesics",
    help="Geodesics converge where the curvature is positive, and diverge where it is negative.",
)
ELLIPSES = Switch(
    "ellipses",
    "Metric ellipses",
    default=False,
    group="geodesics",
    help="Each shows how far one equal step goes.",
)
CONTOURS = Switch(
    "contours",
    "Distance contours",
    default=False,
    group="geodesics",
    help="Lines of equal geodesic distance from A.",
)
STRIP_IMAGES = Choice(
    "strips",
    "Images along the paths",
    default="rebuilt",
    options={"rebuilt": "Reconstructed", "nearest": "Nearest real"},
    group="geodesics",
    help="What each place stands for, or the closest image in the data.",
)
