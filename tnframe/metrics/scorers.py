"""The measures as scikit-learn scorers, for which greater is better."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from tnframe.backend import to_numpy
from tnframe.metrics.densities import crps, nll
from tnframe.metrics.intervals import (
    classification_cicp,
    classification_cwc,
    cwc,
    interval_score,
    mciw,
    mpiw,
    picp,
)
from tnframe.metrics.rows import matching
from tnframe.part import check_level
from tnframe.tables.inputs import on_host

_OF_OBSERVATIONS = ("picp", "neg_mpiw", "neg_cwc", "neg_interval_score", "neg_nll", "neg_crps")
_OF_THE_FUNCTION = ("cicp", "neg_mciw", "neg_confidence_cwc")
_OF_CLASSES = ("cicp", "neg_mciw", "neg_cwc", "neg_nll")


def get_scorer(
    name: str, level: float = 0.95, *, coverage: float | None = None, steepness: float = 50.0
) -> Callable[..., float]:
    """A scorer ``(estimator, X, y)`` for the `scoring` of scikit-learn's searches and validation.

    Parameters
    ----------
    name : str
        For a regressor: "picp", "neg_mpiw", "neg_cwc", "neg_interval_score", "neg_nll" or
        "neg_crps", or, with y the true function, "cicp", "neg_mciw" or "neg_confidence_cwc".
        For a classifier: "cicp", "neg_mciw", "neg_cwc" or "neg_nll".
    level : float, default 0.95
        Of the intervals.
    coverage, steepness : float
        The CWC's μ, which is `level` by default, and η. A regressor's CWC takes its width in
        standard deviations of y, so that the targets' units do not matter.

    Returns
    -------
    callable
        Under metadata routing it requests `sample_weight`, and has `set_score_request`.
    """
    names = (*_OF_OBSERVATIONS, *_OF_THE_FUNCTION)
    if name not in names:
        raise ValueError(f"There is no scorer {name!r}. The scorers are: {', '.join(names)}.")
    coverage = level if coverage is None else coverage
    check_level(level)
    check_level(coverage)
    return _Scorer(name, level, coverage, steepness)


@dataclass(eq=False)
class _Scorer:
    name: str
    level: float
    coverage: float
    steepness: float
    weight_request: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        measure = self._of_classes if is_classifier(estimator) else self._of_numbers
        value = measure(*last_step(estimator, X), to_numpy(on_host(y)), sample_weight)
        return -value if self.name.startswith("neg_") else value

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Whether metadata routing passes on the weights, or under which other name."""
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """The request for weights, which stands unless it is withdrawn."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this before they pass weights on."""
        return True

    def _of_numbers(self, model: Any, X: Any, y: np.ndarray, weight: Any) -> float:
        if self.name in ("neg_nll", "neg_crps"):
            score = nll if self.name == "neg_nll" else crps
            return score(y, on_host(model.predict_distribution(X)), sample_weight=weight)
        interval = to_numpy(
            model.predict_interval(X, self.level, noise=self.name in _OF_OBSERVATIONS)
        )
        if self.name in ("picp", "cicp"):
            return picp(y, interval, sample_weight=weight)
        if self.name in ("neg_mpiw", "neg_mciw"):
            return mpiw(interval, sample_weight=weight)
        if self.name == "neg_interval_score":
            return interval_score(y, interval, self.level, sample_weight=weight)
        y = matching(y, interval.shape[:-1])
        std = np.average((y - np.average(y, 0, weight)) ** 2, 0, weight) ** 0.5
        scale = np.where(std > 0, std, 1.0)
        standardised = y / scale, interval / scale[..., None]
        return cwc(*standardised, self.coverage, self.steepness, sample_weight=weight)

    def _of_classes(self, model: Any, X: Any, y: np.ndarray, weight: Any) -> float:
        if self.name not in _OF_CLASSES:
            raise ValueError(
                f"{self.name!r} scores a regressor. For a classifier: {', '.join(_OF_CLASSES)}."
            )
        if self.name == "neg_nll":
            probabilities = to_numpy(model.predict_proba(X))
            positions = pd.Index(model.classes_, dtype=object).get_indexer(y.ravel().astype(object))
            if (positions < 0).any():
                raise ValueError(f"y has labels outside the classes {model.classes_.tolist()}.")
            known = range(len(model.classes_))
            return float(log_loss(positions, probabilities, sample_weight=weight, labels=known))
        interval = on_host(model.decision_interval(X, self.level, latent=True))
        if self.name == "neg_mciw":
            return mciw(interval, sample_weight=weight)
        verdicts = y, on_host(model.predict(X)), on_host(model.is_confident(X, self.level))
        if self.name == "cicp":
            return classification_cicp(*verdicts, sample_weight=weight)
        return classification_cwc(
            *verdicts, interval, self.coverage, self.steepness, sample_weight=weight
        )


def last_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The model inside searches and pipelines, which do not pass its methods on, and its input."""
    if hasattr(estimator, "best_estimator_"):
        return last_step(estimator.best_estimator_, X)
    if isinstance(estimator, Pipeline):
        return last_step(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    return estimator, X
