"""A batch of polylines of different sizes, laid end to end so that one call serves them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.compiled import kernel


class Polylines(NamedTuple):
    """Line c is `nodes[offsets[c] : offsets[c + 1]]`. Its first segment is `offsets[c] − c`."""

    nodes: Floats
    offsets: Integers

    @classmethod
    def from_array(cls, points: Floats) -> "Polylines":
        """From (n_lines, n_nodes, D)."""
        count, size, dimension = points.shape
        return cls(np.array(points.reshape(-1, dimension), order="C"), size * np.arange(count + 1))

    @classmethod
    def straight(cls, starts: Floats, ends: Floats) -> "Polylines":
        return cls.from_array(np.stack(np.broadcast_arrays(starts, ends), axis=1))

    @classmethod
    def join(cls, parts: Sequence["Polylines"]) -> "Polylines":
        if len(parts) == 1:
            return parts[0]
        sizes = np.concatenate([[0], *(part.sizes for part in parts)])
        return cls(np.concatenate([part.nodes for part in parts]), np.cumsum(sizes))

    @property
    def sizes(self) -> Integers:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def starts(self) -> Floats:
        return self.nodes[self.offsets[:-1]]

    @property
    def ends(self) -> Floats:
        return self.nodes[self.offsets[1:] - 1]

    def take(self, lines: Integers) -> "Polylines":
        return _take(self, lines)

    def reversed(self) -> "Polylines":
        """Each line, run backwards."""
        mirrors = np.repeat(self.offsets[:-1] + self.offsets[1:] - 1, self.sizes)
        return Polylines(self.nodes[mirrors - np.arange(len(mirrors))], self.offsets)


@kernel
def _take(lines: Polylines, chosen: Integers) -> Polylines:
    offsets = np.zeros(len(chosen) + 1, np.int64)
    for c in range(len(chosen)):
        offsets[c + 1] = offsets[c] + lines.offsets[chosen[c] + 1] - lines.offsets[chosen[c]]
    nodes = np.empty((offsets[-1], lines.nodes.shape[1]))
    for c in range(len(chosen)):
        for n in range(offsets[c + 1] - offsets[c]):
            for d in range(nodes.shape[1]):
                nodes[offsets[c] + n, d] = lines.nodes[lines.offsets[chosen[c]] + n, d]
    return Polylines(nodes, offsets)


@kernel
def segments(lines: Polylines, chosen: Integers) -> tuple[Floats, Floats]:
    """The midpoint and the step of each segment of the `chosen` lines."""
    nodes, offsets, count = lines.nodes, lines.offsets, 0
    for c in chosen:
        count += offsets[c + 1] - offsets[c] - 1
    midpoints, steps, row = np.empty((count, nodes.shape[1])), np.empty((count, nodes.shape[1])), 0
    for c in chosen:
        for n in range(offsets[c], offsets[c + 1] - 1):
            for d in range(nodes.shape[1]):
                midpoints[row, d] = (nodes[n + 1, d] + nodes[n, d]) / 2
                steps[row, d] = nodes[n + 1, d] - nodes[n, d]
            row += 1
    return midpoints, steps


@kernel
def bisect(lines: Polylines) -> Polylines:
    """The same lines, with a node added in the middle of each segment."""
    offsets = 2 * lines.offsets - np.arange(len(lines.offsets))
    nodes = np.empty((offsets[-1], lines.nodes.shape[1]))
    for c in range(len(offsets) - 1):
        for n in range(offsets[c + 1] - offsets[c]):
            before, after = lines.offsets[c] + n // 2, lines.offsets[c] + (n + 1) // 2
            for d in range(nodes.shape[1]):
                nodes[offsets[c] + n, d] = (lines.nodes[before, d] + lines.nodes[after, d]) / 2
    return Polylines(nodes, offsets)


@kernel
def straighten(lines: Polylines, ratio: float) -> tuple[Integers, Polylines]:
    """The lines at most `ratio` times as long as their chords, and those chords, spaced alike."""
    (nodes, offsets), chords = lines, lines.nodes.copy()
    run, chosen, count = np.zeros(len(nodes)), np.empty(len(offsets) - 1, np.int64), 0
    for c in range(len(offsets) - 1):
        first, last = offsets[c], offsets[c + 1] - 1
        for n in range(first, last):
            run[n + 1] = run[n] + _apart(nodes, n, n + 1)
        if run[last] < ratio * _apart(nodes, first, last):
            chosen[count] = c
            count += 1
            for n in range(first + 1, last):
                for d in range(nodes.shape[1]):
                    span = nodes[last, d] - nodes[first, d]
                    chords[n, d] = nodes[first, d] + run[n] / run[last] * span
    return chosen[:count], _take(Polylines(chords, offsets), chosen[:count])


@kernel
def _apart(nodes: Floats, one: int, other: int) -> float:
    square = 0.0
    for d in range(nodes.shape[1]):
        square += (nodes[one, d] - nodes[other, d]) ** 2
    return np.sqrt(square)


@kernel
def resample(lines: Polylines, weights: Floats, counts: Integers) -> Polylines:
    """The same lines in `counts` segments, each with an equal share of the old ones' `weights`."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    for c in range(len(counts)):
        offsets[c + 1] = offsets[c] + counts[c] + 1
    old, nodes = lines.nodes, np.empty((offsets[-1], lines.nodes.shape[1]))
    for c in range(len(counts)):
        node, last = lines.offsets[c], lines.offsets[c + 1] - 1
        share, passed = weights[node - c : last - c].sum() / counts[c], 0.0
        for n in range(counts[c]):
            while node < last - 1 and passed + weights[node - c] <= n * share:
                passed += weights[node - c]
                node += 1
            t = (n * share - passed) / max(weights[node - c], 1e-300)
            for d in range(old.shape[1]):
                nodes[offsets[c] + n, d] = old[node, d] + t * (old[node + 1, d] - old[node, d])
        for d in range(old.shape[1]):
            nodes[offsets[c + 1] - 1, d] = old[last, d]
    return Polylines(nodes, offsets)


