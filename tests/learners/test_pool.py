import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

from tnframe.auto.pool import OfClasses, OfDensities, OfMeans
from tnframe.distributions import Affine, Classes, Exp, Forecast, Grades, Mixture
from tnframe.learners import Task
from tnframe.models.pools import shaped
from tnframe.tables import Rows
from tnframe.tables.table import Reader

COUNT = 3000


def rows_of(y):
    return Rows(np.zeros((len(y), 1)), y, np.ones(len(y)))


def normal(mean, noise=1.0):
    function = Mixture.normal(mean, np.full(len(mean), 1e-4))
    return Forecast(mean, function, function.plus_normal(0.0, noise))


def test_weights_go_by_the_inverse_variance_of_independent_errors():
    errors = np.random.default_rng(0).normal(size=(3, COUNT)) * [[1], [2], [30]]
    weights = OfMeans(rows_of(np.zeros(COUNT)), [normal(each) for each in errors]).weights
    assert_allclose(weights, [0.8, 0.2, 0], atol=0.03)


def test_one_wild_row_does_not_decide_the_weights():
    y, errors = np.r_[1e3, np.zeros(COUNT - 1)], np.random.default_rng(0).normal(size=(2, COUNT))
    errors[0, 0] = 30
    assert OfMeans(rows_of(y), [normal(each) for each in errors]).weights.min() > 0.4


def test_the_pool_takes_the_shape_of_the_member_that_knows_it_and_mends_its_width():
    rng = np.random.default_rng(0)
    variance = np.exp(rng.uniform(-3, 1, COUNT))
    y, zeros = rng.normal(0, variance**0.5), np.zeros(COUNT)
    pool = OfMeans(rows_of(y), [normal(zeros), normal(zeros, variance / 4)])
    found = pool.calibrated()[1](())
    assert found.shaper == 1
    assert found.weights.variance_factor**0.5 == pytest.approx(2, rel=0.05)


def test_a_blurred_mean_does_not_spoil_a_member_that_knows_the_rare_values():
    rng, zeros = np.random.default_rng(0), np.zeros(COUNT)
    y = rng.normal(size=COUNT) + 1000 * (rng.random(COUNT) < 0.01)
    target = Mixture(np.array([0.99, 0.01]), np.array([zeros, zeros + 1000]), np.ones((1, COUNT)))
    knowing = Forecast(target.mean(), normal(target.mean()).function, target)
    pool = OfMeans(rows_of(y), [knowing, normal(rng.normal(10, 5, COUNT), 1e4)])
    assert pool.weights.min() > 0.2
    assert pool.calibrated()[0].tolist() == [1]


def test_a_member_that_has_narrowed_by_itself_is_not_narrowed_twice():
    class Final:
        def forecast(self, X, threads):
            return normal(np.zeros(len(X)), 2.0)

    y = np.random.default_rng(0).normal(size=COUNT)
    pool = OfMeans(rows_of(y), [normal(0 * y, 4.0)])
    task = Task.of(Reader("", "number").read(y[:, None], y))
    model = pool.carried_over(pool.calibrated()[1]((Final(),)), task)
    assert model.weights.variance_factor * 2 == pytest.approx(1, rel=0.1)


def test_overconfident_classes_are_flattened():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(COUNT, 3))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    chances = special.softmax(2 * logits, 1)
    pool = OfClasses(rows_of(1.0 * y), [Forecast(logits, None, Classes.of(chances, chances[None]))])
    assert pool.calibrated()[1](()).sharpness == pytest.approx(0.5, abs=0.05)


def test_a_mixture_of_grades_finds_its_shares():
    y = 1.0 * (np.random.default_rng(0).random(COUNT) < 0.3)
    each = (Grades(np.arange(2.0), np.tile(own, (COUNT, 1))) for own in ([0.9, 0.1], [0.1, 0.9]))
    pool = OfDensities(rows_of(y), [Forecast(own.mean(), own, own) for own in each])
    assert_allclose(pool.weights, [0.75, 0.25], atol=0.035)


@given(st.integers(0, 99), st.floats(0.5, 2), st.booleans(), st.booleans())
def test_a_shaped_forecast_has_the_pooled_mean_and_the_bounds(seed, stretch, warped, joined):
    rng = np.random.default_rng(seed)
    own, other = normal(rng.normal(size=6), 0.3), normal(rng.uniform(0.5, 2, 6))
    own = own.transformed(Exp() if warped else Affine(1.0, 2.0))
    if joined:
        own, other = (Forecast.join([each, each]) for each in (own, other))
    pooled = shaped([own, other], np.array([0.7, 0.3]), 0, stretch)
    assert_allclose(pooled.prediction, 0.7 * own.prediction + 0.3 * other.prediction, 1e-6)
    assert pooled.target.support() == own.target.support()
    if not warped:
        function = np.maximum(pooled.function.var(), stretch**2 * own.function.var())
        assert_allclose(pooled.target.var(), function + stretch**2 * own.noise_variance())
