"""What sample weights mean."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from tnframe.tables.inputs import checked_weights
from tnframe.tables.pieces import PIECE_ROWS, combined, extremes, fold, transformed

WEIGHTINGS = ("auto", "frequency", "relative")
_CLEARLY = 2.0  # standard errors


def counts_as_copies(weight: Any, weighting: str) -> bool:
    """Whether a weight of k stands for k rows, and not only for k times another row's share."""
    if weighting not in WEIGHTINGS:
        raise ValueError(f"weighting must be one of {', '.join(WEIGHTINGS)}; got {weighting!r}.")
    if weighting != "auto":
        return weighting == "frequency"
    return fold(lambda values: not (values % 1).any(), all, weight)


def relative(weight: Any, y: Any = None) -> Any:
    """The weights, scaled to add up to their effective sample size.

    That is Σw·Σwv / Σw²v for rows of noise variance v. It is Kish's (Σw)² / Σw² if v is constant,
    and the number of rows if v is 1 / w, as for a rate weighted by its exposure. Numeric targets
    `y` tell which: the latter, if light rows clearly scatter more (Koenker's test).
    """
    largest = extremes(weight)[1]

    def sums(values: np.ndarray) -> np.ndarray:
        shares = values / largest
        return np.array([np.count_nonzero(shares), shares.sum(), shares @ shares])

    count, total, squares = fold(sums, partial(np.sum, axis=0), weight)
    precisions = y is not None and _lighter_rows_scatter_more(weight, y)
    factor = count / total if precisions else total / squares
    return transformed(partial(_rounded, largest, factor), weight)


def by_class(weight: Any, positions: Any, classes: Any, class_weight: Any) -> Any:
    """The weights times their classes', which count as relative ones."""

    def totals(own: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(own.astype(int).clip(0, len(classes) - 1), weights, len(classes))

    counts, labels = fold(totals, partial(np.sum, axis=0), positions, weight), classes.tolist()
    if isinstance(class_weight, Mapping):
        # A fold of a cross-validation may lack a rare class, so only a likely typo is refused.
        unknown = [label for label in class_weight if label not in labels]
        if unknown and not all(label in class_weight for label in labels):
            raise ValueError(f"class_weight names {unknown}, and the classes are {labels}.")
        factors = checked_weights([class_weight.get(c, 1.0) for c in labels], "class_weight")
    elif isinstance(class_weight, str) and class_weight == "balanced":
        factors = 1 / np.where(counts > 0, counts, np.inf)
    else:
        raise ValueError(f"class_weight must be a dict, 'balanced' or None; got {class_weight!r}.")
    if not counts @ factors:
        raise ValueError("Every class has the weight zero, so there is nothing to learn from.")
    factors = factors / factors.max()
    factors = _rounded(1.0, (counts @ factors) / (counts @ factors**2), factors)
    own = transformed(lambda each: factors.take(each.astype(int), mode="clip"), positions)
    return combined(np.multiply, weight, own)


def _lighter_rows_scatter_more(weight: Any, y: Any) -> bool:
    stride = math.ceil(len(y) / PIECE_ROWS)
    weight, y = fold(lambda *pair: np.array(pair)[:, ::stride], np.hstack, weight, y)
    weight, y = weight[weight > 0] / weight.max(), y[weight > 0]
    squares = ((y - np.average(y, weights=weight)) / (np.ptp(y) or 1.0)) ** 2
    if not (np.ptp(weight) and np.ptp(squares) > 1e-12):
        return False
    return np.corrcoef(squares, -np.log(weight))[0, 1] * math.sqrt(len(y)) > _CLEARLY


def _rounded(largest: float, factor: float, weight: np.ndarray) -> np.ndarray:
    """To seven digits, so that other units give the same bits: a sampler amplifies rounding."""
    return (weight / largest * factor).astype(np.float32).astype(float)
