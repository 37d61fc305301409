"""A Gaussian process on learnt features of a table."""

from tnframe.learners.gp.matern.learner import MaternGP

__all__ = ["MaternGP"]
