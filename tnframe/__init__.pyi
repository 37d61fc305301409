from . import (
    backend,
    datasets,
    decompositions,
    distributions,
    engine,
    features,
    functions,
    gp,
    inspection,
    learners,
    likelihoods,
    metrics,
    models,
    part,
    plots,
    records,
    selection,
    solvers,
    storage,
    tables,
    testing,
    uncertainty,
)
from .estimators import (
    AutoTensorClassifier,
    AutoTensorRegressor,
    CompressedClassifier,
    CompressedRegressor,
    SparseTensorClassifier,
    SparseTensorRegressor,
    TensorClassifier,
    TensorKernelGP,
    TensorRegressor,
    load,
)
from .functions import TensorFunction, suggest
from .hookspecs import hookimpl
from .learners import LearntNothingWarning
from .registry import PluginError, PluginWarning, available, register
from .storage import ModelFileError
from .tables import Functional

__all__ = [
    "AutoTensorClassifier",
    "AutoTensorRegressor",
    "CompressedClassifier",
    "CompressedRegressor",
    "Functional",
    "LearntNothingWarning",
    "ModelFileError",
    "PluginError",
    "PluginWarning",
    "SparseTensorClassifier",
    "SparseTensorRegressor",
    "TensorClassifier",
    "TensorFunction",
    "TensorKernelGP",
    "TensorRegressor",
    "available",
    "hookimpl",
    "load",
    "register",
    "suggest",
]
