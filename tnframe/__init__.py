"""Tensor-network kernel machines that say how sure they are."""

from tnframe.estimators import (
    AutoTensorClassifier,
    AutoTensorRegressor,
    TensorClassifier,
    TensorRegressor,
    load,
)
from tnframe.estimators.diagnose import LearntNothingWarning
from tnframe.gp import TensorKernelGP
from tnframe.hookspecs import hookimpl
from tnframe.registry import PluginError, PluginWarning, available, register
from tnframe.storage import ModelFileError

__all__ = [
    "AutoTensorClassifier",
    "AutoTensorRegressor",
    "LearntNothingWarning",
    "ModelFileError",
    "PluginError",
    "PluginWarning",
    "TensorClassifier",
    "TensorKernelGP",
    "TensorRegressor",
    "available",
    "hookimpl",
    "load",
    "register",
]
