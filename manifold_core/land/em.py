"""Generalised EM for a mixture of LANDs on one metric."""

from collections.abc import Callable

import numpy as np
from scipy.special import entr

from manifold_core.arrays import Floats
from manifold_core.land.component import Component, Site, fit_component
from manifold_core.land.importance import Proposal
from manifold_core.land.mean_search import MeanSearch

_TOLERANCE = 2e-4  # nats a point


class Mixture:
    """A mixture being fitted. A component is replaced only by one that explains its share of the
    points better, so the likelihood never falls; least squares makes no such promise."""

    def __init__(self, sites: list[Site], responsibilities: Floats) -> None:
        self.problem = sites[0].problem
        self.responsibilities = responsibilities  # (n_components, n_points)
        self.weights, shares = self._shares()
        self.components = [fit_component(*pair) for pair in zip(sites, shares, strict=True)]
        self.history: list[float] = []
        self.converged = False
        self._searches: list[MeanSearch] = []
        self._expect()

    @property
    def means(self) -> Floats:
        """(n_components, n_features)."""
        return np.array([component.site.mean for component in self.components])

    @property
    def merit(self) -> float:
        """What the estimator maximises; one least-squares component has no use for a likelihood."""
        if self.problem.estimator == "least_squares" and len(self.components) == 1:
            return self.components[0].merit(self._shares()[1][0])
        return self.history[-1]

    @property
    def overlap(self) -> float:
        """The mean entropy of the points' assignments, in nats."""
        return float(
            np.average(entr(self.responsibilities).sum(axis=0), weights=self.problem.counts)
        )

    def proposals(self, rng: np.random.Generator) -> list[Proposal]:
        """An importance sampler adapted to each component."""
        pairs = zip(self.components, self._shares()[1], strict=True)
        return [component.proposal(shares, rng) for component, shares in pairs]

    def settle(self, iterations: int) -> None:
        """EM with the means held still, which needs no new geodesics."""
        for _ in range(iterations):
            self._iterate(move=False)
            self.converged = abs(self.history[-1] - self.history[-2]) < _TOLERANCE / 2
            if self.converged:
                break

    def climb(self, iterations: int, report: Callable[[int], None] | None = None) -> None:
        """EM with moving means; a later call goes on where this one stopped."""
        if not self._searches:
            pairs = zip(self.components, self._shares()[1], strict=True)
            self._searches = [MeanSearch(*pair) for pair in pairs]
        for iteration in range(iterations):
            before = self.merit
            self._iterate(move=True)
            if len(self.components) > 1:
                self.settle(2)
            if report is not None:
                report(iteration)
            resting = all(search.settled for search in self._searches)
            self.converged = resting and abs(self.merit - before) < 2 * _TOLERANCE
            if self.converged:
                break

    def _iterate(self, move: bool) -> None:
        self.weights, shares = self._shares()
        for k, share in enumerate(shares):
            component = self._refit(self.components[k], share)
            self.components[k] = self._searches[k].improve(component, share) if move else component
        self._expect()

    def _refit(self, component: Component, share: Floats) -> Component:
        if len(self.components) == 1:
            return component
        refitted = fit_component(component.site, share, component)
        return refitted if refitted.improves_on(component, share) else component

    def _shares(self) -> tuple[Floats, Floats]:
        """The mixture's weights, and each component's points with weights that sum to 1."""
        totals = self.responsibilities @ self.problem.counts + 1e-200
        return totals / totals.sum(), self.problem.shares(self.responsibilities)

    def _expect(self) -> None:
        joint = np.array([component.log_density for component in self.components])
        self.log_density, self.responsibilities = marginalise(joint + np.log(self.weights)[:, None])
        self.history.append(
            float(self.problem.counts @ self.log_density / self.problem.counts.sum())
        )


def marginalise(joint: Floats) -> tuple[Floats, Floats]:
    """The log density and the responsibilities, from log joints (n_components, n_points)."""
    peak = joint.max(axis=0)
    relative = np.exp(joint - peak)
    total = relative.sum(axis=0)
    return peak + np.log(total), relative / total
