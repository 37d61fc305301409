"""The loop that every solver of one core at a time shares."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias

from tnframe.decompositions import MULTILINEAR, Network
from tnframe.engine import Problem, Response, State
from tnframe.part import IncompatibleParts
from tnframe.solvers.dual import DualConditional
from tnframe.solvers.priors import Conditional, CorePrior

DAMPINGS = (1.0, 3.0, 10.0, 100.0, 1e4)
_ROUNDING = 1e-5

CoreConditional: TypeAlias = Conditional | DualConditional
Given: TypeAlias = Callable[[CorePrior], CoreConditional]
"""From a prior to one core's distribution, given the rows and all the other cores."""


def sweep_cores(
    problem: Problem,
    response: Response,
    order: Iterable[int],
    update: Callable[[Network, int, Given], Network],
) -> Network:
    """From the response's network, take each core's sums in turn, and let `update` act on them."""
    network = response.state.network
    if MULTILINEAR not in network.decomposition.offers():
        raise IncompatibleParts(f"Solving for one core at a time needs {MULTILINEAR.description}.")
    for index in order:
        core = network.cores[index]
        given: Given
        if problem.has_few_rows(math.prod(core.shape)):
            given = partial(DualConditional, core, problem.core_rows(network, index, response))
        else:
            given = partial(Conditional.of, core, problem.core_sums(network, index, response))
        network = update(network, index, given)
    return network


def sweep_to_modes(
    problem: Problem, response: Response, order: Iterable[int], priors: Sequence[CorePrior]
) -> Network:
    """Set each core in turn to its most probable value under its prior."""

    def update(network: Network, index: int, given: Given) -> Network:
        return network.with_core(index, given(priors[index]).mode())

    return sweep_cores(problem, response, order, update)


def damped(
    problem: Problem,
    state: State,
    sweep: Callable[[Response], Network],
    objective: Callable[[State], float],
) -> Network:
    """The result of the least damped sweep that does not raise the objective, or no change.

    This is Levenberg's damping, for squares which only stand in for the likelihood.
    """
    if problem.likelihood.majorizes:
        return sweep(Response(state))
    before = objective(state)
    for damping in DAMPINGS:
        network = sweep(Response(state, damping=damping))
        if objective(State(network, state.noise)) <= before + _ROUNDING * abs(before):
            return network
    return state.network
