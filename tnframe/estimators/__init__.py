"""The scikit-learn shells: they validate, scale and delegate."""

from tnframe.estimators.auto import AutoTensorClassifier, AutoTensorRegressor
from tnframe.estimators.classifier import TensorClassifier
from tnframe.estimators.loading import load
from tnframe.estimators.regressor import TensorRegressor

__all__ = [
    "AutoTensorClassifier",
    "AutoTensorRegressor",
    "TensorClassifier",
    "TensorRegressor",
    "load",
]
