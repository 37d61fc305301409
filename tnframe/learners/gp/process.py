"""The sparse variational GP on a latent space, in GPyTorch. Importing this imports torch."""

import math
from typing import Any, Self

import gpytorch
import numpy as np
import torch
from gpytorch import variational
from sklearn.cluster import kmeans_plusplus
from torch import Tensor

from tnframe.backend import inverse_root, to_numpy
from tnframe.decompositions import Network
from tnframe.learners.gp.posterior import JITTER, LatentGP

MIN_NOISE = 1e-10
"""The least noise variance of a standardised target. GPyTorch's 1e-4 would hide a close fit."""
_SEEDING_ROWS = 10_000
_TILE_ROWS = 2048


class SparseProcess(gpytorch.models.ApproximateGP):
    """y = skip·z₁ + amplitude·g(z) + noise, where g is a sparse GP with an RBF kernel, in float64.

    The amplitude stays outside the kernel, so that GPyTorch's jitter and least variance are
    relative to it, however small it is. Latents are (n, L).
    """

    def __init__(self, inducing_points: Tensor, mean_field: bool, skip: bool = True) -> None:
        family = (
            variational.MeanFieldVariationalDistribution
            if mean_field
            else variational.CholeskyVariationalDistribution
        )
        values = family(len(inducing_points))
        super().__init__(
            variational.VariationalStrategy(self, inducing_points, values, jitter_val=JITTER)
        )
        # Otherwise the first call would set the values from torch's global generator.
        self.variational_strategy.variational_params_initialized.fill_(1)
        self.mean_field, self.skip = mean_field, skip
        self.kernel = gpytorch.kernels.RBFKernel(ard_num_dims=inducing_points.shape[1])
        self.log_amplitude = torch.nn.Parameter(torch.zeros(()))
        self.log_noise = torch.nn.Parameter(torch.zeros(()))
        self.to(inducing_points.device, torch.float64)

    @classmethod
    def around(
        cls,
        latents: Tensor,
        y: Tensor,
        count: int,
        rng: np.random.Generator,
        mean_field: bool = True,
        skip: bool = True,
    ) -> Self:
        """A start: points that cover the latents, and signal and noise both the size of y − z₁."""
        sample = to_numpy(latents)[rng.permutation(len(y))[: max(count, _SEEDING_ROWS)]]
        lengthscales = np.maximum(sample.std(0), 0.1) * math.sqrt(sample.shape[1])
        _, picks = kmeans_plusplus(
            sample / lengthscales, min(count, len(y)), random_state=int(rng.integers(2**31))
        )
        process = cls(latents.new_tensor(sample[picks]), mean_field, skip)
        variance = float((y - skip * latents[:, 0]).square().mean()) + MIN_NOISE
        process.assign(math.sqrt(variance), latents.new_tensor(lengthscales), variance)
        return process

    @torch.no_grad()
    def assign(self, amplitude: float, lengthscales: Tensor, noise_variance: float) -> None:
        """Set the hyperparameters."""
        self.kernel.lengthscale = lengthscales
        self.log_amplitude.fill_(math.log(amplitude))
        self.log_noise.fill_(math.log(max(noise_variance - MIN_NOISE, MIN_NOISE)))

    @property
    def noise_variance(self) -> Tensor:
        """σ²."""
        return MIN_NOISE + self.log_noise.exp()

    def forward(self, latents: Tensor) -> gpytorch.distributions.MultivariateNormal:
        """The prior of g."""
        zeros = latents.new_zeros(len(latents))
        return gpytorch.distributions.MultivariateNormal(zeros, self.kernel(latents))

    def moments(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the variance of the function at each row."""
        g, amplitude = self(latents), self.log_amplitude.exp()
        return self.skip * latents[:, 0] + amplitude * g.mean, amplitude**2 * g.variance

    def loss(self, latents: Tensor, y: Tensor, shares: Tensor, total_weight: float) -> Tensor:
        """−ELBO / N, less a constant, from a batch whose weights `shares` sum to 1 on average."""
        mean, variance = self.moments(latents)
        noise = self.noise_variance
        misfit = shares @ (((y - mean) ** 2 + variance) / noise + noise.log()) / 2
        return misfit + self.variational_strategy.kl_divergence() / total_weight

    @torch.no_grad()
    def condition(self, latents: Tensor, y: Tensor, weight: Tensor) -> None:
        """Give the variational distribution its optimum, which has a closed form (Titsias).

        With A = amplitude·L⁻¹k(Z, z), the precision is Λ = I + AWAᵀ/σ² and the mean is
        Λ⁻¹AW(y − z₁)/σ². The best mean field has that mean, and the variances 1 / Λ_ii.
        """
        points = self.variational_strategy.inducing_points
        identity = torch.eye(len(points), dtype=points.dtype, device=points.device)
        prior = inverse_root(self.kernel(points).to_dense() + JITTER * identity)
        precision, shift = identity.clone(), points.new_zeros(len(points))
        columns = latents, y - self.skip * latents[:, 0], (weight / self.noise_variance).sqrt()
        for z, residual, root in zip(*(each.split(_TILE_ROWS) for each in columns), strict=True):
            design = prior.whiten(self.kernel(points, z).to_dense())
            design *= self.log_amplitude.exp() * root
            precision += design @ design.T
            shift += design @ (root * residual)
        posterior, values = inverse_root(precision), self._values
        values.variational_mean.copy_(posterior.solve(shift))
        if self.mean_field:
            values._variational_stddev.copy_(precision.diagonal().rsqrt())
        else:
            values.chol_variational_covar.copy_(torch.linalg.qr(posterior.whiten(identity)).R.T)

    def export(self, network: Network) -> LatentGP:
        """This process on the outputs of `network`, as plain tensors."""
        values = self._values
        if self.mean_field:
            root = values.variational_stddev
        else:
            root = values.chol_variational_covar.tril()
        points = self.variational_strategy.inducing_points
        tensors = self.kernel.lengthscale[0], points, values.variational_mean, root
        amplitude = self.log_amplitude.exp().item()
        return LatentGP(network, amplitude, *(each.detach().clone() for each in tensors))

    @property
    def _values(self) -> Any:
        return self.variational_strategy._variational_distribution
