"""A Riemannian solver for tnframe."""

from collections.abc import Iterator

from tnframe import hookimpl
from tnframe.backend import Array, inverse_root
from tnframe.decompositions import MULTILINEAR, NO_LOOPS, Network, TangentSpace
from tnframe.engine import Problem, Response, State
from tnframe.likelihoods import Noise
from tnframe.solvers import PenalizedSolver, Step

__all__ = ["Riemannian"]

_LENGTHS = (1.0, 0.5, 0.25, 0.1, 0.03, 0.01, 1e-3)
_MOMENTA = (0.5, 0.9)


class Riemannian(PenalizedSolver):
    """Preconditioned Riemannian descent with momentum, on the networks of fixed ranks.

    Each core's Newton step, with the others orthonormal, is one part of a tangent vector (Kressner,
    Steinlechner and Vandereycken, 2016). The last step is carried over by projection, and rounding
    leads back to the ranks.

    Parameters
    ----------
    regularization, sweeps, tol
        See `PenalizedSolver`.
    """

    needs = (MULTILINEAR, NO_LOOPS)

    def iterate(self, problem: Problem, state: State, sweeps: int) -> Iterator[Step]:
        rank, before = max(max(core.shape[1:]) for core in state.network.cores), None
        while True:
            space, point, noise = TangentSpace.at(state.network), state.network, state.noise
            response, centred = Response(state), enumerate(space.centred[:-1])
            descent = space.vector([self._step(problem, response, *each) for each in centred])

            def objective(network: Network, noise: Noise = noise) -> float:
                return self.objective(problem, State(network, noise))

            trials = ((point + length * descent).rounded(rank=rank) for length in _LENGTHS)
            best = min([point, *trials], key=objective)
            if before is not None:
                carried = space.project(point - before).rounded(rank=2 * rank)
                trials = ((best + share * carried).rounded(rank=rank) for share in _MOMENTA)
                best = min([best, *trials], key=objective)
            # A point solver leaves the scale in a mode's core.
            best = best.orthogonalized(best.n_modes - 1)
            state, before = problem.update_noise(best, noise), point
            yield Step(state, self.objective(problem, state))

    def _step(self, problem: Problem, response: Response, index: int, network: Network) -> Array:
        sums = problem.core_sums(network, index, response)
        prior = self.priors(problem, State(network, response.state.noise))[index]
        gradient = sums.gradient + prior.gradient(network.cores[index])
        return inverse_root(prior.add_to(sums.gram)).solve(gradient)


@hookimpl
def tnframe_solvers() -> dict[str, type]:
    return {"riemannian": Riemannian}
