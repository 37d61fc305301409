from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm, truncnorm

from tnframe.backend import to_numpy
from tnframe.likelihoods import Noise, Observations, Probit, RowRandom


def observations(backend, f, y=1.0, weight=1.0, drawn=False):
    arrays = (backend.asarray(np.broadcast_to(v, len(f)).copy()) for v in (y, f, weight))
    return Observations(*arrays, (), (), RowRandom((0,), 0, len(f), backend) if drawn else None)


@pytest.mark.parametrize("y", [-1.0, 1.0])
def test_density_target_and_fisher_weight(backend, y):
    f = np.linspace(-6, 6, 13)
    rows, noise = observations(backend, f, y), Noise(1.0)
    expected = y * truncnorm(-y * f, np.inf, loc=y * f).mean()
    assert_allclose(to_numpy(Probit().log_density(rows, noise)), norm.logcdf(y * f))
    assert_allclose(to_numpy(Probit().working(rows, noise).target), expected)
    fisher = norm.pdf(f) ** 2 / (norm.cdf(f) * norm.sf(f))
    assert_allclose(to_numpy(Probit().fisher_weight(rows, noise)), fisher)


@pytest.mark.parametrize("f", [-5.0, 0.0, 2.0])
@pytest.mark.parametrize("weight", [1.0, 4.0])
def test_a_draw_is_the_mean_of_as_many_truncated_normals_as_its_weight(backend, f, weight):
    rows = observations(backend, np.full(20_000, f), weight=weight, drawn=True)
    drawn, latent = to_numpy(Probit().working(rows, Noise(1.0)).target), truncnorm(-f, np.inf, f)
    assert drawn.min() > 0
    assert drawn.mean() == pytest.approx(latent.mean(), abs=0.03 * latent.std())
    assert drawn.var() == pytest.approx(latent.var() / weight, rel=0.08)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("drawn", [False, True])
def test_far_out_the_target_is_at_the_boundary_and_the_weight_vanishes(backend, dtype, drawn):
    f = -np.array([50, 1e4, 1e7, 1e12])
    rows = observations(replace(backend, dtype=dtype), f, drawn=drawn)
    assert_allclose(to_numpy(Probit().working(rows, Noise(1.0)).target), 0, atol=0.03)
    assert_allclose(to_numpy(Probit().fisher_weight(rows, Noise(1.0))), 0, atol=1e-30)
