"""Reading one value per row, and averaging over rows."""

from typing import Any

import numpy as np

from tnframe.backend import to_numpy
from tnframe.tables.columns import quantities
from tnframe.tables.inputs import checked_weights, on_host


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
    return float(
        np.average(values.reshape(len(values), -1).mean(1), weights=weights(values, sample_weight))
    )


def weights(values: np.ndarray, sample_weight: Any) -> np.ndarray:
    """A checked weight for each row of `values`."""
    given = to_numpy(1.0 if sample_weight is None else on_host(sample_weight))
    weight = checked_weights(given if given.ndim else np.full(len(values), given))
    if weight.shape != (len(values),):
        raise ValueError(f"sample_weight.shape == {weight.shape}, expected {(len(values),)}!")
    if not weight.any():
        raise ValueError("Every sample weight is zero, so there is nothing to average.")
    return weight
