"""Choosing the metric's family, σ, ρ and K by held-out likelihood."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.baselines.density import fit_gaussian_mixture_by_bic
from manifold_core.checks import check_data
from manifold_core.folds import HeldOut, compare
from manifold_core.land.background import far_outliers, isolated
from manifold_core.land.cross_validation import CrossValidation
from manifold_core.land.fitting import Progress
from manifold_core.land.setting import ModelSetting
from manifold_core.metrics import LearnedMetric, Metric
from manifold_core.metrics.cloud import PointCloud, seeded_sample

MAX_COMPONENTS = 16
# A ρ of this many times the typical one leaves the metric constant to within 1%.
FLAT_RHO = 100
_MAX_SUGGESTED, _MAX_SUGGESTION_ROWS = 8, 1000
_MIN_GAIN = 3e-3  # in held-out likelihood, for the search to move
_MAX_OCTAVES = 4  # from a family's default σ
_RHO_RANGE = (1e-5, 1)  # over the typical ρ
_SMOOTH_RHO = 0.1


class Node(NamedTuple):
    """A setting, with σ in octaves from its family's default, and ρ over the typical ρ there."""

    metric: type[LearnedMetric] | Metric
    n_components: int
    octaves: float = 0.0
    relative_rho: float = 1.0


Move = Callable[[Node], Node]


def suggest_n_components(X: ArrayLike) -> int:
    """Enough components for the data under any metric, quickly: as many as BIC gives Gaussians.

    A flat metric makes a LAND mixture a Gaussian one, and a curved metric needs no more.
    """
    data = seeded_sample(check_data(X), _MAX_SUGGESTION_ROWS)
    data = data[~far_outliers(data)]
    data = data[np.sort(np.unique(data, axis=0, return_index=True)[1])]
    limit = min(_max_components(data), _MAX_SUGGESTED)
    return int(fit_gaussian_mixture_by_bic(data[~isolated(data)], limit).n_components)


class SettingSearch:
    """A search among `metrics`, over whichever of K, σ and ρ is None.

    Quick fits on the folds guide a hill climb. Its best setting is then fitted properly, and must
    beat the flat metric.
    """

    def __init__(
        self,
        validation: CrossValidation,
        metrics: Sequence[type[LearnedMetric] | Metric],
        n_components: int | None,
        sigma: float | None,
        rho: float | None,
        progress: Progress | None = None,
    ) -> None:
        self._validation, self._metrics, self._progress = validation, metrics, progress
        self._n_components, self._sigma, self._rho = n_components, sigma, rho
        self._max_components, cloud = _max_components(validation.X), PointCloud(validation.X)
        self._scales = cache(lambda family: family.default_scales(cloud))
        self._typical_rho = cache(lambda family, sigma: family.typical_rho(cloud, sigma))

    def run(self) -> ModelSetting:
        """The chosen setting."""
        count = self._n_components or suggest_n_components(self._validation.X)
        nodes = [self._best(self._first_nodes(metric, count)) for metric in self._metrics]
        leader = self._score(self._best(nodes))
        nodes = [node for node in nodes if compare(self._score(node), leader).verdict != "worse"]
        node = self._best([self._climb(node, self._along_sigma(1)) for node in nodes])
        node = self._climb(node, self._along_rho() + self._along_sigma(0.5) + self._along_count())

        best, family = self._setting(node), self._metrics[0]
        if self._rho is not None or not isinstance(family, type):
            self._validation.score(best, "fold", [best], cold=False)
            return best
        counts = dict.fromkeys([count, node.n_components])
        flat = self._best([Node(family, each, 3, 1e4 * FLAT_RHO) for each in counts])
        setting = self._setting(self._climb(flat, self._along_count()))
        rival = self._validation.score(setting, "fold", [setting], cold=False)
        held_out = self._validation.score(best, "fold", [best], cold=False)
        lead = compare(held_out, rival).lead
        return best if lead > np.hypot(held_out.numerical_error, rival.numerical_error) else setting

    def table(self) -> pd.DataFrame:
        """A row for each setting that was tried."""
        rows = []
        for setting in self._validation.scores:
            scores = self._validation.held_out(setting)
            errors = {"held_out_error": scores.error, "numerical_error": scores.numerical_error}
            rows.append(setting.describe() | {"held_out": scores.mean} | errors)
        return pd.DataFrame(rows)

    def _first_nodes(self, metric: type[LearnedMetric] | Metric, count: int) -> list[Node]:
        """The default scales suit a few long components, and smoother ones suit many."""
        if not isinstance(metric, type):
            return [Node(metric, count)]
        scales = self._scales(metric)
        default = Node(metric, count, 0, scales.rho / self._typical_rho(metric, scales.sigma))
        return [default, Node(metric, count, 1, _SMOOTH_RHO)]

    def _along_sigma(self, octaves: float) -> list[Move]:
        def move(step: float, node: Node) -> Node:
            moved = node._replace(octaves=node.octaves + step)
            return moved if abs(moved.octaves) <= _MAX_OCTAVES else node

        return [partial(move, octaves), partial(move, -octaves)]

    def _along_rho(self) -> list[Move]:
        def move(factor: float, node: Node) -> Node:
            moved = node._replace(relative_rho=node.relative_rho * factor)
            return moved if _RHO_RANGE[0] <= moved.relative_rho <= _RHO_RANGE[1] else node

        return [partial(move, 10), partial(move, 0.1)]

    def _along_count(self) -> list[Move]:
        def move(sign: int, node: Node) -> Node:
            count = node.n_components + sign * max(node.n_components // 3, 1)
            return node._replace(n_components=int(np.clip(count, 1, self._max_components)))

        return [] if self._n_components else [partial(move, 1), partial(move, -1)]

    def _climb(self, node: Node, moves: list[Move]) -> Node:
        """Take the first move whose lead is beyond the numerical errors, until there is none.

        The move that last gained is tried first.
        """
        here = self._score(node)
        for move in moves:
            there = self._score(other := move(node))
            error = np.hypot(here.numerical_error, there.numerical_error)
            if there.mean - here.mean > max(error, _MIN_GAIN):
                return self._climb(other, sorted(moves, key=lambda each: each is not move))
        return node

    def _best(self, nodes: list[Node]) -> Node:
        return max(nodes, key=lambda node: round(self._score(node).mean, 9))

    def _setting(self, node: Node) -> ModelSetting:
        metric, count, octaves, relative_rho = node
        if not isinstance(metric, type):
            return ModelSetting.of(count, metric)
        sigma = self._sigma or self._scales(metric).sigma * 2**octaves
        # Rounded, so that a step there and back finds the same setting.
        rho = self._rho or float(f"{relative_rho:.6g}") * self._typical_rho(metric, sigma)
        return ModelSetting(count, metric, sigma, rho)

    def _score(self, node: Node) -> HeldOut:
        setting, validation = self._setting(node), self._validation
        if setting in validation.scores:
            return validation.held_out(setting)
        if self._progress is not None:
            # How many settings the search will take is unknown, so the bar only nears its end.
            share = 0.9 * (1 - np.exp(-len(validation.scores) / 10))
            self._progress(share, f"Trying K = {node.n_components}, σ = {setting.sigma:.3g}")
        return validation.score(setting, "screening", validation.nearest(setting), cold=False)


def _max_components(X: Floats) -> int:
    return int(np.clip(len(np.unique(X, axis=0)) // (8 * (X.shape[1] + 1)), 1, MAX_COMPONENTS))
