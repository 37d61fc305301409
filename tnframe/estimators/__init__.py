"""The scikit-learn shells: they validate, scale and delegate."""

from tnframe.estimators.classifier import TensorClassifier
from tnframe.estimators.regressor import TensorRegressor

__all__ = ["TensorClassifier", "TensorRegressor"]
