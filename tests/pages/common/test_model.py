import pytest

from manifold_core.backend.datasets import prepared
from manifold_core.backend.scales import metric_of
from manifold_core.metrics import learn_metric
from pages.common.settings import View
from pages.shared.model import METRIC, RHO, SIGMA, metric_spec


def test_other_data_than_the_papers_opens_with_the_learned_metric():
    spec = metric_spec(View({"dataset": "swiss_roll", "dimensions": 3}))
    shown, learned = metric_of(spec), learn_metric(prepared(spec.data).points)
    assert type(shown) is type(learned)
    assert (shown.sigma, shown.rho) == pytest.approx((learned.sigma, learned.rho), rel=5e-3)
    assert metric_of(spec) is shown


@pytest.mark.parametrize(
    "address", [{}, {"dataset": "moons", "sigma": 0.2}, {"dataset": "moons", "rho": 0.01}]
)
def test_the_papers_data_and_a_link_with_scales_alone_keep_the_papers_metric(address):
    assert View(address)[METRIC] == "local"


def test_sigma_and_rho_follow_the_family():
    local, density = View({"metric": "local"}), View({"metric": "density"})
    assert local[SIGMA] > density[SIGMA]
    assert local[RHO] != density[RHO]
    assert View({"metric": "density", "sigma": 0.2})[METRIC] == "density"
    assert View({"metric": "unknown", "sigma": 0.2})[SIGMA] == local[SIGMA]
