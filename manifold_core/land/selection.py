"""Choosing σ, ρ and K by held-out likelihood, from coarse to fine."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from ..geometry.scales import default_scales, typical_variance
from .fitting import Progress
from .validation import Setting, Validation

# A node (i, j) is σ = default · 2^(i/2) and ρ = (the typical local variance at that σ) · 10^(j/2).
Node = tuple[int, int]
_SIGMA_STEPS, _RHO_STEPS = range(-6, 11), range(-9, 3)
_COARSE = list(product((0, -2, 2, 4), (-4, -1)))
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
    if n_components is not None:
        best = search.setting(n_components, search.run(n_components, None))
    else:
        distinct = len(np.unique(validation.X, axis=0))
        most = int(np.clip(distinct // (8 * (validation.X.shape[1] + 1)), 1, MOST_COMPONENTS))
        node, best = None, None
        for count in range(1, most + 1):
            node = search.run(count, node)
            candidate = search.setting(count, node)
            if best is None or search.score(candidate) > search.score(best):
                best = candidate
            elif count >= best.n_components + 2:
                break
    assert best is not None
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
        self._expected = 50 if over_counts else 18
        self._default = default_scales(validation.X).sigma
        self._typical = cache(lambda sigma: typical_variance(validation.X, sigma))

    def setting(self, count: int, node: Node) -> Setting:
        sigma = self._sigma or self._default * 2 ** (node[0] / 2)
        return Setting(count, sigma, self._rho or self._typical(sigma) * 10 ** (node[1] / 2))

    def score(self, setting: Setting) -> float:
        tried = len(self._validation.scores)
        if self._progress is not None and setting not in self._validation.scores:
            count, sigma, rho = setting
            # How many settings the climb will take is not known, so the bar only nears its end.
            share = 0.95 * (1 - np.exp(-1.5 * tried / self._expected))
            self._progress(share, f"Trying K = {count}, σ = {sigma:.3g}, ρ = {rho:.3g}")
        return float(self._validation.held_out(setting).mean())

    def run(self, count: int, hint: Node | None) -> Node:
        """The best node for `count` components; `hint` is the best for one fewer."""

        def value(node: Node) -> float:
            return round(self.score(self.setting(count, node)), 9)

        planar = self._validation.X.shape[1] == 2
        coarse = _COARSE if planar else [(0, -4), (0, -1), (2, -2)]
        best = max(coarse if hint in (None, _FLAT) or count == 2 else [hint], key=value)  # type: ignore[list-item]
        for stride in (2, 1) if planar else (2,):
            while True:
                moves = [(stride, 0), (-stride, 0), (0, stride), (0, -stride)]
                around = [(best[0] + i, best[1] + j) for i, j in moves]
                inside = [
                    node for node in around if node[0] in _SIGMA_STEPS and node[1] in _RHO_STEPS
                ]
                better = next((node for node in inside if value(node) > value(best) + 1e-3), None)
                if better is None:
                    break
                best = better
        if self._rho is None:
            # The best of many noisy scores flatters itself: it must beat Gaussians by its error.
            curved, flat = (
                self._validation.held_out(self.setting(count, n)) for n in (best, _FLAT)
            )
            lead = curved - flat
            if lead.mean() < lead.std() / np.sqrt(len(lead)):
                return _FLAT
        return best
