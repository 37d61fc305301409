"""The prediction methods of every classifier."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from tnframe.backend import Array, backend_of, is_tensor, to_numpy
from tnframe.backend.threads import thread_count
from tnframe.estimators.base import Targets, TensorEstimator, check_level
from tnframe.model import Forecast

MAX_CLASSES = 100
_TINY = 1e-300


class Classification(ClassifierMixin, TensorEstimator):
    """A row has a class if that class's function, plus noise, is positive."""

    target_type = "class"

    def _read_targets(
        self, y: Any, weight: np.ndarray, earlier: Targets | None
    ) -> tuple[Targets, np.ndarray]:
        y = column_or_1d(y, warn=True)
        check_consistent_length(y, weight)
        if pd.isna(y).any():
            raise ValueError("Input y contains NaN: every row needs a class.")
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes = np.unique(y[weight > 0]) if earlier is None else np.asarray(earlier.classes)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise ValueError(
                f"y has {len(classes)} class{'es' * (len(classes) != 1)}, and a classifier takes "
                f"from 2 to {MAX_CLASSES}."
            )
        if not np.isin(y[weight > 0], classes).all():
            raise ValueError(f"warm_start cannot add a class to {classes.tolist()}.")
        modelled = classes[1:] if len(classes) == 2 else classes
        return Targets(classes=classes), np.where(y[:, None] == modelled, 1.0, -1.0)

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels."""
        return np.asarray(self.fit_.targets.classes)

    def predict(self, X: Any) -> Any:
        """The most probable class. Numeric labels come as a tensor if X is one."""
        scores = to_numpy(self.decision_function(X))
        labels = self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]
        if is_tensor(X) and labels.dtype.kind in "biuf":
            return sys.modules["torch"].as_tensor(labels, device=X.device)
        return labels

    def predict_proba(self, X: Any) -> Array:
        """(n, classes): each class's probability."""
        scores = self._scores(self._forecasts(X))
        xp = backend_of(scores)
        logs = xp.log_ndtr(
            scores if scores.shape[1] > 1 else xp.concatenate([-scores, scores], axis=1)
        )
        return self._output_backend(X).asarray(xp.exp(logs - xp.logsumexp(logs, 1)[:, None]))

    def decision_function(self, X: Any) -> Array:
        """Φ⁻¹ of the probability: (n,) for the second of two classes, or else (n, classes)."""
        scores = self._scores(self._forecasts(X))
        return self._output_backend(X).asarray(_normalised(scores, scores))

    def decision_interval(self, X: Any, level: float = 0.95, *, latent: bool = False) -> Array:
        """The interval of `decision_function` over what is unknown of the function.

        The shape is (n, 2) for two classes, and otherwise (n, classes, 2), each class's with the
        others held at their means. With ``latent=True`` it is the interval of the network's own
        output, which has the same signs for two classes.
        """
        check_level(level)
        forecasts, reach = self._forecasts(X), float(ndtri((1 + level) / 2))
        xp = backend_of(forecasts[0].mean)
        if latent:
            ends = xp.stack(
                [xp.stack(f.distribution(False).interval(level), -1) for f in forecasts], 1
            )
            return self._output_backend(X).asarray(ends[:, 0] if len(forecasts) == 1 else ends)
        scores = self._scores(forecasts)
        sides = [_normalised(self._scores(forecasts, side), scores) for side in (-reach, reach)]
        return self._output_backend(X).asarray(xp.stack(sides, -1))

    def is_confident(self, X: Any, level: float = 0.95) -> Array:
        """Whether the predicted class stays the same over the whole `decision_interval`.

        For two classes, the interval excludes 0. For more, the best class's latent interval, scaled
        like its score, lies above every other's.
        """
        check_level(level)
        forecasts, reach = self._forecasts(X), float(ndtri((1 + level) / 2))
        xp = self._output_backend(X).accurate
        low, high = (xp.asarray(self._scores(forecasts, side)) for side in (-reach, reach))
        if len(forecasts) == 1:
            return (low[:, 0] > 0) | (high[:, 0] < 0)
        return xp.sort(low, 1)[:, -1] > xp.sort(high, 1)[:, -2]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows classified correctly."""
        X, y, sample_weight = (to_numpy(v) if is_tensor(v) else v for v in (X, y, sample_weight))
        return super().score(X, y, sample_weight)

    def _forecasts(self, X: Any) -> list[Forecast]:
        inputs, threads = self._inputs(X), thread_count(self.n_jobs)
        return [model.forecast(inputs, threads) for model in self.fit_.models]

    def _scores(self, forecasts: list[Forecast], side: float = 0.0) -> Array:
        """(n, models): Φ⁻¹ of P(f + noise > 0), with f's mean moved by `side` of its deviations."""
        scores = [
            (f.mean + (side * f.variance**0.5 if side else 0)) / f.distribution().std()
            for f in forecasts
        ]
        return backend_of(scores[0]).stack(scores, 1)


def _normalised(own: Array, others: Array) -> Array:
    """Φ⁻¹ of Φ(own_k) / (Φ(own_k) + Σ_(j≠k) Φ(others_j)). One column is left as it is."""
    if own.shape[1] == 1:
        return own[:, 0]
    xp = backend_of(own)
    apart = xp.asarray(np.where(np.eye(own.shape[1]), -np.inf, 0.0))
    log_odds = xp.log_ndtr(own) - xp.logsumexp(xp.log_ndtr(others)[:, None, :] + apart, 2)
    # From the smaller tail, so that a probability near 1 keeps its digits.
    odds = xp.clip(xp.exp(-abs(log_odds)), _TINY, None)
    return -xp.sign(log_odds) * xp.ndtri(odds / (1 + odds))
