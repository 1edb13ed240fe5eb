"""How well automatic LANDs predict points that no step of the fit has seen."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import Row
from benchmarks.samples import points
from manifold_core import LAND, load_example, prepare, read_table, sigma_curve
from manifold_core.arrays import Floats
from manifold_core.baselines.density import (
    fit_gaussian_mixture,
    fit_gaussian_mixture_by_bic,
    fit_kernel_density,
)
from manifold_core.spread import spread

_DRAWS, _MOON_DRAWS = 3, 10
_COUNTS = {"arc": 1, "moons": 2, "mnist_1": 2, "frey_faces": 2, "sleep_eeg": 3}
_COUNTS |= {"penguins": 2, "earthquakes": 2}
_UPLOADS = Path(__file__).parents[2] / "shared" / "data" / "uploads"


def _real(name: str) -> Floats:
    """A real set in 2-D: its first two principal components, or a map."""
    if name == "earthquakes":
        sheet = pd.read_excel(_UPLOADS / "datasets.xlsx", sheet_name="quakes")
        return sheet[["long", "lat"]].to_numpy(float)
    table = read_table(_UPLOADS / "penguins.csv") if name == "penguins" else load_example(name)
    return prepare(table).points[:, :2]


def _split(name: str, seed: int) -> tuple[Floats, Floats]:
    """Fresh draws of a generated shape, or random halves of a real set's two components."""
    if name in ("arc", "moons"):
        return points(name, 300 if name == "arc" else 400, 20 + seed), points(name, 4000, 40 + seed)
    X = np.random.default_rng(seed).permutation(_real(name))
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

    train, test = _split("arc", 0)
    clean = LAND().fit(train).score(test)
    for distance in (3, 20, 1000):
        row = train.mean(axis=0) + distance * spread(train) * np.array([[0.6, 0.8]])
        cost = clean - LAND().fit(np.r_[train, row]).score(test)
        yield Row(f"Arc: the cost of one row at {distance:,} spreads", note=f"{cost:+.3f}")

    for name, count in _COUNTS.items():
        try:
            splits = [_split(name, seed) for seed in range(_DRAWS)]
        except (ValueError, OSError) as error:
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
