"""What follows from the tensor's derivatives: curvature, and parallel transport."""

from itertools import pairwise

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.geodesics.field import TensorField, unpack


def gaussian_curvature(field: TensorField, points: Floats) -> Floats:
    """Brioschi's formula, for M = [[E, F], [F, G]] in coordinates (u, v)."""
    along_u, along_v, along_both = (
        field.jet(points, np.tile(direction, (len(points), 1)), 2)
        for direction in ([1.0, 0.0], [0.0, 1.0], [1.0, 1.0])
    )
    (E, F), (_, G) = unpack(along_u.tensor, 2).transpose(1, 2, 0)
    (E_u, E_v), (F_u, F_v) = along_u.jacobian.transpose(1, 2, 0)
    G_u, G_v = along_v.jacobian[:, 1].T
    F_uv = (along_both.hessian - along_u.hessian - along_v.hessian)[:, 0, 1] / 2
    corner = F_uv - (along_u.hessian[:, 1, 1] + along_v.hessian[:, 0, 0]) / 2
    first = [[corner, E_u / 2, F_u - E_v / 2], [F_v - G_u / 2, E, F], [G_v / 2, F, G]]
    second = [[0 * E, E_v / 2, G_u / 2], [E_v / 2, E, F], [G_u / 2, F, G]]
    determinants = np.linalg.det(np.moveaxis(np.array([first, second]), -1, 1))
    return (determinants[0] - determinants[1]) / (E * G - F**2) ** 2


def transport(field: TensorField, points: Floats, vectors: Floats) -> np.ndarray:
    """Carry `vectors` (n, D) along polylines (n, n_nodes, D), keeping their inner products.

    In an orthonormal frame, transport along a segment is a rotation. Its generator is
    antisymmetric, so its Cayley transform is orthogonal exactly, however long the segment.
    """
    dimension = points.shape[2]

    def frame(positions: Floats) -> np.ndarray:
        """R with M = RᵀR."""
        matrices = unpack(field.tensor(np.ascontiguousarray(positions)), dimension)
        return np.linalg.cholesky(matrices).mT

    before = frame(points[:, 0])
    carried = before @ vectors[..., None]
    for tail, head in pairwise(points.swapaxes(0, 1)):
        jet, after = field.jet((tail + head) / 2, head - tail, 1), frame(head)
        inverse = np.linalg.inv(np.linalg.cholesky(unpack(jet.tensor, dimension)).mT)
        # For z = Rw, dz = (dR R⁻¹ − R Γ R⁻¹) z. Only J = ∂(Mv)/∂x gives MΓ an antisymmetric part.
        generator = (after - before) @ inverse - inverse.mT @ jet.jacobian @ inverse
        half = (generator - generator.mT) / 4
        carried, before = np.linalg.solve(np.eye(dimension) - half, carried + half @ carried), after
    return np.linalg.solve(before, carried)[..., 0]