@kernel
def pad(lines: Polylines, size: int) -> Floats:
    """The same lines as one array (n_lines, size, D), by cutting segments into equal parts."""
    nodes, offsets = lines
    padded = np.empty((len(offsets) - 1, size, nodes.shape[1]))
    for c in range(len(padded)):
        count = offsets[c + 1] - offsets[c] - 1
        for n in range(count):
            first, last, node = (
                n * (size - 1) // count,
                (n + 1) * (size - 1) // count,
                offsets[c] + n,
            )
            for slot in range(first, last + 1):
                t = (slot - first) / (last - first)
                for d in range(nodes.shape[1]):
                    padded[c, slot, d] = (1 - t) * nodes[node, d] + t * nodes[node + 1, d]
    return padded


def interpolate(points: Floats, times: Floats, at: Floats) -> Floats:
    """`points` (n_lines, n_nodes, D), reached at rising `times` from 0 to 1, at other times.

    `at` is (n_times,) or (n_lines, n_times).
    """
    at = np.broadcast_to(at, (len(points), np.shape(at)[-1]))
    rows = np.arange(len(points))[:, None]
    # Shifting each line's times by its index lets one search serve them all.
    after = np.searchsorted((times + 2 * rows).ravel(), at + 2 * rows) - rows * times.shape[1]
    after = np.clip(after, 1, times.shape[1] - 1)
    begin, end = times[rows, after - 1], times[rows, after]
    t = ((at - begin) / np.maximum(end - begin, 1e-300))[..., None]
    return (1 - t) * points[rows, after - 1] + t * points[rows, after]


def cumulative_shares(lengths: Floats) -> Floats:
    """From segments' lengths (n_lines, n_segments), the share of its line passed at each node."""
    passed = np.pad(np.cumsum(lengths + 1e-300, axis=1), [(0, 0), (1, 0)])
    return passed / passed[:, -1:]
