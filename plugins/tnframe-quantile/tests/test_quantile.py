import numpy as np
import pytest
from scipy.stats import norm
from tnframe_quantile import AsymmetricLaplace

from tnframe import TensorRegressor, available
from tnframe.features import Legendre
from tnframe.solvers import ALS, Gibbs
from tnframe.testing import LikelihoodContract


class TestMedian(LikelihoodContract):
    part = AsymmetricLaplace()


class TestUpperQuantile(LikelihoodContract):
    part = AsymmetricLaplace(quantile=0.9)


def test_is_registered():
    assert available("likelihood")["asymmetric_laplace"] is AsymmetricLaplace


@pytest.mark.parametrize(
    "solver", [ALS(tol=1e-4), Gibbs(sweeps=120, chains=1)], ids=["als", "gibbs"]
)
@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_predicts_the_quantile_when_the_noise_varies(solver, quantile):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=2000)
    truth = norm(np.sin(3 * x), 0.1 + 0.5 * x)
    model = TensorRegressor(
        features=Legendre(5), likelihood=AsymmetricLaplace(quantile), solver=solver, random_state=0
    )
    below = truth.cdf(model.fit(x[:, None], truth.rvs(random_state=rng)).predict(x[:, None]))
    assert [below[x < 0.5].mean(), below[x > 0.5].mean()] == pytest.approx(
        [quantile] * 2, abs=0.035
    )
