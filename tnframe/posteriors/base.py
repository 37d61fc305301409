"""The contract of an uncertainty method."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

from tnframe.engine import MeanField, Problem, Run
from tnframe.engine.resources import BeyondMemory
from tnframe.likelihoods import Noise
from tnframe.part import Part
from tnframe.posteriors.draws import Draws
from tnframe.posteriors.independent_cores import IndependentCores
from tnframe.posteriors.posterior import Posterior
from tnframe.registry import resolve
from tnframe.solvers import Solution, Solver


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
    """

    posterior: Posterior
    noises: tuple[Noise, ...]
    run: Run

    @classmethod
    def of(cls, solution: Solution, has_spread: bool = True) -> Self:
        """The predictor with the solver's own posterior if it has one, or else with its draws."""
        posterior = solution.posterior if has_spread else None
        if posterior is None:
            posterior = Draws.of([state.network for state in solution.draws])
        elif isinstance(posterior, MeanField):
            posterior = IndependentCores(posterior)
        noises = tuple(state.noise for state in solution.draws)
        return cls(posterior, noises, solution.run)


class Uncertainty(Part):
    """Runs the solver, as often and on whichever rows it needs, and returns a predictor."""

    kind = "uncertainty"

    def check_problem(self, problem: Problem, solver: Solver) -> None:
        """Raise ValueError, before any work, if the problem is beyond this method."""

    @abstractmethod
    def fit(self, problem: Problem, solver: Solver) -> Predictor:
        """Solve the problem, and describe what remains unknown."""


def choose(method: "str | Uncertainty", problem: Problem, solver: Solver) -> Uncertainty:
    """An uncertainty method that accepts the problem.

    "auto" is the first of the solver's choices that does.
    """
    choices = solver.uncertainty if method == "auto" else method
    *preferred, last = choices if isinstance(choices, tuple | list) else (choices,)
    for name in preferred:
        try:
            return choose(name, problem, solver)
        except BeyondMemory as error:
            warnings.warn(f"uncertainty='auto' passes over {name!r}. {error}", stacklevel=7)
        except ValueError:
            continue
    chosen = resolve("uncertainty", last)
    if not isinstance(chosen, Uncertainty):
        raise ValueError(f"{chosen!r} refits a whole learner, so give it to the estimator.")
    problem.check_needs(chosen)
    chosen.check_problem(problem, solver)
    return chosen
