"""Inputs for the benchmarks, drawn with seeds that the tests and defaults do not use."""

import numpy as np

from manifold_core import load_example
from manifold_core.arrays import Floats


def points(shape: str, size: int, seed: int = 11) -> Floats:
    """A generated example as an array."""
    return load_example(shape, size=size, seed=seed).features.to_numpy()


def bent_sheet(size: int, dimension: int) -> Floats:
    """The arc, with noise along the other axes."""
    noise = np.random.default_rng(11).normal(0, 0.1, (size, dimension - 2))
    return np.hstack([points("arc", size), noise])
