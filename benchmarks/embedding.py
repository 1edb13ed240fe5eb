"""LL-LVM with default settings: its accuracy on fresh draws, and its time."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from scipy.io import loadmat

from benchmarks.harness import Row, measure, timed
from manifold_core import LLLVM, load_example
from manifold_core.arrays import Floats
from manifold_core.baselines.embeddings import BASELINES
from manifold_core.baselines.scores import neighbor_error, r_squared
from manifold_core.data.examples.download import DownloadError, RemoteFile
from manifold_core.data.examples.published import PUBLISHED
from manifold_core.lllvm import EmbeddingWarning

ROLLS, DIGIT_DRAWS = 10, 20


def rows() -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore", category=EmbeddingWarning):
        yield from _rolls()
        yield _latent_geodesics()
        for name, row in (("USPS digits", _digits), ("weather stations", _stations)):
            try:
                yield row()
            except DownloadError:
                yield Row(f"LL-LVM, {name}", note="skipped: the data is not on this machine")


def _with_truth(
    name: str, size: int | None = None, seed: int | None = None
) -> tuple[Floats, Floats]:
    table = load_example(name, size=size, seed=seed)
    return table.features.to_numpy(), table.frame[list(table.facts.true_coordinates)].to_numpy()


def _rolls() -> Iterator[Row]:
    draws = [_with_truth("swiss_roll", size=400, seed=seed) for seed in range(ROLLS)]
    model = LLLVM(n_neighbors=7)
    scores = np.array([r_squared(model.fit_transform(data), truth) for data, truth in draws])
    note = f"R² ≥ 0.98 on {np.sum(scores >= 0.98)} (goal 9); median {np.median(scores):.3f}"
    yield Row(
        f"LL-LVM, {ROLLS} Swiss rolls of 400, k = 7", note=f"{note}, worst {scores.min():.3f}"
    )
    yield measure("LL-LVM, a whole fit of a roll of 400", lambda: model.fit(draws[0][0]), goal=46)

    data, truth = _with_truth("swiss_roll", size=20_000)
    model = LLLVM()
    row = measure("LL-LVM, a roll of 20,000", lambda: model.fit(data), goal=120, repeats=1)
    yield replace(row, note=f"R² {r_squared(model.embedding_, truth):.3f} (goal 0.98, in 1 GB)")
    places = model.embedding_
    yield measure("LL-LVM, transform of 20,000 rows", lambda: model.transform(data))
    yield measure("LL-LVM, inverse_transform of 20,000", lambda: model.inverse_transform(places))


def _latent_geodesics() -> Row:
    """Lengths under `metric_` against true ones on the roll, for pairs over 4 apart."""
    errors, seconds = [], []
    for seed in range(ROLLS):
        data, truth = _with_truth("swiss_roll", size=400, seed=seed)
        model = LLLVM(n_neighbors=7).fit(data)
        pairs = np.random.default_rng(seed).integers(len(data), size=(2, 50))
        expected = np.linalg.norm(truth[pairs[0]] - truth[pairs[1]], axis=1)
        starts, ends = model.embedding_[pairs[:, expected > 4]]
        seconds.append(timed(partial(model.metric_.geodesics, starts[0], ends[0])))
        errors.extend(np.abs(model.metric_.distance(starts, ends) / expected[expected > 4] - 1))
    median, high = np.quantile(errors, [0.5, 0.95])
    note = f"length against the true one: median error {median:.1%}, 95% within {high:.1%}"
    return Row(f"LL-LVM, a first latent geodesic, {ROLLS} rolls", sum(seconds) / ROLLS, note=note)


def _digits() -> Row:
    """The example is one fixed sample, so fresh ones are drawn from the file behind it."""
    arrays = loadmat(cast(RemoteFile, PUBLISHED["usps"].file).fetch(None))
    images, digits = arrays["ALL_DATA"].astype(float), arrays["ALL_T"].ravel()
    random, model = np.random.default_rng(0), LLLVM()
    results = []
    for _ in range(DIGIT_DRAWS):
        chosen = np.concatenate(
            [random.permutation(np.flatnonzero(digits == d))[:80] for d in range(5)]
        )
        seconds = timed(partial(model.fit, images[chosen]))
        embeddings = model.embedding_, BASELINES["Isomap"](images[chosen], 2, 10)
        results.append([seconds, *(neighbor_error(each, digits[chosen]) for each in embeddings)])
    seconds, ours, isomap = np.mean(np.array(results), axis=0)
    note = f"1-NN error {ours:.1%} (goal 15%); Isomap {isomap:.1%}"
    return Row(f"LL-LVM, USPS 0 to 4, mean of {DIGIT_DRAWS} draws of 400", seconds, note=note)


def _stations() -> Row:
    data, truth = _with_truth("us_precipitation")
    model = LLLVM(n_neighbors=12)
    seconds = timed(lambda: model.fit(data))
    ours, isomap = (
        r_squared(x, truth) for x in (model.embedding_, BASELINES["Isomap"](data, 2, 12))
    )
    note = f"R² {ours:.3f} (goal 0.65); Isomap {isomap:.3f}"
    return Row("LL-LVM, 609 weather stations, k = 12", seconds, note=note)
