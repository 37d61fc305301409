"""A fitted regressor as a BoTorch model. Importing this imports BoTorch."""

from typing import Any

import torch
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
from linear_operator.operators import DenseLinearOperator
from torch import Tensor

from tnframe.backend import backend_of
from tnframe.models.fit import Fit

_JOINT_ROWS = 256  # whose covariance is taken at once, though only that within a batch is needed
_JITTER = 1e-9  # of each variance: a few draws, or equal points, make a covariance singular


class BoTorchModel(Model):
    """Outputs are independent, and each is normal with the fit's mean and covariance."""

    def __init__(self, fit: Fit) -> None:
        super().__init__()
        self.fit = fit

    @property
    def num_outputs(self) -> int:
        return self.fit.model.outputs

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size()

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: Any = None,
    ) -> GPyTorchPosterior:
        """That of each batch of q points, for X of shape (..., q, columns)."""
        *batches, q, columns = X.shape
        if columns != len(self.fit.schema.kinds):
            raise ValueError(
                f"The model takes {len(self.fit.schema.kinds)} columns; got {columns}."
            )
        if self.fit.backend != (xp := backend_of(X).accurate):
            self.fit = self.fit.on(xp)
        rows = xp.asarray(X.reshape(-1, columns))
        rows = self.fit.valid(rows) if self.fit.valid else rows
        forecast, shape = self.fit.model.forecast(rows), (*batches, q, self.num_outputs)
        if q == 1:
            covariance = forecast.function.var()
        else:
            tiles = rows.split(max(_JOINT_ROWS // q, 1) * q)
            covariance = torch.cat([self._within_batches(tile, q) for tile in tiles])
        covariance = covariance.reshape(*batches, q, q, -1).movedim(-1, 0)
        added = _JITTER * covariance.diagonal(dim1=-2, dim2=-1).movedim(0, -1)
        if observation_noise is not False:
            own = observation_noise is True
            added = added + (forecast.noise_variance().reshape(shape) if own else observation_noise)
        covariance = (covariance + torch.diag_embed(added.movedim(-1, 0))).to(X.dtype)
        mean = forecast.prediction.reshape(shape).to(X.dtype)
        each = [
            MultivariateNormal(mean[..., output], DenseLinearOperator(covariance[output]))
            for output in output_indices or range(self.num_outputs)
        ]
        joint = MultitaskMultivariateNormal.from_independent_mvns(each) if each[1:] else each[0]
        posterior = GPyTorchPosterior(joint)
        return posterior_transform(posterior) if posterior_transform else posterior

    def _within_batches(self, rows: Tensor, q: int) -> Tensor:
        count = len(rows) // q
        whole = self.fit.model.covariance(rows).reshape(count, q, count, q, -1)
        return whole.diagonal(dim1=0, dim2=2).movedim(-1, 0)
