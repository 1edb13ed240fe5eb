"""The rows and folds on which every density model is scored, and how two scores are compared."""

import numbers
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from sklearn.model_selection import BaseCrossValidator, GroupKFold

from manifold_core.arrays import Floats, Integers

Folds: TypeAlias = int | BaseCrossValidator

# Above 2-D a learned metric is a sum over its rows, at every node of every row's geodesic.
MAX_ROWS_ABOVE_2D = 2000
_MAX_FOLDED_ROWS, _MAX_FOLDED_ROWS_ABOVE_2D = 6250, 750
_SIGNIFICANT = 2.0  # standard errors


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The log density of each row under the model that was fitted without it.

    Attributes
    ----------
    rows : (n_scored,), indices into the data
    scores : (n_scored,)
    numerical_error : of `mean`, from the geodesic solver and the normaliser
    """

    rows: Integers
    scores: Floats
    numerical_error: float = 0.0

    @property
    def mean(self) -> float:
        """The mean log-likelihood."""
        return float(self.scores.mean())

    @property
    def error(self) -> float:
        """The standard error of `mean` that comes from the choice of rows."""
        return standard_error(self.scores)


class Comparison(NamedTuple):
    """How far one model's mean log-likelihood is above another's, and the error of that."""

    lead: float
    error: float

    @property
    def verdict(self) -> Literal["better", "worse", "tie"]:
        """A tie, unless the lead is beyond two standard errors."""
        if abs(self.lead) <= _SIGNIFICANT * self.error:
            return "tie"
        return "better" if self.lead > 0 else "worse"


def compare(first: HeldOut, second: HeldOut) -> Comparison:
    """The lead of `first` over `second`, with its paired error and both numerical errors.

    Rows that are unlikely under one model are mostly unlikely under the other, so the error of
    the difference is far smaller than that of either score.
    """
    if not np.array_equal(first.rows, second.rows):
        raise ValueError("Only scores of the same rows on the same folds can be compared.")
    differences = first.scores - second.scores
    errors = [standard_error(differences), first.numerical_error, second.numerical_error]
    return Comparison(float(differences.mean()), float(np.linalg.norm(errors)))


def standard_error(values: Floats) -> float:
    """Of the mean of `values`."""
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def thin(X: Floats) -> Floats:
    """The rows that a density's metric is learned from: all in 2-D, otherwise a seeded sample."""
    return X if X.shape[1] == 2 else X[_sample(len(X), MAX_ROWS_ABOVE_2D)]


def split(X: Floats, folds: Folds) -> list[tuple[Integers, Integers]]:
    """Training and test indices, each in random order. A count gives the same folds every time.

    Copies of a row stay in one fold: a held-out point whose twin was fitted is not held out.
    The folds share a seeded sample of at most 6,250 rows in 2-D, and 750 otherwise.
    """
    used = _sample(len(X), _MAX_FOLDED_ROWS if X.shape[1] == 2 else _MAX_FOLDED_ROWS_ABOVE_2D)
    if isinstance(folds, numbers.Integral):
        groups = np.unique(X[used], axis=0, return_inverse=True)[1]
        if not 2 <= int(folds) <= groups.max() + 1:
            raise ValueError(
                f"folds must be from 2 to the number of distinct points, {groups.max() + 1}; "
                f"got {folds}."
            )
        splits = GroupKFold(folds, shuffle=True, random_state=0).split(used, groups=groups)
        pairs = [(used[train], used[test]) for train, test in splits]
    elif hasattr(folds, "split") and not isinstance(folds, str):
        pairs = [(np.intersect1d(a, used), np.intersect1d(b, used)) for a, b in folds.split(X)]
    else:
        raise ValueError(f"folds must be a count or a scikit-learn splitter; got {folds!r}.")
    rng = np.random.default_rng(0)
    return [(rng.permutation(train), rng.permutation(test)) for train, test in pairs if len(test)]


def _sample(n_rows: int, limit: int) -> Integers:
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, limit, replace=False))
