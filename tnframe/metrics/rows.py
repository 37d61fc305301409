"""Reading one value per row, and averaging over rows."""

from typing import Any

import numpy as np
import pandas as pd

from tnframe.backend import to_numpy
from tnframe.tables.columns import quantities
from tnframe.tables.inputs import on_host, read_weights


def matching(targets: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Finite targets in the predictions' shape. Nothing is broadcast."""
    targets = quantities(on_host(targets), "y_true").astype(float)
    if targets.shape[:1] != shape[:1] or targets.size != np.prod(shape):
        raise ValueError(f"The targets have the shape {targets.shape}, and should have {shape}.")
    if not np.isfinite(targets).all():
        raise ValueError("The targets contain NaN or infinity. Leave those rows out.")
    return targets.reshape(shape)


def average(values: np.ndarray, sample_weight: Any) -> float:
    """The weighted mean over rows, of the mean over outputs."""
    by_row = values.reshape(len(values), -1).mean(1)
    return float(np.average(by_row, weights=weights(values, sample_weight)))


def weights(values: np.ndarray, sample_weight: Any) -> np.ndarray:
    """A checked weight for each row of `values`."""
    given = to_numpy(1.0 if sample_weight is None else on_host(sample_weight))
    weight = read_weights(values, given if given.ndim else np.full(len(values), given))
    if not weight.any():
        raise ValueError("Every sample weight is zero, so there is nothing to average.")
    return weight


def targets_of(distribution: Any, y_true: Any) -> np.ndarray:
    """The targets in the shape of a distribution, which may be one of SciPy's for all rows."""
    return matching(y_true, to_numpy(distribution.mean()).shape or np.shape(y_true))


def censoring(censored: Any, y: np.ndarray) -> np.ndarray:
    """1 where the real value is larger than y, −1 where it is smaller, and else 0, in y's shape."""
    if censored is None:
        return np.zeros(y.shape)
    signs = quantities(on_host(censored), "censored").astype(float)
    if signs.shape not in (y.shape, y.shape[:1], (len(y), 1)):
        raise ValueError(f"censored has the shape {signs.shape}, and should have {y.shape[:1]}.")
    signs = signs.reshape(len(y), -1)
    if len(wrong := np.argwhere(~np.isin(signs, (-1, 0, 1)))):
        raise ValueError(
            "censored must be true or false, 1, 0 or -1; "
            f"row {wrong[0, 0]} has {signs[tuple(wrong[0])]:g}."
        )
    return (signs + np.zeros(y.shape).reshape(len(y), -1)).reshape(y.shape)


def class_positions(y_true: Any, classes: np.ndarray) -> np.ndarray:
    """Each label's position among a classifier's classes."""
    labels = to_numpy(on_host(y_true)).ravel().astype(object)
    positions = pd.Index(classes, dtype=object).get_indexer(labels)
    if (positions < 0).any():
        raise ValueError(f"y has labels outside the classes {classes.tolist()}.")
    return positions


def exposed(exposure: Any) -> dict[str, Any]:
    """The keyword for a prediction method, or none, since other regressors do not take it."""
    return {} if exposure is None else {"exposure": exposure}
