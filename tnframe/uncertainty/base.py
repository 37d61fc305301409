"""The contract of an uncertainty method."""

import math
import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, to_numpy
from tnframe.engine import MeanField, Problem, Run
from tnframe.engine.resources import BeyondMemory
from tnframe.likelihoods import Noise
from tnframe.part import Part
from tnframe.records import record
from tnframe.registry import resolve
from tnframe.solvers import Solution, Solver
from tnframe.uncertainty.draws import Draws
from tnframe.uncertainty.independent_cores import IndependentCores
from tnframe.uncertainty.posterior import Posterior
from tnframe.uncertainty.sampler import Sampler


@record("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """What conformal intervals are read from.

    Parameters
    ----------
    scores, cumulative : array
        The sorted held-out `|y − mean| / std`, and the cumulative weight up to each.
    """

    scores: Array
    cumulative: Array

    def multiplier(self, level: float) -> float:
        """The ⌈(n + 1)·level⌉-th smallest score: mean ± this × std covers at least `level`."""
        # In float32, the level 0.6 would lie a little above 15 rows in 25.
        cumulative, level = to_numpy(self.cumulative).astype(float), float(str(level))
        position = int(np.searchsorted(cumulative, (cumulative[-1] + 1) * level - 1e-9))
        if position == len(cumulative):
            raise ValueError(
                f"A conformal interval at level {level:g} needs at least "
                f"{math.ceil(level / (1 - level) - 1e-9)} calibration rows, and there are "
                f"{cumulative[-1]:g}. Ask for a lower level, or give the splitter more rows."
            )
        return float(self.scores[position])


@record("predictor")
@dataclass(frozen=True, eq=False)
class Predictor:
    """What an uncertainty method returns.

    Parameters
    ----------
    posterior : Posterior
        Of the function.
    noises : tuple of Noise
        Draws of the likelihood's parameters.
    run : Run
        The solver's.
    calibration : Calibration, optional
        If there is one, it sets the intervals for observations.
    has_spread : bool, default True
        False for a point estimate, which has no posterior variance.
    """

    posterior: Posterior
    noises: tuple[Noise, ...]
    run: Run
    calibration: Calibration | None = None
    has_spread: bool = True

    @classmethod
    def of(cls, solution: Solution, has_spread: bool = True) -> Self:
        """The predictor with the solver's own posterior if it has one, or else with its draws."""
        posterior = solution.posterior if has_spread else None
        if posterior is None:
            posterior = Draws.of([state.network for state in solution.draws])
        elif isinstance(posterior, MeanField):
            posterior = IndependentCores(posterior)
        noises = tuple(state.noise for state in solution.draws)
        return cls(posterior, noises, solution.run, has_spread=has_spread)


class Uncertainty(Part):
    """Runs the solver, as often and on whichever rows it needs, and returns a predictor."""

    kind = "uncertainty"

    def check_problem(self, problem: Problem, solver: Solver) -> None:
        """Raise ValueError, before any work, if the problem is beyond this method."""

    @abstractmethod
    def fit(self, problem: Problem, solver: Solver) -> Predictor:
        """Solve the problem, and describe what remains unknown."""

    def check_sampler(self) -> None:
        """Raise ValueError, before any work, unless draws or refits are all this method needs."""
        if type(self).fit_sampler is Uncertainty.fit_sampler:
            raise ValueError(
                f"The uncertainty method {type(self).__name__} needs the cores of a dense network. "
                "For a sparse model, use uncertainty='auto' or 'conformal'."
            )

    def fit_sampler(self, sampler: Sampler) -> Any:
        """As `fit`, for a learner that samples by itself. It returns that learner's model."""
        raise NotImplementedError


def choose(method: "str | Uncertainty", problem: Problem, solver: Solver) -> Uncertainty:
    """An uncertainty method that accepts the problem.

    Parameters
    ----------
    method : str or Uncertainty
        "auto" is the first of the solver's choices that does.
    problem : Problem
    solver : Solver

    Returns
    -------
    Uncertainty
    """
    *preferred, last = solver.uncertainty if method == "auto" else (method,)
    for name in preferred:
        try:
            return choose(name, problem, solver)
        except BeyondMemory as error:
            warnings.warn(f"uncertainty='auto' passes over {name!r}. {error}", stacklevel=7)
        except ValueError:
            continue
    chosen = resolve("uncertainty", last)
    problem.check_needs(chosen)
    chosen.check_problem(problem, solver)
    return chosen


def choose_for_sampler(method: "str | Uncertainty") -> Uncertainty:
    """An uncertainty method that accepts a `Sampler`.

    Parameters
    ----------
    method : str or Uncertainty
        "auto" is the variance of its draws.

    Returns
    -------
    Uncertainty
    """
    chosen = resolve("uncertainty", "samples" if method == "auto" else method)
    chosen.check_sampler()
    return chosen
