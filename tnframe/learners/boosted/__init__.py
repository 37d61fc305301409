"""Small networks, boosted on another model's residuals."""

from tnframe.learners.boosted.learner import Boosted

__all__ = ["Boosted"]
