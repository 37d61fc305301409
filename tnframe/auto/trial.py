"""Whether boosting helps a blend, and for how many stages, as held-out rows tell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tnframe.auto.boosting import AXES, Booster
from tnframe.auto.folds import Fold
from tnframe.auto.pooling import HeldOut
from tnframe.engine import Rows

_PATIENCE = 2 * len(AXES)
_MIN_GAIN = 1e-3  # the share of the error that counts as progress


@dataclass(frozen=True, eq=False)
class Trial:
    """The stages `tried`, the `stages` worth keeping, and what these add at the held-out rows."""

    tried: int
    stages: int
    offsets: np.ndarray


def try_boosting(
    booster: Booster,
    residuals: Sequence[Rows],
    folds: Sequence[Fold],
    held_out: HeldOut,
    mean: np.ndarray,
    work: float,
) -> Trial:
    """Boost each fold's residuals, while that betters the blend's held-out `mean` and work lasts.

    A gain of less than half its standard error is not kept.
    """
    X, pairs = booster.table.rows.X, list(zip(residuals, folds, strict=True))
    runs = [booster.stages(rows, X[fold.test]) for rows, fold in pairs]
    affordable = int(work / sum(booster.work(len(rows)) for rows in residuals))
    tried, offsets = 0, np.zeros(len(mean))
    stages, best = 0, offsets
    while tried < min(affordable, stages + (_PATIENCE if stages else len(AXES))):
        tried, offsets = tried + 1, offsets + np.concatenate([next(run)[1] for run in runs])
        if held_out.error(mean + offsets) < (1 - _MIN_GAIN) * held_out.error(mean + best):
            stages, best = tried, offsets
    gains = held_out.weight * (held_out.errors(mean) - held_out.errors(mean + best))
    clear = gains.mean() > gains.std() / math.sqrt(len(gains)) / 2
    return Trial(tried, stages, best) if clear else Trial(tried, 0, 0 * best)
