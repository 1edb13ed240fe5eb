"""The Embedding page's settings, and the fit that they name."""

import math
import re
from contextlib import suppress

from manifold_core.backend.embeddings.embedding import Embedding, Pairs, Recipe, fit, initial_graph
from manifold_core.lllvm import RankedEdges

from ..common.jobs import Job
from ..common.settings import Choice, Entry, Integer, Setting, Switch, View
from ..shared.data import DATASET, UploadKey, current_data, data_spec, source_table

MAX_EDITS = 100
# The values of the published experiments.
_PAPER_NEIGHBOURS = {"swiss_roll": 7, "us_precipitation": 12}


class _Edges(Entry[Pairs]):
    """Pairs of points, each numbered from 1 in the text and from 0 in the value."""

    def parse(self, text: str, view: View) -> Pairs:
        n = len(current_data(view).points)
        pairs = set()
        for item in filter(None, "".join(text.split()).split(",")):
            match = re.fullmatch(r"([0-9]{1,8})[-–]([0-9]{1,8})", item)
            first, second = sorted(map(int, match.groups())) if match else (0, 0)
            if not 1 <= first < second <= n:
                raise ValueError(f"give pairs of different points from 1 to {n}, as in 3-17,5-40")
            pairs.add((first - 1, second - 1))
        if len(pairs) > MAX_EDITS:
            raise ValueError(f"give at most {MAX_EDITS} edges")
        ends = {row for pair in pairs for row in pair}
        if ends and (absent := ends.difference(first_graph(view).rows.tolist())):
            raise ValueError(f"point {min(absent) + 1} is not among those drawn in the graph")
        return tuple(sorted(pairs))

    def format(self, value: Pairs) -> str:
        return ",".join(f"{first + 1}-{second + 1}" for first, second in value)


class _Place(Setting[tuple[float, ...]]):
    """Latent coordinates. Any beyond the embedding's dimensions are ignored."""

    def parse(self, text: str, view: View) -> tuple[float, ...]:
        try:
            place = tuple(map(float, text.split(",")))[: int(view[LATENT])]
        except ValueError:
            place = ()
        if len(place) < int(view[LATENT]) or not math.hypot(*place) < 1e6:
            raise ValueError("it must be a place in the embedding")
        return place


class _Point(Entry[str]):
    """A point, by its id. Where several share an id, "#12" names the twelfth point."""

    def parse(self, text: str, view: View) -> str:
        self._find(text, view)
        return text

    def position(self, view: View) -> int | None:
        return self._find(view[self], view) if view[self] else None

    def naming(self, position: int, view: View) -> str:
        ids = current_data(view).row_ids
        if not 0 <= position < len(ids):
            raise ValueError("There is no such point.")
        is_unique = (ids == ids.iloc[position]).sum() == 1
        return str(ids.iloc[position]) if is_unique else f"#{position + 1}"

    @staticmethod
    def _find(text: str, view: View) -> int:
        data = current_data(view)
        with suppress(ValueError):
            return data.row_of(text)
        if re.fullmatch("#[0-9]{1,8}", text) and 1 <= int(text[1:]) <= len(data.points):
            return int(text[1:]) - 1
        raise ValueError("no point has that id; hover one to see its id")


def _default_latent(view: View) -> str:
    return "1" if len(source_table(view).facts.true_coordinates) == 1 else "2"


def _pictures(view: View) -> dict[str, str]:
    options = {"2": "2-D"} | ({"3": "3-D"} if len(current_data(view).columns) > 2 else {})
    known = len(source_table(view).facts.true_coordinates) == 2
    return options | ({"truth": "Truth"} if known else {})


def _default_picture(view: View) -> str:
    if len(current_data(view).columns) == 3:
        return "3"
    return "truth" if "truth" in _pictures(view) else "2"


PART = Choice(
    "part",
    "Show",
    default="fit",
    options={"fit": "Fit", "edges": "Edges", "path": "Path", "bound": "ELBO", "methods": "Methods"},
    help="The fit, its graph, a shortest path, the evidence lower bound (ELBO) across settings, "
    "or other methods.",
    rebuilds=True,
)
LATENT = Choice(
    "latent",
    "Latent dimensions",
    default=_default_latent,
    options={"1": "1", "2": "2", "3": "3"},
    help="1 for a curve, 2 for a surface.",
    group="embedding",
    follows=("dataset",),
)
NEIGHBOURS = Integer(
    "neighbours",
    "Neighbours k",
    default=lambda view: _PAPER_NEIGHBOURS.get(view[DATASET], 10),
    limits=(3, 30),
    help="Too few tear the surface; too many jump its folds.",
    group="embedding",
    follows=("dataset",),
)
PRUNE = Switch(
    "prune",
    "Prune short circuits",
    default=True,
    help="Drops suspicious edges where that keeps neighbourhoods better.",
    group="embedding",
)
EARLY_STOPPING = Switch(
    "early_stopping",
    "Early stopping",
    default=True,
    help="Keeps an earlier iteration if later ones raise the ELBO but mix up neighbours.",
    group="embedding",
)
ORIGINAL = Switch(
    "original",
    "The authors' settings",
    default=False,
    help="Random initial maps, a fixed scale and plain EM, in place of the two above.",
    group="embedding",
)
# The same rows are fitted whatever k and the other settings are, so edits outlast them.
ADDED = _Edges(
    "add_edges",
    "Edges added",
    default=(),
    help="Pairs of point numbers, as in 3-17,5-40.",
    group="edges",
    follows=("data",),
)
REMOVED = _Edges(
    "remove_edges",
    "Edges removed",
    default=(),
    help="Hover a point to see its number.",
    group="edges",
    follows=("data",),
)
START = _Point("path_a", "Point A", default="", follows=("dataset",))
END = _Point(
    "path_b",
    "Point B",
    default="",
    help="Click two points in either plot, or type their ids.",
    follows=("dataset",),
)
PICTURE = Choice(
    "picture",
    "Draw the data in",
    default=_default_picture,
    options=_pictures,
    help="Only the picture changes: all the chosen columns are fitted.",
    follows=("data",),
)
TANGENTS = Switch(
    "tangents",
    "Tangent planes",
    default=True,
    help="The local linear maps, where the picture has room for them.",
)
UNCERTAINTY = Switch(
    "uncertainty",
    "Relative uncertainty",
    default=False,
    help="Ellipses that compare points with each other. They are not confidence regions.",
)
CLICKED = _Place("clicked", "The clicked place", default=(), follows=("data", "embedding", "edges"))
NEW_ROWS = UploadKey("new_rows", "The file of new rows", default="", follows=("dataset",))


def recipe(view: View) -> Recipe:
    return Recipe(
        int(view[LATENT]),
        view[NEIGHBOURS],
        view[PRUNE],
        view[ORIGINAL],
        view[EARLY_STOPPING],
        view[ADDED],
        view[REMOVED],
    )


def first_graph(view: View) -> RankedEdges:
    """The rows that are fitted, and their edges before any is pruned or edited."""
    return initial_graph(data_spec(view), int(view[LATENT]), view[NEIGHBOURS])


FIT = Job("embedding", lambda view: fit.call(data_spec(view), recipe(view)), label="Fitting LL-LVM")


def finished_fit(view: View) -> Embedding:
    result = FIT.result(view)
    if result is None:
        raise ValueError("The embedding has not been fitted yet.")
    return result
