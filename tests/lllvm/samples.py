"""Small inputs for the LL-LVM tests."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from manifold_core.data import load_example
from manifold_core.lllvm.graph import joining_edges, neighbor_graph


def roll(size, seed):
    """A Swiss roll and its true coordinates, arc length first."""
    table = load_example("swiss_roll", size=size, noise=0, seed=seed)
    return table.features.to_numpy(), table.frame[list(table.facts.true_coordinates)].to_numpy()


def half_pipe(size=90, seed=0):
    """A surface that even a few points cover well, and its true coordinates."""
    truth = np.random.default_rng(seed).uniform(0, [3, 2], (size, 2))
    return np.column_stack([np.cos(truth[:, 0]), np.sin(truth[:, 0]), truth[:, 1]]), truth


def connected_graph(data, k):
    distances = squareform(pdist(data))
    graph = neighbor_graph(distances, k)
    return graph.with_edges(joining_edges(graph, distances))
