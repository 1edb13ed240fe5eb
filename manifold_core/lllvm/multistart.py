"""Multi-start initialisation over graphs and initial embeddings, and early stopping.

On a smooth surface a higher ELBO is a better embedding. On noisy or clustered data it often is
not: the ELBO goes on rising while clusters come to overlap, and between graphs it rises whenever
edges are removed. So every run is also scored by its trustworthiness, and the ELBO decides only
among runs that are equally trustworthy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

from manifold_core.arrays import Floats
from manifold_core.lllvm.em import VariationalEM
from manifold_core.lllvm.inference import InferenceProblem
from manifold_core.lllvm.initializers import INITIALIZERS

StopReason: TypeAlias = Literal["converged", "early_stopping", "max_iter", "rounding_error"]

# Two SQUAREM cycles. Before that, runs often rank differently than they do in the end.
_SHORT_RUN_STEPS = 7
# Early stopping ends a run after this many steps that were all less trustworthy than its best.
_PATIENCE = 6
# An initial embedding with a smaller loss has already found the surface, so no other is tried.
_NEGLIGIBLE_LOSS = 0.005


class TrustworthinessLoss:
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


class MonitoredRun:
    """A run of EM with its checkpoint: the last state that was about as trustworthy as any.

    Without `early_stopping` the checkpoint is always the latest state.
    """

    def __init__(
        self, em: VariationalEM, init: str, loss: TrustworthinessLoss, early_stopping: bool
    ) -> None:
        self.em, self.problem, self.init = em, em.problem, init
        self._loss_of, self._early_stopping = loss, early_stopping
        self._min_loss = np.inf
        self._update_checkpoint()

    @property
    def bounds(self) -> Floats:
        """The ELBO after each iteration up to the checkpoint."""
        return np.array(self.em.bounds[: self._checkpoint_iteration])

    def step(self) -> None:
        self.em.step()
        self._update_checkpoint()

    def stop_reason(self, max_iter: int, tolerance: float) -> StopReason | None:
        """Why the run is over, or None if it should go on."""
        reason: StopReason
        if self.em.has_converged(tolerance):
            reason = "converged"
        elif self.em.has_failed:
            reason = "rounding_error"
        elif self.em.n_steps >= max_iter:
            reason = "max_iter"
        elif self.em.n_steps - self._checkpoint_step >= _PATIENCE:
            reason = "early_stopping"
        else:
            return None
        return reason if self.checkpoint is self.em.state else "early_stopping"

    def is_better_than(self, other: "MonitoredRun") -> bool:
        if _clearly_less(self.loss, other.loss):
            return True
        # ELBOs on different graphs cannot be compared.
        is_tie = self.problem is other.problem and not _clearly_less(other.loss, self.loss)
        return is_tie and self.checkpoint.bound > other.checkpoint.bound

    def _update_checkpoint(self) -> None:
        loss = self._loss_of(self.em.state.coordinates.T)
        # The first state is little more than the initial embedding, and its γ was only a guess.
        if self.em.n_steps > 1:
            self._min_loss = min(self._min_loss, loss)
        if not self._early_stopping or loss <= 1.03 * self._min_loss + 1e-3:
            self.checkpoint, self.loss = self.em.state, loss
            self._checkpoint_step, self._checkpoint_iteration = self.em.n_steps, len(self.em.bounds)


@dataclass(frozen=True)
class InitialEmbedding:
    """The coordinates that the initialiser named `init` gives on one problem's graph."""

    problem: InferenceProblem
    init: str
    coordinates: Floats


def initial_embeddings(
    problems: Sequence[InferenceProblem], init: str, n_components: int, loss: TrustworthinessLoss
) -> list[InitialEmbedding]:
    """The candidates worth a short run. `problems` go from the whole graph to the most pruned."""
    pairs = [(problem, "isomap" if init == "auto" else init) for problem in problems]
    if init == "auto":
        pairs[1:1] = [(problems[0], name) for name in INITIALIZERS if name != "isomap"]
        # An eigenmap separates clusters best once the stray edges between them are pruned.
        pairs += [(problem, "spectral") for problem in problems[1:][-2:]]
    candidates = [
        InitialEmbedding(p, name, INITIALIZERS[name](p.data, p.graph, n_components))
        for p, name in pairs
    ]
    scored = [(candidate, loss(candidate.coordinates)) for candidate in candidates]
    lowest = min(value for _, value in scored)
    if lowest < _NEGLIGIBLE_LOSS:
        return [next(candidate for candidate, value in scored if not _clearly_less(lowest, value))]
    return [candidate for candidate, value in scored if value <= 2 * lowest]


def best_short_run(
    candidates: Sequence[InitialEmbedding],
    begin: Callable[[InitialEmbedding], MonitoredRun],
    max_iter: int,
    report: Callable[[MonitoredRun], None],
) -> MonitoredRun:
    """Give each candidate a few iterations, and return the run that should go on."""
    if len(candidates) == 1:
        return begin(candidates[0])

    def short_run(candidate: InitialEmbedding) -> MonitoredRun:
        run = begin(candidate)
        while run.em.n_steps < min(_SHORT_RUN_STEPS, max_iter) and not run.em.has_failed:
            report(run)
            run.step()
        return run

    best = short_run(candidates[0])
    for run in map(short_run, candidates[1:]):
        best = run if run.is_better_than(best) else best
    return best


def _clearly_less(loss: float, other: float) -> bool:
    return 1.02 * loss + 2e-4 < other
