"""A prediction is the mean: totals balance, bounds hold, and explanations agree."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

from tnframe import AutoTensorRegressor, SparseTensorRegressor, TensorRegressor, inspection, metrics
from tnframe.solvers import Gibbs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def sparse(**settings):
    return SparseTensorRegressor(**{"chains": 2, "n_jobs": 1, "random_state": 0} | settings)


def dense(**settings):
    return TensorRegressor(solver=Gibbs(40, 1), n_jobs=1, random_state=0, **settings)


def lognormal(rng, sigma, count):
    return rng.lognormal(-(sigma**2) / 2, sigma, count)


def often_zero(rng, m, size):
    return m * lognormal(rng, 1, len(m)) * (rng.random(len(m)) < 0.8 - 0.6 * size)


# Each takes a generator, a level m from 1 to 4 that the mean rises with, and a size from 0 to 1.
SHAPES = {
    "skewed up": lambda rng, m, size: m * lognormal(rng, 0.5 + size, len(m)),
    "skewed down": lambda rng, m, size: m - 2 * lognormal(rng, 0.5 + size, len(m)),
    "two peaks": lambda rng, m, size: (
        rng.normal(m, 0.3) + 4 * rng.binomial(1, 0.1 + size / 2, len(m))
    ),
    "heavy": lambda rng, m, size: m + rng.standard_t(2.2 + 2 * size, len(m)),
    "rare": lambda rng, m, size: (
        rng.normal(m, 0.3)
        + rng.gamma(4, 25, len(m)) * rng.binomial(1, (0.01 + size / 20) * (m > 2))
    ),
    "often zero": often_zero,
    "a few negative": lambda rng, m, size: np.r_[-0.2, -1, -3, often_zero(rng, m, size)[3:]],
    "bounded": lambda rng, m, size: rng.beta((1 + 5 * size) * m, (1 + 5 * size) * (4.2 - m)),
}


def each_shape(test):
    for number, shape in enumerate(SHAPES):
        test = example(shape, 0.5, number)(test)
    return test


@pytest.mark.slow
@settings(max_examples=8)
@given(st.sampled_from(list(SHAPES)), st.floats(0, 1), st.integers(0, 2**32 - 1))
@each_shape
def test_totals_balance_and_intervals_cover_under_noise_of_any_shape(shape, size, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(6000, 4))
    level = 1 + 2 * X[:, 0] + X[:, 1] * X[:, 2]
    y = SHAPES[shape](rng, level, size)
    model, upper = sparse().fit(X[:3000], y[:3000]), level[:3000] > np.median(level)
    errors = model.predict(X[:3000]) - y[:3000]
    for part in (upper | ~upper, upper, ~upper):
        allowed = max(0.03 * abs(y[:3000][part].sum()), 3 * errors[part].std() * part.sum() ** 0.5)
        assert abs(errors[part].sum()) < allowed
    assert metrics.picp(y[3000:], model.predict_interval(X[3000:])) >= 0.92


def rare_large_values(count=1000):
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(size=count), rng.random(count) < 0.3]
    large = rng.gamma(4, 125, count) * (rng.random(count) < 0.1 * X[:, 1])
    return X, 10 + 5 * X[:, 0] + rng.normal(size=count) + large


@pytest.mark.parametrize("learner", [sparse, dense])
@pytest.mark.parametrize(
    "likelihood", ["auto", "gaussian", "heteroscedastic", "warped_t", "gamma", "lognormal"]
)
def test_a_likelihood_that_is_not_the_truth_still_gives_the_total(learner, likelihood):
    X, y = rare_large_values()
    model = learner(likelihood=likelihood).fit(X, y)
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.02)
    assert_allclose(model.predict_distribution(X).mean(), model.predict(X), rtol=1e-6)


@pytest.mark.parametrize("likelihood", ["poisson", "negative_binomial", "hurdle"])
def test_totals_balance_at_each_rows_exposure(likelihood):
    rng = np.random.default_rng(0)
    X, years = rng.uniform(size=(800, 2)), rng.uniform(0.1, 5, 800)
    y = rng.poisson(years * np.exp(X[:, 0]) * lognormal(rng, 1.5, 800))
    model = sparse(likelihood=likelihood).fit(X, y, exposure=years)
    assert model.predict(X, exposure=years).sum() == pytest.approx(y.sum(), rel=0.02)


def test_a_long_tables_total_follows_from_a_sample_of_it(monkeypatch):
    monkeypatch.setattr("tnframe.fitting.balance._ROWS", 500)
    rng = np.random.default_rng(0)
    X, y = rng.uniform(size=(4000, 1)), rng.gamma(0.3, 100, 4000)
    predicted = sparse(likelihood="lognormal", sweeps=20).fit(X, y).predict(X)
    assert predicted.sum() == pytest.approx(y.sum(), rel=0.02)


@pytest.mark.parametrize("model", [sparse(), AutoTensorRegressor(0.3, n_jobs=1, random_state=0)])
def test_rare_large_values_stay_with_their_group(model):
    X, y = rare_large_values()
    predicted, risky = model.fit(X, y).predict(X), X[:, 1] > 0
    assert predicted[risky].sum() == pytest.approx(y[risky].sum(), rel=0.1)
    assert np.median(np.diff(model.predict_interval(X[~risky]))) < 8  # the noise's alone is 3.9


def test_an_effect_in_the_tail_is_in_every_answer():
    rng = np.random.default_rng(0)
    X = np.c_[np.arange(3000) % 2, rng.uniform(size=3000)]
    y = 2 * X[:, 1] + rng.normal(size=3000) + 10 * X[:, 0] * (rng.random(3000) < 0.1)
    model, treated = sparse().fit(X, y), X[1:200:2]
    predicted, effect = model.predict(treated), inspection.column_effect(model, 0)
    assert np.ptp(effect.mean) == pytest.approx(1, abs=3 * (11 / 1500) ** 0.5)
    why = inspection.shapley_values(model, treated)
    assert why.exact
    assert_allclose(why.base_values + why.values.sum(1), predicted, atol=0.02)
    assert_allclose(model.predict_distribution(treated, noise=False).mean(), predicted, atol=0.02)
    samples = model.sample_y(treated, 400, random_state=0)
    assert samples.mean() == pytest.approx(predicted.mean(), abs=4 * samples.mean(0).std() / 20)


def test_under_a_warp_the_function_has_the_predictions_total():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1000, 1))
    model = sparse().fit(X, np.exp(3 * X[:, 0]) * lognormal(rng, 0.8, 1000))
    why, total = inspection.shapley_values(model, X), model.predict(X).sum()
    assert why.scale.startswith("log")
    explained = why.inverse_link(why.base_values + why.values.sum(1))
    assert explained.sum() == pytest.approx(total, rel=0.03)
    assert model.predict_distribution(X, noise=False).mean().sum() == pytest.approx(total, rel=0.03)


def test_long_tails_under_gamma_give_noise_columns_no_effect():
    rng = np.random.default_rng(0)
    X, y = rng.uniform(size=(2000, 5)), lognormal(rng, 1.5, 2000)
    predicted = sparse(likelihood="gamma").fit(X, y).predict(X)
    glm = (5 * np.expm1(1.5**2) / 2000) ** 0.5  # the spread of a gamma GLM with five slopes
    assert predicted.std() < glm


def test_holidays_stay_in_the_function():
    rng, days = np.random.default_rng(0), pd.date_range("2015-01-01", "2022-12-31")
    holiday = days.strftime("%m%d").isin(["0101", "0704", "1225"])
    X, y = pd.DataFrame({"day": days}), 100 - 30 * holiday + rng.normal(0, 3, len(days))
    mean, std = sparse().fit(X, y).predict(X[holiday], return_std=True)
    assert abs(mean - 70).mean() < 3
    assert std.mean() < 6


@pytest.mark.parametrize(("count", "effect"), [(4, 15), (10, 100)])
def test_a_rare_levels_effect_is_no_noise(count, effect):
    rng = np.random.default_rng(0)
    levels = np.r_[["rare"] * count, rng.choice(list("abcdefgh"), 1000 - count)]
    X = pd.DataFrame({"level": levels, "x": rng.uniform(size=1000)})
    model = sparse().fit(X, rng.normal(5 * X.x + effect * (X.level == "rare")))
    low, high = model.predict_interval(X[:1].assign(x=0.5))[0] - 2.5
    assert 0.7 * effect - 3 < low < effect < high < 1.3 * effect + 3


def test_one_wild_target_moves_no_other_prediction():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(300, 1))
    y = np.r_[1e7, rng.normal(10 + X[1:, 0], 0.1)]
    with pytest.warns(UserWarning, match="One target is 1e"):
        assert abs(sparse().fit(X, y).predict(X) - 10 - X[:, 0]).mean() < 0.1


@pytest.mark.parametrize("days", [150, 300])
def test_chance_ties_are_no_ceiling(days):
    rng, X = (
        np.random.default_rng(0),
        pd.DataFrame({"day": pd.date_range("2024", periods=days + 45)}),
    )
    y = (np.arange(days) / 15 - 5 + rng.normal(0, 0.3, days)).round()
    assert sparse().fit(X[:days], y).predict(X[-1:]) > y.max() + 1


def test_a_true_ceiling_holds_and_is_never_certain():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 1))
    model = sparse().fit(X, np.minimum(40 * X[:, 0] + rng.normal(size=400), 12))
    assert model.predict_interval(X).max() == 12
    mean, std = model.predict(X[X[:, 0] > 0.6], return_std=True)
    assert (std > np.maximum(12 - mean, 1e-3)).all()


@pytest.mark.parametrize("whole", [1, 100])
def test_proportions_stay_inside_their_range(whole):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(500, 1))
    mean = special.expit(1.5 + 2 * X[:, 0])
    model = sparse().fit(X, whole * rng.beta(40 * mean, 40 * (1 - mean)))
    assert model.predict_interval(X, 0.999).max() == whole


def test_values_that_only_happen_to_stay_under_100_have_no_ceiling():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(300, 1))
    model = sparse().fit(X, rng.normal(20 + 70 * X[:, 0]))
    assert model.predict_distribution(X).support() == (0, np.inf)


def test_times_with_a_plateau():
    rng = np.random.default_rng(0)
    X, ends = rng.uniform(size=(1000, 2)), rng.uniform(60, 365, 1000)
    days = np.where(rng.random(1000) < 0.6, np.inf, rng.lognormal(2, 0.35, 1000))
    forecast = sparse().fit(X, np.minimum(days, ends), censored=days > ends).predict_distribution(X)
    for day in (2, 20, 300):
        assert forecast.cdf(day).mean() == pytest.approx(np.mean(days <= day), abs=0.05)


@pytest.mark.parametrize("likelihood", ["auto", "censored"])
def test_a_time_of_zero_is_one_below_the_least(likelihood):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(200, 1))
    days = rng.lognormal(X[:, 0], 1).round().clip(max=6)
    model, sides = sparse(likelihood=likelihood, sweeps=12), 1 * (days == 6)
    read = model.fit(X, days, censored=sides).predict(X)
    assert_allclose(read, model.fit(X, days.clip(1), censored=sides - (days == 0)).predict(X))
