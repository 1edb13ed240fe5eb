"""First guesses at which points belong together."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, squareform
from sklearn.cluster import kmeans_plusplus

from manifold_core.arrays import Floats, Integers
from manifold_core.baselines.density import fit_gaussian_mixture
from manifold_core.land.component import Site


def choose_landmarks(points: Floats, counts: Floats, count: int, seed: int) -> Integers:
    """Indices of points spread over the data, each central in its own patch."""
    centred = points - points.mean(axis=0)
    count = min(count, len(points))
    centres, _ = kmeans_plusplus(centred, count, sample_weight=counts, random_state=seed)
    for _ in range(3):
        members = np.eye(count)[cdist(centred, centres).argmin(axis=1)].T * counts + 1e-300
        centres = members @ centred / members.sum(axis=1, keepdims=True)
    # The nudge settles a patch of two points, whose centre is equally near both.
    return np.unique((cdist(centres, centred) * (1 + 1e-9 * np.arange(len(points)))).argmin(axis=1))


def gaussian_partition(points: Floats, counts: Floats, n_components: int, seed: int) -> Floats:
    """A Gaussian mixture's responsibilities, (n_components, n_points): right for a flat metric."""
    # Repeats are capped, so that no Gaussian sits on one much-repeated point.
    repeated = np.repeat(points, np.minimum(counts, 3).astype(int), axis=0)
    return fit_gaussian_mixture(repeated, n_components, seed).predict_proba(points).T


def geodesic_partitions(between: Floats, nearest: Integers, n_components: int) -> list[Floats]:
    """Clusters of landmarks by the geodesic distances `between` them.

    Each point goes with its `nearest` landmark. Curved clusters lie close in this distance
    along their whole length, which no Euclidean start can see.
    """
    partitions = {}
    if len(between) > n_components:
        distances = squareform((between + between.T) / 2, checks=False)
        sizes = np.bincount(nearest, minlength=len(between))
        for method in ("single", "ward"):
            labels = _large_clusters(linkage(distances, method), between, sizes, n_components)
            if labels is not None:
                partitions[labels.tobytes()] = np.eye(n_components)[labels[nearest]].T
    return list(partitions.values())


def _large_clusters(
    tree: Floats, between: Floats, sizes: Integers, n_components: int
) -> Integers | None:
    """Cut `tree` until enough clusters are of a fair size; outliers join the nearest of those."""
    for labels in cut_tree(tree).T[::-1][n_components - 1 :]:
        large = np.flatnonzero(np.bincount(labels, sizes) >= 0.2 * sizes.sum() / n_components)
        if len(large) == n_components:
            kept = np.flatnonzero(np.isin(labels, large))
            return np.searchsorted(large, labels[kept[between[:, kept].argmin(axis=1)]])
    return None


def spine(site: Site, shares: Floats, count: int) -> Floats:
    """`count` points along the geodesic that runs the length of a cluster, seen from `site`.

    The best means lie on it: only from there do the Logs of the cluster's two arms line up.
    """
    problem, coordinates = site.problem, site.logs.coordinates
    along = coordinates @ np.linalg.eigh(site.whitener(shares))[1][:, 0]
    along *= np.sign(along @ (shares * problem.points[:, 0] - shares * site.mean[0])) or 1.0
    order = np.argsort(along)
    first, last = problem.points[order[np.searchsorted(np.cumsum(shares[order]), [0.04, 0.96])]]
    curve = problem.metric.geodesics(first, last).points[0]
    run = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    stops = (0.12 + 0.76 * (np.arange(count) + 0.5) / count) * run[-1]
    return np.column_stack([np.interp(stops, run, axis) for axis in curve.T])
