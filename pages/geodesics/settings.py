"""The Geodesics page's own settings."""

import re

from manifold_core.backend.geodesics import MOST_COMPARED, Place, Terrain, terrain_of
from manifold_core.backend.scales import rounded

from ..common.data import data_spec
from ..common.model import SIGMA, scales, shown_axes
from ..common.settings import Choice, Entry, Integer, Setting, Switch, View


def terrain(view: View) -> Terrain:
    return terrain_of(data_spec(view), shown_axes(view))


class End(Setting[Place]):
    """A place in the plot, set by dragging its handle."""

    def parse(self, text: str, view: View) -> Place:
        low, high = terrain(view).bounds
        try:
            x, y = map(float, text.split(","))
        except ValueError:
            raise ValueError("it must be two numbers with a comma between them") from None
        if not (low[0] <= x <= high[0] and low[1] <= y <= high[1]):
            raise ValueError("it must lie near the data")
        return x, y

    def format(self, value: Place) -> str:
        return f"{value[0]},{value[1]}"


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
    default=lambda view: terrain(view).far_ends[0],
    group="geodesics",
    follows=("data", "axes"),
)
END = End(
    "b",
    "End B",
    default=lambda view: terrain(view).far_ends[1],
    group="geodesics",
    follows=("data", "axes"),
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
