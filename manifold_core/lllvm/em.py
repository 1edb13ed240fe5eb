"""Variational EM from one initialisation, accelerated by SQUAREM (Varadhan and Roland, 2008)."""

import numpy as np
from scipy import linalg

from manifold_core.arrays import Floats
from manifold_core.lllvm.inference import InferenceProblem, MapPosterior, VariationalState, iterate

# A SQUAREM cycle is two plain steps and one extrapolation. Convergence is judged over a whole one.
_CYCLE = 3


class VariationalEM:
    """One run of EM. It moves a step at a time, so that runs can be compared on the way.

    Attributes
    ----------
    state : VariationalState
    bounds : list of float
        The ELBO after each accepted step.
    n_steps : int
        The steps tried, rejected ones included.
    has_failed : bool
        Whether a plain step broke down or lowered the ELBO, which only rounding error can cause.
        The run cannot go on, and has not converged.
    """

    def __init__(self, problem: InferenceProblem, initial: MapPosterior, accelerate: bool) -> None:
        self.problem, self._accelerate = problem, accelerate
        self.state: VariationalState = iterate(problem, initial)
        self.bounds = [self.state.bound]
        self.n_steps, self.has_failed = 1, False
        self._cycle = [self.state.maps]
        self._max_step_length = 4.0

    def has_converged(self, tolerance: float) -> bool:
        """Whether the last accepted steps added under `tolerance` for each entry of the data."""
        if len(self.bounds) <= _CYCLE:
            return False
        entries = self.problem.graph.n * self.problem.n_features
        return bool(self.bounds[-1] - self.bounds[-1 - _CYCLE] < tolerance * entries)

    def step(self) -> None:
        """Try a plain step, or the extrapolation that ends a cycle."""
        self.n_steps += 1
        if len(self._cycle) == _CYCLE:
            self._extrapolate()
            self._cycle = [self.state.maps]
        else:
            self.has_failed = not self._accept(self.state.maps)
            if self._accelerate:
                self._cycle.append(self.state.maps)

    def _accept(self, maps: MapPosterior) -> bool:
        """Iterate once from `maps`, and move there unless the ELBO would fall."""
        try:
            candidate = iterate(self.problem, maps)
        except linalg.LinAlgError:
            return False
        if not candidate.bound >= self.state.bound:
            return False
        self.state = candidate
        self.bounds.append(candidate.bound)
        return True

    def _extrapolate(self) -> None:
        size = np.linalg.norm(self._cycle[-1].mean) or 1.0
        logs = np.log([(maps.gamma, maps.scale) for maps in self._cycle])
        iterates = np.column_stack([[maps.mean.ravel() / size for maps in self._cycle], logs])
        first_difference = np.linalg.norm(iterates[1] - iterates[0])
        second_difference = np.linalg.norm(np.diff(iterates, 2, axis=0))
        length = self._max_step_length
        if not (capped := first_difference >= length * second_difference):
            length = max(float(first_difference / second_difference), 1.0)
        weights = np.array([(1 - length) ** 2, 2 * length * (1 - length), length**2])

        def combine(arrays: list[Floats]) -> Floats:
            total = weights[0] * arrays[0]
            for weight, array in zip(weights[1:], arrays[1:], strict=True):
                linalg.blas.daxpy(array.ravel(), total.ravel(), a=weight)
            return total

        gamma, scale = np.exp(np.clip(weights @ logs, logs[-1] - 5, logs[-1] + 5))
        mean = combine([maps.mean for maps in self._cycle])
        covariance = combine([maps.covariance for maps in self._cycle])
        if not self._accept(MapPosterior(mean, covariance, gamma, scale, self._cycle[-1].alpha)):
            self._max_step_length = max(self._max_step_length / 2, 2.0)
        elif capped:
            self._max_step_length *= 2
