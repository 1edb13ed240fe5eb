"""The rows and folds on which every density model is compared."""

import numbers
from typing import TypeAlias

import numpy as np
from sklearn.model_selection import BaseCrossValidator, GroupKFold

from manifold_core.arrays import Floats, Integers

Folds: TypeAlias = int | BaseCrossValidator

# Above 2-D the metric is a sum over its points, at every node of every point's geodesic.
MOST_POINTS_ABOVE_2D = 2000


def thin(X: Floats) -> Floats:
    """The rows that a density is fitted to: all in 2-D, otherwise a seeded sample of the whole."""
    if X.shape[1] == 2 or len(X) <= MOST_POINTS_ABOVE_2D:
        return X
    return X[np.random.default_rng(0).choice(len(X), MOST_POINTS_ABOVE_2D, replace=False)]


def split(X: Floats, folds: Folds) -> list[tuple[Integers, Integers]]:
    """Training and test indices, each in random order. A count gives the same folds every time.

    Copies of a row stay in one fold: a held-out point whose twin was fitted is not held out.
    A fold scores at most 5,000 points in 2-D, and 200 otherwise.
    """
    if isinstance(folds, numbers.Integral):
        groups = np.unique(X, axis=0, return_inverse=True)[1]
        if not 2 <= int(folds) <= groups.max() + 1:
            raise ValueError(
                f"folds must be from 2 to the number of distinct points, {groups.max() + 1}; "
                f"got {folds}."
            )
        pairs = GroupKFold(folds, shuffle=True, random_state=0).split(X, groups=groups)
    elif hasattr(folds, "split") and not isinstance(folds, str):
        pairs = folds.split(X)
    else:
        raise ValueError(f"folds must be a count or a scikit-learn splitter; got {folds!r}.")
    rng = np.random.default_rng(0)
    scored = 5000 if X.shape[1] == 2 else 200
    return [(rng.permutation(train), rng.permutation(test)[:scored]) for train, test in pairs]
