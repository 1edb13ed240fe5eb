"""How often the stated numerical errors and the bootstrap's intervals hold the truth."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.harness import Row
from manifold_core import DensityMetric, LocalMetric, distance_intervals
from manifold_core.geodesics.discretisation import STANDARD
from tests.metrics import reference

_MUCH_FINER = STANDARD._replace(fineness=9.0, tolerance=1e-8, alternatives=5)
_ROWS, _ENDLESS, _TRIALS = 300, 400_000, 150


def rows() -> Iterator[Row]:
    for family, dimension, share in product((LocalMetric, DensityMetric), (2, 3, 6), (1, 0.4)):
        X = np.random.default_rng(7).permutation(reference.noisy_spiral(500, dimension, 0.07, 7)[0])
        metric = family(X, share * family.default_scales(X).sigma)
        starts, ends = np.split(X[: 200 if dimension <= 3 else 60], 2)
        paths = metric.geodesics(starts, ends)
        finer = metric._geodesics(starts, ends, _MUCH_FINER)
        truth = [reference.length_under(metric.matrix, curve, 2) for curve in finer.points]
        covered = np.mean(np.abs(paths.length - truth) < 2 * paths.length_error)
        stated = np.median(paths.length_error / paths.length)
        yield Row(
            f"Numerical error, {family.__name__}, {dimension}-D, {share} × the default σ",
            note=f"{covered:.0%} within two deviations; the median deviation is {stated:.3%}",
        )

    source, places = [-0.9, 0.4], [[0.9, 0.4], [0, 1.1], [-0.5, 0.85]]
    for family, sigma in product((LocalMetric, DensityMetric), (0.06, 0.12)):
        endless = family(
            reference.arc(_ENDLESS, 0), sigma, family.rescale_rho(1e-3, _ENDLESS / _ROWS)
        )
        # Where ρ grows with the rows, the tensor shrinks as much, and lengths by its root.
        truth = endless.distance(source, places) * np.sqrt(endless.rho / 1e-3)
        hits = []
        for seed in range(1000, 1000 + _TRIALS):
            metric = family(reference.arc(_ROWS, seed), sigma, 1e-3)
            low, high = distance_intervals(metric, source, places, random_state=seed)
            hits.append((low < truth) & (truth < high))
        name = f"90% intervals, {family.__name__}, σ = {sigma}, {_TRIALS} arcs of {_ROWS}"
        yield Row(name, note=f"cover {np.mean(hits):.1%}")
