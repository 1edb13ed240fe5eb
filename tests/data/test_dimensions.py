import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group

from manifold_core.data import as_table, load_example, prepare, suggest_dimensions


def in_ten_dimensions(points, noise):
    padded = np.pad(points, ((0, 0), (0, 10 - points.shape[1])))
    turned = padded @ ortho_group.rvs(10, random_state=0)
    return as_table(turned + noise * np.random.default_rng(1).normal(size=turned.shape))


@pytest.mark.parametrize("noise", [0, 0.05, 0.4])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_cloud_in_a_subspace_is_given_the_dimensions_of_that(count, noise):
    table = in_ten_dimensions(np.random.default_rng(0).normal(size=(400, count)), noise)
    for kept in (2, 4):
        assert suggest_dimensions(prepare(table, n_dimensions=kept)).n_dimensions == count


def test_a_flat_picture_of_a_roll_loses_the_neighbours_that_a_count_finds():
    data = prepare(load_example("swiss_roll"))
    true, shown = (cdist(X, X).argsort()[:, 1:11] for X in (data.all_columns, data.points))
    lost = np.mean([len(set(a) - set(b)) / 10 for a, b in zip(true, shown, strict=True)])
    suggestion = suggest_dimensions(data)
    assert (suggestion.n_dimensions, suggestion.neighbors_lost_2d) == (3, pytest.approx(lost))
    assert suggestion.explanation.startswith("All 3 dimensions")


@pytest.mark.parametrize("shape", [(50, 2), (3, 5), (4, 3)])
def test_the_smallest_tables_get_an_answer(shape):
    data = prepare(as_table(np.random.default_rng(0).normal(size=shape)))
    assert 2 <= suggest_dimensions(data).n_dimensions <= min(shape[0] - 1, shape[1])
