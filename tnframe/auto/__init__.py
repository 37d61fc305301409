"""Trying several networks within a budget, and blending the good ones."""

from tnframe.auto.blend import Blend
from tnframe.auto.search import find_blend
from tnframe.auto.table import Table

__all__ = ["Blend", "Table", "find_blend"]
