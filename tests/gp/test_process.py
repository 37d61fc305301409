"""The GP's algebra, against scikit-learn's exact GP."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

pytest.importorskip("gpytorch")

import torch

from tnframe.gp import TensorExtractor
from tnframe.learners.gp import laplace
from tnframe.learners.gp.process import SparseProcess
from tnframe.records import moved
from tnframe.testing.problems import random_rows, small_problem


class Case:
    """A conditioned process whose inducing points are the training latents, and the exact GP."""

    def __init__(self, seed, mean_field=False, latent_size=2):
        rng = np.random.default_rng(seed)
        X, self.y, self.weight = rng.uniform(size=(20, 3)), rng.normal(size=12), np.ones(12)
        self.weight[:3] = 2
        self.extractor = TensorExtractor.from_data(X, latent_size, random_state=seed)
        self.extractor.requires_grad_(False)
        self.latents, self.new = self.extractor(torch.tensor(X)).split(12)
        self.bases = self.extractor.encoder.bases(X[12:])
        amplitude, noise = rng.uniform(0.3, 2), rng.uniform(0.05, 0.5)
        lengthscales = rng.uniform(0.3, 1.5, latent_size)
        self.process = SparseProcess(self.latents.clone(), mean_field)
        self.process.assign(amplitude, torch.tensor(lengthscales), noise)
        self.process.condition(self.latents, torch.tensor(self.y), torch.tensor(self.weight))
        kernel = ConstantKernel(amplitude**2) * RBF(lengthscales)
        copies = np.repeat(np.arange(12), self.weight.astype(int))
        z = self.latents.numpy()[copies]
        self.exact = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
        self.exact.fit(z, self.y[copies] - z[:, 0])

    def posterior(self, backend):
        posterior = moved(self.process.export(self.extractor.network), backend)
        return posterior, [backend.asarray(basis) for basis in self.bases]

    def loss(self):
        weight = torch.tensor(self.weight)
        total = float(weight.sum())
        return self.process.loss(self.latents, torch.tensor(self.y), weight / total, total)


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), latent_size=st.integers(2, 4))
def test_inducing_points_at_the_latents_give_the_exact_gp(backend, seed, latent_size):
    case = Case(seed, latent_size=latent_size)
    mean, covariance = case.exact.predict(case.new.numpy(), return_cov=True)
    expected = mean + case.new[:, 0].numpy(), covariance.diagonal()
    posterior, bases = case.posterior(backend)
    with torch.no_grad():
        assert_allclose(case.process.moments(case.new), expected, atol=1e-4)
    assert_allclose(posterior.moments(bases), expected, atol=1e-4)
    assert_allclose(posterior.covariance(bases), covariance, atol=1e-4)


def test_the_bound_is_then_the_marginal_likelihood():
    case = Case(0)
    bound = -case.weight.sum() * (case.loss().item() + np.log(2 * np.pi) / 2)
    assert bound == pytest.approx(case.exact.log_marginal_likelihood_value_, abs=1e-4)


@pytest.mark.parametrize("mean_field", [True, False])
def test_conditioning_leaves_the_variational_distribution_no_gradient(mean_field):
    case = Case(1, mean_field)
    case.loss().backward()
    values = case.process.variational_strategy._variational_distribution
    assert max(parameter.grad.abs().max() for parameter in values.parameters()) < 1e-8
    assert case.process.log_noise.grad.abs() > 1e-3


def test_a_mean_field_is_exported_as_gpytorch_has_it(backend):
    case = Case(2, mean_field=True)
    posterior, bases = case.posterior(backend)
    with torch.no_grad():
        assert_allclose(posterior.moments(bases), case.process.moments(case.new), atol=1e-6)


def jacobian(posterior, bases):
    """Of the mean by the cores, from central differences."""
    network, vector = posterior.network, np.asarray(posterior.network.to_vector())

    def mean(step):
        return np.asarray(
            replace(posterior, network=network.with_vector(vector + step)).mean(bases)
        )

    return np.array([mean(step) - mean(-step) for step in 1e-6 * np.eye(len(vector))]) / 2e-6


def test_the_network_adds_its_laplace_covariance(backend, monkeypatch):
    monkeypatch.setattr(laplace, "_DRAWS", 20_000)
    case, rows = Case(4), random_rows(30, columns=3, weighted=True)
    exact, bases = case.posterior(backend)
    problem = replace(small_problem(rows, backend=backend), encoder=case.extractor.encoder)
    J, new = jacobian(exact, problem.bases(rows)), jacobian(exact, bases)
    assert_allclose(np.concatenate(list(exact.derivatives(bases))), new, atol=1e-5)

    cores = map(np.asarray, exact.network.cores[:-1])
    prior = np.concatenate([np.full(core.size, 1 / np.mean(core**2)) for core in cores])
    added = new.T @ np.linalg.solve((J * rows.weight) @ J.T / 0.1 + np.diag(prior), new)
    posterior = laplace.with_uncertain_network(exact, problem, 0.1)
    found = np.asarray(posterior.covariance(bases) - exact.covariance(bases))
    assert (abs(found - added) < 0.05 * np.sqrt(np.outer(*[added.diagonal()] * 2))).all()
    assert_allclose(posterior.moments(bases)[1], posterior.covariance(bases).diagonal())


@pytest.mark.slow
@pytest.mark.parametrize("mean_field", [True, False])
def test_draws_have_the_posterior_mean_and_covariance(backend, mean_field):
    posterior, bases = Case(3, mean_field).posterior(backend)
    rng, count = np.random.default_rng(0), 1000
    steps = (0.05 * rng.normal(size=(3, len(c.reshape(-1)))) for c in posterior.network.cores[:-1])
    posterior = replace(posterior, core_steps=tuple(map(backend.asarray, steps)))
    draws = np.array([np.asarray(posterior.draw(rng)(bases)) for _ in range(count)])
    mean, variance = map(np.asarray, posterior.moments(bases))
    error = np.sqrt(variance / count)
    assert (abs(draws.mean(0) - mean) < 4 * error).all()
    difference = np.cov(draws.T) - np.asarray(posterior.covariance(bases))
    assert (abs(difference) < 4 * np.sqrt(2 * np.outer(variance, variance) / count)).all()
