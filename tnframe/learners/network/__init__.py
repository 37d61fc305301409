"""One dense network, and the recipes that it offers to a search."""

from tnframe.learners.network.learner import SingleNetwork

__all__ = ["SingleNetwork"]
