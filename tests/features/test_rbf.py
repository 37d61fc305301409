import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from tnframe import TensorRegressor
from tnframe.decompositions import CP, TT
from tnframe.features import RBF, Column
from tnframe.solvers import ALS
from tnframe.testing.problems import SMALL_TABLE, random_rows


@pytest.mark.parametrize("lengthscale", [0.05, 0.25, 1.0])
def test_the_features_give_the_kernel_to_six_digits(lengthscale):
    x = np.linspace(3, 13, 50)
    size = round(4 / lengthscale + 8)
    (mode,) = RBF(size, lengthscale=lengthscale).fit(Column.of(x), SMALL_TABLE).modes()
    kernel = np.exp(-(((x[:, None] - x) / (10 * lengthscale)) ** 2) / 2)
    np.testing.assert_allclose(mode.basis(x).T @ mode.basis(x), kernel, atol=1e-6)


@pytest.mark.parametrize("decomposition", [CP(20), TT(20)], ids=["cp", "tt"])
def test_full_rank_als_is_kernel_ridge_regression(decomposition):
    rows, X_new = random_rows(150), random_rows(seed=1).X
    ours = TensorRegressor(
        decomposition, RBF(20, (0, 1), 0.3), solver=ALS(1e-3), uncertainty=None, random_state=0
    )
    exact = KernelRidge(150 * 1e-3, kernel="rbf", gamma=0.5 / 0.3**2)
    expected = exact.fit(rows.X, rows.y - rows.y.mean()).predict(X_new) + rows.y.mean()
    np.testing.assert_allclose(ours.fit(rows.X, rows.y).predict(X_new), expected, atol=1e-5)


def test_the_default_size_follows_a_short_lengthscale():
    column = Column.of(np.array([0.0, 1.0]))
    sizes = [RBF(lengthscale=each).fit(column, SMALL_TABLE).size_ for each in (1, 0.05, 1e-9)]
    assert sizes == [6, 30, 64]
