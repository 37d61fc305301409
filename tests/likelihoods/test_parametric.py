"""A likelihood from a SciPy distribution: its laws, its coverage, and what it derives."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from tnframe import SparseTensorRegressor, TensorRegressor, available
from tnframe.decompositions import CP, NO_LOOPS, TT
from tnframe.features import Legendre
from tnframe.likelihoods import Noise, Observations, ParametricLikelihood, Poisson
from tnframe.solvers import Gibbs
from tnframe.testing import LikelihoodContract

pytestmark = pytest.mark.filterwarnings("error", "ignore:The solver had not converged")


def likelihood(distribution, **starts):
    members = {"parameters": starts, "distribution": staticmethod(distribution)}
    return type("Given", (ParametricLikelihood,), members)()


class Weibull(ParametricLikelihood):
    """Weibull times."""

    parameters = {"shape": 1.0}  # noqa: RUF012

    def distribution(self, f, shape):
        return stats.weibull_min(shape, scale=np.exp(f))


class Beta(ParametricLikelihood):
    """Proportions."""

    parameters = {"precision": 2.0}  # noqa: RUF012

    def distribution(self, f, precision):
        return stats.beta(precision * special.expit(f), precision * special.expit(-f))


class Failures(ParametricLikelihood):
    """Counts whose mean falls as f rises."""

    parameters = {"size": 3.0}  # noqa: RUF012

    def distribution(self, f, size):
        return stats.nbinom(size, special.expit(f))


@pytest.mark.slow
class TestWeibull(LikelihoodContract):
    part = Weibull()


class TestBeta(LikelihoodContract):
    part = Beta()


class Geometric(ParametricLikelihood):
    """Trials until a success, whose noise is never small."""

    def distribution(self, f):
        return stats.geom(special.expit(-f))


@pytest.mark.slow
class TestGeometric(LikelihoodContract):
    part = Geometric()


@pytest.mark.slow
class TestFailures(LikelihoodContract):
    part = Failures()


def table(part, value, count=3000, level=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, 3))
    truth = part.distribution(level + np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2] - 0.5, value)
    return X, truth.rvs(random_state=rng), truth


def dense(part, **settings):
    settings = {"decomposition": CP(3), "solver": Gibbs(60, 1)} | settings
    return TensorRegressor(features=Legendre(5), likelihood=part, random_state=0, **settings)


def sparse(part):
    return SparseTensorRegressor(12, sweeps=60, chains=1, likelihood=part, random_state=0)


def learnt(model):
    return np.mean([n.coefficients for n in model.fit_.model.continuation().model.noises], 0)


@pytest.mark.parametrize("estimator", [dense, sparse])
@pytest.mark.parametrize(
    ("part", "value"), [(Weibull(), 2.5), (Beta(), 20.0)], ids=["weibull", "beta"]
)
def test_intervals_cover_and_the_parameter_is_learnt(estimator, part, value):
    X, y, _ = table(part, value)
    model = estimator(part).fit(X[:1000], y[:1000])
    levels = model.predict_distribution(X[1000:]).cdf(y[1000:])
    assert 0.93 < np.mean(abs(levels - 0.5) < 0.475) < 0.97
    # Its standard error is under 5% at 1,000 rows.
    assert learnt(model) == pytest.approx(value, rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(available("solver")))
def test_every_solver_finds_the_mean(name):
    (X, y, truth), solver = table(Weibull(), 4.0, 400), available("solver")[name]()
    network = TT(2) if NO_LOOPS in solver.needs else CP(2)
    model = dense(Weibull(), decomposition=network, solver=solver.set_params(sweeps=60)).fit(X, y)
    assert model.score(X, truth.mean()) > 0.9


def test_the_derived_values_are_those_of_the_written_likelihood():
    derived, rng = likelihood(lambda f: stats.poisson(np.exp(f))), np.random.default_rng(0)
    f = np.linspace(-4, 9, 50)
    rows = Observations(1.0 * rng.poisson(np.exp(f)), f, np.ones(50), (), ())
    noise, working = derived.start(), derived.working(rows, derived.start())
    assert_allclose(derived.log_density(rows, noise), Poisson().log_density(rows, Noise(1.0)))
    assert_allclose(working.weight * (working.target - f), rows.y - np.exp(f), 1e-4, 1e-4)
    assert_allclose(derived.fisher_weight(rows, noise), np.exp(f), 5e-3)


@pytest.mark.parametrize("estimator", [dense, sparse])
@pytest.mark.parametrize(("shift", "unit"), [(0, 1e-5), (1e7, 1e3)])
def test_a_location_family_fits_in_any_units(estimator, shift, unit):
    part = likelihood(lambda f, scale: stats.logistic(f, scale), scale=1.0)
    X, y, truth = table(part, 0.1, 400)
    model = estimator(part).fit(X, shift + unit * y)
    assert model.score(X, shift + unit * truth.mean()) > 0.97
    assert learnt(model) == pytest.approx(0.1 * unit, rel=0.2)


def test_a_mean_that_falls_with_f_is_turned_round():
    X, y, truth = table(Failures(), 20.0, 500)
    model = sparse(Failures()).fit(X, y)
    low, high = model.predict_interval(X, noise=False).T
    assert model.score(X, truth.mean()) > 0.95
    # The size multiplies the mean, and would stay near its start if f had to follow it.
    assert learnt(model) == pytest.approx(20, rel=0.35)
    assert ((low < model.predict(X)) & (model.predict(X) < high)).all()


@pytest.mark.parametrize("estimator", [dense, sparse])
def test_censored_rows_and_exposures_need_no_more_code(estimator):
    X, y, truth = table(Weibull(), 2.0, 1000)
    exposure = np.random.default_rng(1).lognormal(size=1000)
    limit = np.quantile(y * exposure, 0.6)
    seen, censored = np.minimum(y * exposure, limit), y * exposure > limit
    model = estimator(Weibull()).fit(X, seen, censored=censored, exposure=exposure)
    # 600 events give the level a standard error of 2%.
    assert model.predict(X).mean() == pytest.approx(truth.mean().mean(), rel=0.08)


@pytest.mark.parametrize(
    ("part", "y", "facts", "cause"),
    [
        (Beta(), [0.2, 1.0, 0.5], {}, "above 0 and below 1; row 1 has 1"),
        (Failures(), [1, 2, 0.5], {}, "a whole number and at least 0; row 2"),
        (Beta(), [0.2, 0.3, 0.5], {"exposure": [1, 2, 3]}, "cannot use exposure"),
        (likelihood(lambda f: stats.cauchy(f)), [1, 2, 3], {}, "finite mean"),
        (likelihood(lambda f: stats.norm(0, np.exp(f))), [1, 2, 3], {}, "changes with f"),
        (likelihood(lambda f: f), [1, 2, 3], {}, "frozen SciPy distribution"),
        (likelihood(lambda f, s: stats.norm(f, s), s=0), [1, 2, 3], {}, "positive number"),
    ],
)
def test_what_cannot_work_is_named(part, y, facts, cause):
    with pytest.raises(ValueError, match=cause):
        dense(part).fit(np.eye(3), y, **facts)


def softplus(f):
    return np.logaddexp(0, f)


AWKWARD = {
    "f in the target's units": (likelihood(lambda f: stats.poisson(softplus(f))), 60, 45, ()),
    "a wall": (
        likelihood(lambda f, k: stats.gamma(k, scale=softplus(f) / k), k=1.0),
        200,
        100,
        (100,),
    ),
    "a constant variance": (
        likelihood(lambda f, v: stats.gamma(np.exp(2 * f) / v, scale=v / np.exp(f)), v=1.0),
        4,
        1,
        (25,),
    ),
    "wrong outer quantiles": (
        likelihood(lambda f, k: stats.invgauss(np.exp(f) / k, scale=k), k=1.0),
        0,
        1,
        (50,),
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("sparse", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_awkward_distributions_are_learnt(name, sparse):
    warnings.filterwarnings("ignore", "Error in function boost")  # SciPy's own quantiles
    own, level, spread, parameters = AWKWARD[name]
    X = np.random.default_rng(0).uniform(size=(300, 2))
    truth = own.distribution(level + spread * (np.sin(4 * X[:, 0]) + X[:, 1] - 0.8), *parameters)
    model = SparseTensorRegressor(chains=1) if sparse else TensorRegressor(solver=Gibbs(60, 1))
    model.set_params(likelihood=own, random_state=0).fit(X, truth.rvs(random_state=0))
    assert model.score(X, truth.mean()) > 0.9


@pytest.mark.parametrize(
    ("distribution", "cause"),
    [
        (stats.expon, "one support for every f"),
        (stats.poisson, "by a link"),
        (lambda f: stats.norm(), "does not depend on f"),
    ],
)
def test_a_mistake_in_the_distribution_is_named(distribution, cause):
    model = SparseTensorRegressor(likelihood=likelihood(distribution))
    with pytest.raises(ValueError, match=cause):
        model.fit(np.c_[:20], np.arange(1.0, 21))
