"""A whole fit on a given metric: race several starts roughly, then finish the winner finely."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
from scipy.spatial.distance import cdist

from manifold_core.arrays import Floats
from manifold_core.geometry.metric import LocalMetric
from manifold_core.geometry.normal import ROUGH, Detail
from manifold_core.land.component import Estimator, Problem, Site, fit_component
from manifold_core.land.density import Density
from manifold_core.land.em import Mixture
from manifold_core.land.importance import Proposal
from manifold_core.land.starts import (
    choose_landmarks,
    gaussian_partition,
    geodesic_partitions,
    spine,
)
from manifold_core.threads import lazy, map_on_cores

Progress = Callable[[float, str], None]

_APART = 0.06  # nats of entropy a point, below which clusters count as separate
_TIE = 3.0  # standard errors


@dataclass(frozen=True)
class Effort:
    """How much work a fit may do."""

    search_points: int  # distinct points that the search for the means looks at
    final_points: int | None
    landmarks: int
    spine_points: int
    runners: int  # starts whose means get to move before the best is chosen
    iterations: int
    search_draws: int  # importance samples for each component; 0 to integrate on the grid
    final_draws: int  # for the normaliser; Σ is fitted on half as many others
    search_detail: Detail
    final_detail: Detail


@dataclass(frozen=True)
class Solution:
    """The outcome of a search, which can start another on a similar metric."""

    means: Floats
    responsibilities: Floats | None = None  # of the search points
    proposals: list[Proposal] | None = None  # where importance sampling is in use
    merit: float = -np.inf
    converged: bool = False
    n_iterations: int = 0


@dataclass(frozen=True)
class Fit:
    """A finished mixture, and its components as densities on R^D."""

    mixture: Mixture
    densities: list[Density]

    def log_joints(self) -> tuple[Floats, float]:
        """log π_k p_k at the fitted points, and how many of them needed the bound."""
        problem, pairs = (
            self.mixture.problem,
            zip(self.densities, self.mixture.components, strict=True),
        )
        values, bounded = zip(
            *(density.log_density(problem.points, part.site.logs) for density, part in pairs),
            strict=True,
        )
        joints = np.array(values) + np.log(self.mixture.weights)[:, None]
        return joints, float(problem.counts @ np.any(bounded, axis=0))


class Fitter:
    """Fits one training set on any number of metrics, sharing what does not depend on them."""

    def __init__(
        self, X: Floats, n_components: int, estimator: Estimator, effort: Effort, seed: int
    ) -> None:
        self.n_components, self.estimator = n_components, estimator
        self.effort, self.seed = effort, seed
        points, counts = np.unique(X, axis=0, return_counts=True)
        if len(points) < 3 * n_components:
            raise ValueError(
                f"{n_components} component(s) need at least {3 * n_components} distinct points to "
                f"fit; got {len(points)}."
            )
        order = np.random.default_rng(0).permutation(len(points))[: effort.final_points]
        self._points, self._counts = points[order], counts[order].astype(float)
        self._searched = slice(effort.search_points)

    def search(
        self,
        metric: LocalMetric,
        warm: Sequence[Solution] = (),
        afresh: bool = True,
        rival: Solution | None = None,
        progress: Progress | None = None,
    ) -> Solution:
        """The best means found from `warm` starts and, if asked or if there are none, `afresh`.

        Given the `rival` already found on this metric, a start is pursued only if it beats that.
        """
        points, counts = self._points[self._searched], self._counts[self._searched]
        problem = Problem(metric, points, counts, self.estimator, ROUGH, self.effort.search_draws)
        mixtures = [self._resume(problem, solution) for solution in warm]
        if afresh or not warm:
            mixtures += self._fresh_starts(problem, alone=not warm)
        if self.n_components > 1:
            map_on_cores(lambda mixture: mixture.settle(8), mixtures)
        runners: list[Mixture] = []
        while mixtures and len(runners) < self.effort.runners:
            runners.append(_best(mixtures))
            mixtures.remove(runners[-1])
        if rival is not None and runners[0].merit <= rival.merit:
            return rival
        if len(runners) > 1:
            map_on_cores(lambda mixture: mixture.climb(2), runners)
        if self.effort.search_detail != ROUGH or (problem.n_draws and not warm):
            # A search exploits the errors of a rough grid or of ill-placed draws: look again.
            finer = replace(problem, detail=self.effort.search_detail)
            runners = map_on_cores(
                lambda rough: self._resume(finer, self._solution(rough)),
                runners,
            )
        best = _best(runners)

        def report(iteration: int) -> None:
            if progress is not None:
                progress(0.3 + 0.5 * iteration / self.effort.iterations, "Moving the means")

        best.climb(self.effort.iterations, report)
        return self._solution(best)

    def finish(self, metric: LocalMetric, solution: Solution) -> Fit:
        """Fit Σ and the weights at the means found, on all the points and in full detail."""
        effort, rng = self.effort, np.random.default_rng([self.seed, 2])
        n_draws = effort.final_draws // 2
        problem = Problem(
            metric, self._points, self._counts, self.estimator, effort.final_detail, n_draws
        )
        if n_draws > effort.search_draws:
            # Σ grows wherever the search's few draws left gaps, so they are placed once more.
            solution = self._solution(self._settled(replace(problem, detail=ROUGH), solution))
        mixture = self._settled(problem, solution)
        densities = [
            Density.from_component(component, proposal, effort.final_draws, rng)
            for component, proposal in zip(mixture.components, mixture.proposals(rng), strict=True)
        ]
        return Fit(mixture, densities)

    def _settled(self, problem: Problem, solution: Solution) -> Mixture:
        mixture = self._resume(problem, solution)
        if self.n_components > 1:
            mixture.settle(30)
        return mixture

    def _resume(self, problem: Problem, solution: Solution) -> Mixture:
        known = solution.responsibilities
        if known is None:
            nearest = cdist(solution.means, self._points[self._searched]).argmin(axis=0)
            known = np.eye(self.n_components)[nearest].T
        # Points that the search did not see have no say until the first E step.
        responsibilities = np.pad(known, [(0, 0), (0, len(problem.points) - known.shape[1])])
        proposals = solution.proposals or repeat(None)
        rows = zip(solution.means, responsibilities, proposals, strict=False)
        return Mixture([self._site(problem, *row) for row in rows], responsibilities)

    def _solution(self, mixture: Mixture) -> Solution:
        sampled = mixture.problem.n_draws > 0
        return Solution(
            mixture.means,
            mixture.responsibilities,
            mixture.proposals(np.random.default_rng(self.seed)) if sampled else None,
            mixture.merit,
            mixture.converged,
            len(mixture.history),
        )

    def _site(
        self,
        problem: Problem,
        mean: Floats,
        responsibilities: Floats,
        proposal: Proposal | None = None,
    ) -> Site:
        if not problem.n_draws:
            return Site(problem, mean)
        rng = np.random.default_rng(self.seed)
        if proposal is None:
            # A LAND's mass reaches about σ past its points.
            shares = problem.shares(responsibilities)
            proposal = Proposal(
                problem.points, shares, problem.points, rng, blur=problem.metric.sigma
            )
        return Site(problem, mean, proposal.draw_evenly(problem.n_draws, rng))

    def _fresh_starts(self, problem: Problem, alone: bool) -> list[Mixture]:
        """Without a grid every site is dear, so landmarks only get distances to each other."""
        points, count = problem.points, self.n_components
        if problem.n_draws and not alone:
            return []
        partitions, marks = [self._gaussian_partition], points[self._landmarks]
        if problem.n_draws:
            between = np.array([problem.metric.distance(mark, marks) for mark in marks])
            nearest, pool = cdist(marks, points).argmin(axis=0), []
            if count == 1:
                central = marks[(between[:, nearest] ** 2 @ problem.counts).argmin()]
                pool = [self._site(problem, central, partitions[0][0])]
        else:
            pool = map_on_cores(lambda mark: Site(problem, mark), list(marks))
            distances = np.sqrt([site.squared_distances for site in pool])
            between, nearest = distances[:, self._landmarks], distances.argmin(axis=0)
        if count == 1:
            sites = self._candidates(problem, pool, partitions[0][0]) + pool
            return map_on_cores(lambda site: Mixture([site], partitions[0]), sites)
        partitions += geodesic_partitions(between, nearest, count)

        def best_site(responsibilities: Floats) -> Site:
            shares = problem.shares(responsibilities)
            sites = self._candidates(problem, pool, responsibilities)
            return max(sites, key=lambda site: fit_component(site, shares).merit(shares))

        return [
            Mixture([best_site(row) for row in partition], partition) for partition in partitions
        ]

    def _candidates(
        self, problem: Problem, pool: list[Site], responsibilities: Floats
    ) -> list[Site]:
        """Means worth trying for one cluster: its centre, and points along its spine."""
        shares = problem.shares(responsibilities)
        centre = self._site(problem, shares @ problem.points, responsibilities)
        central = min([centre, *pool], key=lambda site: shares @ site.squared_distances)
        means = list(spine(central, shares, self.effort.spine_points))
        sites = map_on_cores(lambda mean: self._site(problem, mean, responsibilities), means)
        return [centre, *sites] if len(sites) > 1 else sites

    @lazy
    def _landmarks(self) -> list[int]:
        count = self.effort.landmarks + 6 * (self.n_components - 1)
        searched = self._searched
        return list(
            choose_landmarks(self._points[searched], self._counts[searched], count, self.seed)
        )

    @lazy
    def _gaussian_partition(self) -> Floats:
        points, counts = self._points[self._searched], self._counts[self._searched]
        if self.n_components == 1:
            return np.ones((1, len(points)))
        return gaussian_partition(points, counts, self.n_components, self.seed)


def _best(mixtures: list[Mixture]) -> Mixture:
    """The most likely, unless one whose clusters do not touch is as likely to within noise.

    On two separate curved clusters, a component that covers one and part of the other can tie
    with the true split, and sampling noise would then decide between them.
    """
    leader = max(mixtures, key=lambda mixture: mixture.merit)
    counts = leader.problem.counts

    def ties(mixture: Mixture) -> bool:
        error = np.sqrt(
            np.cov(leader.log_density - mixture.log_density, aweights=counts) / counts.sum()
        )
        return leader.merit - mixture.merit <= _TIE * error

    if len(leader.components) == 1:
        return leader
    apart = [mixture for mixture in mixtures if mixture.overlap < _APART and ties(mixture)]
    return max(apart, key=lambda mixture: mixture.merit, default=leader)
