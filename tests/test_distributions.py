import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tnframe.backend import get_backend, to_numpy
from tnframe.distributions import Classes, Compound, Exp, LinearPool, Mixture
from tnframe.distributions.base import joined
from tnframe.metrics import crps


def mixture(seed, components):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.full(components, 3))
    return Mixture(weights, rng.normal(size=(components, 4)), rng.lognormal(size=(components, 4)))


@given(seed=st.integers(0, 99), components=st.integers(1, 4), y=st.floats(-20, 20))
def test_densities_and_tails_equal_scipys(backend, seed, components, y):
    dense = mixture(seed, components)
    ours, each = dense.on(backend), stats.norm(dense.means, dense.variances**0.5)
    for method in ("pdf", "cdf", "sf"):
        expected = dense.weights @ getattr(each, method)(y)
        np.testing.assert_allclose(to_numpy(getattr(ours, method)(y)), expected, 1e-8, 1e-300)
    mean = dense.weights @ each.mean()
    np.testing.assert_allclose(to_numpy(ours.mean()), mean)
    np.testing.assert_allclose(to_numpy(ours.var()), dense.weights @ each.moment(2) - mean**2)


@given(seed=st.integers(0, 99), components=st.integers(1, 4), q=st.floats(1e-12, 1 - 1e-9))
def test_ppf_inverts_cdf(backend, seed, components, q):
    ours = mixture(seed, components).on(backend)
    np.testing.assert_allclose(to_numpy(ours.cdf(ours.ppf(q))), q, rtol=1e-9)


@pytest.mark.parametrize("components", [1, 3])
def test_the_ends_of_the_line(backend, components):
    ours = mixture(0, components).on(backend)
    quantiles = to_numpy(ours.ppf([[0], [1], [2]]))[:, 0]
    np.testing.assert_array_equal(quantiles, [-np.inf, np.inf, np.nan])
    assert np.isfinite(to_numpy(ours.logpdf(1e6))).all()


def test_random_values_follow_the_cdf(backend):
    ours = mixture(0, 3).on(backend)
    assert ours.rvs().shape == (4,)
    levels = to_numpy(ours.cdf(ours.rvs((4000, 4), random_state=0)))
    assert min(stats.kstest(row, "uniform").pvalue for row in levels.T) > 0.001


def test_a_quantile_moves_with_the_means_under_autograd():
    torch = pytest.importorskip("torch")
    ours, shift = mixture(0, 3).on(get_backend("torch")), torch.zeros(4).double().requires_grad_()
    ours.plus_normal(3 * shift, 0.0).ppf(0.9).sum().backward()
    np.testing.assert_allclose(shift.grad, 3)


@pytest.mark.parametrize("q", [1e-9, 0.025, 0.4, 0.6, 0.975])
@pytest.mark.parametrize("gap", [0.0, 30.0, 1e6])
def test_quantiles_of_components_that_are_far_apart_or_of_unlike_widths(backend, q, gap):
    means, stds = np.array([[0.0], [gap], [-gap]]), np.array([[1e-4], [1.0], [1e3]])
    ours = Mixture(np.array([0.5, 0.45, 0.05]), means, stds**2).on(backend)
    np.testing.assert_allclose(to_numpy(ours.cdf(ours.ppf(q))), q, rtol=1e-9)


def test_the_far_upper_quantile_mirrors_the_lower(backend):
    ours = Mixture(np.array([0.7, 0.3]), np.zeros((2, 1)), np.array([[1.0], [1.1]])).on(backend)
    np.testing.assert_allclose(to_numpy(ours.ppf(1 - 2**-50)), -to_numpy(ours.ppf(2**-50)), 1e-12)


