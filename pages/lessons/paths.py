"""Lessons on the metric and its geodesics."""

from dataclasses import dataclass
from typing import Any

from .. import geodesics
from ..common.address import Changes
from ..common.plot import Plot
from ..common.settings import View
from ..geodesics.ends import End, Pick
from ..geodesics.scene import GeodesicsScene
from ..geodesics.settings import COMPARED, COUNT, CURVES, ELLIPSES, END, PATTERN, START
from ..shared.data import DATASET
from ..shared.model import SIGMA
from .lesson import OF_LESSON, Exhibit, Formula, Lesson, Panel, own


@dataclass(eq=False, kw_only=True)
class EndOnExample(End):
    """An end that is checked against a lesson's data, whichever the visitor has chosen."""

    example: str = "arc"

    def parse(self, text: str, view: View) -> Pick:
        return super().parse(text, View({DATASET.name: self.example}))


A = EndOnExample("lesson_a", "End A", default=(-1.0, 0.05), **OF_LESSON)
B = EndOnExample("lesson_b", "End B", default=(1.0, 0.05), **OF_LESSON)
PAIRS = own(CURVES, "lesson_curves", options={"pair": "One pair", "many": "Many pairs"})
STEPS = own(ELLIPSES, "lesson_ellipses")
BEND = own(SIGMA, "bend_sigma", default=0.1, limits=(0.01, 2), overshoot=1)
OTHERS = own(
    CURVES, "bend_curves", default="sigmas", options={"pair": "This σ", "sigmas": "Several σ"}
)


def paths_panel(plot: Plot, start: End, end: End) -> Panel:
    """The Geodesics page's plot, with handles that move a lesson's own ends."""

    def draw(view: View) -> tuple[Any, Any]:
        scene = GeodesicsScene(view)
        figure = scene.figure()
        for handle in figure["layout"]["meta"]["handles"]:
            handle["setting"] = (start if handle["setting"] == START.name else end).name
        return figure, scene.caption()

    return Panel(plot, draw, geodesics.PLOT)


def _ends(view: View) -> Changes:
    return {START: view[A], END: view[B]}


PATHS = paths_panel(Plot("lesson-paths", "Shortest paths on a noisy arc"), A, B)

METRIC = Lesson(
    "metric",
    "A learned metric makes shortest paths follow the data",
    "LAND paper, Fig. 1",
    [
        "The two ends of this arc are close as the crow flies, but the crow crosses a region "
        "where nothing was ever observed. We want a distance that goes the way the data goes.",
        "So put a price on every small step. At each place *x*, measure how widely the nearby "
        "points spread along each axis *d*, and charge the inverse:",
        Formula(
            r"\begin{gathered} M_{dd}(x) = \Big(\sum_n w_n(x)\,(x_{nd} - x_d)^2 + \rho\Big)^{-1}"
            r"\\ w_n(x) = \exp\big(-\lVert x_n - x\rVert^2 / 2\sigma^2\big) \end{gathered}",
            "M d d of x is one over rho plus the weighted sum of squared offsets to the data "
            "along axis d. The weights are a Gaussian of the distance, with width sigma.",
        ),
        "Among the data the sum is large and steps are cheap. In empty space every weight "
        "vanishes, and *M* reaches its ceiling, 1/ρ. This *M* is a **metric**, and the cheapest "
        "route under it is a **geodesic**. Nothing tells the geodesic that there is an arc: the "
        "long way round simply costs less.",
    ],
    "Drag B into the empty middle. The path stays on the data for as long as that pays, and then "
    "crosses the gap by a short route. Switch on the ellipses: each is a step of the same cost, "
    "and they shrink to dots away from the data.",
    Exhibit(
        "/geodesics",
        [PATHS],
        [PAIRS, STEPS],
        lambda view: {
            **_ends(view),
            CURVES: view[PAIRS],
            PATTERN: "random",
            COUNT: 20,
            ELLIPSES: view[STEPS],
        },
    ),
)

BENDING = Lesson(
    "bending",
    "σ decides how much they bend",
    "LAND paper, Fig. 4c",
    [
        "The bandwidth σ is how far each point's influence reaches. It shapes the metric, and so "
        "decides which curve γ from A to B has the least length:",
        Formula(
            r"L(\gamma) = \int_0^1 \sqrt{\dot\gamma(t)^\top M_\sigma(\gamma(t))\,\dot\gamma(t)}"
            r"\;dt",
            "The length of gamma is the integral of its speed, measured by the metric M.",
        ),
        "When σ is **large**, every place sees all the data. The metric is nearly the same "
        "everywhere, no detour pays, and the path is straight.",
        "When σ is **tiny**, no place sees more than a point or two, and ρ outweighs them. The "
        "metric is again nearly constant, and the path is again straight. The authors' solver "
        "failed at σ = 0.01, and their figure has a straight line in its place.",
        "Only in between, with σ wider than the gaps between points and narrower than the bend "
        "of the arc, does the path follow the data.",
    ],
    "Drag σ from the right end to the left. The path rises smoothly onto the arc, holds it, and "
    "just below 0.03 drops back all at once: there are two routes, and the direct one has become "
    "the cheaper. Watch the two lengths under the plot meet.",
    Exhibit(
        "/geodesics",
        [PATHS],
        [BEND, OTHERS],
        lambda view: {
            **_ends(view),
            SIGMA: view[BEND],
            CURVES: view[OTHERS],
            COMPARED: (0.01, 0.25, 0.4, 1.0),
        },
        played=BEND,
    ),
)
