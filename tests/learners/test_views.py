import numpy as np
import pytest
from numpy.testing import assert_allclose

from tnframe.features import Column
from tnframe.learners.views import View

COUNT = 3000


def test_independent_axes_unmix_the_columns_and_pass_the_others_on(backend):
    rng = np.random.default_rng(0)
    sources = rng.uniform(size=(COUNT, 2))
    X = np.c_[sources @ [[1e3, 1], [2e3, -1]], rng.integers(0, 3, COUNT)]
    view = View.rotated(X, [Column.of(x) for x in X.T], [2], [0, 1], "ica", rng)
    seen = np.asarray(view(backend.asarray(X)))
    assert_allclose(seen[:, 0], X[:, 2])
    assert abs(np.corrcoef(seen[:, 1:].T, sources.T)[:2, 2:]).max(1).min() > 0.99
    assert_allclose(view(backend.asarray([[np.nan, 0.0, 1.0]])), [[1, np.nan, np.nan]])


@pytest.mark.parametrize("axes", ["ica", "pca", "whitened"])
def test_columns_that_are_constant_in_the_sample_are_not_rotated(axes):
    X = np.r_[np.zeros((50, 2)), np.arange(20).reshape(10, 2)]
    columns = [Column.of(x) for x in X.T]
    view = View.rotated(X[:50], columns, [], [0, 1], axes, np.random.default_rng(0))
    assert_allclose(view(X), X)
