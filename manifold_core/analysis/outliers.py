"""Which rows are outliers, judged on all the chosen columns against held-out rows.

A row can be odd in two ways: it lies far from other rows, or it breaks a relation between columns.
So its score is the geometric mean of two distances to its nearest rows, Euclidean and Mahalanobis.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from manifold_core.analysis.neighbors import MAX_REFERENCE_ROWS, nearest
from manifold_core.analysis.whitening import Whitening
from manifold_core.arrays import Floats, Integers
from manifold_core.data.survey import sample_rows

N_NEIGHBORS = 10
_N_FOLDS = 5
_MAX_REFERENCE_CELLS, _MIN_REFERENCE_ROWS = 1_000_000, 300
_CLIPPED_SHARE, _TRIMMED_SHARE = 0.02, 0.1
_FENCE, _ISOLATION, _GAP = 3.0, 2.0, 1.5
# In the columns' spreads. Nearer than this, a row is a copy of a reference row.
_SAME_ROW = 1e-9


@dataclass(frozen=True, eq=False)
class OutlierDetector:
    """Scores rows whose columns are centred and scaled as the analysis has them.

    Attributes
    ----------
    reference : distinct rows of the table, over `spreads`
    held_out : the score of each of them as if it were new
    calibration : the sorted held-out scores of the sampled rows, copies included
    weights : what each column counts for in the Euclidean distance
    gross : rows that score higher are gross errors, and are not in `calibration`
    """

    spreads: Floats
    weights: Floats
    whitening: Whitening
    n_neighbors: int
    reference: Floats
    held_out: Floats
    calibration: Floats
    gross: float

    @classmethod
    def fit(cls, rows: Floats, standardise: bool) -> Self:
        """Unless the columns are to be `standardise`d, Euclidean distance keeps their units."""
        size = np.clip(_MAX_REFERENCE_CELLS // rows.shape[1], _MIN_REFERENCE_ROWS, None)
        sample = rows[sample_rows(len(rows), min(size, MAX_REFERENCE_ROWS))]
        spreads = _robust_spreads(sample, rows)
        weights = np.ones_like(spreads) if standardise else spreads / spreads.max()
        reference, source = _distinct(sample / spreads)
        count = int(np.clip(len(reference) // 4, 1, N_NEIGHBORS))

        distances, neighbors = nearest(reference * weights, reference * weights, count + 1)
        euclidean, mahalanobis = distances[:, 1:].mean(axis=1), np.empty(len(reference))
        # Outliers that took part in the covariance would stretch it to cover themselves.
        typical = euclidean <= np.quantile(euclidean, 1 - _TRIMMED_SHARE)
        folds = np.random.default_rng(0).permutation(len(reference)) % _N_FOLDS
        for fold in np.unique(folds):
            white = _whitening_of(reference[typical & (folds != fold)]).apply(reference)
            found = nearest(white, white[folds == fold], count + 1)[0]
            mahalanobis[folds == fold] = found[:, 1:].mean(axis=1)
        held_out = np.sqrt(euclidean * mahalanobis)

        gross = _gross_limit(held_out, np.median(held_out[neighbors[:, 1:]], axis=1))
        calibration = np.sort(held_out[source][held_out[source] <= gross])
        whitening = _whitening_of(reference[typical])
        return cls(spreads, weights, whitening, count, reference, held_out, calibration, gross)

    def score(self, rows: Floats) -> Floats:
        """Larger is odder. A row of the table gets its held-out score, so it cannot hide."""
        scaled, count = rows / self.spreads, self.n_neighbors
        euclidean = nearest(self.reference * self.weights, scaled * self.weights, count)[0]
        white = self.whitening.apply
        mahalanobis, neighbors = nearest(white(self.reference), white(scaled), count)
        scores = np.sqrt(euclidean.mean(axis=1) * mahalanobis.mean(axis=1))
        twins = neighbors[:, 0]
        is_copy = np.isclose(scaled, self.reference[twins], _SAME_ROW, _SAME_ROW).all(axis=1)
        return np.where(is_copy, self.held_out[twins], scores)

    def percentile(self, scores: Floats) -> Floats:
        """The percentage of held-out rows that score lower."""
        return 100 * np.searchsorted(self.calibration, scores) / len(self.calibration)

    def can_calibrate(self, false_alarm_rate: float) -> bool:
        """Whether there are enough rows to observe so rare a score."""
        return (len(self.calibration) + 1) * false_alarm_rate >= 1

    def threshold(self, false_alarm_rate: float) -> float:
        """The score that a new, ordinary row exceeds with at most this probability.

        It is the conformal order statistic. With too few rows for that, the logarithm of the
        score is taken to have an exponential tail through its median and its ninth decile.
        """
        if self.can_calibrate(false_alarm_rate):
            above = int((len(self.calibration) + 1) * false_alarm_rate + 1e-9)
            below, level = self.calibration[-above - 1 :][:2]
            # Just under it, so that the row with that score is flagged too, unless others share it.
            return float(np.nextafter(level, below))
        middle, high = np.quantile(self.calibration, [0.5, 0.9])
        return float(high * (high / middle) ** (np.log(0.1 / false_alarm_rate) / np.log(5)))


def _distinct(rows: Floats) -> tuple[Floats, Integers]:
    """The distinct rows, and each row's place among them. Copies would vouch for each other."""
    _, first, source = np.unique(rows.round(9), axis=0, return_index=True, return_inverse=True)
    return rows[first], source


def _robust_spreads(sample: Floats, rows: Floats) -> Floats:
    """Winsorised standard deviations, so that one wild cell does not silence its column."""
    low = np.quantile(sample, _CLIPPED_SHARE, axis=0, method="higher")
    high = np.quantile(sample, 1 - _CLIPPED_SHARE, axis=0, method="lower")
    spreads, is_flat = sample.clip(low, high).std(axis=0), low >= high
    # A column that is nearly always the same has no spread to go by, but for its largest step.
    spreads[is_flat] = np.ptp(rows[:, is_flat], axis=0) / 2
    return np.where(spreads > 0, spreads, spreads.max())


def _whitening_of(rows: Floats) -> Whitening:
    return Whitening.fit(rows - rows.mean(axis=0))


def _gross_limit(scores: Floats, neighbors_scores: Floats) -> float:
    """The highest score that is not a gross error.

    The threshold is not calibrated on those, or ten of them would excuse the eleventh. They lie
    beyond Tukey's outer fence of the log scores. Unlike the rows of a sparse cluster they score
    far above their own neighbours, and unlike those of a heavy tail they follow a gap.
    """
    low, high = np.quantile(scores, [0.25, 0.75])
    stands_out = scores > np.maximum(high * (high / low) ** _FENCE, _ISOLATION * neighbors_scores)
    top = np.sort(scores[scores >= scores[~stands_out].max()])
    return float(top[np.append(top[1:] > _GAP * top[:-1], True).argmax()])
