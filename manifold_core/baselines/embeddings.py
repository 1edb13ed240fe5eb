"""The embeddings that LL-LVM is compared with."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, Isomap, LocallyLinearEmbedding

from manifold_core.arrays import Floats
from manifold_core.baselines.gplvm import fit_gplvm
from manifold_core.threads import serial_libraries


@dataclass(frozen=True)
class Attempt:
    """One method's embedding, or None and the reason."""

    method: str
    embedding: Floats | None
    seconds: float
    failure: str = ""


def _isomap(data: Floats, d: int, k: int) -> Floats:
    # The iterative solver starts from a random vector, and Isomap takes no seed.
    return Isomap(n_neighbors=k, n_components=d, eigen_solver="dense").fit_transform(data)


def _locally_linear(method: str, data: Floats, d: int, k: int) -> Floats:
    model = LocallyLinearEmbedding(
        n_neighbors=k, n_components=d, method=method, eigen_solver="dense"
    )
    return model.fit_transform(data)


def _tsne(data: Floats, d: int, k: int) -> Floats:
    perplexity = min(30, (len(data) - 1) / 3)
    return TSNE(d, perplexity=perplexity, random_state=0).fit_transform(data)


# Each takes the data, the latent dimensions and the number of neighbours.
BASELINES: dict[str, Callable[[Floats, int, int], Floats]] = {
    "PCA": lambda data, d, k: PCA(d, random_state=0).fit_transform(data),
    "Isomap": _isomap,
    "LLE": partial(_locally_linear, "standard"),
    "LTSA": partial(_locally_linear, "ltsa"),
    "t-SNE": _tsne,
    "GP-LVM": lambda data, d, k: fit_gplvm(data, d).embedding,
}


@serial_libraries()
def embed_with(method: str, data: Floats, n_components: int = 2, n_neighbors: int = 10) -> Attempt:
    """Run one of `BASELINES`. A failure is returned and not raised, so that the rest can go on."""
    embed = BASELINES[method]
    begin = time.perf_counter()
    try:
        # The order in memory changes how sums round, and GP-LVM magnifies that to the third digit.
        data = np.ascontiguousarray(data)
        centred = data - data.mean(axis=0)
        with warnings.catch_warnings(action="ignore"):
            # t-SNE works in single precision, which extreme units would overflow.
            found = embed(
                centred / np.abs(centred).max(), n_components, min(n_neighbors, len(data) - 1)
            )
        if not np.isfinite(found).all():
            raise ValueError("Its coordinates are not finite.")
    except Exception as error:
        return Attempt(method, None, time.perf_counter() - begin, str(error) or repr(error))
    return Attempt(method, found.astype(np.float64), time.perf_counter() - begin)


def embed_with_all(data: Floats, n_components: int = 2, n_neighbors: int = 10) -> Iterator[Attempt]:
    """Each baseline in turn, the quickest first."""
    return (embed_with(method, data, n_components, n_neighbors) for method in BASELINES)
