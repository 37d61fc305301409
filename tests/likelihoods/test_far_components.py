"""The mixture noise, against SciPy's densities."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tnframe.backend import get_backend, to_numpy
from tnframe.distributions import Mixture
from tnframe.likelihoods import NewRows, Noise, Observations, RowRandom, RowSums, WarpedStudentT
from tnframe.likelihoods.far import FarComponents

CHANCES, MEANS = np.array([0.1, 0.05, 0.02, 0.01]), np.array([3.0, 20, -4, -15])
STDS = np.array([1.0, 5, 1, 4])
NOISE = Noise(0.25, np.r_[10, 0, CHANCES, MEANS, STDS**2])
Y = np.linspace(-25, 30, 56)


def rows(y, backend=None, **fields):
    xp = backend or get_backend()
    return Observations(xp.asarray(y), xp.zeros(len(y)), xp.ones(len(y)), [], [], **fields)


def density(y):
    far = stats.norm.pdf(y[:, None], MEANS, STDS) @ CHANCES
    return (1 - CHANCES.sum()) * stats.t.pdf(y, 10, scale=0.5) + far


def test_the_density_and_its_score(backend):
    likelihood, seen = WarpedStudentT(), rows(Y, backend)
    assert_allclose(to_numpy(likelihood.log_density(seen, NOISE)), np.log(density(Y)))
    working = likelihood.working(seen, NOISE)
    score = (np.log(density(Y - 1e-6)) - np.log(density(Y + 1e-6))) / 2e-6
    assert_allclose(to_numpy(working.weight * working.target) / 0.25, score, atol=1e-6)


def test_a_censored_row_has_the_chance_of_its_side_and_a_value_from_there():
    count, likelihood = 20_000, WarpedStudentT()
    seen = rows(np.full(count, 2.0), facts={"censored": np.ones(count)})
    drawn = likelihood.latent(replace(seen, random=RowRandom((0,), 0, count, get_backend())), NOISE)
    parts = stats.norm(np.r_[0, MEANS], np.r_[0.5, STDS])
    chances = np.r_[1 - CHANCES.sum(), CHANCES]
    assert_allclose(drawn.density, parts.sf(2) @ chances)
    expected = (parts.sf(10) @ chances) / (parts.sf(2) @ chances)
    assert drawn.y.min() >= 2
    assert np.mean(drawn.y > 10) == pytest.approx(expected, abs=4 * 0.5 / count**0.5)


def test_the_forecast_has_the_density_and_its_mean(backend):
    f = Mixture.normal(backend.zeros(1), backend.zeros(1))
    forecast = NewRows(f, [NOISE] * 2, [], [backend.ones(1, 1)]).forecast(WarpedStudentT())
    assert_allclose(to_numpy(forecast.target.pdf(Y[:, None]))[:, 0], density(Y), rtol=1e-3)
    for mean in (forecast.prediction, forecast.target.mean(), forecast.function.mean()):
        assert_allclose(to_numpy(mean), CHANCES @ MEANS)
    levels = np.array([[0.005], [0.5], [0.9], [0.99]])
    assert_allclose(to_numpy(forecast.target.cdf(forecast.target.ppf(levels))), levels)


def test_updates_find_the_components_mean():
    rng, likelihood, noise = np.random.default_rng(0), WarpedStudentT(), Noise(1.0)
    y = rng.normal(size=4000) + rng.normal(40, 8, 4000) * (np.arange(4000) < 120)
    for _ in range(30):
        noise = likelihood.update(RowSums(lambda each: each(rows(y)), []), noise, None)
    assert likelihood.noise_mean([noise]) == pytest.approx(y.mean(), abs=3 / 4000**0.5)
    assert noise.variance == pytest.approx(1, abs=0.1)


def test_chances_follow_the_mean_and_stay_chances():
    far, excess = FarComponents(CHANCES, MEANS, STDS**2), np.array([-1.0, 0, 1])
    assert_allclose(MEANS @ far.chances_at(excess), far.mean + excess)
    extreme = far.chances_at(np.array([-1e6, 1e6]))
    assert extreme.min() > 0
    assert extreme.sum(0).max() < 1


def test_rows_with_their_own_weights_draw_from_them():
    weights, means = np.array([[0.9, 0.2], [0.1, 0.8]]), np.array([[0.0], [10.0]])
    mixture = Mixture(weights, means, np.full((2, 2), 1e-4))
    assert_allclose(mixture.rvs((10_000, 2), 0).mean(0), [1, 8], atol=4 * 4 / 100)
    assert_allclose(Mixture.join([mixture, mixture]).mean(), [1, 8, 1, 8])
