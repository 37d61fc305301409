"""Bootstrap uncertainty for tnframe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tnframe import hookimpl
from tnframe.backend import Array
from tnframe.engine import Problem, Rows
from tnframe.part import check_number
from tnframe.records import record
from tnframe.solvers import Solver
from tnframe.uncertainty import Draws, LowRankPosterior, Predictor, Sampler, Uncertainty

__all__ = ["Bootstrap"]

# A sampler's draws are thinned to this many for each resample, to keep prediction quick.
_DRAWS_PER_RESAMPLE = 20


class Bootstrap(Uncertainty):
    """The mean and variance of fits to resampled rows, each continued from the fit to all rows.

    If `fit` was given `groups`, whole groups are resampled. The noise is taken on all rows, a
    third of which each resample has not seen, so it is not just the training error.

    Parameters
    ----------
    resamples : int, default 20
        The number of further fits.
    """

    def __init__(self, resamples: int = 20) -> None:
        self.resamples = resamples

    def check_settings(self) -> None:
        check_number(self, "resamples", 2, integer=True)

    def fit(self, problem: Problem, solver: Solver) -> Predictor:
        whole, networks, noises = solver.solve(problem), [], []
        for number in range(self.resamples):
            rows = _resampled(problem.rows, problem.rng("bootstrap", number))
            subset = problem.subset(rows, "bootstrap", number).starting_from(whole.run)
            solution = solver.solve(subset)
            stride = math.ceil(len(solution.draws) / _DRAWS_PER_RESAMPLE)
            networks += [state.network for state in solution.draws[::stride]]
            noises.append(problem.update_noise(solution.state.network, solution.state.noise).noise)
        return Predictor(_Resampled(Draws.of(networks), self.resamples), tuple(noises), whole.run)

    def fit_sampler(self, sampler: Sampler) -> Any:
        """A sparse model's functions are drawn from short chains on the resamples."""
        whole, refits = sampler.sample(), []
        for number in range(self.resamples):
            rows = _resampled(sampler.rows, sampler.rng("bootstrap", number))
            refits.append(sampler.subset(rows, "bootstrap", number).starting_from(whole).sample())
        return sampler.pooled(whole, refits)


def _resampled(rows: Rows, rng: np.random.Generator) -> Rows:
    """Rows or groups drawn with replacement. How often each was drawn goes into its weight."""
    if rows.groups is None:
        rows = rows.canonical()
        count = max(round(rows.total_weight), len(rows))
        drawn = rng.multinomial(count, rows.weight / rows.total_weight)
        weight = drawn * (rows.total_weight / count)
    else:
        labels, group = np.unique(rows.groups, return_inverse=True)
        drawn = rng.multinomial(len(labels), np.full(len(labels), 1 / len(labels)))
        weight = rows.weight * drawn[group]
    return replace(rows, weight=weight)[weight > 0]


@record("tnframe_bootstrap.resampled")
@dataclass(frozen=True, eq=False)
class _Resampled(LowRankPosterior):
    """The variance between `count` fits, each the mean of an equal share of the `draws`.

    The variance within a sampler's draws is left out: it would count the same uncertainty twice.
    """

    draws: Draws
    count: int

    @property
    def width(self) -> int:
        return self.draws.width

    def mean_and_root(self, bases: Sequence[Array]) -> tuple[Array, Array]:
        fits = self.draws.values(bases).reshape(self.count, -1, bases[0].shape[1]).mean(1)
        return fits.mean(0), (fits - fits.mean(0)) / math.sqrt(self.count - 1)


@hookimpl
def tnframe_uncertainty() -> dict[str, type]:
    return {"bootstrap": Bootstrap}
