"""The M step's search for a better mean: a little at each EM iteration, and only ever uphill."""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.land.component import Component
from manifold_core.threads import core_count, map_on_cores

_MIN_GAIN = 1e-3  # in the mixture's mean log-likelihood, for a step to be worth its geodesics
_MIN_TRUST = 0.2
# Steps along and across the ridge, in the metric's length scale: the first, and the shortest.
_FIRST_RADII = np.array([0.7, 0.15])
_MIN_RADII = np.array([0.1, 0.025])


class FisherScoring:
    """Natural-gradient steps within a trust region, for when ∂u/∂μ is known."""

    def __init__(self, component: Component, weights: Floats) -> None:
        self._unit = _step_unit(component, weights)
        self._trust, self._max_step = 1.0, 1.0

    @property
    def is_done(self) -> bool:
        """Whether further steps are too short to matter."""
        return self._trust < _MIN_TRUST

    def improve(self, component: Component, weights: Floats, mixing: float) -> Component:
        """A component at least as good. `mixing` is its weight in the mixture."""
        if self.is_done:
            return component
        step, predicted_gain = _scoring_step(component, weights)
        if mixing * predicted_gain > _MIN_GAIN:
            excess = max(np.abs(step / self._unit).max() / self._max_step, 1.0)
            trial = component.moved(self._trust * step / excess, weights)
            if trial.improves_on(component, weights):
                self._max_step *= 2
                if mixing * (trial.objective(weights) - component.objective(weights)) < _MIN_GAIN:
                    self._trust *= 0.4
                return trial
        self._max_step = 1.0
        self._trust *= 0.4
        return component


class PatternSearch:
    """Trial steps along and across Σ's long axis, for when trying a mean is cheap.

    The likelihood is a thin ridge along that axis. A chart gives only the ∂u/∂μ of a constant
    metric, so scoring steps are taken first for just as long as they work.
    """

    def __init__(self, component: Component, weights: Floats) -> None:
        self._unit = _step_unit(component, weights)
        self._is_scoring, self._radii = True, _FIRST_RADII.copy()

    @property
    def is_done(self) -> bool:
        """Whether further steps are too short to matter."""
        return bool((self._radii < _MIN_RADII).all())

    def improve(self, component: Component, weights: Floats, mixing: float) -> Component:
        """A component at least as good. `mixing` is its weight in the mixture."""
        if self._is_scoring:
            step, predicted_gain = _scoring_step(component, weights)
            if predicted_gain > _MIN_GAIN / 10:
                trial = component.moved(step, weights)
                self._is_scoring = trial.improves_on(component, weights)
                component = trial if self._is_scoring else component
        for axis in (1, 0):
            if self._radii[axis] >= _MIN_RADII[axis]:
                component = self._probe(component, weights, axis, _MIN_GAIN / mixing)
        return component

    def _probe(
        self, component: Component, weights: Floats, axis: int, min_gain: float
    ) -> Component:
        """Try a step each way; if both fail, try the top of the parabola through the three."""
        long_axis = np.linalg.eigh(component.precision)[1][:, 0]
        along = np.linalg.solve(component.normal.root, long_axis) / self._unit
        along *= np.sign(along[0] + 0.1 * along[1]) / np.linalg.norm(along)
        direction = along if axis == 0 else np.array([-along[1], along[0]])
        step = self._radii[axis] * self._unit * direction
        here, losses = component.objective(weights), []
        # The second is usually needed too, so an idle core starts on it at once.
        each = map_on_cores if core_count() > 1 else map
        for trial in each(lambda offset: component.moved(offset, weights), [step, -step]):
            losses.append(here - trial.objective(weights))
            if losses[-1] < 0:
                self._radii[axis] *= 1.3 if -losses[-1] > min_gain else 0.6
                return trial
        # Where neither step changed much, shorter ones will not either.
        self._radii[axis] *= 0.35 if sum(losses) > 4 * min_gain else 0.0
        top = (losses[1] - losses[0]) / (2 * sum(losses) + 1e-300)
        if top**2 * sum(losses) / 2 > min_gain / 4:
            trial = component.moved(top * step, weights)
            if trial.objective(weights) > here:
                return trial
        return component


def _step_unit(component: Component, weights: Floats) -> Floats:
    """On each axis, the metric's length scale or the component's width, whichever is less."""
    problem = component.problem
    width = np.sqrt(weights @ (problem.points - component.mean) ** 2)
    return np.minimum(width + 1e-3 * problem.metric.scale, problem.metric.scale)


def _scoring_step(component: Component, weights: Floats) -> tuple[Floats, float]:
    """The natural-gradient step in μ, allowing for Σ to follow, and the gain that it predicts."""
    logs, rule = component.logs, component.rule
    if component.problem.estimator == "least_squares":
        # The gradient of ‖u‖² is −2 √M u, exactly.
        mean = weights @ logs.coordinates
        gain = mean @ mean / (weights @ (logs.coordinates**2).sum(axis=1) + 1e-300)
        return np.linalg.inv(component.normal.root) @ mean, float(gain)

    mass = rule._replace(weights=component.measure).mass(component.precision)
    mass = mass / max(mass.sum(), 1e-300)
    held = np.flatnonzero(mass > 1e-3 / len(mass))
    mass, coordinates = mass[held], rule.coordinates[held]

    def scores(u: Floats, jacobian: Floats) -> Floats:
        return -np.einsum("...d,...dk->...k", u @ component.precision, jacobian)

    expected = scores(coordinates, rule.jacobian[held % len(rule.jacobian)])
    gradient = weights @ scores(logs.coordinates, logs.jacobian) - mass @ expected
    # The information about μ is what is left of its score after regressing on that of Σ.
    white = coordinates @ component.whitener
    rows, columns = np.triu_indices(len(component.mean))
    root = np.sqrt(mass)[:, None]
    explained = root * np.c_[np.ones(len(mass)), white[:, rows] * white[:, columns]]
    expected = root * expected
    residual = (
        expected - explained @ np.linalg.lstsq(explained.T @ explained, explained.T @ expected)[0]
    )
    step = np.linalg.lstsq(residual.T @ residual, gradient)[0]
    return step, float(step @ gradient / 2)
