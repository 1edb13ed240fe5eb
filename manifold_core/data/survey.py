"""Judgements on a table's numbers, from which the default preparation follows."""

import numpy as np

from manifold_core.arrays import Booleans, Floats, Integers

SURVEY_CELLS = 1_000_000
# In widths of the middle 80% of a column: about 50 standard deviations.
FAR = 20
# Rounding error relative to a number's size: after a long sum, and in single precision or text.
DOUBLE_ROUNDING, SINGLE_ROUNDING = 1e-13, 2.5e-6
# Squares of numbers, and products of those, must stay within float64.
MAX_MAGNITUDE = 1e60


def sample_rows(count: int, limit: int) -> Integers:
    """Up to `limit` positions, in order, drawn from all `count` rows with a fixed seed."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))


def _surveyed(values: Floats) -> Floats:
    return values[sample_rows(len(values), max(SURVEY_CELLS // values.shape[1], 500))]


def _bulk(values: Floats) -> Floats:
    """The lower end, middle and upper end of each column, with a tenth left off at each end."""
    return np.quantile(_surveyed(values), [0.1, 0.5, 0.9], axis=0, method="nearest")


def constant_columns(values: Floats) -> Booleans:
    """The columns that hold one number, but for rounding error and gaps."""
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    with np.errstate(invalid="ignore"):
        width, size = high - low, np.maximum(high, -low)
    size = np.where(np.isfinite(size), size, 0)
    constant = width <= np.maximum(DOUBLE_ROUNDING * size, 1 / MAX_MAGNITUDE)
    # Coarser rounding, and what is left of a difference that should be 0, could be measurements
    # on a fine scale. Those take many values, whereas rounding error takes a few.
    slight = width <= np.maximum(SINGLE_ROUNDING * size, 8 * np.spacing(size.max(initial=0)))
    for column in np.flatnonzero(slight & (width < 1e-3) & ~constant):
        constant[column] = len(np.unique(values[:, column])) <= min(32, len(values) // 3)
    return constant


def scales_differ(values: Floats, varies: Booleans) -> bool:
    """Whether a few columns would drown the rest unless each is standardised.

    Pixels and spectra also have quiet columns, but none that holds much of the variance, and
    standardising them would only amplify noise.
    """
    low, _, high = _bulk(values)
    measured = high - low > DOUBLE_ROUNDING * np.abs(high)
    # That range is 2.56 standard deviations of a normal distribution.
    spreads = np.where(measured, (high - low) / 2.56, _surveyed(values).std(axis=0))
    spreads = np.sort(spreads[varies & (spreads > 0)])
    if len(spreads) < 2:
        return False
    spreads /= spreads[-1]
    dominant = (spreads**2).sum() < 5
    return bool(dominant and (spreads[(len(spreads) - 1) // 2] < 1 / 4 or spreads[0] < 1 / 100))


def are_uncorrelated(values: Floats, tolerance: float = 0.02) -> bool:
    """Whether the columns are uncorrelated and of falling variance: a PCA would only spin them."""
    leading = values[:, :10]
    leading = leading[np.isfinite(leading).all(axis=1)]
    if not 2 <= leading.shape[1] < len(leading) or np.abs(leading).max() > MAX_MAGNITUDE:
        return False
    spreads = leading.std(axis=0)
    if not spreads.all() or (spreads[1:] > 1.05 * spreads[:-1]).any():
        return False
    correlations = np.corrcoef(leading, rowvar=False) - np.eye(leading.shape[1])
    return bool(np.abs(correlations).max() < tolerance)


def are_scores(values: Floats) -> bool:
    """Whether the columns are too well centred and uncorrelated to be anything but PCA scores.

    Independent columns miss 0 by about 1/√n in both; rounded scores by far less.
    """
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < 10 or np.abs(values).max(initial=0) > MAX_MAGNITUDE:
        return False
    leading, tolerance = values[:, :3], 0.1 / np.sqrt(len(values))
    centred = np.abs(leading.mean(axis=0)) < tolerance * leading.std(axis=0)
    if not centred.all():
        return False
    # A lattice or a designed experiment is exactly uncorrelated too, but repeats its values.
    varied = all(2 * len(np.unique(column[:200])) > len(column[:200]) for column in leading.T[:2])
    return varied and are_uncorrelated(leading, tolerance) and are_uncorrelated(values)


def far_rows(values: Floats) -> Booleans:
    """The rows that lie so far out, in some column, that the rest would be drawn as a dot.

    More than a few such rows are a heavy tail or a cluster, and are not marked.
    """
    low, middle, high = _bulk(values)
    fence = np.where(high - low > DOUBLE_ROUNDING * np.abs(high), FAR * (high - low), np.inf)
    far = ((values > middle + fence) | (values < middle - fence)).any(axis=1)
    return far & (far.sum() <= max(3, len(values) // 200))
