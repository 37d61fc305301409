"""Adam on a feature extractor and its sparse GP together. Importing this imports torch."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from tqdm.auto import trange

from tnframe.learners.gp.process import SparseProcess
from tnframe.learners.gp.settings import Schedule

_TILE_ROWS = 2048
_MIN_GAIN = 1e-3
_WARM_UP_STEPS = 30


@dataclass(frozen=True, eq=False)
class Examples:
    """Targets and weights (n,). ``latents(indices)`` runs the extractor on some of their rows."""

    latents: Callable[[np.ndarray], Tensor]
    y: Tensor
    weight: Tensor

    @torch.no_grad()
    def all_latents(self) -> Tensor:
        """(n, L)."""
        return torch.cat([self.latents(tile) for tile in _cut(np.arange(len(self.y)), _TILE_ROWS)])

    def average(self, values: Tensor) -> float:
        """The weighted mean of one value per row."""
        return float(self.weight @ values / self.weight.sum())


@dataclass(frozen=True, eq=False)
class Trainer:
    """An `extractor` and its `process`, trained in place on −ELBO / N + `penalty()`."""

    extractor: torch.nn.Module
    process: SparseProcess
    train: Examples
    held_out: Examples | None
    penalty: Callable[[], Tensor | float] = lambda: 0.0

    def run(self, schedule: Schedule, rng: np.random.Generator) -> list[float]:
        """Train, and end in the best state. Gives `error` at the start and after each epoch.

        What is judged, and kept, is the mean of an epoch's parameters. The jitter of single steps
        would hide the progress, and stop the training too soon.
        """
        groups = self._groups()
        parameters = [parameter for group in groups for parameter in group]
        optimizer = torch.optim.Adam([{"params": g} for g in groups], betas=(0.9, 0.99), fused=True)
        errors, best, stale = [self.error()], _vector(parameters), 0
        for epoch in trange(
            schedule.epochs, desc="Adam", unit="epoch", disable=not schedule.verbose
        ):
            average = self._epoch(optimizer, parameters, schedule, epoch, rng)
            if not average.isfinite().all():
                warnings.warn(
                    f"Adam diverged in epoch {epoch + 1}, and the best earlier state is kept. "
                    "Lower the learning rates.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
                break
            latest, least = _vector(parameters), min(errors)
            _assign(parameters, average)
            errors.append(self.error())
            if errors[-1] < least:
                best = _vector(parameters)
            stale = 0 if errors[-1] < (1 - _MIN_GAIN) * least else stale + 1
            if stale == schedule.patience:
                break
            _assign(parameters, latest)
        _assign(parameters, best)
        return errors

    def error(self) -> float:
        """Condition the process on the training rows, and give the held-out mean squared error."""
        self.process.condition(self.train.all_latents(), self.train.y, self.train.weight)
        rows = self.held_out or self.train
        return rows.average((rows.y - self.predict(rows)[0]) ** 2)

    def noise_variance(self) -> float:
        """The trained noise, raised to what held-out rows show if the extractor overfitted."""
        rows = self.held_out or self.train
        mean, variance = self.predict(rows)
        shown = rows.average((rows.y - mean) ** 2 - variance)
        return max(shown, self.process.noise_variance.item())

    @torch.no_grad()
    def predict(self, rows: Examples) -> tuple[Tensor, Tensor]:
        """The function's mean and variance at these rows."""
        tiles = [self.process.moments(z) for z in rows.all_latents().split(_TILE_ROWS)]
        means, variances = zip(*tiles, strict=True)
        return torch.cat(means), torch.cat(variances)

    def _epoch(
        self,
        optimizer: torch.optim.Optimizer,
        parameters: list[torch.nn.Parameter],
        schedule: Schedule,
        epoch: int,
        rng: np.random.Generator,
    ) -> Tensor:
        """One pass over the rows. Gives the parameters' mean, which is not finite on overflow."""
        batches = _cut(rng.permutation(len(self.train.y)), schedule.batch_size)
        total = torch.zeros_like(_vector(parameters))
        for step, batch in enumerate(batches, epoch * len(batches)):
            share = _rate_share(step, schedule.epochs * len(batches))
            for group, rate in zip(optimizer.param_groups, schedule.rates, strict=True):
                group["lr"] = share * rate
            optimizer.zero_grad()
            self._loss(batch).backward()
            optimizer.step()
            total += _vector(parameters)
            if not total.isfinite().all():
                break
        return total / len(batches)

    def _groups(self) -> list[list[torch.nn.Parameter]]:
        process = self.process
        return [
            list(self.extractor.parameters()),
            [*process.kernel.parameters(), process.log_amplitude, process.log_noise],
            list(process.variational_strategy.parameters()),
        ]

    def _loss(self, batch: np.ndarray) -> Tensor:
        rows = self.train
        total = float(rows.weight.sum())
        shares = rows.weight[batch] * (len(rows.y) / len(batch) / total)
        return self.process.loss(rows.latents(batch), rows.y[batch], shares, total) + self.penalty()


def _cut(indices: np.ndarray, size: int) -> list[np.ndarray]:
    return np.array_split(indices, math.ceil(len(indices) / size))


def _rate_share(step: int, steps: int) -> float:
    """A half cosine, after a short rise: Adam's first steps all have the full size."""
    return min((step + 1) / _WARM_UP_STEPS, 1) * (1 + math.cos(math.pi * step / steps)) / 2


@torch.no_grad()
def _vector(parameters: list[torch.nn.Parameter]) -> Tensor:
    return torch.nn.utils.parameters_to_vector(parameters)


@torch.no_grad()
def _assign(parameters: list[torch.nn.Parameter], vector: Tensor) -> None:
    """Unlike torch's `vector_to_parameters`, this copies, and keeps each parameter's dtype."""
    pieces = vector.split([parameter.numel() for parameter in parameters])
    for parameter, values in zip(parameters, pieces, strict=True):
        parameter.copy_(values.view_as(parameter))
