"""Ways from a table and a likelihood to a fitted model."""

from tnframe.learners.base import Candidate, Learner, LearntNothingWarning
from tnframe.learners.boosted import Boosted
from tnframe.learners.gp import KernelGP, MaternGP
from tnframe.learners.network import SingleNetwork
from tnframe.learners.sparse import SparseSampler
from tnframe.learners.task import Task

__all__ = [
    "Boosted",
    "Candidate",
    "KernelGP",
    "Learner",
    "LearntNothingWarning",
    "MaternGP",
    "SingleNetwork",
    "SparseSampler",
    "Task",
]
