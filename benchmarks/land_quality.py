"""How well automatic LANDs predict points that no step of the fit has seen."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import Row
from benchmarks.samples import points
from manifold_core import LAND, load_example, prepare, sigma_curve
from manifold_core.arrays import Floats
from manifold_core.baselines.density import (
    fit_gaussian_mixture,
    fit_gaussian_mixture_by_bic,
    fit_kernel_density,
)

_DRAWS, _MOON_DRAWS = 3, 10
_PUBLISHED_COUNTS = {"arc": 1, "moons": 2, "mnist_1": 2, "frey_faces": 2, "sleep_eeg": 3}


def _split(name: str, seed: int) -> tuple[Floats, Floats]:
    """Fresh draws of a generated shape, or random halves of a real set's two components."""
    if name in ("arc", "moons"):
        return points(name, 300 if name == "arc" else 400, 20 + seed), points(name, 4000, 40 + seed)
    X = np.random.default_rng(seed).permutation(prepare(load_example(name)).points[:, :2])
    return X[::2], X[1::2]


def _listed(values: list[float]) -> str:
    return f"{np.mean(values):+.3f} ({min(values):+.3f} to {max(values):+.3f})"


def rows() -> Iterator[Row]:
    best = [
        sigma_curve(points("arc", 300), random_state=seed).attrs["best_sigma"] for seed in range(3)
    ]
    yield Row("Best σ on the arc, three seeds", note=", ".join(f"{sigma:.3f}" for sigma in best))
    agreements = []
    for seed in range(_MOON_DRAWS):
        moons = load_example("moons", seed=30 + seed)
        clusters = LAND(2).fit_predict(moons.features)
        agreements.append(adjusted_rand_score(moons.metadata.iloc[:, 0], clusters))
    yield Row("Moons, K = 2: adjusted Rand index", note=", ".join(f"{a:.2f}" for a in agreements))

    for name, count in _PUBLISHED_COUNTS.items():
        try:
            splits = [_split(name, seed) for seed in range(_DRAWS)]
        except ValueError as error:
            yield Row(name, note=f"skipped: {error}")
            continue
        leads = [
            LAND(count).fit(train).score(test) - fit_gaussian_mixture(train, count).score(test)
            for train, test in splits
        ]
        yield Row(f"{name}, K = {count}: lead over the Gaussian mixture", note=_listed(leads))
        over_mixture, over_kernels, counts = [], [], []
        for train, test in splits:
            model = LAND("auto").fit(train)
            counts.append(model.n_components_)
            over_mixture.append(model.score(test) - fit_gaussian_mixture_by_bic(train).score(test))
            over_kernels.append(
                model.score(test) - fit_kernel_density(train).score(test) / len(test)
            )
        lead = f"over BIC mixture {_listed(over_mixture)}; over KDE {_listed(over_kernels)}"
        yield Row(f"{name}, automatic K", note=f"K = {counts}; {lead}")
