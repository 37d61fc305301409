"""Fitted functions that can be integrated, differentiated, combined and maximised."""

from tnframe.functions.function import TensorFunction
from tnframe.functions.search import Maximum, suggest

__all__ = ["Maximum", "TensorFunction", "suggest"]
