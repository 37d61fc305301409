"""The kernel learner: pre-train a network, then train it together with a GP on its outputs."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import starmap

from tnframe.backend import get_backend
from tnframe.decompositions import Decomposition, Network
from tnframe.engine import Problem
from tnframe.learners.base import Candidate, Learner
from tnframe.learners.gp.posterior import LatentGP
from tnframe.learners.gp.settings import Settings
from tnframe.learners.gp.start import descend_regularization, higher_ranks, hold_out, with_latents
from tnframe.learners.network.setup import check_continuation, continued, problem_of
from tnframe.learners.task import Task
from tnframe.likelihoods import Gaussian, Likelihood
from tnframe.models import FittedModel
from tnframe.part import IncompatibleParts, Part, check_count, check_number
from tnframe.registry import resolve
from tnframe.solvers import ALS, Solver
from tnframe.solvers.neutral import initial_state
from tnframe.tables import Rows

MAX_INDUCING_POINTS = 4096
MAX_LATENT_SIZE = 1024


class KernelGP(Settings, Learner):
    """A sparse variational GP on a network's outputs, for numbers with normal noise. Needs torch.

    The Auto estimators try it only when asked to, since it is slow.

    Parameters
    ----------
    decomposition, features, solver, orthogonalize, latent_size, inducing_points, mean_field
        As in `TensorKernelGP`.
    regularization, epochs, batch_size, validation, patience, uncertainty
        As in `TensorKernelGP`.
    network_learning_rate, kernel_learning_rate, variational_learning_rate
        As in `TensorKernelGP`.
    """

    approximation = "The network is an estimate, and the process on its outputs is variational."

    def check_settings(self) -> None:
        check_count(self, "latent_size", 1, MAX_LATENT_SIZE)
        check_number(self, "inducing_points", 1, MAX_INDUCING_POINTS, integer=True)
        check_count(self, "epochs", 0)
        check_count(self, "batch_size")
        check_count(self, "patience")
        check_number(self, "network_learning_rate", 0, 1, optional=True)
        check_number(self, "kernel_learning_rate", 0, 1)
        check_number(self, "variational_learning_rate", 0, 1)
        check_number(self, "regularization")

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        if task.classes or task.rows.facts or repr(likelihood) != repr(Gaussian()):
            raise IncompatibleParts(
                "Kernel learning models numbers with normal noise of unknown variance."
            )
        get_backend("torch")
        from tnframe.learners.gp.fitting import learn_kernel

        shape = task.shape((self._solver() or Solver).parameters_per_row)
        decomposition = resolve("decomposition", self.decomposition)
        earlier = next(iter(continued(task, likelihood)), None)
        pose = partial(problem_of, task, likelihood, features=self.features, default_features="h1")
        if earlier and isinstance(earlier.posterior, LatentGP):
            network = earlier.posterior.network
            problem = pose(self._continuing(decomposition, network), shape, earlier=earlier)
            rows, held_out = hold_out(problem, self.validation)
        else:
            problem, earlier = pose(decomposition, shape), None
            rows, held_out = hold_out(problem, self.validation)
            problem, network = self._pretrained(problem, pose, rows, held_out)
            size = self.latent_size or min(shape.columns, 3)
            network = with_latents(problem.subset(rows), network, size, self.orthogonalize)
        return learn_kernel(problem, rows, held_out, network, self, earlier)

    def cost(self, task: Task, rows: int) -> float:
        return 1 + 3e-4 * rows * len(task.columns)

    def candidates(self, task: Task, max_cost: float) -> Iterable[Candidate]:
        return ()

    def _solver(self) -> Solver | None:
        return None if self.solver in (None, "auto") else resolve("solver", self.solver)

    def _pretrained(
        self, whole: Problem, pose: Callable[..., Problem], rows: Rows, held_out: Rows | None
    ) -> tuple[Problem, Network]:
        """The network to start from, and its problem, whose shape the held-out rows may choose."""
        # Each has its own problem, so that the solver's blocks are freed before Adam starts.
        problem = whole.subset(rows, "pre-train")
        if solver := self._solver():
            solver.check_problem(problem)
            return whole, solver.solve(problem).state.network
        if self.solver is None:
            return whole, initial_state(problem).network
        problem.check_needs(ALS())
        network, least = descend_regularization(problem, held_out)
        chooses = _is_open(problem.decomposition, "rank") and isinstance(self.features, str)
        for other in starmap(pose, higher_ranks(problem) if chooses and held_out else ()):
            found, error = descend_regularization(other.subset(rows, "pre-train"), held_out)
            if error >= least:
                break
            whole, network, least = other, found, error
        return whole, network

    def _continuing(self, decomposition: Decomposition, network: Network) -> Decomposition:
        """A rank that is left open stays as it was chosen for the network to continue."""
        before, size = network.decomposition, len(network.head)
        if type(before) is type(decomposition) and _is_open(decomposition, "rank"):
            decomposition.set_params(rank=before.rank)
        check_continuation(decomposition, before)
        if self.latent_size not in (None, size):
            raise ValueError(
                f"warm_start continues with latent_size={size}, and it is now {self.latent_size}. "
                "Set warm_start=False to start afresh."
            )
        return decomposition


def _is_open(part: Part, setting: str) -> bool:
    return part.get_params().get(setting, False) is None
