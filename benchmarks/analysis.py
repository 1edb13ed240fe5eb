"""The time of a whole analysis and of what follows it, and of profiles along a path."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.datasets import make_blobs

from benchmarks.harness import Row, measure
from benchmarks.samples import bent_sheet
from manifold_core import Analysis, analyse, load_analysis, medoid, path_profile
from manifold_core.arrays import Floats


def rows() -> Iterator[Row]:
    X = make_blobs(200_000, 10, centers=5, cluster_std=3, random_state=0)[0]
    for size, goal in ((1000, 300), (10_000, None), (100_000, 1500)):
        yield from _analysis(X[:size], X[-size:], goal)
    for size in (10_000, 100_000):
        points, values = bent_sheet(size, 10), np.random.default_rng(0).normal(size=(size, 100))
        profile = partial(path_profile, points, points[:2], values)
        yield measure(f"Profile of 100 columns along a path, {size:,} × 10", profile)
        yield measure(f"Medoid of {size:,} × 10", partial(medoid, points))


def _analysis(X: Floats, new: Floats, goal: float | None) -> Iterator[Row]:
    found: list[Analysis] = []
    yield measure(f"Analyse {len(X):,} × 10", lambda: found.append(analyse(X)), goal, repeats=1)
    analysis = found[-1]
    yield measure(f"Score {len(new):,} new rows", partial(analysis.score, new), repeats=1)
    yield measure("Save it", analysis.to_bytes)
    yield measure("Open it", partial(load_analysis, analysis.to_bytes()))
