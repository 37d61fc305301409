"""The prediction methods of every classifier."""

import sys
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from tnframe.backend import Array, backend_of, is_tensor, to_numpy
from tnframe.estimators.base import TensorEstimator
from tnframe.models.fit import fit_of
from tnframe.models.rowwise import rowwise
from tnframe.part import check_level
from tnframe.tables.targets import accuracy


class Classification(ClassifierMixin, TensorEstimator):
    """Answers from the `Classes` that the fitted model forecasts."""

    target_type = "class"
    classes_: np.ndarray

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X, sample_weight, groups
            As in `TensorRegressor.fit`.
        y : array of shape (n,)
            Labels of any kind.
        """
        return self._fit_table(X, y, sample_weight, groups, {})

    @rowwise
    def predict(self, X: Any) -> Any:
        """The most probable class.

        Parameters
        ----------
        X : table of shape (n, columns)

        Returns
        -------
        array of shape (n,)
            Numeric labels come as a tensor if X is one.
        """
        scores = to_numpy(self.decision_function(X))
        labels = self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]
        if is_tensor(X) and labels.dtype.kind in "biuf":
            return sys.modules["torch"].as_tensor(labels, device=X.device)
        return labels

    @rowwise
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability.

        Parameters
        ----------
        X : table of shape (n, columns)

        Returns
        -------
        array of shape (n, classes)
        """
        probabilities = self._classes(X).probabilities()
        return self.fit_.backend_for(X).asarray(probabilities)

    @rowwise
    def predict_set(self, X: Any, level: float = 0.9) -> Array:
        """The fewest classes whose probabilities add up to at least `level`.

        Parameters
        ----------
        X : table of shape (n, columns)
        level : float, default 0.9

        Returns
        -------
        array of bool, of shape (n, classes)
        """
        check_level(level)
        return self._classes(X).on(self.fit_.backend_for(X).accurate).smallest_set(level)

    @rowwise
    def decision_function(self, X: Any) -> Array:
        """Φ⁻¹ of the probability.

        Parameters
        ----------
        X : table of shape (n, columns)

        Returns
        -------
        array of shape (n,) for the second of two classes, or else (n, classes)
        """
        scores = self._classes(X).scores()
        return self.fit_.backend_for(X).asarray(scores)

    @rowwise
    def decision_interval(self, X: Any, level: float = 0.95, *, latent: bool = False) -> Array:
        """The interval of `decision_function` over what is unknown of the function.

        Parameters
        ----------
        X : table of shape (n, columns)
        level : float, default 0.95
        latent : bool, default False
            Whether to give the interval of each class's own function instead. For two classes it
            has the same signs.

        Returns
        -------
        array of shape (n, 2) for two classes, or else (n, classes, 2)
            With more than two, each end has the other classes at their opposite ends.
        """
        check_level(level)
        fit_of(self).require_uncertainty()
        ends = (
            self._forecast(X).function.interval(level)
            if latent
            else self._classes(X).score_interval(level)
        )
        return self.fit_.backend_for(X).asarray(backend_of(ends[0]).stack(ends, -1))

    @rowwise
    def is_confident(self, X: Any, level: float = 0.95) -> Array:
        """Whether the predicted class stays the same over all that is unknown of the function.

        For two classes, `decision_interval` excludes 0. For more, the best class at its lower end
        beats every other at its upper end.

        Parameters
        ----------
        X : table of shape (n, columns)
        level : float, default 0.95

        Returns
        -------
        array of bool, of shape (n,)
        """
        check_level(level)
        fit_of(self).require_uncertainty()
        return self._classes(X).on(self.fit_.backend_for(X).accurate).is_confident(level)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows classified correctly. The arguments are as in `fit`."""
        return self._score(accuracy, X, y, sample_weight)

    def _classes(self, X: Any) -> Any:
        return self._forecast(X).target
