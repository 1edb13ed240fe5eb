"""Which geodesics a web request may solve, and one job for those that it may not.

The cost is estimated from sizes alone, so that a view is a job on every machine or on none. Its
unit is one entry of one row's Hessian for one curve, at most a tenth of a microsecond.
"""

from dataclasses import dataclass
from typing import Any

from manifold_core.backend.scales import MetricSpec, cloud_of, scales_of
from manifold_core.backend.storage.cache import Call, cached
from manifold_core.backend.storage.digests import digest
from manifold_core.geodesics.distances import N_LANDMARKS
from manifold_core.metrics import FAMILIES

MAX_REQUEST_COST = 8e6
_MIN_CURVE_COST = 5000
_SETUP_CURVES = 6  # weighing the graph, and drawing the metric


def cost(spec: MetricSpec, n_curves: float) -> float:
    """Of building a metric and solving that many curves under it."""
    cloud, scales = cloud_of(spec.data), scales_of(spec.data, spec.family)
    n_rows, n_axes = cloud.X.shape
    if n_axes == 2:
        # Within the slider's range, a spline stands for the rows.
        n_rows, refinement = n_rows * (spec.sigma < scales.sigma_range[0]), 1.0
    else:
        # A narrower kernel needs more nodes on each curve, and more steps.
        refinement = max(scales.sigma / spec.sigma, 1) ** 1.5
        n_rows, n_axes = FAMILIES[spec.family].summed_shape(cloud)
    # Beyond ten axes, Newton's method also takes more steps.
    each = max(n_rows * n_axes**2 * max(n_axes / 10, 1), _MIN_CURVE_COST) * refinement
    return cloud.X.size + (_SETUP_CURVES + n_curves) * each


def field_cost(spec: MetricSpec) -> float:
    """Of the distance to every row: whole curves to some, and short branches to the others."""
    n_rows = len(cloud_of(spec.data).X)
    return cost(spec, min(n_rows, N_LANDMARKS) + n_rows / 4)


@dataclass(frozen=True)
class Batch:
    """Calls on one data set."""

    calls: tuple[Call[Any], ...]

    @property
    def content_digest(self) -> str:
        return digest([call.key for call in self.calls])

    @property
    def dataset_id(self) -> str | None:
        return next(iter(self.calls[0].datasets), None)


@cached
def run_batch(batch: Batch) -> dict[str, Any]:
    """The results by their keys. Each is also kept by itself, for other batches to reuse."""
    return {call.key: call.function(*call.arguments, **call.keywords) for call in batch.calls}
