"""Scores of point predictions for counts, amounts and censored times."""

from typing import Any

import numpy as np
from sklearn.metrics import mean_gamma_deviance, mean_poisson_deviance

from tnframe.metrics.rows import censoring, matching, weights
from tnframe.tables.inputs import on_host

_DEVIANCES = {"poisson": mean_poisson_deviance, "gamma": mean_gamma_deviance}


def deviance(
    y_true: Any, y_pred: Any, family: str = "poisson", *, sample_weight: Any = None
) -> float:
    """The mean deviance of predicted means, by scikit-learn. Lower is better.

    Parameters
    ----------
    y_true, y_pred : arrays of shape (n,) or (n, outputs)
        Both are positive, but a count may be 0.
    family : {"poisson", "gamma"}, default "poisson"
    sample_weight : array of shape (n,), optional
    """
    if family not in _DEVIANCES:
        raise ValueError(f"family must be 'poisson' or 'gamma'; got {family!r}.")
    predicted = np.asarray(on_host(y_pred), dtype=float)
    y = matching(y_true, predicted.shape)
    weight = np.repeat(weights(y, sample_weight), y[0].size)
    return float(_DEVIANCES[family](y.ravel(), predicted.ravel(), sample_weight=weight))


def concordance(
    y_true: Any, y_pred: Any, *, censored: Any = None, sample_weight: Any = None
) -> float:
    """Harrell's concordance index: the share of pairs of rows whose order is predicted rightly.

    It counts the pairs whose true order is known despite censoring, and is NaN if there are none.
    Equal predictions count half, so a constant scores 0.5.

    Parameters
    ----------
    y_true, y_pred : arrays of shape (n,)
        `y_pred` is a predicted time, and not a risk.
    censored : array of shape (n,), optional
        True or 1 where the real value is larger than `y_true`, and −1 where it is smaller.
    sample_weight : array of shape (n,), optional
    """
    predicted = matching(y_pred, (len(y_pred),))
    y = matching(y_true, predicted.shape)
    signs, weight = censoring(censored, y), weights(y, sample_weight)
    place, rank = _ranks(3 * _ranks(y) + signs), _ranks(predicted)
    right = pairs = 0.0
    # Each pair is met once, at the highest bit in which its places differ: n·log²n, and not n².
    for bit in range(int(place.max()).bit_length()):
        start, is_later = (place >> bit + 1) * len(y), (place >> bit) % 2 == 1
        later, earlier = is_later & (signs >= 0), ~is_later & (signs <= 0)
        keys = (start + rank)[later]
        order = np.argsort(keys)
        totals = np.r_[0, np.cumsum(weight[later][order])]
        none, lower, not_higher, every = (
            weight[earlier] @ totals[np.searchsorted(keys[order], (start + offset)[earlier])]
            for offset in (0, rank, rank + 1, len(y))
        )
        right += every - (lower + not_higher) / 2
        pairs += every - none
    return float(right / pairs) if pairs else np.nan


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]
