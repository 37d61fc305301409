import numpy as np
import pytest

from tnframe import TensorRegressor
from tnframe.likelihoods import Gaussian
from tnframe.solvers import ALS, Gibbs
from tnframe.testing import LikelihoodContract
from tnframe.testing.problems import random_rows


class TestFixedVariance(LikelihoodContract):
    part = Gaussian(noise_variance=0.02)


@pytest.mark.parametrize("solver", [ALS(), Gibbs(20, 1)], ids=["als", "gibbs"])
def test_a_given_variance_is_a_share_of_the_targets(solver):
    rows = random_rows()
    model = TensorRegressor(likelihood=Gaussian(0.2), solver=solver, random_state=0)
    model.fit(rows.X, 50 * rows.y)
    total, own = (model.predict(rows.X, True, noise=noise)[1] ** 2 for noise in (True, False))
    np.testing.assert_allclose(total - own, 0.2 * np.var(50 * rows.y))
