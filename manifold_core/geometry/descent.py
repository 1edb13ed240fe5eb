"""Rough shortest paths, read off a sweep by following its flow back to the source."""

import numpy as np

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geometry.marching import Sweep

# Paths that arrive further apart in direction than this cosine are both worth relaxing.
_SAME_ARRIVAL = 0.9


@kernel
def cell_of(nodes: Floats, position: float) -> int:
    """The cell that holds `position`, among those that marching enters."""
    return min(max(int(np.searchsorted(nodes, position)) - 1, 2), len(nodes) - 4)


@kernel
def mark_cells(xs: Floats, ys: Floats, ends: Floats) -> Booleans:
    """The corners of the cells that hold `ends`."""
    wanted = np.zeros((len(xs), len(ys)), np.bool_)
    for n in range(len(ends)):
        i, j = cell_of(xs, ends[n, 0]), cell_of(ys, ends[n, 1])
        wanted[i, j] = wanted[i + 1, j] = wanted[i, j + 1] = wanted[i + 1, j + 1] = True
    return wanted


@kernel
def descend(sweep: Sweep, ends: Floats) -> tuple[Floats, Integers, Integers]:
    """Polylines from the source to `ends`: all their nodes, their sizes, and each one's end.

    An end beside the cut locus gets a polyline for either side.
    """
    trail = np.empty((8 * (len(sweep.xs) + len(sweep.ys)), 2))
    nodes, filled = np.empty((64 * len(ends) + len(trail), 2)), 0
    sizes, owners, count = np.empty(2 * len(ends), np.int64), np.empty(2 * len(ends), np.int64), 0
    source_i, source_j = divmod(sweep.order[0], len(sweep.ys))
    for n in range(len(ends)):
        i, j = cell_of(sweep.xs, ends[n, 0]), cell_of(sweep.ys, ends[n, 1])
        # So near the source the flow is too coarse to follow, and would give a hairpin.
        is_near = -2 <= i - source_i < 2 and -2 <= j - source_j < 2
        one, other, agreement = 0, 0, _SAME_ARRIVAL
        for a in range(0 if is_near else 4):
            for b in range(a):
                u, v = sweep.flow[i + a // 2, j + a % 2], sweep.flow[i + b // 2, j + b % 2]
                norms = np.sqrt((u[0] ** 2 + u[1] ** 2) * (v[0] ** 2 + v[1] ** 2))
                if u[0] * v[0] + u[1] * v[1] < agreement * norms:
                    one, other, agreement = a, b, (u[0] * v[0] + u[1] * v[1]) / norms
        for branch in range(1 + (one != other)):
            x, y = ends[n, 0], ends[n, 1]
            if one != other:
                corner = other if branch else one
                x, y = sweep.xs[i + corner // 2], sweep.ys[j + corner % 2]
            size = 2 if is_near else _follow(sweep, x, y, trail)
            trail[size - 1, 0] = trail[size - 1, 1] = 0.0
            trail[0, 0], trail[0, 1] = ends[n, 0], ends[n, 1]
            if filled + size > len(nodes):
                nodes = np.concatenate((nodes, np.empty_like(nodes)))
            for k in range(size):
                nodes[filled, 0], nodes[filled, 1] = trail[size - 1 - k, 0], trail[size - 1 - k, 1]
                filled += 1
            sizes[count], owners[count] = size, n
            count += 1
    return nodes[:filled], sizes[:count], owners[:count]


@kernel
def _follow(sweep: Sweep, x: float, y: float, trail: Floats) -> int:
    """Fill `trail` from (x, y), a cell a step; return its size, with room for the source."""
    xs, ys, flow, distance = sweep.xs, sweep.ys, sweep.flow, sweep.distance
    i, j = cell_of(xs, x), cell_of(ys, y)
    lowest, lowest_i, lowest_j, stalled = np.inf, i, j, 0
    size = 0
    while size < len(trail) - 1:
        trail[size, 0], trail[size, 1] = x, y
        size += 1
        width, height = xs[i + 1] - xs[i], ys[j + 1] - ys[j]
        s, t = (x - xs[i]) / width, (y - ys[j]) / height
        flow_x = flow_y = 0.0
        stalled += 1
        for a in range(2):
            for b in range(2):
                if distance[i + a, j + b] < np.inf:
                    share = (s if a else 1 - s) * (t if b else 1 - t)
                    flow_x += share * flow[i + a, j + b, 0]
                    flow_y += share * flow[i + a, j + b, 1]
                if distance[i + a, j + b] < lowest:
                    lowest, lowest_i, lowest_j, stalled = distance[i + a, j + b], i + a, j + b, 0
        if lowest == 0:
            break
        rate = max(abs(flow_x) / width, abs(flow_y) / height)
        if stalled > 3 or rate == 0:
            # Interpolated flows can circle; the march's own stencil always leads downhill.
            code_x, code_y = sweep.stencil[lowest_i, lowest_j]
            x = xs[lowest_i + np.sign(code_x)]
            y = ys[lowest_j + (0 if code_x else np.sign(code_y))]
        else:
            x, y = x - flow_x / rate, y - flow_y / rate
        while i > 2 and x < xs[i]:
            i -= 1
        while i < len(xs) - 4 and x > xs[i + 1]:
            i += 1
        while j > 2 and y < ys[j]:
            j -= 1
        while j < len(ys) - 4 and y > ys[j + 1]:
            j += 1
    return size + 1
