"""Targets at the ends of their range that cannot be taken as they are."""

from dataclasses import replace

import numpy as np

from tnframe.fitting.diagnose import warn
from tnframe.learners import Task
from tnframe.learners.base import LikelihoodLike
from tnframe.registry import resolve
from tnframe.tables import Rows
from tnframe.tables.pieces import combined, fold, transformed

# Even Pareto's tail of index 2, which has no variance, leaves such a gap in only one table of 100.
_WILD, _MIN_VALUES = 10.0, 30


def without_wild_target(task: Task) -> Task:
    """One target that lies ten times further out than all others counts as the next one.

    Rare large values belong in the mean. But a single one shows no rate, and would move every
    prediction by its size over the number of rows.
    """
    rows = task.rows
    if task.classes or rows.facts or len(task.target.values) < _MIN_VALUES:
        return task
    least, low, high, greatest = fold(_ends, lambda parts: _ends(*parts), rows.y)
    median = task.target.quantile(0.5)
    reach = _WILD * max(high - median, median - low)
    wild = [end for end in (least, greatest) if abs(end - median) > reach > 0]
    if not wild:
        return task
    held = [low if least in wild else least, high if greatest in wild else greatest]
    warn(
        f"One target is {wild[-1]:g}, over ten times further from the median than any other, so "
        "it counts as the nearest of those. If it is real and totals must include it, name a "
        "likelihood, such as 'warped_t'.",
        UserWarning,
    )
    return _with_rows(task, replace(rows, y=transformed(lambda y: y.clip(*held), rows.y)))


def with_positive_times(task: Task, likelihood: LikelihoodLike) -> Task:
    """Among censored times, a 0 is one below the least positive time, unless 0 can be held."""
    rows, values = task.rows, task.target.values
    if "censored" not in rows.facts or values[0] or len(values) < 2:
        return task
    domain = resolve("likelihood", "censored" if likelihood == "auto" else likelihood).domain
    if not domain or domain.holds(values[:1]).all():
        return task
    least: float = fold(lambda y: y[y > 0].min(initial=np.inf), min, rows.y)
    sides = rows.facts["censored"]
    # A time that is only known to be longer than 0 tells next to nothing.
    times = combined(lambda y, side: np.where(y, y, least / (1 + (side > 0))), rows.y, sides)
    sides = combined(lambda y, side: np.where((y == 0) & (side == 0), -1.0, side), rows.y, sides)
    return _with_rows(task, replace(rows, y=times, facts={**rows.facts, "censored": sides}))


def _with_rows(task: Task, rows: Rows) -> Task:
    return replace(task, rows=rows, target=rows.summarize_target())


def _ends(*parts: np.ndarray) -> np.ndarray:
    """The two least and the two greatest of all their values."""
    y = np.sort(np.concatenate(parts))
    return np.r_[y[:2], y[2:][-2:]]
