"""Compiled loops for the one operation of LL-LVM that no library offers.

Both posterior precisions are a linear map Ψ± of the other factor's second moment. For one
n × n slice S, with the graph G, its Laplacian L, K = L⁺ and s the diagonal of S::

    Ψ±(S) = L∘S + Φ(S) ± Ξ(S)
    Φ(S)  = D(S) G − D(S G),  where D(S) = G (K∘S) − K∘(G S)
    Ξ(S)  = Diag((G∘(S + Sᵀ)) 1) − Diag(s) G − G Diag(s)

Every product with G is a sum over a few whole rows, which vectorises; products from the right go
through a transpose.
"""

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.compiled import kernel

_TILE = 16


@kernel
def mirror(matrix: Floats) -> None:
    """Copy the upper triangle of a square matrix onto the lower one."""
    n = len(matrix)
    for top in range(0, n, _TILE):
        for left in range(0, top + 1, _TILE):
            for i in range(top, min(top + _TILE, n)):
                for j in range(left, min(left + _TILE, i)):
                    matrix[i, j] = matrix[j, i]


@kernel
def _transposed_product(starts: Integers, neighbors: Integers, matrix: Floats, out: Floats) -> None:
    """Set out = (G · matrix)ᵀ."""
    n = len(out)
    rows = np.empty((_TILE, n))
    for top in range(0, n, _TILE):
        height = min(_TILE, n - top)
        rows[:] = 0.0
        for i in range(height):
            row = rows[i]
            for a in neighbors[starts[top + i] : starts[top + i + 1]]:
                source = matrix[a]
                for j in range(n):
                    row[j] += source[j]
        for j in range(n):
            for i in range(height):
                out[j, top + i] = rows[i, j]


@kernel
def _subtract_commutator(
    starts: Integers, neighbors: Integers, green: Floats, matrix: Floats, out: Floats
) -> None:
    """Subtract D(matrix) from out."""
    n = len(out)
    for i in range(n):
        row, own = out[i], green[i]
        for a in neighbors[starts[i] : starts[i + 1]]:
            other, source = green[a], matrix[a]
            for j in range(n):
                row[j] -= (other[j] - own[j]) * source[j]


@kernel
def _transpose(matrix: Floats, out: Floats) -> None:
    n = len(out)
    for top in range(0, n, _TILE):
        for j in range(n):
            for i in range(top, min(top + _TILE, n)):
                out[j, i] = matrix[i, j]


@kernel
def precision(
    starts: Integers,
    neighbors: Integers,
    green: Floats,
    moment: Floats,
    sign: float,
    weight: float,
    prior: Floats,
) -> None:
    """Overwrite the upper triangle of `moment` with that of weight · Ψ±(moment) + I ⊗ prior.

    `starts` and `neighbors` are the graph in compressed rows, and `green` is K. `moment` is
    symmetric, of size n·d, with coordinate r of point i at index r·n + i.
    """
    n = len(green)
    block, first, second, phi = np.empty((4, n, n))
    for top in range(0, len(moment), n):
        for left in range(top, len(moment), n):
            for i in range(n):
                source, opposite = moment[top + i, left:], moment[left + i, top:]
                for j in range(n):
                    block[i, j] = source[j]
                    second[i, j] = opposite[j]
            # `phi` collects −D(S G) and `first` −D(S) G.
            _transposed_product(starts, neighbors, second, first)
            phi[:] = 0.0
            _subtract_commutator(starts, neighbors, green, first, phi)
            first[:] = 0.0
            _subtract_commutator(starts, neighbors, green, block, first)
            _transpose(first, second)
            _transposed_product(starts, neighbors, second, first)
            for i in range(n):
                row = phi[i]
                for a in neighbors[starts[i] : starts[i + 1]]:
                    row[a] -= block[i, a] + sign * (block[i, i] + block[a, a])
                    row[i] += block[i, i] + sign * (block[i, a] + block[a, i])
                target = moment[top + i, left:]
                on_diagonal = 1.0 if top == left else 0.0
                for j in range(n):
                    target[j] = weight * (row[j] - first[i, j]) + on_diagonal * prior[i, j]


def warm_up() -> None:
    """Load or compile the kernels, which a process must do before it forks."""
    one = np.ones((1, 1))
    precision(np.zeros(2, np.int64), np.zeros(0, np.int64), one, one.copy(), 1.0, 1.0, one)
    mirror(one)
