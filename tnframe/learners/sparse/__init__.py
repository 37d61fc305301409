"""The sparse CP sampler. Numba is imported when a model is first fitted or evaluated."""

from tnframe.learners.sparse.learner import SparseSampler

__all__ = ["SparseSampler"]
