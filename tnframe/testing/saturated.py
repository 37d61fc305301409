"""A table whose posterior is known under any likelihood, whichever model is fitted to it.

Two columns of two values make four cells, each with a thousand rows. A network of rank 2, a sum of
sparse terms and a Gaussian process can all give each cell any value, and the rows outweigh their
priors. So the cells are independent, and each one's posterior is its likelihood, which quadrature
gives from `log_density` alone. The targets are evenly spaced quantiles, so the likelihood's other
parameters are at their best values, and the only chance error is that of the fit.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from scipy import special, stats

from tnframe.likelihoods import Likelihood
from tnframe.tables import Rows
from tnframe.testing.expect import require
from tnframe.testing.quadrature import Density

DRAWS = 50
"""The most effective draws that a tolerance counts on. It also covers the prior's slight pull."""
STANDARD_ERRORS = 4.0
_CELLS = np.array(list(product((0.0, 1.0), repeat=2)))
# Of full rank with or without its mean, and with clear main effects and a clear interaction.
_VALUES = np.array([1.2, -0.3, -0.1, -0.8])
_ROWS, _VARIANCE = 1000, 0.25
_NODES = np.arange(-6.0, 7.0)  # in posterior deviations


@dataclass(frozen=True, eq=False)
class SaturatedTable:
    """The `cells`' inputs, and the density of the targets in each."""

    cells: np.ndarray
    densities: tuple[Density, ...]

    @classmethod
    def of(cls, likelihood: Likelihood, symmetric: bool = False) -> Self:
        """A `symmetric` model, which cannot tell the columns apart, gets three cells."""
        kept = [0, 1, 3] if symmetric else slice(None)
        values = (2 + _VALUES if likelihood.inverse_link else _VALUES)[kept]
        if not likelihood.learns_variance and (stated := likelihood.start().variance) < 1:
            # A stated variance is a share of the target's, which must therefore be 1.
            values = values * (1 - stated) ** 0.5 / values.std()
        return cls(_CELLS[kept], tuple(Density.of(likelihood, f, _VARIANCE) for f in values))

    @cached_property
    def rows(self) -> Rows:
        """The table. A class says about a sixteenth as much as a number, and so counts 16 times."""
        weight = 1.0 if self.densities[0].of_numbers else 16.0
        y = np.concatenate([density.typical(_ROWS) for density in self.densities])
        return Rows(np.repeat(self.cells, _ROWS, 0), y, np.full(len(y), weight))

    def posterior(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Given some of the rows: the mean and deviation of each cell's prediction or score."""
        own = (rows[(cell == rows.X).all(1)] for cell in self.cells)
        mean, std = np.transpose(list(map(_moments, self.densities, own)))
        return mean, std


def check_moments(
    found: tuple[np.ndarray, np.ndarray],
    exact: tuple[np.ndarray, np.ndarray],
    draws: float = DRAWS,
    fewest: float = np.inf,
) -> None:
    """Compare means and deviations, within the error of this many independent draws.

    The error of a mean is normal, and that of a variance χ². Each cell is checked by itself, as if
    it had the `fewest` draws of any, and then their average, for which up to four cells count as
    independent.
    """
    offsets, ratios = (found[0] - exact[0]) / exact[1], found[1] / exact[1]
    tail = special.ndtr(-STANDARD_ERRORS)
    alone = 1, max(min(draws, fewest), 2), np.asarray
    for cells, each, average in alone, (min(len(ratios), len(_CELLS)), draws, np.mean):
        require(
            np.all(abs(average(offsets)) < STANDARD_ERRORS / (cells * each) ** 0.5),
            f"the means are {offsets.round(2)} deviations from the exact ones",
        )
        degrees = cells * (each - 1)
        low, high = stats.chi2.ppf([tail, 1 - tail], degrees) / degrees
        require(
            np.all((low < average(ratios**2)) & (average(ratios**2) < high)),
            f"the deviations are {ratios.round(2)} times the exact ones",
        )


def _moments(density: Density, rows: Rows) -> tuple[float, float]:
    """By the trapezoid rule, over a grid of f."""
    deviations = (rows.total_weight * density.information) ** -0.5
    steps = np.array(list(product(_NODES, repeat=len(deviations)))) * deviations
    weights = special.softmax([density.moved(step).logs(rows.y) @ rows.weight for step in steps])
    values = density.f[0] + steps[:, 0]
    if density.likelihood.is_additive:
        values = values + density.likelihood.noise_mean([density.noise])
    else:  # E[y] is linear in f over so short a way
        y, masses = (each[density.outcomes[1] > 0] for each in density.outcomes)
        values = masses @ y + steps @ density.scores(y) @ (masses * y)
    mean = weights @ values
    return mean, (weights @ (values - mean) ** 2) ** 0.5
