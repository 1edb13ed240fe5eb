"""`LAND` and `sigma_curve`: speed."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks.harness import Row, measure, timed
from benchmarks.samples import bent_sheet, points
from manifold_core import LAND, default_scales, sigma_curve
from manifold_core.arrays import Floats


def at_default_scales(X: Floats, n_components: int) -> LAND:
    """An unfitted model with the σ and ρ that the dashboard opens on."""
    scales = default_scales(X)
    return LAND(n_components, scales.sigma, scales.rho)


def rows() -> Iterator[Row]:
    arc = points("arc", 300)
    cases = [("arc", 0.05), ("arc", 0.1), ("arc", 0.3), ("spiral", 0.08), ("circle", 0.05)]
    for shape, sigma in cases:
        fit = partial(LAND(1, sigma, 1e-3).fit, points(shape, 300))
        yield measure(f"Fit, {shape}, N = 300, σ = {sigma}", fit, 6, repeats=5)
    small = None
    for size in (400, 100_000, 1_000_000):
        X = points("moons", size)
        model = at_default_scales(X, 2)
        row = measure(f"Fit, moons, K = 2, N = {size:,}", partial(model.fit, X))
        small = small or row.seconds
        assert row.seconds
        assert small
        yield replace(row, note=f"{row.seconds / small:.1f} times N = 400")
    many = points("moons", 100_000, seed=12)
    yield measure("`score_samples`, 100,000 points, K = 2", partial(model.score_samples, many), 3)
    yield measure("`predict_proba`, the same", partial(model.predict_proba, many))
    yield measure("`sample`, 100,000 points", partial(model.sample, 100_000))
    yield measure("`importance_sampling`, 10,000 draws", model.importance_sampling)

    arrivals: list[float] = []

    def curve() -> None:
        begin = time.perf_counter()
        arrivals.clear()
        sigma_curve(arc, progress=lambda *_: arrivals.append(time.perf_counter() - begin))

    row = measure("`sigma_curve`, 20 σ, 5 folds, N = 300", curve, 180)
    yield replace(row, note=f"first point after {arrivals[0]:.2f} s")
    once = partial(measure, repeats=1)
    yield once("The same, N = 100,000", partial(sigma_curve, points("arc", 100_000)))
    yield once("Automatic σ and ρ, K = 1, N = 300", partial(LAND().fit, arc), 360)
    yield Row("Automatic σ, ρ and K, N = 300", timed(partial(LAND("auto").fit, arc)))

    for size, dimension, goal in [(841, 5, 360), (8410, 5, None), (841, 10, None)]:
        sheet = bent_sheet(size, dimension)
        model = at_default_scales(sheet, 3)
        row = once(f"Fit, {dimension}-D, K = 3, N = {size:,}", partial(model.fit, sheet), goal)
        error = (model.normaliser_errors_ / model.normalisers_).max()
        yield replace(row, note=f"normalisers' standard errors at most {error:.1%}")
    yield once("`score_samples` on the last, 841 points", partial(model.score_samples, sheet))
