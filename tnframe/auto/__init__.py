"""Trying several networks within a budget, and blending the good ones."""

from tnframe.auto.blend import Blend
from tnframe.auto.search import Search

__all__ = ["Blend", "Search"]
