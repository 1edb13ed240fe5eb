"""Choosing σ, ρ and K by held-out likelihood, from coarse to fine."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from manifold_core.geometry.scales import broad_sigma, typical_variance
from manifold_core.land.fitting import Progress
from manifold_core.land.validation import Setting, Validation

# A node (i, j) is σ = broad σ · 2^(i/2) and ρ = (the typical local variance at that σ) · 10^(j/2).
Node = tuple[int, int]
_SIGMA_STEPS, _RHO_STEPS = range(-6, 11), range(-9, 3)
_COARSE = list(product((0, -2, 2, 4), (-4, -1)))
_COARSE_ABOVE_2D = [(0, -4), (0, -1), (2, -2)]
# Here ρ swamps the data, and the model is a Gaussian mixture.
_FLAT: Node = (6, 12)
MOST_COMPONENTS = 8


@dataclass(frozen=True)
class Selection:
    """The chosen setting, and a row for each one tried."""

    setting: Setting
    table: pd.DataFrame


def select(
    validation: Validation,
    n_components: int | None,
    sigma: float | None,
    rho: float | None,
    progress: Progress | None = None,
) -> Selection:
    """Search over whichever of the three is None."""
    search = _Search(validation, sigma, rho, progress, n_components is None)
    count, node = search.best_count() if n_components is None else (n_components, None)
    node = search.climb(count, search.first_node(count) if node is None else node, 2)
    if validation.X.shape[1] == 2:
        node = search.climb(count, node, 1)
    best = search.smoothest_like(count, node)
    rows = [{**tried._asdict(), "held_out": search.score(tried)} for tried in validation.scores]
    return Selection(best, pd.DataFrame(rows))


class _Search:
    def __init__(
        self,
        validation: Validation,
        sigma: float | None,
        rho: float | None,
        progress: Progress | None,
        over_counts: bool,
    ) -> None:
        self._validation, self._sigma, self._rho, self._progress = validation, sigma, rho, progress
        self._over_counts, self._expected = over_counts, 60 if over_counts else 20
        self._broad = broad_sigma(validation.X)
        self._typical = cache(lambda sigma: typical_variance(validation.X, sigma))

    def setting(self, count: int, node: Node) -> Setting:
        sigma = self._sigma or self._broad * 2 ** (node[0] / 2)
        return Setting(count, sigma, self._rho or self._typical(sigma) * 10 ** (node[1] / 2))

    def score(self, setting: Setting) -> float:
        tried = len(self._validation.scores)
        if self._progress is not None and setting not in self._validation.scores:
            count, sigma, rho = setting
            # How many settings the climb will take is not known, so the bar only nears its end.
            share = 0.95 * (1 - np.exp(-1.5 * tried / self._expected))
            self._progress(share, f"Trying K = {count}, σ = {sigma:.3g}, ρ = {rho:.3g}")
        # The short components of a large mixture have few optima, and a neighbour's will do.
        afresh = not self._over_counts or setting.n_components <= 2
        return round(float(self._validation.held_out(setting, afresh).mean()), 9)

    def first_node(self, count: int) -> Node:
        coarse = _COARSE if self._validation.X.shape[1] == 2 else _COARSE_ABOVE_2D
        return max(coarse, key=lambda node: self.score(self.setting(count, node)))

    def climb(self, count: int, node: Node, stride: int) -> Node:
        """Step uphill from `node` until no neighbour at this `stride` is better."""
        enough = self.score(self.setting(count, node)) + 1e-3
        for i, j in [(stride, 0), (-stride, 0), (0, stride), (0, -stride)]:
            other = node[0] + i, node[1] + j
            is_inside = other[0] in _SIGMA_STEPS and other[1] in _RHO_STEPS
            if is_inside and self.score(self.setting(count, other)) > enough:
                return self.climb(count, other, stride)
        return node

    def best_count(self) -> tuple[int, Node]:
        """Add components until two more have not helped, starting each from the last one's node."""
        X = self._validation.X
        most = np.clip(len(np.unique(X, axis=0)) // (8 * (X.shape[1] + 1)), 1, MOST_COMPONENTS)
        nodes: dict[int, Node] = {}
        for count in range(1, most + 1):
            start = self.first_node(count) if count <= 2 else nodes[count - 1]
            nodes[count] = self.climb(count, start, 2)
            best = max(nodes, key=lambda each: self.score(self.setting(each, nodes[each])))
            if count >= best + 2:
                break
        return best, nodes[best]

    def smoothest_like(self, count: int, node: Node) -> Setting:
        """The flattest metric tried that scores within a standard error of `node`.

        The best of many noisy scores flatters itself, and a small σ pays dearly for an outlier
        that the folds happened not to hold.
        """
        best, validation = self.setting(count, node), self._validation
        wider = [s for s in validation.scores if s.n_components == count and s.sigma > best.sigma]
        rivals = sorted(wider, key=lambda rival: (-rival.sigma, -self.score(rival)))
        if self._rho is None:
            rivals.insert(0, self.setting(count, _FLAT))
        for rival in rivals:
            lead = validation.held_out(best) - validation.held_out(rival)
            if lead.mean() < lead.std() / np.sqrt(len(lead)):
                return rival
        return best
