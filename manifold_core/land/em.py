"""Generalised EM for a mixture of LANDs and a background, on one metric."""

from collections.abc import Callable

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.land.component import Component
from manifold_core.land.mean_search import FisherScoring, PatternSearch
from manifold_core.threads import map_on_cores

_TOLERANCE = 5e-4  # of the mean log-likelihood
# Moving the means costs geodesics, so cheap steps that hold them still come in between.
_STILL_STEPS = 2
# However clean the training rows are, the next row may be an outlier.
_MIN_BACKGROUND_ROWS = 0.5
# Outliers are a minority. Without this limit the components could be left with no rows at all.
_MAX_BACKGROUND = 0.5


class MixtureFit:
    """A mixture being fitted. The background comes last in `weights` and `responsibilities`.

    A component is replaced only by one that explains its points better, so the likelihood never
    falls. Least squares makes no such promise.
    """

    def __init__(self, components: list[Component], responsibilities: Floats) -> None:
        """Start from `components` that were fitted to these `responsibilities`."""
        self.problem, self.components = components[0].problem, components
        self.responsibilities = responsibilities  # (n_components + 1, n_points)
        self.weights = self._estimate_weights()
        self.log_likelihoods: list[float] = []
        self.converged, self.n_iter = False, 0
        search = PatternSearch if self.problem.options.has_cheap_logs else FisherScoring
        self._searches: list[PatternSearch | FisherScoring] = [
            search(*pair) for pair in zip(components, self.point_weights, strict=True)
        ]
        self._e_step()

    @property
    def means(self) -> Floats:
        """(n_components, n_features)."""
        return np.array([component.mean for component in self.components])

    @property
    def point_weights(self) -> Floats:
        """Each component's points, (n_components, n_points), with weights that sum to 1."""
        return self.problem.point_weights(self.responsibilities[:-1])

    @property
    def objective(self) -> float:
        """What the estimator maximises. One least-squares component needs no likelihood."""
        if self.problem.estimator == "least_squares" and len(self.components) == 1:
            return self.components[0].objective(self.point_weights[0])
        return self.log_likelihoods[-1]

    def run(
        self, max_iter: int, move_means: bool, report: Callable[[int], None] | None = None
    ) -> None:
        """Iterate until the objective stops rising. A later call goes on from there."""
        self.converged = False
        for iteration in range(max_iter):
            before = self.objective
            for move in [True] + [False] * _STILL_STEPS if move_means else [False]:
                self._m_step(move)
                self._e_step()
            self.n_iter += move_means
            if report is not None:
                report(iteration)
            are_still = not move_means or all(search.is_done for search in self._searches)
            if are_still and abs(self.objective - before) < _TOLERANCE:
                self.converged = True
                break

    def _e_step(self) -> None:
        parts = [component.log_density for component in self.components]
        log_density, self.responsibilities = marginalise(
            np.array([*parts, self.problem.background_log_density]), self.weights
        )
        self.log_likelihoods.append(float(np.average(log_density, weights=self.problem.counts)))

    def _m_step(self, move_means: bool) -> None:
        self.weights, point_weights = self._estimate_weights(), self.point_weights

        def update(k: int) -> Component:
            component, weights = self.components[k], point_weights[k]
            refitted = component.refitted(weights)
            if refitted.improves_on(component, weights):
                component = refitted
            if move_means:
                return self._searches[k].improve(component, weights, self.weights[k])
            return component

        indices = range(len(self.components))
        self.components = map_on_cores(update, indices) if move_means else [*map(update, indices)]

    def _estimate_weights(self) -> Floats:
        data, totals = self.problem.data, self.responsibilities @ self.problem.counts + 1e-200
        background = 0.0
        if data.background is not None:
            least = _MIN_BACKGROUND_ROWS / data.n_rows
            background = np.clip(totals[-1] / totals.sum(), least, _MAX_BACKGROUND)
        return np.r_[(1 - background) * totals[:-1] / totals[:-1].sum(), background]


def marginalise(log_densities: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A mixture's log density and its responsibilities, from its parts' (n_parts, n_points)."""
    with np.errstate(divide="ignore"):
        joint = log_densities + np.log(weights)[:, None]
    peak = joint.max(axis=0)
    relative = np.exp(joint - peak)
    total = relative.sum(axis=0)
    return peak + np.log(total), relative / total
