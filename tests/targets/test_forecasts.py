"""Each likelihood, with each learner, against a known truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

from tnframe import (
    AutoTensorRegressor,
    SparseTensorClassifier,
    SparseTensorRegressor,
    TensorClassifier,
    TensorRegressor,
    inspection,
    load,
)
from tnframe.decompositions import CP
from tnframe.distributions import Grades, LinearPool, UncertainRate
from tnframe.features import Cosine
from tnframe.likelihoods.latent import Interval
from tnframe.solvers import ALS, BayesianALS, Gibbs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

NAMES = ["poisson", "negative_binomial", "gamma", "lognormal", "hurdle", "censored", "ordinal"]
DISCRETE = ["poisson", "negative_binomial", "ordinal"]
CUTS = np.array([-np.inf, -0.8, -0.1, 0.2, 1.0, np.inf])


def table(name, count, seed):
    """Inputs, targets, and their true log densities and means."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (count, 2))
    f = X[:, 0] + X[:, 0] * X[:, 1]
    if name == "ordinal":
        chances = np.diff(special.ndtr((CUTS - f[:, None]) / 0.5))
        y, values = rng.multinomial(1, chances).argmax(1), np.array([1, 2, 2.5, 4, 7])
        return X, values[y], np.log(chances[np.arange(count), y]), chances @ values
    mean = 5 * np.exp(f)
    truth = {
        "poisson": stats.poisson(mean),
        "negative_binomial": stats.nbinom(2, 2 / (2 + mean)),
        **dict.fromkeys(["gamma", "hurdle"], stats.gamma(3, scale=mean / 3)),
        **dict.fromkeys(["lognormal", "censored"], stats.lognorm(0.8, scale=mean)),
    }[name]
    y = truth.rvs(random_state=rng)
    logs = truth.logpmf(y) if name in DISCRETE else truth.logpdf(y)
    chance = special.expit(2 * X[:, 1]) if name == "hurdle" else np.ones(count)
    occurs = rng.random(count) < chance
    logs = np.log(np.where(occurs, chance * np.exp(logs), 1 - chance))
    return X, y * occurs, logs, chance * truth.mean()


def sparse(**settings):
    return SparseTensorRegressor(12, sweeps=60, chains=2, n_jobs=1, random_state=0, **settings)


def dense(solver=None, kind=TensorRegressor, **settings):
    settings = {"n_jobs": 1, "random_state": 0, "solver": solver or Gibbs(30, 1), **settings}
    return kind(CP(3), Cosine(5), **settings)


@pytest.mark.parametrize("learner", [sparse, dense])
@pytest.mark.parametrize("name", NAMES)
def test_the_forecast_is_near_the_truth(name, learner, tmp_path):
    (X, y, _, _), (X_new, y_new, logs, mean) = table(name, 800, 0), table(name, 1500, 1)
    ends = np.random.default_rng(2).uniform(1, 15, len(y)) if name == "censored" else np.inf
    facts = {"censored": y > ends} if name == "censored" else {}
    learner(likelihood=name).fit(X, np.minimum(y, ends), **facts).save(tmp_path / "model.tnf")
    model = load(tmp_path / "model.tnf")
    forecast, (low, high) = model.predict_distribution(X_new), model.predict_interval(X_new).T
    assert model.likelihood_ == name
    assert np.mean(logs - forecast.logpdf(y_new)) < 0.04
    assert 0.93 < np.mean((low <= y_new) & (y_new <= high)) < (0.97 if "og" in name else 0.998)
    assert forecast.discrete == (name in DISCRETE)
    assert low.min() >= 0
    assert_allclose(model.predict(X_new), forecast.mean(), rtol=1e-6)
    assert model.predict(X_new).mean() == pytest.approx(mean.mean(), rel=0.1)
    samples = model.sample_y(X_new[:40], 100, random_state=0)
    assert samples.mean() == pytest.approx(model.predict(X_new[:40]).mean(), rel=0.08)
    if name in DISCRETE:
        assert np.isin(np.r_[low, high, samples.ravel()], np.r_[0:999, 2.5]).all()
    far = model.predict_interval([[1e6, 0], [-50, 1e3]])
    assert np.isfinite(far).all()
    assert model.predict([[1e6, 0]]) < 50 * y.max()


@pytest.mark.parametrize("name", ["negative_binomial", "hurdle", "ordinal"])
def test_the_sparse_default_chooses_by_held_out_rows(name):
    model = sparse().set_params(sweeps=4).fit(*table(name, 1500, 0)[:2])
    assert model.likelihood_ == name


def test_signed_numbers_and_prices_keep_the_default():
    rng = np.random.default_rng(0)
    X, model = rng.uniform(size=(400, 1)), sparse().set_params(sweeps=4)
    for y in X[:, 0] + rng.normal(size=400), np.round(900 + 300 * X[:, 0] + rng.normal(0, 9, 400)):
        assert model.fit(X, y).likelihood_ == "warped_t"


