"""Starts for EM: partitions of the points, and a good mean for each cluster."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, squareform
from sklearn.cluster import kmeans_plusplus

from manifold_core.arrays import Floats, Integers
from manifold_core.land.component import Component, FitProblem, fit_component
from manifold_core.land.em import MixtureFit
from manifold_core.land.integrator import Integrator
from manifold_core.land.moments import whiten
from manifold_core.threads import map_on_cores

_SAME_PARTITION = 0.97  # the share of points on which two partitions agree


@dataclass(frozen=True)
class Start:
    """Means to start from, with whatever else an earlier fit to the same rows found."""

    means: Floats
    responsibilities: Floats | None = None  # of the first so many points, the background's last
    integrators: list[Integrator] | None = None
    objective: float = -np.inf

    @classmethod
    def at(cls, mixture: MixtureFit) -> "Start":
        """Where `mixture` now is."""
        pairs = zip(mixture.components, mixture.point_weights, strict=True)
        seed = mixture.problem.data.seed
        integrators = [component.adapted_integrator(weights, seed) for component, weights in pairs]
        return cls(mixture.means, mixture.responsibilities, integrators, mixture.objective)


def warm_start(problem: FitProblem, start: Start) -> MixtureFit:
    """The mixture with the means of `start`, on this problem's metric and at its stage."""
    known, n_points = start.responsibilities, len(problem.points)
    if known is None:
        nearest = cdist(start.means, problem.points[: len(problem.data.is_isolated)]).argmin(axis=0)
        known = _with_background(problem, np.eye(len(start.means))[nearest].T)
    # Points that the start has not seen have no say until the first E step.
    responsibilities = np.pad(known[:, :n_points], [(0, 0), (0, max(n_points - known.shape[1], 0))])
    weights = problem.point_weights(responsibilities[:-1])
    integrators = start.integrators or [problem.integrator_around(row) for row in weights]
    components = map_on_cores(
        lambda k: fit_component(problem, start.means[k], weights[k], integrators[k]),
        range(len(weights)),
    )
    return MixtureFit(components, responsibilities)


def cold_starts(problem: FitProblem, n_components: int) -> list[MixtureFit]:
    """From a Gaussian mixture, which is right for a flat metric, and from geodesic clusters."""
    gaussian = problem.data.gaussian_partition(n_components)[:, : len(problem.points)]
    if not problem.options.n_landmarks:
        responsibilities = _with_background(problem, gaussian)
        means = problem.point_weights(responsibilities[:-1]) @ problem.points
        return [warm_start(problem, Start(means, responsibilities))]

    landmarks = _choose_landmarks(problem)
    distances = _distances_from(problem, landmarks)
    partitions = [gaussian]
    for partition in _geodesic_partitions(distances, landmarks, n_components):
        if all((partition @ other.T).max(axis=1).sum() < _SAME_PARTITION * partition.sum()
               for other in partitions):  # fmt: skip
            partitions.append(partition)

    mixtures = []
    for partition in partitions:
        responsibilities = _with_background(problem, partition)
        ranked = [
            _candidates(problem, weights, landmarks[(distances**2 @ weights).argmin()])
            for weights in problem.point_weights(responsibilities[:-1])
        ]
        # A single component has one partition, so its other starts are the next best means.
        count = problem.options.n_finalists if n_components == 1 else 1
        choices = list(zip(*ranked, strict=True))[:count]
        mixtures += [MixtureFit(list(components), responsibilities) for components in choices]
    return mixtures


def _with_background(problem: FitProblem, partition: Floats) -> Floats:
    isolated = problem.data.is_isolated[: partition.shape[1]]
    return np.vstack([partition * ~isolated, isolated])


