"""Slow, plain versions of the geometry, which share no code with it."""

from itertools import product
from math import gcd

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree


def arc(count, seed, noise=0.1):
    rng = np.random.default_rng(seed)
    angles = np.pi * rng.random(count)
    return np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, noise, (count, 2))


def shapes(seed):
    rng = np.random.default_rng(seed)
    turns, round_ = 3.5 * np.pi * np.sqrt(rng.random(400)), 2 * np.pi * rng.random(300)
    spiral = np.column_stack([np.cos(turns), np.sin(turns)]) * turns[:, None] / 10
    ring = np.column_stack([np.cos(round_), np.sin(round_)])
    clusters = rng.uniform(-1, 1, (4, 2))[rng.integers(4, size=300)]
    return {
        "arc": arc(300, seed),
        "spiral": rng.normal(spiral, 0.03),
        "ring": rng.normal(ring, 0.07),
        "clusters": rng.normal(clusters, 0.12),
    }


def tensor(X, points, sigma, rho):
    total = np.full(points.shape, float(rho))
    for row in X:
        squares = (row - points) ** 2
        total += np.exp(-squares.sum(axis=1, keepdims=True) / (2 * sigma**2)) * squares
    return 1 / total


def length(X, curve, sigma, rho, parts=12):
    fractions = (np.arange(parts) + 0.5) / parts
    steps = np.diff(curve, axis=0)
    points = curve[:-1] + fractions[:, None, None] * steps
    metric = tensor(X, points.reshape(-1, X.shape[1]), sigma, rho).reshape(points.shape)
    return np.sqrt((metric * steps**2).sum(axis=2)).mean(axis=0).sum()


def minimised_curve(X, start, end, sigma, rho, segments=16):
    """The curve of least energy, by a general optimiser with numerical gradients."""

    def curve(inner):
        return np.vstack([start, inner.reshape(segments - 1, -1), end])

    def energy(inner):
        nodes = curve(inner)
        squares = (X - ((nodes[1:] + nodes[:-1]) / 2)[:, None]) ** 2
        weights = np.exp(-squares.sum(axis=2, keepdims=True) / (2 * sigma**2))
        return (np.diff(nodes, axis=0) ** 2 / ((weights * squares).sum(axis=1) + rho)).sum()

    return curve(minimize(energy, np.linspace(start, end, segments + 1)[1:-1].ravel()).x)


def towns(seed):
    rng = np.random.default_rng(seed)
    centres = 20 * np.array([[0, 0], [1, 0.1], [2, -0.2], [0.3, 1], [1.4, 1.1], [0.9, -0.9]])
    return rng.normal(centres[rng.integers(6, size=400)], 0.05)


def length_under(matrix, curve, parts=12):
    """A polyline's length under any function from points to tensors."""
    steps = np.diff(curve, axis=0)
    points = curve[:-1] + (np.arange(parts)[:, None, None] + 0.5) / parts * steps
    tensors = matrix(points.reshape(-1, curve.shape[1])).reshape(*points.shape, -1)
    return np.sqrt(np.einsum("nd,pndk,nk->pn", steps, tensors, steps)).mean(axis=0).sum()