def test_auto_pools_counts_into_counts(tmp_path):
    (X, y, _, _), (X_new, y_new, logs, _) = table("poisson", 300, 0), table("poisson", 500, 1)
    model = AutoTensorRegressor(0.05, 2, n_jobs=1, random_state=0).fit(X, y, exposure=2)
    model.save(tmp_path / "model.tnf")
    model = load(tmp_path / "model.tnf")
    forecast = model.predict_distribution(X_new, exposure=2)
    assert {model.likelihood_, *model.leaderboard_.likelihood} == {"negative_binomial"}
    assert model.leaderboard_.weight.sum() == pytest.approx(1)
    assert np.mean(logs - forecast.logpmf(y_new)) < 0.08
    assert (model.predict_interval(X_new) % 1 == 0).all()
    assert_allclose(2 * model.predict(X_new), forecast.mean())


@given(st.integers(0, 99), st.floats(0.001, 0.999))
def test_a_discrete_pool_has_the_least_value_that_reaches_a_level(seed, level):
    rng, values = np.random.default_rng(seed), np.array([-1, 0.25, 0.5, 3, 9])
    chances = rng.dirichlet(np.full(5, 0.3), (2, 6))
    pool = LinearPool(tuple(Grades(values, each) for each in chances), (0.3, 0.7))
    cumulative = np.cumsum(0.3 * chances[0] + 0.7 * chances[1], 1)
    assert_array_equal(pool.ppf(level), values[(cumulative >= level).argmax(1)])


@given(st.floats(-30, 30), st.floats(0.01, 20))
def test_an_intervals_moments_are_the_truncated_normals(low, width):
    interval = Interval(np.array([low]), np.array([low + width]))
    nearest = np.clip(0, low, low + width)

    def moment(power):
        def integrand(x):
            return (x - nearest) ** power * np.exp((nearest**2 - x**2) / 2)

        return integrate.quad(integrand, low, low + width, points=[nearest], epsabs=1e-13)[0]

    mass, mean = moment(0), moment(1) / moment(0)
    assert_allclose(interval.log_mass, np.log(mass) + stats.norm.logpdf(nearest), atol=1e-7)
    assert_allclose(interval.mean, nearest + mean, atol=1e-7)
    assert_allclose(interval.curvature, 1 - moment(2) / mass + mean**2, atol=1e-5)


@pytest.mark.parametrize("name", ["poisson", "gamma", "censored"])
def test_the_langevin_steps_keep_a_levels_posterior(name):
    """With one level to learn, the exact posterior is a sum over a grid."""
    from tnframe.backend import get_backend
    from tnframe.likelihoods import Noise, Observations, RowRandom
    from tnframe.registry import resolve

    rng, likelihood, noise = np.random.default_rng(0), resolve("likelihood", name), Noise(1.0)
    y, ones = 1.0 * rng.poisson(0.7, 40) + 0.1 * (name != "poisson"), np.ones(40)
    facts = {"censored": 1.0 * (np.arange(40) % 3 > 0)} if name == "censored" else {}

    def rows(level, step=0):
        random = RowRandom((step,), 0, 40, get_backend())
        return Observations(y, level * ones, ones, [], [], random, facts=facts)

    grid, draws = np.linspace(-3, 3, 300), [0.0]
    exact = special.softmax([likelihood.log_density(rows(at), noise).sum() for at in grid])
    for step in range(3000):
        target, weight = vars(likelihood.working(rows(draws[-1], step), noise)).values()
        draws.append(rng.normal(weight @ target / weight.sum(), weight.sum() ** -0.5))
    std = np.sqrt(exact @ (grid - exact @ grid) ** 2)
    assert abs(np.mean(draws) - exact @ grid) < 0.2 * std
    assert np.std(draws) == pytest.approx(std, rel=0.08)


@pytest.mark.parametrize("solver", [ALS(0, sweeps=25, tol=0), BayesianALS(100.0, sweeps=25)])
def test_a_point_solver_does_not_diverge_on_wild_counts(solver):
    rng = np.random.default_rng(1)
    X = rng.uniform(size=(150, 3))
    y = rng.poisson(np.exp(14 * (X[:, 0] * X[:, 1] > 0.5) - 2))
    model = dense(solver, likelihood="poisson", uncertainty=None).fit(X, y)
    assert (np.diff(model.history_[0]) <= 1e-4 * model.history_[0, :-1]).all()
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.05)


def labelled(count, seed):
    X, y, logs, _ = table("ordinal", count, seed)
    order = ["bad", "poor", "fair", "good", "excellent"]
    return X, pd.Series(pd.cut(y, [0, 1, 2, 3, 4, 7], labels=order)), logs


