import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tnframe.backend import get_backend, to_numpy
from tnframe.distributions import Mixture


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
