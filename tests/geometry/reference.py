"""Slow, plain versions of the geometry, which share no code with it."""

import numpy as np
from scipy.optimize import minimize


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
