"""Measuring polylines, and putting their nodes where the metric needs them."""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.geometry.field import Field, variances

_MOST_SEGMENTS = 1500


@kernel
def survey(field: Field, curve: Floats) -> tuple[Floats, Floats]:
    """Each segment's length by Simpson's rule, and how many segments it ought to be.

    The need counts distance in σ wherever the data is felt, change in log S, and the segment's
    share of the whole length.
    """
    dimension, count = len(field.axes), len(curve) - 1
    samples = np.empty((2 * count + 1, dimension))
    for n in range(2 * count + 1):
        for d in range(dimension):
            samples[n, d] = (curve[n // 2, d] + curve[(n + 1) // 2, d]) / 2
    variance = variances(field, samples)
    lengths, needs = np.empty(count), np.empty(count)
    for n in range(count):
        at_start = at_middle = at_end = span = change = felt = 0.0
        for d in range(dimension):
            square = (curve[n + 1, d] - curve[n, d]) ** 2
            start, middle, end = variance[2 * n, d], variance[2 * n + 1, d], variance[2 * n + 2, d]
            at_start += square / start
            at_middle += square / middle
            at_end += square / end
            span += square
            ratios = abs(start - middle) / (start + middle) + abs(end - middle) / (end + middle)
            change = max(change, 2 * ratios)
            felt = max(felt, start, middle, end)
        lengths[n] = (np.sqrt(at_start) + 4 * np.sqrt(at_middle) + np.sqrt(at_end)) / 6
        needs[n] = min(np.sqrt(span), 4.0) * min(4 * (1 - field.rho / felt), 1.0) + 1.2 * change
    total = lengths.sum()
    for n in range(count):
        needs[n] += 6 * lengths[n] / total
    return lengths, needs


@kernel
def respace(curve: Floats, needs: Floats, fineness: float) -> Floats:
    """The same polyline with `fineness` segments for each unit of need."""
    total = needs.sum()
    count = min(int(fineness * total + 0.7), _MOST_SEGMENTS)
    spaced = np.empty((count + 1, curve.shape[1]))
    segment, passed = 0, 0.0
    for n in range(count):
        goal = total * n / count
        while segment < len(needs) - 1 and passed + needs[segment] <= goal:
            passed += needs[segment]
            segment += 1
        t = (goal - passed) / needs[segment]
        for d in range(curve.shape[1]):
            spaced[n, d] = curve[segment, d] + t * (curve[segment + 1, d] - curve[segment, d])
    for d in range(curve.shape[1]):
        spaced[count, d] = curve[-1, d]
    return spaced


@kernel
def resolve(field: Field, curve: Floats, fineness: float) -> Floats:
    """Respace until no segment hides much detail: a long one may take many passes."""
    for _ in range(30):
        _, needs = survey(field, curve)
        curve = respace(curve, needs, fineness)
        if needs.max() < 2.5 or len(curve) > _MOST_SEGMENTS:
            break
    return curve


@kernel
def measure_lines(field: Field, lines: Floats) -> Floats:
    """The lengths of straight `lines` (n_lines, 2, n_features)."""
    lengths = np.zeros(len(lines))
    for n in range(len(lines)):
        if (lines[n, 0] != lines[n, 1]).any():
            lengths[n] = survey(field, resolve(field, lines[n], 3.0))[0].sum()
    return lengths


@kernel
def pad(curve: Floats, padded: Floats) -> None:
    """Fill `padded` with the same polyline, by cutting its segments into equal parts."""
    segments, slots = len(curve) - 1, len(padded) - 1
    for n in range(segments):
        first, last = n * slots // segments, (n + 1) * slots // segments
        for slot in range(first, last + 1):
            t = (slot - first) / (last - first)
            for d in range(curve.shape[1]):
                padded[slot, d] = (1 - t) * curve[n, d] + t * curve[n + 1, d]
