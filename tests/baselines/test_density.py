import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity

from manifold_core.baselines.density import fit_kernel_density
from manifold_core.folds import split
from manifold_core.spread import spread


@pytest.mark.parametrize("dimension", [1, 2, 6])
def test_the_bandwidth_is_the_one_that_a_grid_search_finds(dimension):
    X = np.random.default_rng(dimension).lognormal(size=(120, dimension))
    sample = X[np.random.default_rng(0).permutation(len(X))]
    grid = {"bandwidth": spread(X) * np.geomspace(0.02, 1.5, 16)}
    search = GridSearchCV(KernelDensity(leaf_size=len(X)), grid, cv=split(sample, 5)).fit(sample)
    assert fit_kernel_density(X).bandwidth == pytest.approx(search.best_params_["bandwidth"])
