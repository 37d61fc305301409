"""Tensor-network kernel machines that say how sure they are."""

from tnframe.estimators import TensorClassifier, TensorRegressor
from tnframe.estimators.diagnose import LearntNothingWarning
from tnframe.hookspecs import hookimpl
from tnframe.registry import PluginError, PluginWarning, available, register

__all__ = [
    "LearntNothingWarning",
    "PluginError",
    "PluginWarning",
    "TensorClassifier",
    "TensorRegressor",
    "available",
    "hookimpl",
    "register",
]
