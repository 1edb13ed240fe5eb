"""The Geodesics page's own settings."""

import re

from manifold_core.arrays import Floats
from manifold_core.backend.geodesics import MOST_COMPARED, Terrain, terrain_of
from manifold_core.backend.scales import rounded

from ..common.data import current_data, data_spec
from ..common.model import SIGMA, scales, shown_axes
from ..common.settings import Choice, Entry, Integer, Setting, Switch, View

# x and y, and above 2-D the numbers of the two axes, from 1, on which they were picked.
Pick = tuple[float, ...]


def terrain(view: View) -> Terrain:
    return terrain_of(data_spec(view), shown_axes(view))


def locate(view: View, pick: Pick) -> Floats:
    """The point that an end stands for, whichever axes are shown now."""
    return _picked_on(view, pick).locate((pick[0], pick[1]))


def _picked_on(view: View, pick: Pick) -> Terrain:
    if len(pick) == 2:
        return terrain(view)
    return terrain_of(data_spec(view), (int(pick[2]) - 1, int(pick[3]) - 1))


def _far_end(view: View, which: int) -> Pick:
    first_plane = terrain_of(data_spec(view), (0, 1))
    return (*first_plane.far_ends[which], *(() if first_plane.is_flat else (1, 2)))


class End(Setting[Pick]):
    """A place in the plot, set by dragging its handle."""

    def parse(self, text: str, view: View) -> Pick:
        try:
            x, y, *axes = map(float, text.split(","))
        except ValueError:
            raise ValueError("it must be two numbers with a comma between them") from None
        known = range(1, current_data(view).n_dimensions + 1)
        if axes and not (len(axes) == len(set(axes)) == 2 and set(axes) <= set(known)):
            raise ValueError("it must be two numbers, and then perhaps those of their two axes")
        pick = (x, y, *map(int, axes))
        low, high = _picked_on(view, pick).bounds
        if not (low[0] <= x <= high[0] and low[1] <= y <= high[1]):
            raise ValueError("it must lie near the data")
        return pick

    def format(self, value: Pick) -> str:
        return ",".join(map(str, value))


class Sigmas(Entry[tuple[float, ...]]):
    def parse(self, text: str, view: View) -> tuple[float, ...]:
        words = re.findall(r"[^\s,;]+", text)
        if not 1 <= len(words) <= MOST_COMPARED:
            raise ValueError(f"give from 1 to {MOST_COMPARED} numbers")
        return tuple(sorted({SIGMA.parse(word, view) for word in words}))

    def format(self, value: tuple[float, ...]) -> str:
        return ", ".join(f"{sigma:g}" for sigma in value)


def _spread_of_sigmas(view: View) -> tuple[float, ...]:
    return tuple(rounded(factor * scales(view).sigma, 2) for factor in (0.1, 0.4, 2.5, 4, 12))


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
START = End(
    "a",
    "End A",
    default=lambda view: _far_end(view, 0),
    group="geodesics",
    follows=("data",),
)
END = End(
    "b",
    "End B",
    default=lambda view: _far_end(view, 1),
    group="geodesics",
    follows=("data",),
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
