"""Rough shortest paths, found by following an eikonal solution's flow back to the source."""

import numpy as np

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geodesics.eikonal.marching import EikonalSolution
from manifold_core.geodesics.polylines import Polylines

# Paths that arrive further apart in direction than these cosines are both worth relaxing: at the
# corners of the end's own cell, and of the block of nine cells about it.
_SAME_ARRIVAL = (0.9, 0.3)


@kernel
def cell_of(nodes: Floats, position: float) -> int:
    """The cell that holds `position`, among those that marching enters."""
    return min(max(int(np.searchsorted(nodes, position)) - 1, 2), len(nodes) - 4)


@kernel
def mark_cells(xs: Floats, ys: Floats, ends: Floats) -> Booleans:
    """The nodes whose flow `backtrack` reads about `ends`."""
    wanted = np.zeros((len(xs), len(ys)), np.bool_)
    for n in range(len(ends)):
        i, j = cell_of(xs, ends[n, 0]), cell_of(ys, ends[n, 1])
        for ring in range(2):
            for corner in range(4):
                wanted[_corner(wanted.shape, i, j, ring, corner)] = True
    return wanted


@kernel
def backtrack(solution: EikonalSolution, ends: Floats) -> tuple[Polylines, Integers]:
    """Polylines from the source to `ends`, and the index of each one's end.

    An end beside the cut locus gets a polyline for either side.
    """
    trail = np.empty((8 * (len(solution.xs) + len(solution.ys)), 2))
    nodes, filled = np.empty((64 * len(ends) + len(trail), 2)), 0
    offsets, pairs = np.zeros(2 * len(ends) + 1, np.int64), np.empty(2 * len(ends), np.int64)
    count = 0
    source_i, source_j = divmod(solution.order[0], len(solution.ys))
    for n in range(len(ends)):
        i, j = cell_of(solution.xs, ends[n, 0]), cell_of(solution.ys, ends[n, 1])
        # So near the source the flow is too coarse to follow, and would give a hairpin.
        is_near = -2 <= i - source_i < 2 and -2 <= j - source_j < 2
        one, other = ((i, j), (i, j)) if is_near else _rivals(solution, i, j)
        for branch in range(1 + (one != other)):
            x, y = ends[n, 0], ends[n, 1]
            if one != other:
                row, column = other if branch else one
                x, y = solution.xs[row], solution.ys[column]
            size = 2 if is_near else _follow(solution, x, y, trail)
            trail[size - 1, 0] = trail[size - 1, 1] = 0.0
            trail[0, 0], trail[0, 1] = ends[n, 0], ends[n, 1]
            if filled + size > len(nodes):
                nodes = np.concatenate((nodes, np.empty_like(nodes)))
            for k in range(size):
                nodes[filled, 0], nodes[filled, 1] = trail[size - 1 - k, 0], trail[size - 1 - k, 1]
                filled += 1
            offsets[count + 1], pairs[count] = filled, n
            count += 1
    return Polylines(nodes[:filled], offsets[: count + 1]), pairs[:count]


@kernel
def _corner(shape: tuple[int, int], i: int, j: int, ring: int, corner: int) -> tuple[int, int]:
    """One of the four corners of the cell (i, j), or of the block that reaches `ring` further."""
    row = min(i + 1 + ring, shape[0] - 3) if corner // 2 else max(i - ring, 2)
    return row, min(j + 1 + ring, shape[1] - 3) if corner % 2 else max(j - ring, 2)


@kernel
def _rivals(solution: EikonalSolution, i: int, j: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Nodes about a cell on either side of the cut locus; the same one twice if it is not near."""
    xs, ys, flow, shape = solution.xs, solution.ys, solution.flow, solution.distance.shape
    one = other = (i, j)
    for ring in range(2):
        agreement = _SAME_ARRIVAL[ring]
        for first in range(4 if one == other else 0):
            for second in range(first):
                a, b = _corner(shape, i, j, ring, first), _corner(shape, i, j, ring, second)
                u, v = complex(flow[a][0], flow[a][1]), complex(flow[b][0], flow[b][1])
                u, v, apart = (
                    u / (abs(u) + 1e-300),
                    v / (abs(v) + 1e-300),
                    complex(xs[a[0]] - xs[b[0]], ys[a[1]] - ys[b[1]]),
                )
                cosine, meet = (u * v.conjugate()).real, ((u - v) * apart.conjugate()).real < 0
                if cosine < agreement and (meet or ring == 0):
                    one, other, agreement = a, b, cosine
    return one, other


@kernel
def _follow(solution: EikonalSolution, x: float, y: float, trail: Floats) -> int:
    """Fill `trail` from (x, y), a cell a step; return its size, with room for the source."""
    xs, ys, flow, distance = solution.xs, solution.ys, solution.flow, solution.distance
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
            code_x, code_y = solution.stencil[lowest_i, lowest_j]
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
