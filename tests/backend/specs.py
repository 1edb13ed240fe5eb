from manifold_core.backend.scales import MetricSpec, opening_family, scales_of


def default_metric(data, family=None):
    """A family at its default σ and ρ; with None, the metric that the pages open with."""
    family = family or opening_family(data)
    scales = scales_of(data, family)
    return MetricSpec(data, family, scales.sigma, scales.rho)
