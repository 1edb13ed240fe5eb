"""Climbing the bound: EM iterations, accelerated by SQUAREM (Varadhan and Roland, 2008)."""

import numpy as np
from scipy import linalg

from manifold_core.arrays import Floats
from manifold_core.lllvm.inference import Maps, Posterior, Problem, iterate

# Iterations over which progress is judged: one cycle of two plain steps and one long one.
_CYCLE = 3


class Ascent:
    """One run from one start. It moves a step at a time, so that several runs can race."""

    def __init__(self, problem: Problem, start: Maps, accelerate: bool) -> None:
        self.problem, self._accelerate = problem, accelerate
        self.posterior: Posterior = iterate(problem, start)
        self.bounds = [self.posterior.bound]
        self._trail = [self.posterior.maps]
        self._longest_step = 4.0
        self._at_precision_limit = False

    @property
    def gain(self) -> float:
        """How far the bound lies above the evidence for the same graph with no manifold."""
        return self.posterior.bound - self.problem.null_bound

    def has_converged(self, tolerance: float) -> bool:
        """Whether the last cycle added less than `tolerance` for each entry of the data."""
        if self._at_precision_limit or len(self.bounds) <= _CYCLE:
            return self._at_precision_limit
        entries = self.problem.graph.n * self.problem.n_features
        return self.bounds[-1] - self.bounds[-1 - _CYCLE] < tolerance * entries

    def step(self) -> None:
        """Spend one iteration. The state moves only if the bound does not fall."""
        if len(self._trail) == _CYCLE:
            self._long_step()
            self._trail = [self.posterior.maps]
        else:
            # Only rounding error can spoil a plain step, as on data that is exactly flat.
            self._at_precision_limit = not self._try(self.posterior.maps)
            if self._accelerate:
                self._trail.append(self.posterior.maps)
        self.bounds.append(self.posterior.bound)

    def _try(self, maps: Maps) -> bool:
        try:
            candidate = iterate(self.problem, maps)
        except linalg.LinAlgError:
            return False
        if improved := candidate.bound >= self.posterior.bound:
            self.posterior = candidate
        return improved

    def _long_step(self) -> None:
        size = np.linalg.norm(self._trail[-1].mean) or 1.0
        logs = np.log([(maps.gamma, maps.scale) for maps in self._trail])
        path = np.column_stack([[maps.mean.ravel() / size for maps in self._trail], logs])
        speed, bend = np.linalg.norm(path[1] - path[0]), np.linalg.norm(np.diff(path, 2, axis=0))
        capped = speed >= self._longest_step * bend
        length = self._longest_step if capped else max(float(speed / bend), 1.0)
        weights = np.array([(1 - length) ** 2, 2 * length * (1 - length), length**2])

        def blend(arrays: list[Floats]) -> Floats:
            total = weights[0] * arrays[0]
            for weight, array in zip(weights[1:], arrays[1:], strict=True):
                linalg.blas.daxpy(array.ravel(), total.ravel(), a=weight)
            return total

        gamma, scale = np.exp(np.clip(weights @ logs, logs[-1] - 5, logs[-1] + 5))
        mean = blend([maps.mean for maps in self._trail])
        covariance = blend([maps.covariance for maps in self._trail])
        if not self._try(Maps(mean, covariance, gamma, scale, self._trail[-1].alpha)):
            self._longest_step = max(self._longest_step / 2, 2.0)
        elif capped:
            self._longest_step *= 2
