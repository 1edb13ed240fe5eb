"""The metric that a decoder induces on its latent space."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.checks import as_floats
from manifold_core.metrics.custom import CustomMetric
from manifold_core.threads import lazy

_ENTRIES_A_BATCH = 200_000


class PullbackMetric(CustomMetric):
    """M = JᵀJ for a decoder with Jacobian J: a curve is as long as its decoded image.

    Parameters
    ----------
    decoder : maps latent points (n_points, n_features) to outputs (n_points, …) of any shape
    bounds : (n_features, 2), the part of the latent space that geodesics may use
    jacobian : maps points to J, (n_points, n_outputs, n_features); by default central differences
    scale : as in `CustomMetric`

    Examples
    --------
    >>> PullbackMetric(lambda z: z * [3, 4], [(0, 1), (0, 1)]).distance([0, 0], [1, 1]).round(3)
    array([5.])
    """

    def __init__(
        self,
        decoder: Callable[[Floats], ArrayLike],
        bounds: ArrayLike,
        jacobian: Callable[[Floats], ArrayLike] | None = None,
        scale: float | None = None,
    ) -> None:
        if not (callable(decoder) and (jacobian is None or callable(jacobian))):
            raise ValueError("decoder must be callable, and so must jacobian if it is given.")
        self.decoder, self.jacobian = decoder, jacobian
        super().__init__(decoder, bounds, scale)

    @lazy
    def _n_outputs(self) -> int:
        return np.size(self.decoder(self._centre[None].copy()))

    def _evaluate(self, step: float, points: Floats) -> Floats:
        points = np.clip(points, *self.bounds.T)
        size = max(_ENTRIES_A_BATCH // (self._n_outputs * self.n_features), 1)
        slopes = (self._slopes(step, points[n : n + size]) for n in range(0, len(points), size))
        return np.concatenate([part @ part.mT for part in slopes])

    def _slopes(self, step: float, points: Floats) -> Floats:
        """Jᵀ, (n_points, n_features, n_outputs)."""
        count, dimension = points.shape
        if self.jacobian is not None:
            values = as_floats(self.jacobian(points), "The Jacobian")
            if (values.shape[0], values.shape[-1], values.size) != (
                count,
                dimension,
                points.size * self._n_outputs,
            ):
                raise ValueError(
                    f"For points of shape {points.shape}, jacobian must return the shape "
                    f"{(count, self._n_outputs, dimension)}; got {values.shape}."
                )
            return values.reshape(count, -1, dimension).mT
        nudges = np.diag(step / 3 * self._unit)
        after, before = (
            np.clip(points[:, None] + side * nudges, *self.bounds.T) for side in (1, -1)
        )
        outputs = as_floats(
            self.decoder(np.reshape([after, before], (-1, dimension))), "The output"
        )
        if outputs.shape[:1] != (2 * points.size,):
            raise ValueError(
                f"The decoder must return a row for each of {2 * points.size} points; got the "
                f"shape {outputs.shape}."
            )
        outputs = outputs.reshape(2, count, dimension, -1)
        return (outputs[0] - outputs[1]) / np.einsum("ndd->nd", after - before)[..., None]
