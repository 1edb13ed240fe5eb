"""Distances from one source to very many points, in any dimension.

Where the eikonal equation can be solved, that serves most points. Otherwise, geodesics to nearby
points share most of their way. So whole ones are solved only to landmarks, and every other point
relaxes a short branch off the geodesic to a landmark near it.
"""

import numpy as np
from scipy.spatial import KDTree

from manifold_core.arrays import Floats, Integers
from manifold_core.geodesics.discretisation import QUICK, ROUGH
from manifold_core.geodesics.eikonal.chart import read_chart
from manifold_core.geodesics.eikonal.initialiser import EikonalInitialiser
from manifold_core.geodesics.graph import chord_lengths
from manifold_core.geodesics.polylines import Polylines, cumulative_shares, interpolate, pad
from manifold_core.geodesics.relaxation import shorten
from manifold_core.geodesics.solver import GeodesicSolver
from manifold_core.geodesics.spacing import measure
from manifold_core.threads import map_on_cores

N_LANDMARKS = 150
_AGREEMENT = 0.015
_CANDIDATES = 4
# A branch that leaves k times further back than its end is from the landmark is too long by about
# 1 / 2k of the way between those two. k is chosen to keep that to a small share of the distance.
_MIN_SETBACK, _MAX_SETBACK, _EXCESS = 1, 6, 0.003
_BRANCH_NODES = 9
_BATCH = 100
_TRUNK = ROUGH._replace(alternatives=1)


def distances_from(solver: GeodesicSolver, source: Floats, points: Floats) -> Floats:
    """Within about 2%."""
    initialiser = solver.initialiser
    if not isinstance(initialiser, EikonalInitialiser):
        return _by_branches(solver, source, points)
    charts = (initialiser.chart(source, grid) for grid in (QUICK.resolution, ROUGH.resolution))
    (fine, covered), (rough, _) = (read_chart(chart, points - source) for chart in charts)
    distances = np.hypot(*fine.T)
    # Where the metric is too steep for the grid, a coarser one gives another answer.
    unsure = ~covered | (np.abs(np.hypot(*rough.T) - distances) > _AGREEMENT * distances)
    if unsure.any():
        distances[unsure] = _by_branches(solver, source, points[unsure])
    return distances


def _by_branches(solver: GeodesicSolver, source: Floats, points: Floats) -> Floats:
    is_landmark = np.zeros(len(points), bool)
    is_landmark[np.random.default_rng(0).permutation(len(points))[:N_LANDMARKS]] = True
    landmarks, field = points[is_landmark], solver.field
    trunks = solver.solve(np.broadcast_to(source, landmarks.shape), landmarks, _TRUNK).best
    distances = np.zeros(len(points))
    distances[is_landmark] = trunks.length
    others = np.flatnonzero(~is_landmark & (points != source).any(axis=1))
    if not len(others):
        return distances
    nodes, tree = pad(trunks.lines, int(trunks.lines.sizes.max())), KDTree(landmarks)
    steps = np.linalg.norm(np.diff(nodes, axis=1), axis=2)
    spans, runs = steps.sum(axis=1) + 1e-300, cumulative_shares(steps)
    lengths = measure(field, Polylines.from_array(nodes)).lengths.reshape(steps.shape)
    passed = cumulative_shares(lengths) * trunks.length[:, None]

    def branch(rows: Integers) -> Floats:
        ends = points[rows]
        apart, near = tree.query(ends, _CANDIDATES)
        # The nearest landmark may lie across a gap, or be reached by another route.
        chords = chord_lengths(field, landmarks[near], ends[:, None], 3)
        estimates = trunks.length[near] + chords
        chosen = np.arange(len(ends)), estimates.argmin(axis=1)
        trunk = near[chosen]
        setback = np.clip((chords / estimates)[chosen] / (2 * _EXCESS), _MIN_SETBACK, _MAX_SETBACK)
        # The branch leaves at a node, where the distance so far is known.
        leaving = 1 - setback * apart[chosen] / spans[trunk]
        fork = np.maximum((runs[trunk] <= leaving[:, None]).sum(axis=1) - 1, 0)
        fork = np.minimum(fork, nodes.shape[1] - 2)
        times = np.linspace(runs[trunk, fork], 1, _BRANCH_NODES, axis=1)
        guess = interpolate(nodes[trunk], runs[trunk], times)
        guess += np.linspace(0, 1, _BRANCH_NODES)[:, None] ** 4 * (ends - guess[:, -1])[:, None]
        guess = np.clip(guess, *field.extent.bounds)
        lines, pairs = Polylines.from_array(guess), np.arange(len(ends))
        rest = shorten(field, lines, pairs, QUICK.fineness, QUICK.tolerance).length
        return passed[trunk, fork] + rest

    batches = np.array_split(others, -(-len(others) // _BATCH))
    distances[others] = np.concatenate(map_on_cores(branch, batches))
    return distances