class ExhaustiveSearch:
    """Shortest paths in a 2-D box: Dijkstra on a fine grid, then on ever narrower corridors."""

    def __init__(self, matrix, bounds, side=200):
        self.matrix, self.bounds = matrix, np.transpose(bounds)
        axes = np.linspace(*self.bounds, side).T
        self.nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
        self.cell = np.diff(axes)[:, 0]
        tensors, edges = matrix(self.nodes).reshape(side, side, 2, 2), []
        for step in product(range(5), range(-4, 5)):
            if gcd(*step) == 1 and step > (0, 0):
                tails = np.indices((side, side)).reshape(2, -1).T
                tails = tails[((tails + step >= 0) & (tails + step < side)).all(axis=1)]
                speed = np.sqrt(tensors @ (step * self.cell) @ (step * self.cell))
                stops = np.linspace(0, step, np.abs(step).max() + 1).round().astype(int)
                lengths = np.trapezoid([speed[*(tails + stop).T] for stop in stops], axis=0)
                edges.append(
                    (lengths / (len(stops) - 1), tails @ [side, 1], (tails + step) @ [side, 1])
                )
        lengths, *ends = map(np.concatenate, zip(*edges, strict=True))
        self.graph = csr_array((lengths, ends), shape=(side**2, side**2))

    def lengths(self, start, ends):
        """Upper bounds on the distances from one start."""
        source, *targets = KDTree(self.nodes).query(np.vstack([start, ends]))[1]
        previous, found = dijkstra(self.graph, False, source, return_predecessors=True)[1], []
        for end, node in zip(ends, targets, strict=True):
            route = [end]
            while (node := previous[node]) >= 0 and node != source:
                route.append(self.nodes[node])
            curve = np.array([*route, start])
            for width in self.cell.max() * 0.5 ** np.arange(6):
                curve = self._best_in_corridor(curve, width)
            found.append(length_under(self.matrix, curve))
        return np.array(found)

    def _best_in_corridor(self, curve, width):
        run = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
        stops = np.linspace(0, run[-1], 6 + int(run[-1] / (2 * self.cell.max())))
        curve = np.column_stack([np.interp(stops, run, axis) for axis in curve.T])
        normals = np.gradient(curve, axis=0) @ [[0, 1], [-1, 0]]
        normals *= width / np.linalg.norm(normals, axis=1, keepdims=True)
        normals[[0, -1]] = 0
        options = np.clip(
            curve[:, None] + np.linspace(-1, 1, 5)[:, None] * normals[:, None], *self.bounds
        )
        tails, steps = options[:-1, :, None], options[1:, None] - options[:-1, :, None]
        points = tails + np.array([0.2113, 0.7887])[:, None, None, None, None] * steps
        tensors = self.matrix(points.reshape(-1, 2)).reshape(*points.shape, 2)
        costs = np.sqrt(np.einsum("nabd,pnabdk,nabk->pnab", steps, tensors, steps)).mean(axis=0)
        totals, choices = np.zeros(5), []
        for cost in costs:
            choices.append((totals[:, None] + cost).argmin(axis=0))
            totals = (totals[:, None] + cost).min(axis=0)
        path = [totals.argmin()]
        for choice in choices[::-1]:
            path.append(choice[path[-1]])
        return options[np.arange(len(curve)), path[::-1]]


def half_plane(points):
    return np.eye(2) / points[:, 1, None, None] ** 2


def half_plane_distance(a, b):
    return np.arccosh(1 + ((a - b) ** 2).sum(axis=-1) / (2 * a[..., 1] * b[..., 1]))


class ShearedSphere:
    """The unit sphere in a stereographic chart that a linear map has sheared."""

    def __init__(self, dimension):
        self.shear = np.eye(dimension) + 0.7 * np.eye(dimension, k=1)

    def embed(self, points):
        y = points @ self.shear.T
        square = (y**2).sum(axis=-1, keepdims=True)
        return np.concatenate([2 * y, square - 1], axis=-1) / (square + 1)

    def matrix(self, points):
        square = ((points @ self.shear.T) ** 2).sum(axis=1)
        return self.shear.T @ self.shear * (4 / (1 + square) ** 2)[:, None, None]

    def distance(self, a, b):
        return 2 * np.arcsin(np.linalg.norm(self.embed(a) - self.embed(b), axis=-1) / 2)

    def sample(self, count, seed):
        """Points of the southern hemisphere, whose geodesics stay in it."""
        rng, dimension = np.random.default_rng(seed), len(self.shear)
        y = rng.normal(size=(count, dimension))
        y *= rng.uniform(0.05, 0.98, (count, 1)) / np.linalg.norm(y, axis=1, keepdims=True)
        return y @ np.linalg.inv(self.shear).T


def noisy_spiral(count, dimension, noise, seed):
    """Points in order along a conical spiral, on random axes, and their places along it."""
    rng = np.random.default_rng(seed)
    t = np.sort(rng.random(count))
    angle = 3.2 * np.pi * t
    curve = np.c_[(0.4 + t) * np.cos(angle), (0.4 + t) * np.sin(angle), 0.4 * np.sin(2 * np.pi * t)]
    points = np.pad(curve, [(0, 0), (0, dimension)])[:, :dimension]
    axes = np.linalg.qr(rng.normal(size=(dimension, dimension)))[0]
    return rng.normal(points, noise) @ axes, t
