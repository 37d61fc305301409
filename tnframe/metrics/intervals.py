"""Coverage and width (Smeenk, section 6-1), and the interval score."""

from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length, column_or_1d

from tnframe.backend import to_numpy
from tnframe.metrics.rows import average, matching, weights
from tnframe.part import check_level


def picp(y_true: Any, interval: Any, *, sample_weight: Any = None) -> float:
    """Prediction interval coverage probability: the share of targets in their interval.

    Parameters
    ----------
    y_true : array of shape (n,) or (n, outputs)
    interval : array of shape (n, 2) or (n, outputs, 2)
    sample_weight : array of shape (n,), optional
    """
    lower, upper = _ends(interval)
    y = matching(y_true, lower.shape)
    return average((lower <= y) & (y <= upper), sample_weight)


def mpiw(interval: Any, *, sample_weight: Any = None) -> float:
    """Mean prediction interval width.

    Parameters
    ----------
    interval : array of shape (n, 2) or (n, outputs, 2)
    sample_weight : array of shape (n,), optional
    """
    lower, upper = _ends(interval)
    return average(upper - lower, sample_weight)


def cicp(f_true: Any, interval: Any, *, sample_weight: Any = None) -> float:
    """`picp` of the true function's values in confidence intervals (``noise=False``).

    Parameters
    ----------
    f_true : array of shape (n,) or (n, outputs)
    interval : array of shape (n, 2) or (n, outputs, 2)
    sample_weight : array of shape (n,), optional
    """
    return picp(f_true, interval, sample_weight=sample_weight)


def mciw(interval: Any, *, sample_weight: Any = None) -> float:
    """`mpiw` of confidence intervals.

    Parameters
    ----------
    interval : array of shape (n, 2) or (n, outputs, 2)
    sample_weight : array of shape (n,), optional
    """
    return mpiw(interval, sample_weight=sample_weight)


def cwc(
    y_true: Any,
    interval: Any,
    coverage: float = 0.95,
    steepness: float = 50.0,
    *,
    sample_weight: Any = None,
) -> float:
    """Coverage width-based criterion: MPIW, plus exp(η·(μ − PICP)) if PICP < μ. Lower is better.

    μ is `coverage` and η is `steepness`. It adds a width to a pure number, so it is meant for
    standardised targets. For its confidence form, pass the true function and confidence intervals.

    Parameters
    ----------
    y_true : array of shape (n,) or (n, outputs)
    interval : array of shape (n, 2) or (n, outputs, 2)
    coverage, steepness : float, default 0.95 and 50
    sample_weight : array of shape (n,), optional
    """
    covered = picp(y_true, interval, sample_weight=sample_weight)
    return mpiw(interval, sample_weight=sample_weight) + _penalty(covered, coverage, steepness)


def classification_cicp(
    y_true: Any, y_pred: Any, confident: Any, *, sample_weight: Any = None
) -> float:
    """The accuracy among the rows that are `confident`, and NaN if there are none.

    Parameters
    ----------
    y_true, y_pred, confident : arrays of shape (n,)
        The classes, and the answers of `predict` and `is_confident`.
    sample_weight : array of shape (n,), optional
    """
    y_true, y_pred, confident = (column_or_1d(to_numpy(v)) for v in (y_true, y_pred, confident))
    check_consistent_length(y_true, y_pred, confident)
    counted = weights(y_true, sample_weight) * confident.astype(bool)
    return average(y_true == y_pred, counted) if counted.any() else np.nan


def classification_cwc(
    y_true: Any,
    y_pred: Any,
    confident: Any,
    interval: Any,
    coverage: float = 0.95,
    steepness: float = 50.0,
    *,
    sample_weight: Any = None,
) -> float:
    """`cwc` with `classification_cicp` as the coverage. With no confident row, that is 0.

    The thesis's `interval` is ``decision_interval(X, level, latent=True)``.

    Parameters
    ----------
    y_true, y_pred, confident : arrays of shape (n,)
        The classes, and the answers of `predict` and `is_confident`.
    interval : array of shape (n, 2) or (n, classes, 2)
    coverage, steepness : float, default 0.95 and 50
    sample_weight : array of shape (n,), optional
    """
    check_consistent_length(y_true, interval)
    covered = np.nan_to_num(
        classification_cicp(y_true, y_pred, confident, sample_weight=sample_weight)
    )
    return mciw(interval, sample_weight=sample_weight) + _penalty(covered, coverage, steepness)


def interval_score(
    y_true: Any, interval: Any, level: float = 0.95, *, sample_weight: Any = None
) -> float:
    """The width, plus 2 / (1 − level) times the distance by which the target is missed.

    Lower is better. Unlike `cwc` it is proper: the true quantiles minimise it.

    Parameters
    ----------
    y_true : array of shape (n,) or (n, outputs)
    interval : array of shape (n, 2) or (n, outputs, 2)
    level : float, default 0.95
    sample_weight : array of shape (n,), optional
    """
    check_level(level)
    lower, upper = _ends(interval)
    y = matching(y_true, lower.shape)
    return average(upper - lower + 2 / (1 - level) * abs(y - y.clip(lower, upper)), sample_weight)


def _penalty(covered: float, coverage: float, steepness: float) -> float:
    check_level(coverage)
    if not 0 <= steepness <= 700:  # beyond it, the exponential overflows
        raise ValueError(f"steepness must lie between 0 and 700; got {steepness!r}.")
    # The margin keeps rounding from penalising 19 rows in 20 at a coverage of 0.95.
    return float(np.exp(steepness * (coverage - covered))) if covered < coverage - 1e-12 else 0.0


def _ends(interval: Any) -> tuple[np.ndarray, np.ndarray]:
    interval = to_numpy(interval).astype(float)
    if interval.ndim < 2 or interval.shape[-1] != 2 or not interval.size:
        raise ValueError(
            f"An interval has the shape (n, 2) or (n, outputs, 2); got {interval.shape}."
        )
    lower, upper = interval[..., 0], interval[..., 1]
    if not (lower <= upper).all():
        raise ValueError("Each interval must be (lower, upper) with lower <= upper, and no NaN.")
    return lower, upper