@pytest.mark.parametrize(
    "model",
    [
        SparseTensorClassifier(12, sweeps=40, chains=2, likelihood="ordinal", random_state=0),
        dense(kind=TensorClassifier, likelihood="ordinal"),
        dense(Gibbs(40, 1), TensorClassifier, likelihood="softmax"),
        dense(ALS(1e-5), TensorClassifier, likelihood="softmax"),
    ],
)
def test_classes_share_one_model(model, backend):
    (X, y, _), (X_new, y_new, logs) = labelled(800, 0), labelled(1000, 1)
    chances = model.set_params(backend=backend.name).fit(X, y).predict_proba(X_new)
    right = chances[np.arange(1000), np.searchsorted(model.classes_, y_new)]
    assert np.mean(logs - np.log(right)) < (0.03 if model.likelihood == "ordinal" else 0.1)
    assert model.history_.ndim == 2
    assert model.decision_interval(X_new[:3]).shape == (3, 5, 2)
    assert model.is_confident(X_new).any()


def test_grades_in_text_without_an_order_get_a_warning():
    X, y, _ = labelled(60, 0)
    with pytest.warns(UserWarning, match="alphabetical order"):
        dense(ALS(sweeps=2), TensorClassifier, likelihood="ordinal").fit(X, y.astype(str))


@pytest.mark.parametrize("solver", [Gibbs(40, 1), ALS()])
def test_outputs_that_share_cores_keep_their_own_scale_and_noise(solver, backend, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(900, 2))
    f = np.sin(3 * X[:, 0]) * X[:, 1]
    Y = np.c_[f, 100 - 50 * f + 9 * X[:, 0]] + rng.normal(size=(900, 2)) * [0.05, 12]
    model = dense(solver, share_cores=True, backend=backend.name, warm_start=True)
    model.fit(X[:300], Y[:300]).save(tmp_path / "model.tnf")
    model = load(tmp_path / "model.tnf", backend.name)
    before = model.history_[0][0, 0]
    low, high = np.moveaxis(model.fit(X[:300], Y[:300]).predict_interval(X[300:]), -1, 0)
    assert_allclose(np.mean((low < Y[300:]) & (Y[300:] < high), 0), 0.95, atol=0.03)
    assert_allclose(np.sqrt(model.noise_variance_), [0.05, 12], rtol=0.15)
    assert_array_equal(*(np.asarray(network.cores[0]) for network in model.network_))
    assert model.history_[0][0, 0] < before


def test_a_positive_function_without_noise_keeps_the_default():
    X = np.random.default_rng(0).uniform(size=(200, 3))
    model = sparse().set_params(sweeps=4).fit(X, np.exp(4 * X[:, 0] + 2 * X[:, 1]))
    assert model.likelihood_ == "warped_t"


def test_rounded_amounts_with_zeros_are_no_counts():
    X, y, _, _ = table("hurdle", 900, 0)
    assert sparse().set_params(sweeps=4).fit(X, np.round(300 * y)).likelihood_ == "hurdle"


def test_a_warm_start_chooses_again_if_its_grades_are_gone():
    (X, y, _, _), model = table("ordinal", 300, 0), sparse(warm_start=True).set_params(sweeps=4)
    assert model.fit(X, y).likelihood_ == "ordinal"
    assert model.fit(X, y + X[:, 1] - 3).likelihood_ == "warped_t"


@pytest.mark.parametrize("counts", [False, True])
def test_an_uncertain_rate_has_the_tails_of_the_whole_mixture(counts):
    variances, levels = np.array([0.0, 0.03, 0.4, 2.0]), np.array([[0.01], [0.5], [0.99]])
    rate = UncertainRate(np.full(4, 5.0), variances, 0.05, counts)
    means = np.exp(5 + np.outer(variances**0.5, special.ndtri((np.arange(4000) + 0.5) / 4000)))
    exact = stats.nbinom(20, 20 / (20 + means)) if counts else stats.gamma(20, scale=means / 20)
    quantiles = rate.ppf(levels)
    below = exact.cdf(quantiles[..., None]).mean(-1) / levels
    assert ((below > 0.15) & (below < 1.1)).all()  # the lower tail errs on the safe side
    assert_allclose(exact.sf(quantiles[..., None]).mean(-1) / (1 - levels), 1, rtol=0.3)
    assert (rate.cdf(quantiles) >= levels - 1e-9).all()
    assert (rate.cdf(quantiles - (1 if counts else 1e-3)) < levels).all()
    last = UncertainRate(np.full(1, 5.0), variances[3:], 0.05, counts)
    assert_allclose(last.ppf(levels[:, 0]), quantiles[:, 3])
    density = (exact.pmf if counts else exact.pdf)(quantiles[1, :, None]).mean(-1)
    assert_allclose(rate.pdf(quantiles[1]), density, rtol=0.08)


@pytest.mark.parametrize("count", [2, 5])
def test_an_ordinal_classifiers_effect_has_the_sign_of_its_grades(count):
    X, y, _ = labelled(200, 0)
    y = (
        y
        if count > 2
        else pd.Categorical(np.where(y > "fair", "high", "low"), ["low", "high"], True)
    )
    model = dense(ALS(1e-2, 8), TensorClassifier, likelihood="ordinal").fit(X, y)
    effect = inspection.column_effect(model, 0, output="good" if count > 2 else "high")
    assert effect.mean[-1] > effect.mean[0]
