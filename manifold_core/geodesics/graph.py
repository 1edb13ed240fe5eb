"""Routes in any dimension and under any tensor, by Dijkstra's algorithm on a graph."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geodesics.field import TensorField, speeds
from manifold_core.geodesics.polylines import Polylines

# Which of its nearest nodes an end is linked to. The far ones spare a route a needless bend.
_LINK_RANKS = np.array([1, 2, 3, 4, 6, 9, 14, 22, 36])
_WORTHWHILE = 0.002  # the share of the length that another route must be able to save
_CHORD_SLACK = 1.15
_SEPARATION = 1.5  # between routes that count as different, in the field's unit


class WeightedGraph(NamedTuple):
    """Nodes, and undirected edges with their lengths under a metric."""

    nodes: Floats
    edges: Integers  # (2, n_edges)
    lengths: Floats
    slack: float  # the share by which the order of two routes' lengths may be misjudged
    breadth: int = 1  # multiplies the alternatives that are offered


class _Adjacency(NamedTuple):
    offsets: Integers
    neighbours: Integers
    lengths: Floats


class GraphInitialiser:
    """The shortest route through a graph, and others that are nearly as short."""

    def __init__(self, field: TensorField, graph: WeightedGraph, min_batch: int = 16) -> None:
        self.min_batch = min_batch
        self._field, self._graph, self._nodes = field, graph, graph.nodes
        self._tree = KDTree(graph.nodes)
        self._ranks = _LINK_RANKS[len(graph.nodes) >= _LINK_RANKS]
        tails, heads = np.concatenate([graph.edges, graph.edges[::-1]], axis=1)
        order = np.argsort(tails, kind="stable")
        offsets = np.searchsorted(tails[order], np.arange(len(graph.nodes) + 1))
        self._adjacency = _Adjacency(offsets, heads[order], np.tile(graph.lengths, 2)[order])

    def routes(self, start: Floats, ends: Floats, alternatives: int) -> tuple[Polylines, Integers]:
        points = np.vstack([ends, start])
        links = np.ascontiguousarray(self._tree.query(points, self._ranks)[1], np.int64)
        costs = chord_lengths(self._field, points[:, None], self._nodes[links], 3)
        direct = chord_lengths(self._field, start, ends, 12)
        return _routes(
            self._adjacency,
            self._nodes,
            points,
            links,
            costs,
            direct,
            self._graph.breadth * alternatives,
            self._graph.slack,
        )


def chord_lengths(field: TensorField, starts: Floats, ends: Floats, samples: int) -> Floats:
    """Rough lengths of straight lines, by the midpoint rule."""
    steps = ends - starts
    positions = starts + np.multiply.outer((np.arange(samples) + 0.5) / samples, steps)
    return speeds(field, positions, steps).mean(axis=0)


@kernel
def _routes(
    adjacency: _Adjacency,
    nodes: Floats,
    points: Floats,
    links: Integers,
    costs: Floats,
    direct: Floats,
    alternatives: int,
    slack: float,
) -> tuple[Polylines, Integers]:
    """From the last of `points` to the others. Each is joined to its `links` at those `costs`."""
    outward, before = _dijkstra(adjacency, links[-1], costs[-1], np.zeros(len(nodes)), np.inf)
    found, pairs = [points[:0].copy() for _ in range(0)], [0 for _ in range(0)]
    for end in range(len(direct)):
        totals = outward[links[end]] + costs[end]
        shortest, known = min(totals.min(), direct[end]), len(found)
        limit = shortest * (1 + slack) if alternatives else shortest
        # A route through the graph zigzags, so a straight line that ties is the better start.
        if direct[end] <= min(limit, _CHORD_SLACK * shortest):
            found.append(_line(nodes, np.empty(0, np.int64), points[-1], points[end]))
        if totals.min() <= limit and (alternatives or len(found) == known):
            visited = _trail(before, links[end, totals.argmin()])[::-1].copy()
            line = _line(nodes, visited, points[-1], points[end])
            if _is_new(line[len(line) // 2], found[known:]) or totals.min() < direct[end]:
                found.append(line)
        if alternatives:
            inward, after = _dijkstra(adjacency, links[end], costs[end], outward, limit)
            through = outward + inward
            near = np.flatnonzero(through <= limit)
            # An estimate's error grows with the part that a route does not share with the best.
            main = np.zeros(len(nodes), np.bool_)
            main[_trail(before, links[end, totals.argmin()])] = True
            promise = np.zeros(len(near))
            for n, via in enumerate(near):
                # Where both trees share an edge, the route by it is locally a shortest one.
                if before[via] >= 0 and after[before[via]] == via and not main[via]:
                    shared = _shared(before, outward, main, via) + _shared(after, inward, main, via)
                    promise[n] = slack * (through[via] - shared) - (through[via] - shortest)
            while len(found) - known <= alternatives and len(near):
                via, gain = near[promise.argmax()], promise.max()
                if not gain > _WORTHWHILE * shortest:
                    break
                promise[promise.argmax()] = 0.0
                if _is_new(nodes[via], found[known:]):
                    visited = np.concatenate((_trail(before, via)[:0:-1], _trail(after, via)))
                    found.append(_line(nodes, visited, points[-1], points[end]))
                    # Its other nodes would only give the same route again.
                    for node in visited:
                        promise[np.minimum(np.searchsorted(near, node), len(near) - 1)] = 0.0
        for _ in range(len(found) - known):
            pairs.append(end)
    offsets = np.zeros(len(found) + 1, np.int64)
    for c in range(len(found)):
        offsets[c + 1] = offsets[c] + len(found[c])
    joined = np.empty((offsets[-1], nodes.shape[1]))
    for c in range(len(found)):
        for n in range(len(found[c])):
            for d in range(nodes.shape[1]):
                joined[offsets[c] + n, d] = found[c][n, d]
    return Polylines(joined, offsets), np.array(pairs)


@kernel
def _dijkstra(
    adjacency: _Adjacency, seeds: Integers, costs: Floats, remaining: Floats, limit: float
) -> tuple[Floats, Integers]:
    """Distances and predecessors, for the nodes where distance + `remaining` ≤ `limit`."""
    offsets, neighbours, lengths = adjacency
    distance, previous = np.full(len(remaining), np.inf), np.full(len(remaining), -1)
    heap = [(costs[n], seeds[n]) for n in range(len(seeds))]
    heapq.heapify(heap)
    for cost, seed in heap:
        distance[seed] = cost
    while heap:
        cost, node = heapq.heappop(heap)
        if cost > distance[node]:
            continue
        for edge in range(offsets[node], offsets[node + 1]):
            other, total = neighbours[edge], cost + lengths[edge]
            if total < distance[other] and total + remaining[other] <= limit:
                distance[other], previous[other] = total, node
                heapq.heappush(heap, (total, other))
    return distance, previous


@kernel
def _trail(previous: Integers, node: int) -> Integers:
    """`node` and its predecessors, back to a seed."""
    trail = [node]
    while previous[trail[-1]] >= 0:
        trail.append(previous[trail[-1]])
    return np.array(trail)


@kernel
def _shared(previous: Integers, distance: Floats, main: Booleans, node: int | np.integer) -> float:
    """The `distance` at which the trail back from `node` joins the `main` route."""
    while node >= 0 and not main[node]:
        node = previous[node]
    return distance[node] if node >= 0 else 0.0


@kernel
def _line(nodes: Floats, visited: Integers, start: Floats, end: Floats) -> Floats:
    """The polyline through the `visited` nodes."""
    line = np.empty((len(visited) + 2, len(start)))
    for d in range(len(start)):
        line[0, d], line[-1, d] = start[d], end[d]
        for n in range(len(visited)):
            line[n + 1, d] = nodes[visited[n], d]
    return line


@kernel
def _is_new(point: Floats, lines: list[Floats]) -> bool:
    """Whether `point` lies well away from every segment of `lines`."""
    for line in lines:
        for n in range(len(line) - 1):
            along = span = offset = 0.0
            for d in range(len(point)):
                step, away = line[n + 1, d] - line[n, d], point[d] - line[n, d]
                along, span, offset = along + step * away, span + step**2, offset + away**2
            t = min(max(along / (span + 1e-300), 0.0), 1.0)
            if offset - 2 * t * along + t * t * span < _SEPARATION**2:
                return False
    return True
