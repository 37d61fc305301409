"""The uncertainty method `template` for tnframe."""

from dataclasses import replace

from tnframe import hookimpl
from tnframe.backend import inverse_root
from tnframe.engine import Problem, Response
from tnframe.solvers import Solver, add_priors
from tnframe.uncertainty import Draws, Linearized, Predictor, Uncertainty


class Template(Uncertainty):
    """A normal distribution of all cores together, around the solver's last network."""

    def fit(self, problem: Problem, solver: Solver) -> Predictor:
        # To refit on other rows, hand the solver `problem.subset(rows, "purpose")`.
        solution = solver.solve(problem)
        network, response = solution.state.network, Response(solution.state, fisher=True)
        # The information of the rows, and that of each core's prior.
        precision = add_priors(problem.joint_gram(response), solution.priors)
        root = inverse_root(precision).color(problem.backend.eye(len(precision)))
        mean = Draws.of([state.network for state in solution.draws])
        posterior = Linearized(mean, network, (tuple(range(network.n_modes)),), (root,))
        return replace(Predictor.of(solution), posterior=posterior)


@hookimpl
def tnframe_uncertainty() -> dict[str, type]:
    return {"template": Template}
