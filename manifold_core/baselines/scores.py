"""How good an embedding is: its neighbourhoods, its classes and its true coordinates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import orthogonal_procrustes
from sklearn.linear_model import LinearRegression
from sklearn.manifold import trustworthiness
from sklearn.metrics import r2_score
from sklearn.neighbors import NearestNeighbors

from manifold_core.arrays import Floats


@dataclass(frozen=True)
class Scores:
    """A score is None when the labels or the true coordinates that it needs are not known."""

    trustworthiness: float
    neighbor_error: float | None
    r_squared: float | None


def score_embedding(
    data: Floats, embedding: Floats, labels: ArrayLike | None = None, truth: ArrayLike | None = None
) -> Scores:
    """All three scores. Trustworthiness, on 10 neighbours, takes memory quadratic in the rows."""
    return Scores(
        float(trustworthiness(data, embedding, n_neighbors=min(10, (len(data) - 1) // 2))),
        None if labels is None else neighbor_error(embedding, labels),
        None if truth is None else r_squared(embedding, truth),
    )


def neighbor_error(embedding: Floats, labels: ArrayLike) -> float | None:
    """The share of labelled points whose nearest other labelled point has another label."""
    codes = pd.factorize(pd.Series(labels))[0]
    codes, embedding = codes[codes >= 0], embedding[codes >= 0]
    if len(codes) < 2:
        return None
    nearest = NearestNeighbors(n_neighbors=1).fit(embedding).kneighbors()[1][:, 0]
    return float(np.mean(codes != codes[nearest]))


def turned(embedding: Floats, truth: Floats) -> Floats:
    """The embedding, rotated or mirrored to lie as the true coordinates do.

    The best affine map would flatten it along any coordinate that it does not recover.
    """
    centred = embedding - embedding.mean(axis=0)
    return centred @ orthogonal_procrustes(centred, truth - truth.mean(axis=0))[0]


def r_squared(embedding: Floats, truth: ArrayLike) -> float:
    """The share of the true coordinates' pooled variance that the best affine map recovers."""
    recovered = LinearRegression().fit(embedding, truth).predict(embedding)
    return float(r2_score(truth, recovered, multioutput="variance_weighted"))
