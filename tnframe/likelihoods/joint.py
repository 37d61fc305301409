"""Several targets of one row, as the functions of one likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.features import Column
from tnframe.likelihoods.base import Level, Likelihood, Noise, Observations, RowSums, Working


class Joint(Likelihood):
    """Independent outputs, each under its own likelihood. It serves a fit, and is not kept.

    Output k's targets are the fact ``str(k)``, already scaled. The noise's `coefficients` are the
    outputs' own noises, whose variances are shares of the overall one.
    """

    is_additive = False

    def __init__(self, parts: Sequence[Likelihood], levels: Sequence[Level]) -> None:
        self.parts = parts
        self.levels = levels

    @property
    def majorizes(self) -> bool:  # type: ignore[override]
        """As its parts do."""
        return self.parts[0].majorizes

    @property
    def learns_variance(self) -> bool:
        return self.parts[0].learns_variance

    def count_functions(self, classes: int) -> int:
        return len(self.parts)

    def prior_levels(self, target: Column) -> list[Level]:
        return list(self.levels)

    def start(self) -> Noise:
        return _joined([part.start() for part in self.parts])

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        each = enumerate(self.parts)
        return sum(part.log_density(_rows_of(k, rows), noise_of(k, noise)) for k, part in each)

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        each = enumerate(self.parts)
        return sum(part.deviance(_rows_of(k, rows), noise_of(k, noise)) for k, part in each)

    def working(self, rows: Observations, noise: Noise) -> Working:
        k = rows.function
        own = self.parts[k].working(_rows_of(k, rows), noise_of(k, noise))
        return Working(own.target, own.weight / noise.coefficients[k].variance)

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        k = rows.function
        own = self.parts[k].fisher_weight(_rows_of(k, rows), noise_of(k, noise))
        return own / noise.coefficients[k].variance

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        each = enumerate(self.parts)
        return _joined(
            [p.update(table.of(partial(_rows_of, k)), noise_of(k, noise), rng) for k, p in each]
        )


def noise_of(output: int, noise: Noise) -> Noise:
    """One output's parameters, from those of a `Joint`."""
    own = noise.coefficients[output]
    return replace(own, variance=own.variance * noise.variance)


def _joined(noises: Sequence[Noise]) -> Noise:
    overall = float(np.exp(np.mean(np.log([noise.variance for noise in noises]))))
    return Noise(overall, tuple(replace(n, variance=n.variance / overall) for n in noises))


def _rows_of(output: int, rows: Observations) -> Observations:
    named = rows.bases[-1]
    own = backend_of(named).constant(np.eye(len(named))[:, [output]]) + 0 * named
    y, random = rows.facts[str(output)], rows.random and rows.random.of(output)
    return Observations(
        y, rows.f[output], rows.sample_weight, rows.modes, [*rows.bases[:-1], own], random
    )
