"""The gallery's verdicts must follow the numbers, whichever way they fall."""

from types import SimpleNamespace

import pytest

from manifold_core.backend.densities.likelihood import Sweep
from pages.lessons import findings
from tests import scores


def curve(train, regions=findings.REGIONS):
    local = scores.family_curve([-3.0, -1.5, -2.0], train, list(regions))
    return Sweep({"local": local}, scores.rivals(-2.0, -1.0, -1.2), True)


def entries(score, **values):
    return [
        SimpleNamespace(attempt=SimpleNamespace(method=name), scores=SimpleNamespace(**{score: x}))
        for name, x in values.items()
    ]


def test_a_curve_that_agrees_with_the_paper_still_shows_the_simpler_winner():
    regions, choice, rivals = findings.of_curve(curve([-2.0, -1.0, -1.9]))
    assert regions == "All three regions appear, as reported."
    assert "no harm" in choice
    assert "loses to a GMM with K chosen by BIC by 0.50" in rivals


def test_overfitting_and_a_missing_region_are_reported():
    found = curve([0.0, -1.0, -1.9], ["too small", "supported", "supported"])
    regions, choice, _ = findings.of_curve(found)
    assert "do not reproduce: no σ tried is “too large”" in regions
    assert "held-out log-likelihood by −1.50" in choice
    assert "we see overfitting" in choice


@pytest.mark.parametrize(("change", "verdict"), [(-60, "reproduces"), (-2, "does not reproduce")])
def test_a_short_circuit_must_cost_more_than_a_harmless_edge(change, verdict):
    changes = {"none": 0, "harmless": -1, "short": change}
    trials = {kind: SimpleNamespace(change=x, r_squared=0.9) for kind, x in changes.items()}
    assert findings.of_edges(trials)[-1].startswith(f"The claim {verdict}")


def test_each_claim_about_the_digits_is_judged_apart():
    errors = {"LL-LVM": 0.15, "Isomap": 0.16, "LLE": 0.05, "t-SNE": 0.03}
    claims, winner = findings.of_digits(entries("neighbor_error", **errors))
    assert "level with Isomap (16.0%), as reported" in claims
    assert "behind LLE (5.0%), unlike the report" in claims
    assert "GP-LVM failed" in claims
    assert winner == "t-SNE does best, at 3.0%."
