"""The measures as scikit-learn scorers, for which greater is better."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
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
from tnframe.metrics.points import concordance, deviance
from tnframe.metrics.rows import class_positions, exposed, matching
from tnframe.part import check_level
from tnframe.tables.inputs import check_aligned, on_host

_OF_OBSERVATIONS = ("picp", "neg_mpiw", "neg_cwc", "neg_interval_score", "neg_nll", "neg_crps")
_OF_THE_FUNCTION = ("cicp", "neg_mciw", "neg_confidence_cwc")
_OF_MEANS = ("neg_poisson_deviance", "neg_gamma_deviance", "concordance")
_OF_CENSORED_ROWS = ("neg_nll", "concordance", "neg_mpiw", "neg_mciw")
_METADATA = ("sample_weight", "exposure", "censored")
_OF_CLASSES = ("cicp", "neg_mciw", "neg_cwc", "neg_nll")


def get_scorer(
    name: str, level: float = 0.95, *, coverage: float | None = None, steepness: float = 50.0
) -> Callable[..., float]:
    """A scorer ``(estimator, X, y)`` for the `scoring` of scikit-learn's searches and validation.

    Parameters
    ----------
    name : str
        For a regressor: "picp", "neg_mpiw", "neg_cwc", "neg_interval_score", "neg_nll",
        "neg_crps", "neg_poisson_deviance", "neg_gamma_deviance" or "concordance", or, with y the
        true function, "cicp", "neg_mciw" or "neg_confidence_cwc".
        For a classifier: "cicp", "neg_mciw", "neg_cwc" or "neg_nll".
    level : float, default 0.95
        Of the intervals.
    coverage, steepness : float
        The CWC's μ, which is `level` by default, and η. A regressor's CWC takes its width in
        standard deviations of y, so that the targets' units do not matter.

    Returns
    -------
    callable
        It also takes `sample_weight`, `exposure` and `censored`, which it requests under metadata
        routing, and has `set_score_request`. Censored rows take "neg_nll" or "concordance".
    """
    names = (*_OF_OBSERVATIONS, *_OF_MEANS, *_OF_THE_FUNCTION)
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
    requests: dict[str, bool | str | None] = field(
        default_factory=lambda: dict.fromkeys(_METADATA, True)
    )

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        censored: Any = None,
    ) -> float:
        check_aligned(X=X, y=y, sample_weight=sample_weight, censored=censored)
        (model, X), y = last_step(estimator, X), to_numpy(on_host(y))
        sample_weight = None if sample_weight is None else to_numpy(on_host(sample_weight))
        if is_classifier(estimator):
            value = self._of_classes(model, X, y, sample_weight)
        else:
            self._check_facts(model, exposure=exposure, censored=censored)
            value = self._of_numbers(model, X, y, sample_weight, exposure, censored)
        return -value if self.name.startswith("neg_") else value

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Whether metadata routing passes on each argument named, or under which other name."""
        if unknown := requests.keys() - set(_METADATA):
            raise TypeError(f"A scorer takes {', '.join(_METADATA)}; got {', '.join(unknown)}.")
        self.requests = self.requests | requests
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """The requests, each of which stands unless it is withdrawn."""
        request = MetadataRequest(owner=repr(self))
        for name, alias in self.requests.items():
            request.score.add_request(param=name, alias=alias)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this before they pass weights on."""
        return True

    def _check_facts(self, model: Any, **given: Any) -> None:
        fitted_with = getattr(getattr(model, "fit_", None), "facts", ())
        for name, values in given.items():
            if values is None and name in fitted_with and self.requests[name]:
                warnings.warn(
                    f"The model was fitted with {name}, and is scored without it. Pass it to the "
                    "scorer: a search does so after set_config(enable_metadata_routing=True).",
                    stacklevel=3,
                )
        if self.name not in _OF_CENSORED_ROWS and np.any(on_host(given["censored"])):
            raise ValueError(
                f"{self.name!r} needs the real values, which censored rows lack. "
                "Score them with 'neg_nll' or 'concordance'."
            )

    def _of_numbers(
        self, model: Any, X: Any, y: np.ndarray, weight: Any, exposure: Any, censored: Any
    ) -> float:
        facts = exposed(exposure)
        if self.name in _OF_MEANS:
            mean = model.predict(X, **facts)
            if self.name == "concordance":
                return concordance(y, mean, censored=censored, sample_weight=weight)
            return deviance(y, mean, self.name.split("_")[1], sample_weight=weight)
        if self.name in ("neg_nll", "neg_crps"):
            distribution = on_host(model.predict_distribution(X, **facts))
            if self.name == "neg_crps":
                return crps(y, distribution, sample_weight=weight)
            return nll(y, distribution, censored=censored, sample_weight=weight)
        noise = self.name in _OF_OBSERVATIONS
        interval = to_numpy(model.predict_interval(X, self.level, noise=noise, **facts))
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
            positions, known = class_positions(y, model.classes_), range(len(model.classes_))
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
