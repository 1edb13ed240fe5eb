"""Judgements on a table's numbers, from which the default preparation follows."""

import re
from collections.abc import Sequence

import numpy as np

from manifold_core.arrays import Booleans, Floats, Integers

SURVEY_CELLS = 1_000_000
COMPONENT_NAME = re.compile(
    r"(pca?|pco|comp(onent)?|dim|ev|principal.?component)[\W_]*0*[01]", re.I
)
# What PLINK and EIGENSOFT call their files of scores.
COMPONENT_FILES = (".eigenvec", ".evec")
# In widths of the middle 80% of a column: about 50 standard deviations.
FAR = 20


def sample_rows(count: int, most: int) -> Integers:
    """Up to `most` positions, in order, drawn from all `count` rows with a fixed seed."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _surveyed(values: Floats) -> Floats:
    return values[sample_rows(len(values), max(SURVEY_CELLS // values.shape[1], 500))]


def _bulk(values: Floats) -> Floats:
    """The lower end, middle and upper end of each column, with a tenth left off at each end."""
    return np.quantile(_surveyed(values), [0.1, 0.5, 0.9], axis=0, method="nearest")


def scales_differ(values: Floats) -> bool:
    """Whether a few columns would drown the rest unless each is standardised.

    Pixels and spectra also have quiet columns, but none that holds much of the variance, and
    standardising them would only amplify noise.
    """
    low, _, high = _bulk(values)
    # That range is 2.56 standard deviations of a normal distribution.
    spreads = np.where(high > low, (high - low) / 2.56, _surveyed(values).std(axis=0))
    spreads = np.sort(spreads[spreads > 0])
    if len(spreads) < 2:
        return False
    spreads /= spreads[-1]
    dominant = (spreads**2).sum() < 5
    return bool(dominant and (spreads[(len(spreads) - 1) // 2] < 1 / 4 or spreads[0] < 1 / 100))


def are_components(values: Floats, names: Sequence[str], file_name: str) -> bool:
    """Whether the columns are principal components already, which a second PCA would only spin."""
    if COMPONENT_NAME.fullmatch(names[0]) or file_name.endswith(COMPONENT_FILES):
        return True
    leading = values[:, :10]
    leading = leading[np.isfinite(leading).all(axis=1)]
    if len(leading) <= leading.shape[1]:
        return False
    spreads = leading.std(axis=0)
    if not spreads.all() or (spreads[1:] > 1.05 * spreads[:-1]).any():
        return False
    correlations = np.corrcoef(leading, rowvar=False) - np.eye(leading.shape[1])
    return bool(np.abs(correlations).max() < 0.02)


def far_rows(values: Floats) -> Booleans:
    """The rows that lie so far out, in some column, that the rest would be drawn as a dot.

    More than a few such rows are a heavy tail or a cluster, and are not marked.
    """
    low, middle, high = _bulk(values)
    reach = np.where(high > low, FAR * (high - low), np.inf)
    far = ((values > middle + reach) | (values < middle - reach)).any(axis=1)
    return far & (far.sum() <= max(3, len(values) // 200))
