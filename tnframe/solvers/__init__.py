"""From sums over rows to networks. Each solver is written once, for every decomposition."""

from tnframe.solvers.adam import Adam
from tnframe.solvers.als import ALS
from tnframe.solvers.base import PointSolver, Solution, Solver, Step
from tnframe.solvers.bayesian_als import BayesianALS
from tnframe.solvers.dmrg import DMRG
from tnframe.solvers.gauss_newton import GaussNewton
from tnframe.solvers.gibbs import Gibbs
from tnframe.solvers.neutral import initial_state, neutral_core
from tnframe.solvers.penalized import PenalizedSolver
from tnframe.solvers.priors import CorePrior, add_priors
from tnframe.solvers.variational import Variational

__all__ = [
    "ALS",
    "DMRG",
    "Adam",
    "BayesianALS",
    "CorePrior",
    "GaussNewton",
    "Gibbs",
    "PenalizedSolver",
    "PointSolver",
    "Solution",
    "Solver",
    "Step",
    "Variational",
    "add_priors",
    "initial_state",
    "neutral_core",
]
