"""Trying the candidates of several learners within a budget, and blending the good ones."""

from tnframe.auto.search import Search

__all__ = ["Search"]
