"""`LocalMetric`: every public call, on small and large data."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

from benchmarks.harness import Row, measure
from benchmarks.samples import bent_sheet, points
from manifold_core import LocalMetric, default_scales, load_example
from manifold_core.arrays import Floats


def fan(X: Floats, sigma: float) -> None:
    """What one frame of the slider needs: a new metric, and 50 geodesics from one point."""
    LocalMetric(X, sigma, 1e-3).geodesics(X[0], X[1:51])


def rows() -> Iterator[Row]:
    for shape, size, goal in [("arc", 300, 0.13), ("spiral", 300, 0.13), ("arc", 100_000, 0.5)]:
        X = points(shape, size)
        for sigma in (0.05, 0.15, 0.4):
            name = f"New metric and 50 geodesics, {shape}, N = {size:,}, σ = {sigma}"
            yield measure(name, partial(fan, X, sigma), goal, repeats=21)
    exact = load_example("circle", size=300, noise=0).features.to_numpy()
    yield measure("The same, noise-free circle, σ = 0.05", partial(fan, exact, 0.05), 0.13, 21)
    yield measure(
        "The same, arc, N = 1,000,000, σ = 0.15", partial(fan, points("arc", 10**6), 0.15)
    )

    X = points("moons", 400)
    for sigma in (0.05, 0.15):
        metric = LocalMetric(X, sigma, 1e-3)
        pairs = partial(metric.geodesics, X[:200], X[200:])
        yield measure(f"200 unrelated pairs, moons, N = 400, σ = {sigma}", pairs, 2.6, repeats=7)
        misses = np.linalg.norm(metric.exp(X[0], metric.log(X[0], X[1:101])) - X[1:101], axis=1)
        far = (misses > 0.005).sum()
        note = f"Exp of Log misses by {np.median(misses):.0e} (median); {far} over 0.005"
        yield measure(
            f"`log` of 100 points, σ = {sigma}", partial(metric.log, X[0], X[1:101]), note=note
        )
    many, axis = points("moons", 4000), np.linspace(-2, 2, 200)
    yield measure("2,000 unrelated pairs", partial(metric.geodesics, many[:2000], many[2000:]))
    yield measure("`exp` of 100 velocities", partial(metric.exp, X[0], metric.log(X[0], X[1:101])))
    yield measure("`distance` to 4,000 points", partial(metric.distance, X[0], many))
    yield measure("`straight_length` to 4,000 points", partial(metric.straight_length, X[0], many))
    yield measure("`distance_field` at 4,000 points", partial(metric.distance_field, X[0], many))
    yield measure("`tensor` at 4,000 points", partial(metric.tensor, many))
    yield measure("`tensor_grid`, 200 × 200", partial(metric.tensor_grid, axis, axis))
    yield measure("`default_scales`, N = 100,000", partial(default_scales, points("arc", 100_000)))
    for size, dimension in [(800, 3), (800, 10), (8000, 5)]:
        name = f"New metric and 50 geodesics, {dimension}-D, N = {size:,}"
        yield measure(name, partial(fan, bent_sheet(size, dimension), 0.25))
    if find_spec("stochman"):
        yield _stochman(points("arc", 300))


def _stochman(X: Floats, sigma: float = 0.15, rho: float = 1e-3) -> Row:
    import torch
    from stochman.manifold import LocalVarMetric

    # stochman normalises its weights, so this ρ gives the same metric up to a constant factor.
    data = torch.tensor(X, dtype=torch.float32)
    theirs = LocalVarMetric(data, sigma, rho / (2 * np.pi * sigma**2))
    return measure(
        "stochman, one geodesic", lambda: theirs.connecting_geodesic(data[:1], data[1:2])
    )
