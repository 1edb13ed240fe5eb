import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manifold_core.analysis.attribution import Attribution
from manifold_core.analysis.outliers import OutlierDetector
from manifold_core.analysis.whitening import Whitening

MIXING = np.random.default_rng(1).normal(size=(30, 30))
SOURCES = {
    "correlated": lambda random, n: random.normal(size=(n, 30)) @ MIXING,
    "heavy tails": lambda random, n: random.standard_t(3, size=(n, 4)),
    "counts": lambda random, n: random.poisson(6, size=(n, 4)).astype(float),
    "a sparse cluster": lambda random, n: (
        random.normal(size=(n, 2)) * np.where(random.random((n, 1)) < 0.1, 30, 1)
    ),
}


def related(n, seed=0):
    """Four columns, of which the first two nearly agree."""
    X = np.random.default_rng(seed).normal(size=(n, 4))
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    return X


@pytest.mark.parametrize("source", SOURCES)
def test_fresh_rows_raise_false_alarms_at_the_stated_rate(source):
    random, rates, found = np.random.default_rng(0), np.array([0.01, 0.05]), []
    for _ in range(6):
        detector = OutlierDetector.fit(SOURCES[source](random, 600), True)
        scores = detector.score(SOURCES[source](random, 1200))
        found.append([(scores > detector.threshold(rate)).mean() for rate in rates])
    error = np.sqrt(rates * (1 / 600 + 1 / 1200) / 6)
    assert (abs(np.mean(found, axis=0) - rates) < 3 * error).all()


def test_a_broken_relation_is_flagged_though_each_value_is_common():
    detector = OutlierDetector.fit(related(500), True)
    kept, broken = detector.score(np.array([[1.0, 1, 0, 0], [1, -1, 0, 0]]))
    assert kept < detector.threshold(0.01) < broken
    assert set(Attribution(detector).explain(np.array([1.0, -1, 0, 0]))) < {0, 1}


def test_wrong_cells_are_named_with_their_true_values():
    attribution = Attribution(OutlierDetector.fit(related(500), True))
    assert attribution.explain(np.array([1, 1e9, 0, 0])) == {1: pytest.approx(1, abs=0.3)}
    assert list(attribution.explain(np.array([0.0, 0, -8, 30]))) == [3, 2]


@pytest.mark.parametrize("n_rows", [40, 300])
def test_gross_errors_do_not_excuse_each_other_nor_their_copies(n_rows):
    X, count = related(n_rows), n_rows // 20
    X[:count] += np.random.default_rng(0).choice([-1, 1], (count, 4)) * 20
    X[count - 1, 2] = 1e12
    detector = OutlierDetector.fit(np.vstack([X, *[X[:1]] * 12]), True)
    flagged = detector.score(X) > detector.threshold(0.01)
    assert flagged[:count].all()
    assert flagged[count:].sum() <= 3


@settings(max_examples=5)
@given(st.lists(st.floats(1e-6, 1e6), min_size=4, max_size=4))
def test_scores_do_not_depend_on_the_columns_units(units):
    X, new = related(80), related(10, 1)
    scores = OutlierDetector.fit(X * units, True).score(new * units)
    assert scores == pytest.approx(OutlierDetector.fit(X, True).score(new), 1e-6)


def test_whitening_is_scikit_learns_shrunk_covariance():
    from sklearn.covariance import LedoitWolf

    X = related(60)
    whitening, reference = Whitening.fit(X), LedoitWolf(assume_centered=True).fit(X)
    assert (whitening.apply(X) ** 2).sum(axis=1) == pytest.approx(reference.mahalanobis(X))
    assert 2 * whitening.log_volume(4) == pytest.approx(np.linalg.slogdet(reference.covariance_)[1])
