"""Choosing among graphs, starts and stopping points.

On a smooth surface a higher bound is a better embedding. On noisy or clustered data it often is
not: the bound goes on rising while groups slide over each other, and between graphs it rises
whenever edges go. So every run is also scored by how well it keeps the data's neighbourhoods,
and the bound decides among those that keep them equally well.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

from manifold_core.arrays import Floats
from manifold_core.lllvm.ascent import Ascent
from manifold_core.lllvm.inference import Problem
from manifold_core.lllvm.starts import STARTS

# Two cycles of acceleration. Before that, the order of the runs is often the wrong one.
_RACE_ITERATIONS = 7
# Iterations without a state worth keeping, after which a run gives up.
_PATIENCE = 6
# A start with less distortion than this has found the surface, and needs no race.
_CLEAR_WIN = 0.005


class Distortion:
    """One less the trustworthiness of an embedding (Venna and Kaski, 2001), on 10 neighbours.

    scikit-learn's function ranks the data anew on each call; this is called on each iteration.
    """

    def __init__(self, data: Floats) -> None:
        n = len(data)
        self._k = k = min(10, (n - 1) // 2)
        distances = squareform(pdist(data))
        order = np.round(distances / distances.max(), 11).argsort(axis=1, kind="stable")
        self._penalties = np.maximum(order.argsort(axis=1) - k, 0) / (
            n * k * (2 * n - 3 * k - 1) / 2
        )

    def __call__(self, coordinates: Floats) -> float:
        near = KDTree(coordinates).query(coordinates, self._k + 1)[1]
        return float(np.take_along_axis(self._penalties, near, axis=1).sum())


class Run:
    """An ascent, and the last of its states that kept neighbourhoods about as well as any."""

    def __init__(
        self, ascent: Ascent, start: str, distortion: Distortion, stop_early: bool
    ) -> None:
        self.ascent, self.problem, self.start = ascent, ascent.problem, start
        self._measure, self._stop_early = distortion, stop_early
        self._least = np.inf
        self._review()

    @property
    def bounds(self) -> Floats:
        """The bound after each iteration up to the state that is kept."""
        return np.array(self.ascent.bounds[: self._kept_at])

    @property
    def has_given_up(self) -> bool:
        return len(self.ascent.bounds) - self._kept_at >= _PATIENCE

    def step(self) -> None:
        self.ascent.step()
        self._review()

    def beats(self, leader: "Run") -> bool:
        if self.problem is leader.problem and not _clearly_less(leader.distortion, self.distortion):
            return self.kept.bound > leader.kept.bound or _clearly_less(
                self.distortion, leader.distortion
            )
        return _clearly_less(self.distortion, leader.distortion)

    def _review(self) -> None:
        iteration = len(self.ascent.bounds)
        distortion = self._measure(self.ascent.posterior.coordinates.T)
        # The first state is little more than the start, with a noise level that was only guessed.
        if iteration > 1:
            self._least = min(self._least, distortion)
        if not self._stop_early or distortion <= 1.03 * self._least + 1e-3:
            self.kept, self._kept_at, self.distortion = self.ascent.posterior, iteration, distortion


@dataclass(frozen=True)
class Entrant:
    """A graph, inside its problem, with a named guess at the embedding."""

    problem: Problem
    start: str
    coordinates: Floats


def entrants(
    problems: Sequence[Problem], init: str, n_components: int, distortion: Distortion
) -> list[Entrant]:
    """The starts worth racing. `problems` go from the whole graph to the most pruned."""
    pairs = [(problem, "isomap" if init == "auto" else init) for problem in problems]
    if init == "auto":
        pairs[1:1] = [(problems[0], name) for name in STARTS if name != "isomap"]
        # Groups part best once the stray edges between them have gone.
        pairs += [(problem, "spectral") for problem in problems[1:][-2:]]
    field = [Entrant(p, name, STARTS[name](p.data, p.graph, n_components)) for p, name in pairs]
    errors = np.array([distortion(entrant.coordinates) for entrant in field])
    if errors.min() < _CLEAR_WIN:
        return [
            next(
                e
                for e, error in zip(field, errors, strict=True)
                if not _clearly_less(errors.min(), error)
            )
        ]
    return [e for e, error in zip(field, errors, strict=True) if error <= 2 * errors.min()]


def race(
    field: Sequence[Entrant],
    begin: Callable[[Entrant], Run],
    max_iter: int,
    watch: Callable[[Run], None],
) -> Run:
    """Give each entrant a few iterations, and return the run that should go on."""
    if len(field) == 1:
        return begin(field[0])

    def heat(entrant: Entrant) -> Run:
        run = begin(entrant)
        for _ in range(min(_RACE_ITERATIONS, max_iter) - 1):
            watch(run)
            run.step()
        return run

    leader = heat(field[0])
    for run in map(heat, field[1:]):
        leader = run if run.beats(leader) else leader
    return leader


def _clearly_less(distortion: float, other: float) -> bool:
    return 1.02 * distortion + 2e-4 < other
