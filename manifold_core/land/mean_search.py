"""The M step's search for a better mean."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats
from .component import Component, Site, fit_component

_WORTHWHILE = 1e-3  # nats a point that a scoring step must promise


class MeanSearch:
    """Moves one component's mean, a little at each EM iteration, and only ever uphill.

    A Fisher-scoring step comes first. In 2-D it rests on a flat guess of ∂u/∂μ, which is right
    only for a nearly constant metric; but a sweep is cheap there, so a compass search follows.
    """

    def __init__(self, component: Component, shares: Floats, rng: np.random.Generator) -> None:
        problem = component.site.problem
        offsets = problem.points - component.site.mean
        width = np.sqrt(shares @ offsets**2) + 1e-3 * problem.metric.sigma
        self._unit = np.minimum(width, problem.metric.sigma)
        self._planar = problem.metric.n_features == 2
        self._trust, self._radius, self._heading = 1.0, 0.6, 2 * np.pi * rng.random()

    @property
    def settled(self) -> bool:
        """Whether further probes are too short to matter."""
        return self._radius < 0.04 if self._planar else self._trust < 0.2

    def improve(self, component: Component, shares: Floats) -> Component:
        """A component at least as good."""
        site, merit = component.site, component.merit(shares)
        for step in self._steps(component, shares):
            trial = fit_component(
                Site(site.problem, site.mean + step, site.draws), shares, component
            )
            if trial.merit(shares) > merit:
                return trial
        return component

    def _steps(self, component: Component, shares: Floats) -> Iterator[Floats]:
        """Steps to try. The code after each `yield` runs only if that step has failed."""
        if self._trust >= (1.0 if self._planar else 0.2):
            step, promise = _scoring_step(component, shares)
            if promise > (_WORTHWHILE / 10 if self._planar else _WORTHWHILE):
                reach = 1.0 if self._planar else np.abs(step / self._unit).max()
                yield self._trust * step / max(reach, 1.0)
                self._trust *= 0.4
            elif not self._planar:
                self._trust *= 0.4
        if self._planar:
            radius, heading = max(self._radius, 0.02), self._heading
            for turn in (0, 1, -1):
                self._heading = heading + turn * 2 * np.pi / 3
                self._radius = radius * (1.6 if turn == 0 else 1.0)
                yield radius * self._unit * np.array([np.cos(self._heading), np.sin(self._heading)])
            self._radius, self._heading = radius * 0.45, heading + 2.7


def _scoring_step(component: Component, shares: Floats) -> tuple[Floats, float]:
    """The natural-gradient step in μ, allowing for Σ to follow, and the gain it promises."""
    site = component.site
    logs = site.logs
    if site.problem.estimator == "least_squares":
        # The gradient of ‖u‖² is −2 √M u, exactly.
        mean = shares @ logs.coordinates
        root = np.sqrt(site.problem.metric.tensor(site.mean)[0])
        return mean / root, float(mean @ mean / (shares @ site.squared_distances + 1e-300))

    rule, mass = component.mass()
    if site.problem.estimator == "riemannian":
        mass = mass * rule.volumes
    mass = mass / max(mass.sum(), 1e-300)
    held = np.flatnonzero(mass > 1e-3 / len(mass))
    mass, coordinates = mass[held], rule.coordinates[held]
    jacobian = logs.jacobian if len(site.mean) == 2 else site.draw_logs.jacobian[held]

    def scores(u: Floats, slopes: Floats) -> Floats:
        pulled = u @ component.precision
        return -pulled @ slopes[0] if len(slopes) == 1 else -np.einsum("nd,ndk->nk", pulled, slopes)

    expected = scores(coordinates, jacobian)
    gradient = shares @ scores(logs.coordinates, logs.jacobian) - mass @ expected
    white = coordinates @ component.whitener
    rows, columns = np.triu_indices(len(site.mean))
    root = np.sqrt(mass)[:, None]
    explained = root * np.c_[np.ones(len(mass)), white[:, rows] * white[:, columns]]
    expected = root * expected
    residual = (
        expected - explained @ np.linalg.lstsq(explained.T @ explained, explained.T @ expected)[0]
    )
    step = np.linalg.lstsq(residual.T @ residual, gradient)[0]
    return step, float(step @ gradient / 2)
