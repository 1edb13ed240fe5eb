"""The lesson on geodesics in a latent space."""

from manifold_core.backend.embeddings.embedding_paths import point_on_rim

from ..common.address import Changes
from ..common.plot import Plot
from ..common.settings import Integer, View
from ..embedding import paths
from ..embedding.settings import FIT, PART
from ..figures.theme import Figure
from ..shared.data import DATASET, data_spec
from .lesson import OF_LESSON, Exhibit, Formula, Lesson, Panel

_DOME = "dome"

LONGITUDE = Integer(
    "lesson_longitude", "Longitude of B", default=170, limits=(20, 340), step=10, **OF_LESSON
)


def _state(view: View) -> Changes:
    dome = View({DATASET.name: _DOME})
    ends = [point_on_rim(data_spec(dome), degrees) for degrees in (0, view[LONGITUDE])]
    return {DATASET: _DOME, PART: "path", **paths.picked(dome, *ends)}


def _draw_dome(view: View) -> tuple[Figure, str]:
    figure = paths.draw_data(view)[0]
    # From above, as other data is first seen, the dome would look like a flat ring.
    scene = figure["layout"]["scene"]
    scene["camera"] = scene["camera"] | {"eye": {"x": 0.3, "y": 1.3, "z": 1.3}}
    return figure, "What each path decodes to. Drag to turn the dome."


LATENT_PATH = Lesson(
    "latent_path",
    "A straight line in a latent space is not the shortest path",
    "Both papers together",
    [
        "The locally linear latent variable model, **LL-LVM**, has flattened a dome with a hole in "
        "its top. It is tempting to go from A to B along a straight line in the flat coordinates "
        "*x*, as is often done to blend two images.",
        "But a flat map of a curved surface stretches some steps and shrinks others. The model "
        "knows by how much: its local map *C* takes a latent step d*x* to a step in the data, "
        "whose expected squared length is",
        Formula(
            r"\mathrm{d}x^{\top} M \,\mathrm{d}x, \qquad M = \mathbb{E}\!\left[C^{\top} C\right]",
            "d x transpose M d x, where M is the expectation of C transpose C.",
        ),
        "So *M* is a Riemannian metric on the latent space, and the shortest path is its "
        "**geodesic**. Where there are no points the model knows nothing, so *M* is made large "
        "there. The straight line crosses the hole and decodes to places with no data. The "
        "geodesic goes round it, along its edge.",
    ],
    "Move B past 180°, and watch the geodesic change sides. Then set it to 100°. The straight line "
    "now misses the hole, and is almost as short as the geodesic: this dome flattens with little "
    "stretching, so it is the hole that matters here.",
    Exhibit(
        "/embedding",
        [
            Panel(Plot("lesson-latent", paths.LATENT.title), paths.draw_latent, paths.LATENT),
            Panel(Plot("lesson-dome", "On the dome"), _draw_dome, paths.DATA),
        ],
        [LONGITUDE],
        _state,
        FIT.work,
        played=LONGITUDE,
    ),
)
