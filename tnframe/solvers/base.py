"""The contract of a solver."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from tnframe.decompositions import MULTILINEAR
from tnframe.engine import Problem, Run, State
from tnframe.part import Capability, Part, check_count, check_number
from tnframe.solvers.neutral import initial_state
from tnframe.solvers.priors import CorePrior


@dataclass(frozen=True, eq=False)
class Solution:
    """What a solver found.

    Parameters
    ----------
    draws : tuple of State
        One state, or a sampler's many.
    priors : tuple of CorePrior
        The Gaussian prior of each core but the head, at the last of them.
    run : Run
    posterior : Posterior or MeanField, optional
        The solver's own, which the uncertainty method `samples` then hands on.
    """

    draws: tuple[State, ...]
    priors: tuple[CorePrior, ...]
    run: Run
    posterior: Any = None

    @property
    def state(self) -> State:
        """The estimate, or the last draw."""
        return self.draws[-1]


class Solver(Part):
    """Finds one network, or draws many, from sums over rows."""

    kind = "solver"
    needs: ClassVar[tuple[Capability, ...]] = (MULTILINEAR,)
    """A solver that only moves `Network.to_vector` needs nothing, and can take tied cores."""
    uncertainty: ClassVar[str | tuple[str, ...]] = ("delta", "unscented")
    """What ``uncertainty="auto"`` means: a name, or the first of several that takes the problem."""
    parameters_per_row: ClassVar[float] = 0.25
    """How large a network the solver can fit without overfitting. It sets default sizes."""
    centers_target: ClassVar[bool] = True
    """False for a solver that finds ranks: a constant taken off y would add one to each."""

    def check_problem(self, problem: Problem) -> None:
        """Raise ValueError, before any work, if the problem is too large for this solver."""

    @abstractmethod
    def solve(self, problem: Problem) -> Solution:
        """Fit, continuing from `problem.start` if there is one."""


@dataclass(frozen=True, eq=False)
class Step:
    """The result of one sweep.

    Parameters
    ----------
    state : State
    objective : float
    warming_up : bool, default False
        While it is true, a flat objective does not mean convergence.
    """

    state: State
    objective: float
    warming_up: bool = False


class PointSolver(Solver):
    """A solver that improves one network, sweep by sweep. Subclasses store `sweeps` and `tol`."""

    default_sweeps: ClassVar[int] = 50
    sweeps: int | None
    tol: float

    def check_settings(self) -> None:
        check_count(self, "sweeps")
        check_number(self, "tol")

    @abstractmethod
    def iterate(self, problem: Problem, state: State, sweeps: int) -> Iterator[Step]:
        """Yield a step after each sweep from `state`. At most `sweeps` of them will be taken."""

    @abstractmethod
    def priors(self, problem: Problem, state: State) -> tuple[CorePrior, ...]:
        """The prior of each mode's core, under which `state` is the most probable."""

    def solve(self, problem: Problem) -> Solution:
        problem.check_needs(self)
        state, sweeps = _start(problem), self.sweeps or self.default_sweeps
        history: list[float] = []
        converged = self.tol == 0
        with problem.progress(sweeps, type(self).__name__) as tick:
            for step in islice(self.iterate(problem, state, sweeps), sweeps):
                state = step.state
                history.append(step.objective)
                tick()
                if self.tol and not step.warming_up and _settled(history, self.tol):
                    converged = True
                    break
        run = Run((state,), np.array([history]), sampled=False, converged=converged)
        return Solution((state,), self.priors(problem, state), run)


def _start(problem: Problem) -> State:
    """The initial state, with orthonormal cores under each inner core.

    Neutral cores have nearly parallel columns, whose condition numbers an inner core multiplies.
    """
    state = initial_state(problem)
    network, topology = state.network, state.network.topology
    for index in topology.upward if problem.start is None else ():
        if len(problem.encoder.modes) <= topology.parents[index] < network.n_modes:
            network = network.shifted(index, topology.parents[index])
    return State(network, state.noise)


def _settled(history: list[float], tol: float) -> bool:
    # Targets are standardised, so a change under 1e-20 is rounding.
    return len(history) > 1 and abs(history[-2] - history[-1]) <= tol * history[-1] + 1e-20
