"""The metrics of a data set: the family it opens with, default σ and ρ, and `MetricSpec`."""

from dataclasses import dataclass
from functools import lru_cache

from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.storage import memory
from manifold_core.metrics import FAMILIES, LearnedMetric, LocalMetric, Scales, learn_metric
from manifold_core.metrics.cloud import PointCloud

PAPER_FAMILY = LocalMetric.name
PAPER_DATASETS = ("arc", "mnist_1", "sleep_eeg", "frey_faces")

# A drag of the ends reuses one metric, and any drag the eight that it may be compared with.
_MAX_KEPT_METRICS = 10
_SPLINE_BYTES = 1_000_000  # on average over the slider's range


@dataclass(frozen=True)
class MetricSpec:
    """A family of `FAMILIES` with its σ and ρ, on a data set: what cached functions take."""

    data: DataSpec
    family: str
    sigma: float
    rho: float


def metric_of(spec: MetricSpec) -> LearnedMetric:
    """The metric that a spec names. The last few are kept, and all share one `PointCloud`."""
    cloud = cloud_of(spec.data)
    each = cloud.X.nbytes + _SPLINE_BYTES
    count = min(max(memory.MAX_ENTRY_BYTES // each, 1), _MAX_KEPT_METRICS)
    recent = memory.remember(
        spec.data.dataset_id,
        ("metrics", spec.data),
        lambda: lru_cache(count)(lambda family, sigma, rho: FAMILIES[family](cloud, sigma, rho)),
        lambda _: count * each,
    )
    return recent(spec.family, spec.sigma, spec.rho)


def cloud_of(spec: DataSpec) -> PointCloud:
    """The points with their axes, bandwidth and graph. Pass it wherever a family takes `X`."""
    return memory.remember(
        spec.dataset_id,
        ("cloud", spec),
        lambda: PointCloud(prepared(spec).points),
        lambda cloud: 2 * cloud.X.nbytes,
    )


def opening_family(spec: DataSpec) -> str:
    """The paper's family for the paper's data, and otherwise what `learn_metric` chooses."""
    if spec.dataset in PAPER_DATASETS:
        return PAPER_FAMILY
    return memory.remember(
        spec.dataset_id,
        ("family", spec),
        lambda: learn_metric(cloud_of(spec)).name,
        lambda _: 0,
    )


def scales_of(spec: DataSpec, family: str) -> Scales:
    """A family's defaults to three digits, so that the number on screen is the number in use."""

    def make() -> Scales:
        exact = FAMILIES[family].default_scales(cloud_of(spec))
        sigmas, rhos = (
            (rounded(low), rounded(high)) for low, high in (exact.sigma_range, exact.rho_range)
        )
        return Scales(rounded(exact.sigma), rounded(exact.rho), sigmas, rhos)

    return memory.remember(spec.dataset_id, ("scales", spec, family), make, lambda _: 0)


def sigma_along(limits: tuple[float, float], position: float) -> float:
    """The σ at `position`, from 0 to 1, of a logarithmic sweep."""
    return rounded(limits[0] * (limits[1] / limits[0]) ** position)


def rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")
