"""Ways from a table and a likelihood to a fitted model."""

from tnframe.learners.base import Candidate, Learner
from tnframe.learners.boosted import Boosted
from tnframe.learners.diagnose import LearntNothingWarning
from tnframe.learners.kernel_gp import KernelGP
from tnframe.learners.network import SingleNetwork
from tnframe.learners.sparse import SparseSampler
from tnframe.learners.task import Task

__all__ = [
    "Boosted",
    "Candidate",
    "KernelGP",
    "Learner",
    "LearntNothingWarning",
    "SingleNetwork",
    "SparseSampler",
    "Task",
]
