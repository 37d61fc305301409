"""The scikit-learn shells: they hold settings, and delegate."""

from tnframe.estimators.auto import AutoTensorClassifier, AutoTensorRegressor
from tnframe.estimators.classifier import TensorClassifier
from tnframe.estimators.kernel_gp import TensorKernelGP
from tnframe.estimators.loading import load
from tnframe.estimators.regressor import TensorRegressor

__all__ = [
    "AutoTensorClassifier",
    "AutoTensorRegressor",
    "TensorClassifier",
    "TensorKernelGP",
    "TensorRegressor",
    "load",
]
