"""Every regressor as a BoTorch model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tnframe import AutoTensorRegressor, SparseTensorRegressor, TensorKernelGP, TensorRegressor
from tnframe.solvers import Gibbs

torch = pytest.importorskip("torch")
acquisition = pytest.importorskip("botorch.acquisition")
from botorch.optim import optimize_acqf  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")
X = np.random.default_rng(0).random((50, 2))
y = 5 - 8 * ((X - [0.3, 0.6]) ** 2).sum(1) + 0.03 * np.random.default_rng(1).normal(size=50)
MODELS = {
    "sampled": TensorRegressor(solver=Gibbs(40, 1)),
    "linearised": TensorRegressor(features="legendre", solver="als"),
    "sparse": SparseTensorRegressor(8, sweeps=30, chains=1, likelihood="gaussian"),
    "process": AutoTensorRegressor(0.01, 2, candidates=["matern_gp"], keep_rows=True),
    "auto": AutoTensorRegressor(0.01, 2),
    "kernel": TensorKernelGP(epochs=1, inducing_points=8),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param].set_params(random_state=0).fit(X, y)


def test_each_batch_has_the_models_own_mean_and_covariance(model):
    rows = torch.rand(2, 3, 4, 2, dtype=torch.float64, generator=torch.manual_seed(0)) * 0.8 + 0.1
    for noise, q in (False, 4), (True, 4), (False, 1):
        posterior = model.to_botorch().posterior(rows[:, :, :q], observation_noise=noise)
        mean, covariance = model.predict(rows[1, 2, :q].numpy(), return_cov=True, noise=noise)
        assert posterior.rsample(torch.Size([5])).shape == (5, 2, 3, q, 1)
        assert_allclose(posterior.mean[1, 2, :, 0], mean, rtol=1e-9)
        assert_allclose(posterior.covariance_matrix[1, 2], covariance, rtol=1e-6)


def test_the_posterior_is_differentiable(model):
    own = model.to_botorch()

    def moments(rows):
        return own.posterior(rows).mean, own.posterior(rows).covariance_matrix

    rows = torch.tensor([[[0.31, 0.42], [0.53, 0.24]]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(moments, rows, atol=1e-4, fast_mode=True)


@pytest.mark.parametrize("q", [1, 2])
def test_acquisition_finds_the_peak(model, q):
    torch.manual_seed(0)
    kind = acquisition.UpperConfidenceBound if q == 1 else acquisition.qUpperConfidenceBound
    bounds = torch.tensor([[0.0, 0.0], [1.0, 1.0]], dtype=torch.float64)
    found, _ = optimize_acqf(kind(model.to_botorch(), 0.1), bounds, q, 2, 32, {"maxiter": 6})
    assert (found - torch.tensor([0.3, 0.6])).norm(dim=1).min() < 0.2


def test_several_outputs_and_a_choice_among_them():
    fitted = TensorRegressor(solver="als", random_state=0).fit(X, np.c_[y, -2 * y])
    rows, own = torch.tensor(X[:6]).reshape(2, 3, 2), fitted.to_botorch()
    mean, std = fitted.predict(X[:6], return_std=True, noise=False)
    assert_allclose(own.posterior(rows).variance.reshape(6, 2), std**2, rtol=1e-6)
    assert_allclose(own.posterior(rows, [1]).mean.ravel(), mean[:, 1])
