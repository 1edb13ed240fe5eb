"""Inputs for the benchmarks, drawn with seeds that the tests and defaults do not use."""

import numpy as np

from manifold_core import load_example
from manifold_core.arrays import Floats
from manifold_core.data.examples.generated import SIZE_RANGE


def points(shape: str, size: int, seed: int = 11) -> Floats:
    """A generated example as an array, of any size."""
    if size > SIZE_RANGE[1]:
        return np.vstack([points(shape, size // 10, seed + 100 * part) for part in range(10)])
    return np.ascontiguousarray(load_example(shape, size=size, seed=seed).features)


def bent_sheet(size: int, dimension: int) -> Floats:
    """The arc, with noise along the other axes."""
    noise = np.random.default_rng(11).normal(0, 0.1, (size, dimension - 2))
    return np.hstack([points("arc", size), noise])
