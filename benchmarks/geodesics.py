"""Every public call of every metric, on small and large data."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

from benchmarks.harness import Row, measure, timed
from benchmarks.samples import bent_sheet, points
from manifold_core import (
    CustomMetric,
    DensityMetric,
    LearnedMetric,
    LocalMetric,
    Metric,
    PrincipalGeodesics,
    PullbackMetric,
    distance_intervals,
    frechet_mean,
    geodesic_bundle,
    learn_metric,
    load_example,
)
from manifold_core.arrays import Floats
from tests.metrics import reference


def fan(family: type[LearnedMetric], X: Floats, sigma: float) -> None:
    """What one frame of the slider needs: a new metric, and 50 geodesics from one point."""
    family(X, sigma, 1e-3).geodesics(X[0], X[1:51])


def rows() -> Iterator[Row]:
    for family in (LocalMetric, DensityMetric):
        yield from _frames(family)
    moons = points("moons", 4000)
    yield from _calls("LocalMetric", LocalMetric(moons[:400], 0.1, 1e-3), moons)
    yield from _calls("DensityMetric", DensityMetric(moons[:400]), moons)
    places = np.random.default_rng(0).uniform([-3, 0.15], [3, 3], (4000, 2))
    yield from _calls(
        "CustomMetric", CustomMetric(reference.half_plane, [(-4, 4), (0.1, 6)]), places
    )
    yield from _above_2d()
    yield from _pull_back()


def _frames(family: type[LearnedMetric]) -> Iterator[Row]:
    title = f"New {family.__name__} and 50 geodesics"
    for shape, size, goal in [("arc", 300, 0.13), ("spiral", 300, 0.13), ("arc", 100_000, 0.5)]:
        for sigma in (0.05, 0.15, 0.4):
            work = partial(fan, family, points(shape, size), sigma)
            limit = goal if family is LocalMetric else None
            yield measure(f"{title}, {shape}, N = {size:,}, σ = {sigma}", work, limit, repeats=21)
    circle = load_example("circle", size=300, noise=0).features.to_numpy()
    yield measure(
        f"{title}, noise-free circle, σ = 0.05", partial(fan, family, circle, 0.05), None, 21
    )
    yield measure(f"{title}, N = 1,000,000", partial(fan, family, points("arc", 10**6), 0.15))
    for size, dimension in [(800, 3), (800, 10), (8000, 5)]:
        work = partial(fan, family, bent_sheet(size, dimension), 0.25)
        yield measure(f"{title}, {dimension}-D, N = {size:,}", work)


def _calls(name: str, metric: Metric, X: Floats) -> Iterator[Row]:
    velocities = metric.log(X[0], X[1:101])
    misses = np.linalg.norm(metric.exp(X[0], velocities) - X[1:101], axis=1)
    far = (misses > 0.005).sum()
    note = f"Exp of Log misses by {np.median(misses):.0e} (median); {far} over 0.005"
    yield measure(f"{name}: `log` of 100 points", partial(metric.log, X[0], X[1:101]), note=note)
    calls: dict[str, Callable[[], object]] = {
        "50 geodesics from one point": partial(metric.geodesics, X[0], X[1:51]),
        "50 geodesics to one point": partial(metric.geodesics, X[1:51], X[0]),
        "50 geodesics and `length_error`": lambda: metric.geodesics(X[0], X[1:51]).length_error,
        "200 unrelated pairs": partial(metric.geodesics, X[:200], X[200:400]),
        "`exp` of 100 velocities": partial(metric.exp, X[0], velocities),
        "`parallel_transport` of 100": partial(
            metric.parallel_transport, X[0], X[1:101], velocities
        ),
        "`distance` to 4,000 points": partial(metric.distance, X[0], X),
        "`distance_field` at 4,000 points": partial(metric.distance_field, X[0], X),
        "`pairwise_distances` of 100 points": partial(metric.pairwise_distances, X[:100]),
        "`curvature` at 4,000 points": partial(metric.curvature, X),
        "`frechet_mean` of 400 points": partial(frechet_mean, metric, X[:400]),
        "`PrincipalGeodesics` of 4,000 points": partial(PrincipalGeodesics(metric).fit, X),
    }
    if isinstance(metric, LearnedMetric):
        calls["a bundle of 100"] = partial(geodesic_bundle, metric, X[0], X[2])
        calls["`distance_intervals` of 400"] = partial(distance_intervals, metric, X[0], X[:400])
    for call, work in calls.items():
        yield measure(f"{name}: {call}", work, repeats=21 if call.startswith("50") else 1)


def _above_2d() -> Iterator[Row]:
    def learn_and_solve(X: Floats, field: bool) -> None:
        metric = learn_metric(X)
        (metric.distance_field if field else metric.geodesics)(X[0], X if field else X[-1])

    for size, dimension, field, goal in [
        (20_000, 10, False, 15), (200_000, 10, False, None),
        (2000, 10, True, 20), (20_000, 10, True, None), (20_000, 50, True, 150),
    ]:  # fmt: skip
        centres = 3 * np.random.default_rng(0).normal(size=(12, dimension))
        shapes = {
            "a spiral": reference.noisy_spiral(size, dimension, 0.35 / dimension**0.5, 0)[0],
            "12 Gaussians": np.random.default_rng(1).normal(centres[np.arange(size) % 12]),
        }
        for shape, X in shapes.items():
            name = f"`learn_metric` and {'the distance to every row' if field else 'one geodesic'}"
            work = partial(learn_and_solve, X, field)
            yield measure(f"{name}, {shape}, {size:,} × {dimension}", work, goal, repeats=1)


def _pull_back() -> Iterator[Row]:
    """Under a decoder onto a sphere, whose distances are known."""
    sphere = reference.ShearedSphere(2)
    a, b = sphere.sample(50, 0), sphere.sample(50, 1)

    def ours() -> Floats:
        return PullbackMetric(sphere.embed, [(-3, 3)] * 2).distance(a, b)

    def worst(lengths: Floats) -> str:
        return f"the worst length is {np.abs(lengths / sphere.distance(a, b) - 1).max():.3%} off"

    yield measure("New PullbackMetric and 50 unrelated pairs", ours, note=worst(ours()))
    if not find_spec("stochman"):
        return
    import torch
    from stochman.manifold import EmbeddedManifold, LocalVarMetric

    class Sphere(EmbeddedManifold):
        def embed(self, points: torch.Tensor, jacobian: bool = False) -> torch.Tensor:
            y = points @ torch.tensor(sphere.shear.T, dtype=points.dtype)
            square = (y**2).sum(dim=-1, keepdim=True)
            return torch.cat([2 * y, square - 1], dim=-1) / (square + 1)

    found = []
    starts, ends = (torch.tensor(side, dtype=torch.float32) for side in (a, b))
    Sphere().connecting_geodesic(starts[:1], ends[:1])
    seconds = timed(lambda: found.append(Sphere().connecting_geodesic(starts, ends)[0]))
    curves = found[0](torch.linspace(0, 1, 100)).detach().double().numpy()
    lengths = np.array([reference.length_under(sphere.matrix, curve) for curve in curves])
    yield Row("stochman's pull-back, the same pairs in one batch", seconds, note=worst(lengths))
    # stochman normalises its weights, so this ρ gives the same metric up to a constant factor.
    data = torch.tensor(points("arc", 300), dtype=torch.float32)
    local = LocalVarMetric(data, 0.15, 1e-3 / (2 * np.pi * 0.15**2))
    yield measure(
        "stochman's local variance, one geodesic",
        lambda: local.connecting_geodesic(data[:1], data[1:2]),
    )
