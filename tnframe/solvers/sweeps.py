"""The loop that every solver of one core at a time shares."""

from collections.abc import Callable, Iterable, Sequence

from tnframe.decompositions import Network
from tnframe.engine import CoreSums, Problem, Response
from tnframe.solvers.priors import CorePrior, update_core


def sweep_cores(
    problem: Problem,
    response: Response,
    order: Iterable[int],
    update: Callable[[Network, int, CoreSums], Network],
) -> Network:
    """From the response's network, take each core's sums in turn, and let `update` act on them."""
    network = response.state.network
    for index in order:
        network = update(network, index, problem.core_sums(network, index, response))
    return network


def sweep_to_modes(
    problem: Problem, response: Response, order: Iterable[int], priors: Sequence[CorePrior]
) -> Network:
    """Set each core in turn to its most probable value under its prior."""

    def update(network: Network, index: int, sums: CoreSums) -> Network:
        return network.with_core(index, update_core(network.cores[index], sums, priors[index]))

    return sweep_cores(problem, response, order, update)
