"""Every answer's gradient by the inputs equals its finite differences."""

import numpy as np
import pytest
import tensorly
from numpy.testing import assert_allclose
from scipy import stats
from tensorly.cp_tensor import CPTensor
from tensorly.tr_tensor import TRTensor
from tensorly.tt_tensor import TTTensor

from tnframe import (
    SparseTensorClassifier,
    SparseTensorRegressor,
    TensorClassifier,
    TensorRegressor,
    available,
)
from tnframe.backend import backend_of
from tnframe.distributions import LinearPool
from tnframe.features import Legendre, Mode, Power
from tnframe.functions import TensorFunction
from tnframe.likelihoods import ParametricLikelihood
from tnframe.registry import resolve
from tnframe.solvers import Gibbs

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
# Within the range and beyond it, where f's variance is large and changes fast.
POINTS = np.array([[0.31, 0.62], [0.83, 0.17], [1.24, 0.45]])


class Weibull(ParametricLikelihood):
    parameters = {"shape": 1.0}  # noqa: RUF012

    def distribution(self, f, shape):
        return stats.weibull_min(shape, scale=np.exp(f))


def fitted(learner, likelihood):
    rng, own = np.random.default_rng(0), resolve("likelihood", likelihood)
    X = rng.uniform(size=(80, 2))
    y = rng.poisson(np.exp(1 + X[:, 0] - X[:, 1])) + 1.0 * (likelihood != "hurdle")
    numbers = "number" in own.target_types
    if learner == "dense":
        model = (TensorRegressor if numbers else TensorClassifier)(solver=Gibbs(16, 1))
    else:
        model = (SparseTensorRegressor if numbers else SparseTensorClassifier)(
            8, sweeps=20, chains=1
        )
    model.set_params(likelihood=likelihood, n_jobs=1, random_state=0)
    return model.fit(X, y if numbers else y > 3)


def answers(model, X):
    if hasattr(model, "classes_"):
        return {"chance": model.predict_proba(X)[:, 1], "low": model.decision_interval(X)[:, 0]}
    (mean, std), ends = model.predict(X, return_std=True), model.predict_interval(X)
    found = {"mean": mean, "std": std, "low": ends[:, 0], "high": ends[:, 1]}
    return found | {"logpdf": model.predict_distribution(X).logpdf(3.0)}


@pytest.mark.parametrize("learner", ["dense", "sparse"])
@pytest.mark.parametrize("likelihood", [*sorted(available("likelihood")), Weibull()], ids=str)
def test_gradients_equal_finite_differences(learner, likelihood):
    model, step, X = (
        fitted(learner, likelihood),
        [1e-5, 0],
        torch.tensor(POINTS, requires_grad=True),
    )
    above, below = answers(model, POINTS + step), answers(model, POINTS - step)
    for name, values in answers(model, X).items():
        (gradient,) = torch.autograd.grad(values.sum(), X, retain_graph=True)
        expected = (above[name] - below[name]) / 2e-5
        assert_allclose(gradient[:, 0], expected, rtol=2e-3, atol=1e-3, err_msg=name)


@pytest.mark.parametrize(
    ("make", "shapes"),
    [
        (lambda parts: CPTensor((parts[0], parts[1:])), [(2,), (3, 2), (4, 2)]),
        (TTTensor, [(1, 3, 2), (2, 4, 1)]),
        (TRTensor, [(3, 3, 2), (2, 4, 3)]),
    ],
)
def test_a_tensors_own_gradient_is_kept(make, shapes):
    def values(*parts):
        f = TensorFunction.from_tensorly(make(list(parts)), "legendre")
        return (2 * f * f - 1)(torch.tensor(POINTS))

    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape) for shape in shapes]
    parts = [torch.tensor(each, requires_grad=True) for each in arrays]
    with tensorly.backend_context("pytorch", local_threadsafe=True):
        assert torch.autograd.gradcheck(values, parts)
        found = values(*parts).detach()
    assert_allclose(found, values(*arrays))


def test_a_users_polynomial_is_not_held():
    square = CPTensor((np.ones(1), [np.c_[[0.0, 0, 1]]]))
    f = TensorFunction.from_tensorly(square, Power(bounds=(0, 1)))
    assert_allclose(f(np.c_[[3, -5]]), [9, 25])
    assert_allclose(f.integrate(distribution=stats.norm()), 1, rtol=1e-3)


def test_complex_numbers_are_refused():
    class Waves(Legendre):
        def modes(self):
            return [Mode.graded(lambda x: np.exp(1j * np.outer(range(3), x)), 3)]

    with pytest.raises(ValueError, match="The tensor has complex numbers"):
        TensorFunction.from_tensorly(CPTensor((np.ones(1), [np.c_[[1j, 1]]])), "power")
    for model in (TensorRegressor, SparseTensorRegressor):
        with pytest.raises(ValueError, match="The basis of Waves has complex numbers"):
            model(features=Waves(), likelihood="gaussian").fit(POINTS, [1, 2, 4])
    with pytest.raises(ValueError, match="X has complex numbers"):
        fitted("sparse", "gaussian").predict(1j * torch.tensor(POINTS))


@pytest.mark.parametrize("likelihood", ["poisson", "hurdle"])
def test_a_pool_of_forecasts_from_scipy_keeps_its_gradient(likelihood):
    models, step = [fitted(each, likelihood) for each in ("dense", "sparse")], [1e-5, 0]

    def ends(X):
        pool = LinearPool(tuple(each.predict_distribution(X) for each in models), (0.5, 0.5))
        return sum(pool.on(backend_of(X)).interval(0.95)) + pool.cdf(3.0)

    X = torch.tensor(POINTS, requires_grad=True)
    (gradient,) = torch.autograd.grad(ends(X).sum(), X)
    assert_allclose(
        gradient[:, 0], (ends(POINTS + step) - ends(POINTS - step)) / 2e-5, rtol=0.01, atol=0.01
    )


def test_an_exposure_keeps_its_gradient():
    model = fitted("sparse", "poisson").fit(POINTS.repeat(9, 0), np.arange(27), exposure=2.0)
    exposure = torch.tensor([1.0, 2, 3], requires_grad=True)
    model.predict(torch.tensor(POINTS), exposure=exposure).sum().backward()
    assert_allclose(exposure.grad, model.predict(POINTS), rtol=1e-5)


def test_a_tensor_that_has_taken_a_step_is_not_answered_from_its_old_values():
    with tensorly.backend_context("pytorch", local_threadsafe=True):
        core = torch.ones(1, 3, 1, requires_grad=True)
        f = TensorFunction.from_tensorly(TTTensor([core]), "power")
    core.data += 1
    with pytest.raises(ValueError, match="has changed since from_tensorly"):
        f(torch.ones(1, 1))
