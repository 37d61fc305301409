"""Bootstrap uncertainty for tnframe."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tnframe import hookimpl
from tnframe.learners import Task
from tnframe.models import FittedModel
from tnframe.part import check_number
from tnframe.tables import Rows
from tnframe.uncertainty import Refitting
from tnframe_bootstrap import format_2  # noqa: F401
from tnframe_bootstrap.model import Bootstrapped

__all__ = ["Bootstrap"]

# A chain that only moves to resampled rows has little to forget.
_SWEEPS_SHARE = 0.25


class Bootstrap(Refitting):
    """The spread of fits to resampled rows, each continued from the fit to all rows.

    If `fit` was given `groups`, whole groups are resampled.

    Parameters
    ----------
    resamples : int, default 20
        The number of further fits.
    """

    base = None

    def __init__(self, resamples: int = 20) -> None:
        self.resamples = resamples

    def check_settings(self) -> None:
        check_number(self, "resamples", 2, integer=True)

    def wrap(self, fit: Callable[[Task], FittedModel], task: Task) -> FittedModel:
        whole, refits = fit(task), []
        details = whole.details()[0]
        if details.traces is not None:
            task = replace(task, sweeps=round(_SWEEPS_SHARE * details.history.shape[1]) or 1)
        for number in range(self.resamples):
            rows = _resampled(task.rows, task.rng("bootstrap", number))
            refits.append(fit(replace(task.subset(rows, "bootstrap", number), starts=(whole,))))
        return Bootstrapped.of(whole, refits, task)


def _resampled(rows: Rows, rng: np.random.Generator) -> Rows:
    """Rows or groups drawn with replacement. How often each was drawn goes into its weight."""
    if rows.groups is None:
        rows = rows.canonical()
        count = max(round(rows.total_weight), len(rows))
        drawn = rng.multinomial(count, rows.weight / rows.total_weight)
        weight = drawn * (rows.total_weight / count)
    else:
        labels, group = np.unique(rows.groups, return_inverse=True)
        drawn = rng.multinomial(len(labels), np.full(len(labels), 1 / len(labels)))
        weight = rows.weight * drawn[group]
    return replace(rows, weight=weight)[weight > 0]


@hookimpl
def tnframe_uncertainty() -> dict[str, type]:
    return {"bootstrap": Bootstrap}
