from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal, multivariate_t
from sklearn.metrics import adjusted_rand_score

from manifold_core import LAND, prepare, read_table
from manifold_core.analysis import analyse, load_analysis, selection
from manifold_core.analysis.compression import compress
from manifold_core.analysis.density import Components, PointDensity
from manifold_core.analysis.running import measured_columns
from manifold_core.data import as_table
from tests.analysis.samples import HOSTILE, birds
from tests.metrics.reference import arc


@pytest.fixture(scope="module")
def run():
    table = birds()
    table.loc["bird 4", "mass"], table.loc["bird 5", "tail"] = 9e9, np.nan
    shares, partials = [], []
    found = analyse(table, progress=lambda share, _: shares.append(share), partial=partials.append)
    return table, found, shares, partials


def test_clusters_are_found_and_described_in_the_columns_units(run):
    table, analysis, *_ = run
    assert analysis.rows.index.equals(table.index.drop("bird 5"))
    assert analysis.cross_table().loc[[HOSTILE, "small"], [1, 2]].to_numpy().tolist() == [
        [0, 30],
        [58, 0],
    ]
    large = table[table["kind"] == HOSTILE]
    assert analysis.profiles().loc[2, "mass"] == large["mass"].median()
    assert analysis.clusters["stability"].min() > 0.9
    assert "higher wing" in analysis.clusters.loc[2, "sets_apart"]
    assert "closely match “kind”" in analysis.summary["Clusters"]


def test_a_wild_cell_is_flagged_and_spoils_nothing(run):
    _, analysis, *_ = run
    worst = analysis.outliers.iloc[0]
    assert (worst.name, worst["responsible_columns"], worst["mass"]) == ("bird 4", "mass", 9e9)
    assert analysis.score(birds(300, 1))["outlier"].mean() < 0.05


def test_progress_rises_and_partial_results_agree_with_the_last(run):
    _, analysis, shares, partials = run
    assert shares == sorted(shares)
    assert partials[0].rows["outlier"].equals(analysis.rows["outlier"])
    assert "Density" not in partials[0].summary
    with pytest.raises(ValueError, match="not finished"):
        partials[0].to_bytes()


def test_new_rows_are_matched_by_name_and_score_as_the_tables_own(run):
    table, analysis, *_ = run
    shuffled = table[["tail", "wing", "mass"]].rename(columns=str.upper).assign(other=1)
    pd.testing.assert_frame_equal(analysis.score(shuffled), analysis.rows)
    with pytest.raises(ValueError, match="no column “wing”"):
        analysis.score(table.drop(columns="wing"))
    far = analysis.score([[1e300, 190, 95]])
    assert far[["cluster", "outlier"]].to_numpy().tolist() == [[-1, True]]
    assert np.isfinite(far["log_density"]).all()


def test_a_loaded_copy_is_exact(run, tmp_path):
    analysis, new = run[1].with_false_alarm_rate(0.05), birds(50, 2)
    analysis.save(tmp_path / "birds.analysis")
    copy = load_analysis(tmp_path / "birds.analysis")
    pd.testing.assert_frame_equal(copy.score(new), analysis.score(new), check_exact=True)
    pd.testing.assert_frame_equal(copy.rows, analysis.rows, check_exact=True)
    assert str(copy) == str(analysis)


def test_the_density_integrates_to_one_over_all_the_columns_in_their_units(run):
    table, analysis, *_ = run
    assert analysis.choices.n_dimensions < len(analysis.columns)
    values = table.drop(["bird 4", "bird 5"])[list(analysis.columns)]
    proposal = multivariate_t(values.mean(), values.cov(), df=3, seed=0)
    draws, projection = proposal.rvs(100_000), analysis.fit.projection
    scaled = projection.scaled(pd.DataFrame(draws, columns=analysis.columns))
    ratios = np.exp(analysis.fit.density.log_density(projection, scaled) - proposal.logpdf(draws))
    assert ratios.mean() == pytest.approx(1, abs=0.02)


def test_stored_components_are_scipys_distributions():
    mean, covariance, points = (
        np.array([1.0, 2]),
        np.array([[2, 0.6], [0.6, 1]]),
        birds(5).iloc[:, 2:] / 90,
    )
    parts = [
        Components.from_covariances(np.array([w]), mean[None], covariance[None]) for w in (0.7, 0.3)
    ]
    expected = 0.7 * multivariate_normal(mean, covariance).pdf(points)
    expected += 0.3 * multivariate_t(mean, covariance, df=3).pdf(points)
    assert np.exp(PointDensity(*parts).log_density(points.to_numpy())) == pytest.approx(expected)


def test_a_stored_land_is_close_to_the_land():
    X, fresh = arc(200, 0), arc(500, 1)
    land = LAND(sigma=0.15, rho=1e-3).preview(X)
    density, loss = compress(land, X)
    copy, original = density.log_density(fresh), land.score_samples(fresh)
    assert loss < 0.05
    assert (original - copy).mean() == pytest.approx(loss, abs=0.03)
    # The copy smooths the LAND's fine texture, so single rows agree less than their mean.
    assert np.corrcoef(copy, original)[0, 1] > 0.95


@pytest.mark.parametrize(("width", "handicap"), [(2, 1), (2, -1), (3, 1)])
def test_the_land_is_adopted_when_it_predicts_best(monkeypatch, width, handicap):
    def baselines(*arguments, real=selection.reference_held_out):
        return {n: replace(s, scores=s.scores - handicap) for n, s in real(*arguments).items()}

    monkeypatch.setattr(selection, "reference_held_out", baselines)
    monkeypatch.setattr(selection, "_trial", lambda *_: (2.0, 12, selection.Comparison(-2, 1)))
    X = np.random.default_rng(0).normal(size=(60, width))
    analysis = load_analysis(analyse(X).to_bytes())
    assert ("(LAND) of 1 component is adopted" in analysis.summary["Density"]) == (handicap > 0)
    truth = multivariate_normal(np.zeros(width)).logpdf(X).mean()
    assert analysis.rows["log_density"].mean() == pytest.approx(truth, abs=0.3)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (birds(10), {}, "at least 15 different"),
        (birds(), {"false_alarm_rate": 1}, "false_alarm_rate must be"),
        (birds(), {"columns": ["mass", "beak"]}, "no column named “beak”"),
        (prepare(as_table(birds())), {"n_dimensions": 2}, "already"),
    ],
)
def test_bad_input_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        analyse(table, **options)


def test_the_impossible_penguin_is_flagged_for_its_mass_and_flipper(shared):
    table = read_table(shared / "data" / "uploads" / "penguins.csv")
    analysis = analyse(table)
    assert adjusted_rand_score(table.metadata["species"], analysis.rows["cluster"]) > 0.93
    new = table.features.median().to_frame().T.assign(body_mass_g=7000, flipper_length_mm=150)
    found = analysis.score(new).iloc[0]
    assert found["outlier"]
    assert set(found["responsible_columns"].split("; ")) == {"body_mass_g", "flipper_length_mm"}
    assert found["log_density"] < analysis.rows["log_density"].min()


def test_a_maps_other_columns_count(shared):
    table = read_table(shared / "data" / "uploads" / "datasets.xlsx", part="quakes")
    assert {"lat", "long", "depth", "mag"} <= set(measured_columns(table))
