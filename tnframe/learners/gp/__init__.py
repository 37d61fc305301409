"""Kernel learning: a sparse GP on a network's outputs. Importing this imports no torch."""

from tnframe.learners.gp.learner import KernelGP

__all__ = ["KernelGP"]