def _choose_landmarks(problem: FitProblem) -> Integers:
    """Indices of points spread over the data, each central in its own patch."""
    usable = np.flatnonzero(~problem.data.is_isolated[: len(problem.points)])
    points, counts = problem.points[usable] - problem.points.mean(axis=0), problem.counts[usable]
    count = min(problem.options.n_landmarks, len(points))
    centres, _ = kmeans_plusplus(
        points, count, sample_weight=counts, random_state=problem.data.seed
    )
    for _ in range(3):
        members = np.eye(count)[cdist(points, centres).argmin(axis=1)].T * counts + 1e-300
        centres = members @ points / members.sum(axis=1, keepdims=True)
    # A patch of two points has its centre equally near both, and rounding must not pick one.
    tie_break = 1 + 1e-9 * np.arange(len(points))
    return usable[np.unique((cdist(centres, points) * tie_break).argmin(axis=1))]


def _distances_from(problem: FitProblem, landmarks: Integers) -> Floats:
    """Geodesic distances, (n_landmarks, n_points). Where each would cost a curve, a point is
    given those of the landmark nearest to it."""
    points = problem.points
    targets, nearest = points, np.arange(len(points))
    if not problem.options.has_cheap_logs:
        targets, nearest = points[landmarks], cdist(points[landmarks], points).argmin(axis=0)

    def distances(landmark: int) -> Floats:
        normal = problem.metric.normal_coordinates(points[landmark], problem.stage.discretisation)
        return np.linalg.norm(normal.at(targets).coordinates, axis=1)[nearest]

    return np.array(map_on_cores(distances, list(landmarks)))


def _geodesic_partitions(distances: Floats, landmarks: Integers, n_components: int) -> list[Floats]:
    """Hierarchical clusterings of the landmarks, each point going with its nearest.

    A curved cluster is close in geodesic distance along its whole length, which no Euclidean
    start can see.
    """
    if not 1 < n_components < len(landmarks):
        return []
    between, nearest = distances[:, landmarks], distances.argmin(axis=0)
    condensed = squareform((between + between.T) / 2, checks=False)
    sizes = np.bincount(nearest, minlength=len(landmarks))
    trees = [linkage(condensed, method) for method in ("single", "ward")]
    found = [_large_clusters(tree, between, sizes, n_components) for tree in trees]
    return [np.eye(n_components)[labels[nearest]].T for labels in found if labels is not None]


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


def _candidates(problem: FitProblem, weights: Floats, medoid: int) -> list[Component]:
    """Components for one cluster, the best first: along its length, and at its centre."""
    means = list(_principal_geodesic(problem, weights, problem.points[medoid]))
    if len(means) > 1:
        means.append(weights @ problem.points)
    integrator = problem.integrator_around(weights)
    components = map_on_cores(lambda mean: fit_component(problem, mean, weights, integrator), means)
    return sorted(components, key=lambda component: -component.objective(weights))


def _principal_geodesic(problem: FitProblem, weights: Floats, origin: Floats) -> Floats:
    """Points along the geodesic that joins a cluster's two ends, as seen from `origin`.

    The best means lie on it: only from there do the Logs of the cluster's two arms line up.
    """
    members = np.flatnonzero(weights > 0.01 * weights.max())
    points, weights = problem.points[members], weights[members] / weights[members].sum()
    normal = problem.metric.normal_coordinates(origin, problem.stage.discretisation)
    coordinates = normal.at(points).coordinates
    if not coordinates.any():
        return np.tile(origin, (problem.options.n_candidates, 1))
    along = coordinates @ np.linalg.eigh(whiten(coordinates, weights, points, origin))[1][:, 0]
    along *= np.sign(along @ (weights * (points[:, 0] - origin[0]))) or 1.0
    order = np.argsort(along)
    first, last = points[order[np.searchsorted(np.cumsum(weights[order]), [0.04, 0.96])]]
    curve, count = problem.metric.geodesics(first, last).points[0], problem.options.n_candidates
    run = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    stops = (0.12 + 0.76 * (np.arange(count) + 0.5) / count) * run[-1]
    return np.column_stack([np.interp(stops, run, axis) for axis in curve.T])
