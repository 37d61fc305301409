"""The prediction methods of every classifier."""

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from tnframe.backend import Array, backend_of, is_tensor, to_numpy
from tnframe.backend.threads import thread_count
from tnframe.engine.pieces import fold, transformed
from tnframe.estimators.base import Targets, TensorEstimator, check_level
from tnframe.estimators.rowwise import rowwise
from tnframe.model import Forecast, Model

MAX_CLASSES = 100
_TINY = 1e-300


class Classification(ClassifierMixin, TensorEstimator):
    """A row has a class if that class's function, plus noise, is positive."""

    target_type = "class"

    def _read_targets(
        self, y: Any, weight: Any, earlier: Targets | None
    ) -> tuple[Targets, list[Any]]:
        y = transformed(_labels, y)
        check_consistent_length(y, weight)
        present = fold(_classes, lambda parts: np.unique(np.concatenate(parts)), y, weight)
        classes = present if earlier is None else np.asarray(earlier.classes)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise ValueError(
                f"y has {len(classes)} class{'es' * (len(classes) != 1)}, and a classifier takes "
                f"from 2 to {MAX_CLASSES}."
            )
        if not np.isin(present, classes).all():
            raise ValueError(f"warm_start cannot add a class to {classes.tolist()}.")
        modelled = classes[1:] if len(classes) == 2 else classes
        return Targets(classes=classes), [transformed(partial(_sign, c), y) for c in modelled]

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels."""
        return np.asarray(self.fit_.targets.classes)

    @rowwise
    def predict(self, X: Any) -> Any:
        """The most probable class. Numeric labels come as a tensor if X is one."""
        scores = to_numpy(self.decision_function(X))
        labels = self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]
        if is_tensor(X) and labels.dtype.kind in "biuf":
            return sys.modules["torch"].as_tensor(labels, device=X.device)
        return labels

    @rowwise
    def predict_proba(self, X: Any) -> Array:
        """(n, classes): each class's probability."""
        scores = self._scores(X)
        xp = backend_of(scores)
        logs = xp.log_ndtr(
            scores if scores.shape[1] > 1 else xp.concatenate([-scores, scores], axis=1)
        )
        return self._output_backend(X).asarray(xp.exp(logs - xp.logsumexp(logs, 1)[:, None]))

    @rowwise
    def decision_function(self, X: Any) -> Array:
        """Φ⁻¹ of the probability: (n,) for the second of two classes, or else (n, classes)."""
        scores = self._scores(X)
        return self._output_backend(X).asarray(_normalised(scores, scores))

    @rowwise
    def decision_interval(self, X: Any, level: float = 0.95, *, latent: bool = False) -> Array:
        """The interval of `decision_function` over what is unknown of the function.

        The shape is (n, 2) for two classes, and otherwise (n, classes, 2), where each end has the
        other classes at their opposite ends. With ``latent=True`` it is the interval of each
        network's own output, which has the same signs for two classes.
        """
        low, high = self._ends(X, level, latent)
        if not latent or low.shape[1] == 1:
            low, high = _normalised(low, high), _normalised(high, low)
        return self._output_backend(X).asarray(backend_of(low).stack([low, high], -1))

    @rowwise
    def is_confident(self, X: Any, level: float = 0.95) -> Array:
        """Whether the predicted class stays the same over all that is unknown of the function.

        For two classes, `decision_interval` excludes 0. For more, the best class at its lower end
        beats every other at its upper end.
        """
        ends = self._ends(X, level)
        xp = self._output_backend(X).accurate
        low, high = map(xp.asarray, ends)
        if low.shape[1] == 1:
            return (low[:, 0] > 0) | (high[:, 0] < 0)
        return xp.sort(low, 1)[:, -1] > xp.sort(high, 1)[:, -2]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows classified correctly."""
        return self._score(accuracy_score, X, y, sample_weight)

    def _scores(self, X: Any) -> Array:
        """(n, models): Φ⁻¹ of P(f + noise > 0)."""
        inputs, threads, scores = self._inputs(X), thread_count(self.n_jobs), []
        for model in self.fit_.models:
            # A model fitted with uncertainty=None still has its noise, and so probabilities.
            if not model.lead.predictor.has_spread:
                model = replace(
                    model.lead, predictor=replace(model.lead.predictor, has_spread=True)
                )
            forecast = model.forecast(inputs, threads)
            scores.append(forecast.mean / _spread(model.lead, forecast))
        return backend_of(inputs).stack(scores, 1)

    def _ends(self, X: Any, level: float, latent: bool = False) -> tuple[Array, Array]:
        """(n, models) twice: `_scores`, or else f, at the two ends of f's interval."""
        check_level(level)
        inputs, threads, ends = self._inputs(X), thread_count(self.n_jobs), []
        xp = backend_of(inputs)
        for model in self.fit_.models:
            forecast = model.forecast(inputs, threads)
            interval = xp.stack(forecast.distribution(noise=False).interval(level))
            ends.append(interval if latent else interval / _spread(model.lead, forecast))
        low, high = xp.stack(ends, 2)
        return low, high


def _labels(y: Any) -> np.ndarray:
    # scikit-learn would turn pandas's own integers and booleans into floats.
    y = y.astype(object) if isinstance(getattr(y, "dtype", None), ExtensionDtype) else y
    y = column_or_1d(y, warn=True)
    if pd.isna(y).any():
        raise ValueError("Input y contains NaN: every row needs a class.")
    return pd.Series(y, dtype=object).infer_objects().to_numpy() if y.dtype == object else y


def _classes(labels: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The classes of the rows that count."""
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return np.unique(labels[weight > 0])


def _sign(label: Any, labels: np.ndarray) -> np.ndarray:
    return np.where(labels == label, 1.0, -1.0)


def _spread(model: Model, forecast: Forecast) -> Array:
    """The standard deviation of f plus noise, which turns f's mean into a probability."""
    variance, noise = forecast.variance, forecast.noise.var()
    if not model.predictor.run.sampled and "number" not in model.likelihood.target_types:
        # Where classes separate, the likelihood is flat on the side away from the boundary. A
        # normal at its mode spreads that doubt to both sides, which would drag every probability
        # to one half. So f's variance counts in full only while it is small against the noise.
        variance = variance * noise / (variance + noise)
    return (variance + noise) ** 0.5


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
