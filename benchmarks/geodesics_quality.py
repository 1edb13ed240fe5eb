"""Whether geodesics are the shortest paths, and whether their lengths are the data's true ones."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import dijkstra
from scipy.stats import spearmanr
from sklearn.neighbors import kneighbors_graph

from benchmarks.harness import Row
from manifold_core import (
    CustomMetric,
    DensityMetric,
    LocalMetric,
    PullbackMetric,
    learn_metric,
    load_example,
)
from manifold_core.arrays import Floats
from tests.metrics import reference

_SETTINGS = [(LocalMetric, sigma, 1e-3) for sigma in (0.05, 0.1, 0.4)]
_DEFAULTS = [(LocalMetric, None, None), (DensityMetric, None, None), (DensityMetric, 0.15, None)]


def rows() -> Iterator[Row]:
    yield from _closed_forms()
    yield from _searches()
    yield from _orderings()


def _closed_forms() -> Iterator[Row]:
    a, b = np.random.default_rng(7).uniform([-3, 0.15], [3, 3], (2, 300, 2))
    metric = CustomMetric(reference.half_plane, [(-4, 4), (0.1, 6)])
    errors = metric.distance(a, b) / reference.half_plane_distance(a, b) - 1
    bend = np.abs(metric.curvature(a) + 1).max()
    yield Row("Half-plane", note=f"{_told(errors)}; curvature within {bend:.0e}")
    for dimension in (2, 4):
        sphere = reference.ShearedSphere(dimension)
        a, b = sphere.sample(300, 7), sphere.sample(300, 8)
        found = PullbackMetric(sphere.embed, [(-3, 3)] * dimension).distance(a, b)
        yield Row(f"Sheared sphere in {dimension}-D", note=_told(found / sphere.distance(a, b) - 1))


def _searches() -> Iterator[Row]:
    random = np.random.default_rng(0)
    for family, sigma, rho in [*_SETTINGS, *_DEFAULTS]:
        excesses, lifted = [], []
        for X in reference.shapes(7).values():
            metric = family(X, sigma, rho)
            matrix = partial(metric.matrix, approximate=True)
            search = reference.ExhaustiveSearch(matrix, [(-1.7, 1.7)] * 2)
            ends = np.vstack([random.choice(X[5:], 7), random.uniform(-1.3, 1.3, (3, 2))])
            for start in X[:5]:
                curves = metric.geodesics(start, ends).points
                found = [reference.length_under(metric.matrix, curve, 4) for curve in curves]
                excesses += list(found / search.lengths(start, ends) - 1)
            Y = np.pad(X, [(0, 0), (0, 1)])
            above = family(Y, metric.sigma, metric.rho).distance(Y[:100], Y[-100:])
            lifted += list(above / metric.distance(X[:100], X[-100:]) - 1)
        name = f"{family.__name__}, σ = {sigma or 'default'}"
        yield Row(f"{name}, against an exhaustive search", note=_told(np.maximum(excesses, 0)))
        yield Row(f"{name}, with a third axis against without", note=_told(lifted))
    X = reference.towns(7)
    for family in (LocalMetric, DensityMetric):
        there, back = (
            family(X).distance(*pair) for pair in [(X[:200], X[200:]), (X[200:], X[:200])]
        )
        yield Row(
            f"{family.__name__}, six towns, d(a, b) against d(b, a)", note=_told(there / back - 1)
        )


def _orderings() -> Iterator[Row]:
    """Rank correlation of the distance from one end with the true one: medians of nine draws."""

    def roll(seed: int) -> tuple[Floats, Floats]:
        table = load_example("swiss_roll", seed=seed)
        truth = table.metadata[["arc length", "height"]].to_numpy()
        order = np.argsort(truth[:, 0])
        return table.features.to_numpy()[order], np.linalg.norm(
            truth[order] - truth[order[0]], axis=1
        )

    shapes: dict[str, Callable[[int], tuple[Floats, Floats]]] = {
        "Swiss roll of 400": roll,
        "Spiral in 3-D": partial(reference.noisy_spiral, 1200, 3, 0.1),
        "Spiral in 10-D": partial(reference.noisy_spiral, 1200, 10, 0.11),
    }
    methods: dict[str, Callable[[Floats], Floats]] = {
        "learn_metric": lambda X: learn_metric(X).distance_field(X[0], X),
        "LocalMetric": lambda X: LocalMetric(X).distance_field(X[0], X),
        **{f"{k} neighbours": partial(_along_graph, k) for k in (6, 10, 15)},
    }
    if find_spec("scanpy"):
        methods["diffusion pseudotime"] = _diffusion_pseudotime
    for shape, draw in shapes.items():
        samples, told = [draw(seed) for seed in range(10, 19)], []
        for name, method in methods.items():
            scores = [spearmanr(method(X), truth)[0] for X, truth in samples]
            told.append(f"{name} {np.median(scores):.3f} (worst {min(scores):.2f})")
        yield Row(shape, note="; ".join(told))


def _along_graph(k: int, X: Floats) -> Floats:
    return dijkstra(kneighbors_graph(X, k, mode="distance"), directed=False, indices=0)


def _diffusion_pseudotime(X: Floats) -> Floats:
    import scanpy

    cells = scanpy.AnnData(X, uns={"iroot": 0})
    scanpy.pp.neighbors(cells, use_rep="X")
    scanpy.tl.diffmap(cells)
    scanpy.tl.dpt(cells)
    return cells.obs["dpt_pseudotime"].to_numpy()


def _told(errors: ArrayLike) -> str:
    sizes = np.abs(errors)
    return (
        f"{(sizes < 0.005).sum()} of {len(sizes)} within 0.5%; the worst is {sizes.max():.2%} off"
    )
