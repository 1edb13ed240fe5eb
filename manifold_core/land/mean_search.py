"""The M step's search for a better mean."""

from functools import partial

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.land.component import Component, Site, fit_component
from manifold_core.threads import core_count, map_on_cores

_WORTHWHILE = 1e-3  # nats a point that a scoring step must promise
# Probes along and across the ridge, in σ: the first, and the shortest that matter.
_FIRST_RADII = np.array([0.7, 0.15])
_LAST_RADII = np.array([0.1, 0.025])


class MeanSearch:
    """Moves one component's mean, a little at each EM iteration, and only ever uphill.

    Above 2-D it takes Fisher-scoring steps. In 2-D these rest on a flat guess of ∂u/∂μ, right
    only for a nearly constant metric, but a sweep is cheap. The likelihood is then a thin ridge
    that runs along Σ's long axis, so the search probes along and across that.
    """

    def __init__(self, component: Component, shares: Floats) -> None:
        problem = component.site.problem
        offsets = problem.points - component.site.mean
        width = np.sqrt(shares @ offsets**2) + 1e-3 * problem.metric.sigma
        self._unit = np.minimum(width, problem.metric.sigma)
        self._planar = problem.metric.n_features == 2
        self._trust, self._longest, self._radii = 1.0, 1.0, _FIRST_RADII.copy()

    @property
    def settled(self) -> bool:
        """Whether further steps are too short to matter."""
        return bool((self._radii < _LAST_RADII).all()) if self._planar else self._trust < 0.2

    def improve(self, component: Component, shares: Floats) -> Component:
        """A component at least as good."""
        if self._trust >= (1.0 if self._planar else 0.2):
            component = self._score(component, shares)
        if self._planar:
            for axis in (1, 0):
                if self._radii[axis] >= _LAST_RADII[axis] or self.settled:
                    component = self._probe(component, shares, axis)
        return component

    def _score(self, component: Component, shares: Floats) -> Component:
        step, promise = _scoring_step(component, shares)
        if promise > (_WORTHWHILE / 10 if self._planar else _WORTHWHILE):
            reach = 1.0 if self._planar else np.abs(step / self._unit).max() / self._longest
            trial = _moved(component, shares, self._trust * step / max(reach, 1.0))
            if trial.improves_on(component, shares):
                self._longest *= 2
                return trial
        self._longest = 1.0
        self._trust *= 0.4
        return component

    def _probe(self, component: Component, shares: Floats, axis: int) -> Component:
        """Try a step each way; if both fail, try the top of the parabola through the three."""
        long_axis = np.linalg.eigh(component.precision)[1][:, 0]
        along = long_axis / (component.site.normal.chart.frozen_root * self._unit)
        along *= np.sign(along[0] + 0.1 * along[1]) / np.linalg.norm(along)
        direction = along if axis == 0 else np.array([-along[1], along[0]])
        step = max(self._radii[axis], _LAST_RADII[axis] / 2) * self._unit * direction
        here, losses = component.merit(shares), []
        moved = partial(_moved, component, shares)
        # The second is usually needed too, so an idle core starts on it at once.
        for trial in (map_on_cores if core_count() > 1 else map)(moved, [step, -step]):
            losses.append(here - trial.merit(shares))
            if losses[-1] < 0:
                self._radii[axis] *= 1.3 if losses[-1] < -_WORTHWHILE else 0.6
                return trial
        self._radii[axis] *= 0.35
        top = (losses[1] - losses[0]) / (2 * sum(losses) + 1e-300)
        if top**2 * sum(losses) / 2 > _WORTHWHILE / 4:
            trial = _moved(component, shares, top * step)
            if trial.merit(shares) > here:
                return trial
        return component


def _moved(component: Component, shares: Floats, step: Floats) -> Component:
    site = component.site
    return fit_component(Site(site.problem, site.mean + step, site.draws), shares, component)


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
