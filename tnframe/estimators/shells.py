"""Estimators around any learner."""

from typing import Any

from tnframe.estimators.classifier import TensorClassifier
from tnframe.estimators.regressor import TensorRegressor
from tnframe.learners import Learner
from tnframe.registry import resolve


class _GivenLearner:
    learner: Learner

    def _learner(self) -> Learner:
        return resolve("learner", self.learner)


class _Regressor(_GivenLearner, TensorRegressor):
    pass


class _Classifier(_GivenLearner, TensorClassifier):
    pass


def shell_of(learner: Learner, regresses: bool, **settings: Any) -> Any:
    """An estimator that fits this learner, under the settings that are not a learner's."""
    shell = (_Regressor if regresses else _Classifier)(**settings)
    shell.learner = learner
    return shell
