"""Gaussian processes on a network's outputs, and on learnt features. This imports no torch."""

from tnframe.learners.gp.learner import KernelGP
from tnframe.learners.gp.matern import MaternGP

__all__ = ["KernelGP", "MaternGP"]
