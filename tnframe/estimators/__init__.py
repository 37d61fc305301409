"""The scikit-learn shells: they hold settings, and delegate."""

from tnframe.estimators.auto import AutoTensorClassifier, AutoTensorRegressor
from tnframe.estimators.classifier import TensorClassifier
from tnframe.estimators.compressed import CompressedClassifier, CompressedRegressor
from tnframe.estimators.kernel_gp import TensorKernelGP
from tnframe.estimators.loading import load
from tnframe.estimators.regressor import TensorRegressor
from tnframe.estimators.sparse import SparseTensorClassifier, SparseTensorRegressor

__all__ = [
    "AutoTensorClassifier",
    "AutoTensorRegressor",
    "CompressedClassifier",
    "CompressedRegressor",
    "SparseTensorClassifier",
    "SparseTensorRegressor",
    "TensorClassifier",
    "TensorKernelGP",
    "TensorRegressor",
    "load",
]
