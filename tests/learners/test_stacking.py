import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tnframe.features import Column
from tnframe.learners.blending import HeldOut
from tnframe.learners.views import View
from tnframe.models.blend import BlendWeights, Moments

COUNT = 3000


def moments(means, noises):
    means = np.array(means)
    return Moments(means, np.full(means.shape, 1e-4), np.array(noises) + 0 * means)


def test_weights_go_by_the_inverse_variance_of_independent_errors():
    errors = np.random.default_rng(0).normal(size=(3, COUNT)) * [[1], [2], [30]]
    weights = HeldOut(np.zeros(COUNT), np.ones(COUNT)).stacking_weights(moments(errors, 1.0))
    assert_allclose(weights, [0.8, 0.2, 0], atol=0.03)


def test_the_blend_takes_the_noise_of_the_member_that_knows_it_and_mends_its_width():
    rng = np.random.default_rng(0)
    variance = np.exp(rng.uniform(-3, 1, COUNT))
    y = rng.standard_t(4, COUNT) * variance**0.5
    held_out = HeldOut(y, np.ones(COUNT))
    given = moments(np.zeros((2, COUNT)), [np.ones(COUNT), variance / 5])
    blend = held_out.blend_weights(given, held_out.stacking_weights(given))
    low, high = blend(given).distribution().interval(0.95)
    assert blend.noise_weights[1] > 0.9
    assert abs(np.mean((low < y) & (y < high)) - 0.95) < 0.005
    best = -stats.t(4, scale=variance**0.5).logpdf(y).sum()
    assert held_out.log_loss(blend(given)) < best + 0.01 * COUNT


def test_rare_large_values_favour_the_member_whose_mean_includes_them():
    rng = np.random.default_rng(0)
    f = rng.normal(size=2000)
    y = f + 0.05 * rng.normal(size=2000) + 50.0 * (np.arange(2000) < 100)
    weights = HeldOut(y, np.ones(2000)).stacking_weights(moments([f, f + 2.5], 1.0))
    assert weights[1] > 0.8


def test_independent_axes_unmix_the_columns_and_pass_the_others_on(backend):
    rng = np.random.default_rng(0)
    sources = rng.uniform(size=(COUNT, 2))
    X = np.c_[sources @ [[1e3, 1], [2e3, -1]], rng.integers(0, 3, COUNT)]
    view = View.rotated(X, [Column.of(x) for x in X.T], [2], [0, 1], "ica", rng)
    seen = np.asarray(view(backend.asarray(X)))
    assert_allclose(seen[:, 0], X[:, 2])
    assert abs(np.corrcoef(seen[:, 1:].T, sources.T)[:2, 2:]).max(1).min() > 0.99
    assert_allclose(view(backend.asarray([[np.nan, 0.0, 1.0]])), [[1, np.nan, np.nan]])


def test_the_stretch_is_what_a_width_needs_to_cover_the_rows():
    held_out = HeldOut(np.random.default_rng(0).normal(size=COUNT), np.ones(COUNT))
    blend = BlendWeights.plain(np.ones(1))
    narrow, wide = (moments(np.zeros((1, COUNT)), variance) for variance in (0.25, 4.0))
    assert_allclose(held_out.stretch(blend(narrow)), 2, rtol=0.05)
    assert held_out.stretch(blend(wide)) < 1


def test_few_rows_do_not_narrow_the_members_variance():
    def variance_factor(count):
        held_out = HeldOut(np.random.default_rng(0).normal(size=count), np.ones(count))
        given = Moments(np.zeros((1, count)), np.full((1, count), 50.0), np.ones((1, count)))
        return held_out.blend_weights(given, np.ones(1)).variance_factor

    assert (variance_factor(100), variance_factor(COUNT)) == (1, 0.125)


@pytest.mark.parametrize("axes", ["ica", "pca", "whitened"])
def test_columns_that_are_constant_in_the_sample_are_not_rotated(axes):
    X = np.r_[np.zeros((50, 2)), np.arange(20).reshape(10, 2)]
    columns = [Column.of(x) for x in X.T]
    view = View.rotated(X[:50], columns, [], [0, 1], axes, np.random.default_rng(0))
    assert_allclose(view(X), X)
