"""Trying the candidates of several learners, and pooling the good ones."""

from tnframe.auto.search import Search

__all__ = ["Search"]
