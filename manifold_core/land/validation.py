"""Cross-validation of LAND mixtures over many settings, each warm-starting its neighbours."""

from collections.abc import MutableMapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.folds import Folds, split
from manifold_core.geometry.metric import LocalMetric
from manifold_core.land.component import Estimator
from manifold_core.land.density import log_joints
from manifold_core.land.efforts import effort_for
from manifold_core.land.em import marginalise
from manifold_core.land.fitting import Fitter, Solution
from manifold_core.threads import map_on_cores


class Setting(NamedTuple):
    """One model to score."""

    n_components: int
    sigma: float
    rho: float


@dataclass(frozen=True)
class FoldScore:
    """Log-likelihoods in nats a point, and the solution behind them."""

    solution: Solution
    held_out: Floats  # of each point
    train: float
    naive: float  # Eq. 9: under the Riemannian measure
    bound: float  # Eq. 11, for every training point
    bounded_share: float


Checkpoint = MutableMapping[str, list[FoldScore]]


class Validation:
    """Scores settings on fixed folds. Each fold's metric sees its training part alone."""

    def __init__(
        self,
        X: Floats,
        folds: Folds,
        estimator: Estimator,
        seed: int,
        with_bound: bool = False,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.X, self.estimator, self.seed, self.with_bound = X, estimator, seed, with_bound
        self.scores: dict[Setting, list[FoldScore]] = {}
        self._folds = split(X, folds)
        self._fitters: dict[int, list[Fitter]] = {}
        self._checkpoint = {} if checkpoint is None else checkpoint

    def held_out(self, setting: Setting, afresh: bool = True) -> Floats:
        """The held-out log density of each point, scoring `setting` if that is still to do.

        The fits start from those of its nearest neighbours, and also `afresh`.
        """
        if setting not in self.scores:
            self._run(setting, self._neighbours(setting), afresh)
        return np.concatenate([score.held_out for score in self.scores[setting]])

    def revisit(self, setting: Setting, neighbour: Setting) -> None:
        """See whether the solutions at `neighbour` fit the training points better."""
        self._run(setting, [neighbour], afresh=False)

    def _neighbours(self, setting: Setting) -> list[Setting]:
        def distance(other: Setting) -> float:
            apart = (
                abs(np.log(other.sigma / setting.sigma)) + abs(np.log(other.rho / setting.rho)) / 4
            )
            return round(apart, 6)  # so that rounding errors break no ties

        alike = [other for other in self.scores if other.n_components == setting.n_components]
        return sorted(alike, key=distance)[: 2 if self.X.shape[1] == 2 else 1]

    def _run(self, setting: Setting, neighbours: list[Setting], afresh: bool) -> None:
        count, key = setting.n_components, f"{setting} from {neighbours}, {afresh=}"
        if count not in self._fitters:
            effort = effort_for(self.X.shape[1], count, sampled=False, trial=True)
            self._fitters[count] = [
                Fitter(self.X[train], count, self.estimator, effort, self.seed)
                for train, _ in self._folds
            ]
        scores = self._checkpoint.get(key)
        if scores is None:
            scores = self._checkpoint[key] = map_on_cores(
                lambda fold: self._score(setting, neighbours, afresh, fold), range(len(self._folds))
            )
        self.scores[setting] = scores

    def _score(
        self, setting: Setting, neighbours: list[Setting], afresh: bool, fold: int
    ) -> FoldScore:
        (train, test), fitter = self._folds[fold], self._fitters[setting.n_components][fold]
        metric = LocalMetric(self.X[train], setting.sigma, setting.rho)
        earlier = self.scores[setting][fold] if setting in self.scores else None
        warm = [self.scores[neighbour][fold].solution for neighbour in neighbours]
        solution = fitter.search(metric, warm, afresh, earlier.solution if earlier else None)
        if earlier is not None and solution is earlier.solution:
            return earlier

        fit = fitter.finish(metric, solution)
        problem, weights = fit.mixture.problem, fit.mixture.weights
        joints, bounded = fit.log_joints()

        def average(values: Floats) -> float:
            return float(np.average(marginalise(values)[0], weights=problem.counts))

        measures = np.log([[d.normaliser / d.riemannian_normaliser] for d in fit.densities])
        bound = np.nan
        if self.with_bound:
            bounds = np.array([density.lower_bound(problem.points) for density in fit.densities])
            bound = average(bounds + np.log(weights)[:, None])
        held_out = marginalise(log_joints(weights, fit.densities, self.X[test])[0])[0]
        share = bounded / problem.counts.sum()
        return FoldScore(
            solution, held_out, average(joints), average(joints + measures), bound, share
        )