@given(mean=st.floats(1e-3, 1e6), q=st.floats(1e-9, 1 - 1e-9))
def test_a_compound_of_one_component_is_scipys(backend, mean, q):
    for family in (stats.poisson, stats.expon, lambda m: stats.norm(-m, m)):
        ours, theirs = Compound(family(np.array([[mean]])), np.ones(1)).on(backend), family(mean)
        for method in ("mean", "std", "median"):
            np.testing.assert_allclose(getattr(ours, method)(), getattr(theirs, method)(), 1e-9)
        np.testing.assert_allclose(ours.ppf(q), theirs.ppf(q), 1e-6, 1e-9 * mean)
        np.testing.assert_allclose(ours.sf(mean), theirs.sf(mean))
        assert ours.support() == theirs.support()


def test_the_exponential_of_a_normal_is_lognormal(backend):
    mean, std = np.array([-1.0, 2.0]), np.array([0.3, 1.2])
    ours = Mixture.normal(mean, std**2).on(backend).transformed(Exp())
    theirs = stats.lognorm(std, scale=np.exp(mean))
    for method, arguments in [("mean", ()), ("var", ()), ("ppf", (0.9,))] + [
        (name, (1.5,)) for name in ("logpdf", "cdf", "sf")
    ]:
        found, expected = (getattr(each, method)(*arguments) for each in (ours, theirs))
        np.testing.assert_allclose(found, expected, 1e-6, err_msg=method)
    assert ours.support() == (0, np.inf)
    np.testing.assert_allclose(ours.cdf(-1.0), 0, atol=1e-300)
    draws = to_numpy(ours.rvs((20_000, 2), random_state=0))
    exact = (abs(draws - 2).mean(0) - abs(draws - draws[::-1]).mean(0) / 2).mean()
    assert crps([2.0, 2.0], ours) == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("outputs", [False, True])
def test_unlike_distributions_join_along_rows_or_outputs(backend, outputs):
    parts = [mixture(0, 2).on(backend), mixture(1, 3).on(backend).transformed(Exp())]
    whole, join = joined(parts, outputs), np.stack if outputs else np.concatenate
    levels = np.array([0.2, 0.9]).reshape(2, *[1] * (1 + outputs))
    expected = join([to_numpy(part.ppf(levels.reshape(2, 1))) for part in parts], -1)
    np.testing.assert_allclose(whole.ppf(levels), expected)
    np.testing.assert_allclose(whole.cdf(expected), levels + 0 * expected)
    np.testing.assert_allclose(whole.var(), join([to_numpy(part.var()) for part in parts], -1))


def test_outputs_with_their_own_components_keep_them():
    parts = [mixture(0, 2), mixture(1, 2)]
    np.testing.assert_allclose(joined(parts, True).mean()[:, 1], parts[1].mean())


def test_classes_are_a_distribution_of_positions(backend):
    chances = np.array([[0.2, 0.5, 0.3]])
    ours = Classes(stats.norm.ppf(chances), np.ones((1, 3)), np.zeros((1, 3))).on(backend)
    np.testing.assert_allclose(ours.pmf([[0], [1], [2], [3]])[:, 0], [0.2, 0.5, 0.3, 0])
    np.testing.assert_allclose(ours.ppf([[0.1], [0.6], [0.8]])[:, 0], [0, 1, 2])
    np.testing.assert_allclose([ours.mean()[0], ours.var()[0]], [1.1, 0.49])


@given(seed=st.integers(0, 99), q=st.floats(1e-6, 1 - 1e-6))
def test_a_linear_pool_of_mixtures_is_their_mixture(backend, seed, q):
    a, b = mixture(seed, 2), mixture(seed + 1, 3)
    pool = LinearPool((a, b), (0.3, 0.7)).on(backend)
    weights = np.r_[0.3 * a.weights, 0.7 * b.weights]
    whole = Mixture(weights, np.r_[a.means, b.means], np.r_[a.variances, b.variances])
    for method, arguments in ("var", ()), ("ppf", (q,)), ("logpdf", (q,)), ("sf", (q,)):
        found, expected = (getattr(each, method)(*arguments) for each in (pool, whole))
        np.testing.assert_allclose(found, expected, atol=1e-8, err_msg=method)
