"""Which likelihood suits a target: those that can hold it, compared on held-out rows."""

from collections.abc import Iterator

import numpy as np

from tnframe.distributions import Distribution, Forecast
from tnframe.fitting.target import Scales, on_scale
from tnframe.learners.base import likelihood_for
from tnframe.learners.sparse import SparseSampler
from tnframe.learners.sparse.plan import PILOT
from tnframe.learners.task import Task
from tnframe.likelihoods import (
    CensoredLogNormal,
    Gamma,
    Gaussian,
    Hurdle,
    Likelihood,
    NegativeBinomial,
    Ordinal,
    WarpedStudentT,
)
from tnframe.likelihoods.warped import BOUND_ROWS, crowded_ends
from tnframe.tables import Column, Rows
from tnframe.tables.facts import COUNTS
from tnframe.tables.pieces import fold

_MIN_ROWS = 30
_MAX_GRADES, _MIN_ZEROS = 20, 0.02
# By the median of those above 0, whole numbers may be counts, or rounded amounts such as prices.
_MAX_COUNT, _MIN_AMOUNT = 200, 20
# What counts may lose, in log probability per row, for the sake of forecasts in whole numbers.
_COUNT_ALLOWANCE = 0.03
_STANDARD_ERRORS = 1.5  # by which a hurdle, whose explanations are sampled, must win
# With less of the variance left to noise, the values end where the function does, and may go on.
_MIN_GRADE_NOISE, _MIN_STEPS = 0.1, 4


def choose_likelihood(scales: Scales) -> Likelihood:
    """For numbers. A task that continues keeps its likelihood, if that can hold the new rows."""
    task = scales.task
    for start in task.starts:
        earlier = start.continuation().likelihood
        grades = earlier.values_ if isinstance(earlier, Ordinal) else task.target.values
        if earlier and _holds(earlier, task) and np.array_equal(grades, task.target.values):
            return earlier
    options = [each for each in _options(task) if _holds(each, task)]
    if not options:  # its own check names the row that is in the way
        return CensoredLogNormal() if "censored" in task.rows.facts else Hurdle()
    if len(options) == 1 or task.rows.total_weight < _MIN_ROWS or len(task.target.values) < 2:
        return options[0]
    first, test = _pilot(scales, options[0]), scales.split[1]
    baseline, gains = _log_chances(first.target, test, task.target), {options[0]: 0.0}
    for option in options[1:]:
        if isinstance(option, Ordinal) and _may_go_on(first, test, task):
            continue
        target = _pilot(scales, option).target
        logs = _log_chances(target, test, task.target) - baseline
        margin = isinstance(option, Hurdle) * _STANDARD_ERRORS * logs.std() / test.total_weight**0.5
        allowance = _COUNT_ALLOWANCE * isinstance(option, NegativeBinomial)
        gains[option] = np.average(logs, weights=test.weight) - margin + allowance
    return max(gains, key=gains.__getitem__)


def _options(task: Task) -> Iterator[Likelihood]:
    """The usual one first. The others have masses that it lacks, or take a fact that it cannot."""
    values, weights, facts = task.target.values, task.target.weights, task.rows.facts
    if "censored" in facts:
        yield CensoredLogNormal()
    yield Gaussian() if "noise_std" in facts else WarpedStudentT()
    varies, needed, positive = len(values) > 2, "exposure" in facts, values > 0
    median = Column.of(values[positive], weights[positive]).quantile(0.5) if positive.any() else 0
    whole, zeros = COUNTS.holds(values).all(), weights[values == 0].sum() / weights.sum()
    if whole and (needed or (varies and median <= _MAX_COUNT)):
        yield NegativeBinomial()
    amount = not whole or median > _MIN_AMOUNT
    if amount and zeros and (needed or (varies and zeros >= _MIN_ZEROS)):
        yield from (Hurdle(), Hurdle("lognormal"))
    elif amount and needed:
        yield Gamma()
    # A rare extreme may have another beyond it, to which grades give no probability.
    if 1 < len(values) <= _MAX_GRADES and weights[[0, -1]].min() >= BOUND_ROWS:
        yield Ordinal()


def _holds(likelihood: Likelihood, task: Task) -> bool:
    domain, rows = likelihood.domain, task.rows
    if not all(map(likelihood.takes, rows.facts)):
        return False
    return not domain or fold(lambda y: bool(domain.holds(y).all()), all, rows.y)


def _pilot(scales: Scales, option: Likelihood) -> Forecast:
    from tnframe.learners.sparse.fitting import sample

    (pilot, test), likelihood = scales.split, likelihood_for(scales.task, option)
    scale = scales.of(SparseSampler(), likelihood)
    model = on_scale(lambda own: sample(own, likelihood, PILOT, ()), pilot, scale)
    return pilot.forecast(model, test)


def _may_go_on(forecast: Forecast, rows: Rows, task: Task) -> bool:
    """Whether a few values could be a rounded trend, which unlike grades has no ends."""
    target, steps = task.target, np.diff(task.target.values)
    columns = zip(task.schema.kinds, task.columns, strict=True)
    finer = any(kind != "category" and len(c.values) > len(steps) + 1 for kind, c in columns)
    is_rounded = finer and len(steps) >= _MIN_STEPS and np.allclose(steps, steps[0])
    error = rows.average((rows.y - forecast.prediction) ** 2)
    has_ends = np.isfinite(crowded_ends(target)).any()
    return is_rounded and not has_ends and error < _MIN_GRADE_NOISE * target.std**2


def _log_chances(distribution: Distribution, rows: Rows, target: Column) -> np.ndarray:
    """Of a cell around each target, by which densities and point masses can be compared."""
    whole = COUNTS.holds(target.values).all() and len(target.values) > _MAX_GRADES
    half = 0.5 if whole else np.median(np.diff(target.values)) / 2
    sides = rows.facts.get("censored", 0)
    above, beyond = distribution.sf(rows.y - half), distribution.sf(rows.y + half)
    return np.log((np.where(sides < 0, 1, above) - np.where(sides > 0, 0, beyond)).clip(1e-14))
