"""Measuring polylines under a metric, and putting their nodes where it needs them."""

from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Booleans, Floats
from manifold_core.compiled import kernel
from manifold_core.geodesics.field import TensorField, squared_norm
from manifold_core.geodesics.polylines import Polylines, bisect, resample

_MAX_SEGMENTS = 1500
_MAX_PASSES = 30
_EIGHTHS = np.linspace(0, 1, 9)[:, None]
_RESOLVED = 2.5  # the most detail that a segment may hold and still be measured truly


class Measurement(NamedTuple):
    """Each segment's length by Simpson's rule, and the detail that it holds.

    Detail adds up the distance travelled where the metric varies, the change in log M, and the
    segment's share of its line's length. Nodes are spaced to give each segment the same.
    """

    lengths: Floats
    detail: Floats
    length: Floats  # of each line
    total_detail: Floats
    max_detail: Floats
    is_coarse: Booleans  # whether a segment is so long that it may hide more than was seen


def measure(field: TensorField, lines: Polylines) -> Measurement:
    return _measure(
        lines, field.tensor(bisect(lines).nodes), field.extent.ceiling, field.extent.detail
    )


def respace(lines: Polylines, measurement: Measurement, fineness: Floats | float) -> Polylines:
    """The same lines, with `fineness` segments for each unit of detail."""
    counts = np.minimum(fineness * measurement.total_detail + 0.7, _MAX_SEGMENTS)
    return resample(lines, measurement.detail, counts.astype(np.int64))


def resolve(field: TensorField, lines: Polylines, fineness: float, passes: int = 1) -> Polylines:
    """Respace until no segment hides much detail: a long one may take many passes."""
    measurement = measure(field, lines)
    spaced = respace(lines, measurement, fineness)
    is_coarse = measurement.is_coarse & (spaced.sizes <= _MAX_SEGMENTS)
    if passes == _MAX_PASSES or not is_coarse.any():
        return spaced
    coarse = np.flatnonzero(is_coarse)
    order = np.arange(len(is_coarse))
    order[coarse] = len(order) + np.arange(len(coarse))
    finer = resolve(field, spaced.take(coarse), fineness, passes + 1)
    return Polylines.join([spaced, finer]).take(order)


def straight_lengths(field: TensorField, starts: Floats, ends: Floats) -> Floats:
    """The lengths of straight lines."""
    # In eight parts from the start, most lines need only one pass.
    lines = Polylines.from_array(starts[:, None] + _EIGHTHS * (ends - starts)[:, None])
    return measure(field, resolve(field, lines, 3.0)).length


@kernel
def _measure(lines: Polylines, tensor: Floats, ceiling: float, weight: float) -> Measurement:
    """`tensor` is given at the nodes of `bisect(lines)`."""
    nodes, offsets = lines
    dimension, count, width = nodes.shape[1], len(offsets) - 1, tensor.shape[1]
    lengths, detail = np.empty(len(nodes) - count), np.empty(len(nodes) - count)
    length, total_detail, max_detail = np.zeros(count), np.zeros(count), np.zeros(count)
    is_coarse, spans = np.zeros(count, np.bool_), np.empty_like(lengths)
    step, diagonal_stride = np.empty((1, dimension)), dimension + 1 if width > dimension else 1
    for c in range(count):
        for n in range(offsets[c], offsets[c + 1] - 1):
            row, span, change, lowest = 2 * n - c, 0.0, 0.0, np.inf
            for d in range(dimension):
                step[0, d] = nodes[n + 1, d] - nodes[n, d]
                span += step[0, d] ** 2
            for k in range(0, width, diagonal_stride):
                start, middle, end = tensor[row, k], tensor[row + 1, k], tensor[row + 2, k]
                ratios = abs(start - middle) / (start + middle) + abs(end - middle) / (end + middle)
                change, lowest = max(change, 2 * ratios), min(lowest, start, middle, end)
            lengths[n - c] = (
                np.sqrt(squared_norm(tensor, row, step, 0))
                + 4 * np.sqrt(squared_norm(tensor, row + 1, step, 0))
                + np.sqrt(squared_norm(tensor, row + 2, step, 0))
            ) / 6
            variation = min(4 * (1 - lowest / ceiling), 1.0)
            detail[n - c] = weight * min(np.sqrt(span), 4.0) * variation + 1.2 * change
            length[c] += lengths[n - c]
            spans[n - c] = span
        for n in range(offsets[c] - c, offsets[c + 1] - c - 1):
            share = 6 * (lengths[n] + 1e-300) / (length[c] + 1e-300)
            is_coarse[c] |= detail[n] + share * (spans[n] > 1) > _RESOLVED
            detail[n] += share
            total_detail[c] += detail[n]
            max_detail[c] = max(max_detail[c], detail[n])
    return Measurement(lengths, detail, length, total_detail, max_detail, is_coarse)
