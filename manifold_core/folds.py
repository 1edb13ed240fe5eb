"""The folds on which every density model is compared."""

import numbers

import numpy as np
from sklearn.model_selection import BaseCrossValidator, GroupKFold

from .arrays import Floats, Integers

Folds = int | BaseCrossValidator


def split(X: Floats, folds: Folds) -> list[tuple[Integers, Integers]]:
    """Training and test indices, each in random order. A count gives the same folds every time.

    Copies of a row stay in one fold: a held-out point whose twin was fitted is not held out.
    """
    if isinstance(folds, numbers.Integral):
        groups = np.unique(X, axis=0, return_inverse=True)[1]
        if not 2 <= int(folds) <= groups.max() + 1:
            raise ValueError(
                f"folds must be from 2 to the number of distinct points, {groups.max() + 1}; "
                f"got {folds}."
            )
        pairs = GroupKFold(folds, shuffle=True, random_state=0).split(X, groups=groups)
    elif hasattr(folds, "split"):
        pairs = folds.split(X)
    else:
        raise ValueError(f"folds must be a count or a scikit-learn splitter; got {folds!r}.")
    rng = np.random.default_rng(0)
    return [(rng.permutation(train), rng.permutation(test)) for train, test in pairs]
