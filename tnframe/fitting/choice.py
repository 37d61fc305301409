"""Which likelihood suits a target: those that can hold it, compared on held-out rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import stats

from tnframe.distributions import Distribution, Forecast
from tnframe.fitting.target import Scales, on_scale
from tnframe.learners.base import likelihood_for
from tnframe.learners.sparse import SparseSampler
from tnframe.learners.sparse.plan import Plan
from tnframe.learners.task import Task
from tnframe.likelihoods import (
    CensoredLogNormal,
    Gamma,
    Gaussian,
    Hurdle,
    Likelihood,
    LogNormal,
    NegativeBinomial,
    Ordinal,
    WarpedStudentT,
)
from tnframe.tables import Column, Rows
from tnframe.tables.facts import COUNTS
from tnframe.tables.pieces import fold

_PILOT = Plan(terms=16, order=3, sweeps=24, chains=1, warm_up=12)
_PILOT_ROWS, _MIN_ROWS = 1500, 30
_MAX_GRADES, _END_ROWS = 20, 5
_MIN_ZEROS = 0.02
_NOISE_FREE = 0.96  # the rank correlation of predictions and targets
# By the median of those above 0, whole numbers may be counts, or rounded amounts such as prices.
_MAX_COUNT, _MIN_AMOUNT = 200, 20
# What a likelihood may lose against the default, in log probability per row, and still be chosen.
# Counts gain whole numbers. What a short chain leaves unexplained looks log-normal.
_COUNT_ALLOWANCE, _GAMMA_ALLOWANCE, _LOGNORMAL_ALLOWANCE = 0.03, 0.0, -0.015
_STANDARD_ERRORS = 1.5  # by which an amount must also win


def choose_likelihood(scales: Scales) -> Likelihood:
    """For numbers. A task that continues keeps its likelihood, if that can hold the new rows."""
    task = scales.task
    for start in task.starts:
        earlier = start.continuation().likelihood
        grades = earlier.values_ if isinstance(earlier, Ordinal) else task.target.values
        if earlier and _holds(earlier, task) and np.array_equal(grades, task.target.values):
            return earlier
    options = {each: allowance for each, allowance in _options(task) if _holds(each, task)}
    if not options:  # its own check names the row that is in the way
        return CensoredLogNormal() if "censored" in task.rows.facts else Hurdle()
    rows = task.rows.sample()
    if len(options) == 1 or rows.total_weight < _MIN_ROWS or len(rows) < 3:
        return next(iter(options))
    # Every third row in the targets' order, so that both parts get their share of a tail.
    order = np.argsort(rows.y, kind="stable")[:: -(-len(rows) // _PILOT_ROWS)]
    train, test = rows[np.delete(order, np.s_[1::3])], rows[order[1::3]]
    scores, default = {}, None
    continuous = not any(isinstance(each, NegativeBinomial | Ordinal) for each in options)
    for option, allowance in options.items():
        forecast = _pilot(scales, option, train, test)
        logs = _log_chances(forecast.target, test.y, task.target)
        if isinstance(option, WarpedStudentT):
            if continuous and _is_noise_free(forecast, test.y):
                return option
            default = logs
        elif default is not None and not forecast.target.discrete:
            logs = logs - _STANDARD_ERRORS * np.std(logs - default) / test.total_weight**0.5
        scores[option] = np.average(logs, weights=test.weight) + allowance
    return max(scores, key=scores.__getitem__)


def _options(task: Task) -> Iterator[tuple[Likelihood, float]]:
    """With their allowances, the default first."""
    values, weights, facts = task.target.values, task.target.weights, task.rows.facts
    yield Gaussian() if "noise_std" in facts else WarpedStudentT(), 0.0
    if "censored" in facts:
        yield CensoredLogNormal(), 0.0
    varies, needed, positive = len(values) > 2, "exposure" in facts, values > 0
    median = Column.of(values[positive], weights[positive]).quantile(0.5) if positive.any() else 0
    whole, zeros = COUNTS.holds(values).all(), weights[values == 0].sum() / weights.sum()
    if whole and (needed or (varies and median <= _MAX_COUNT)):
        yield NegativeBinomial(), _COUNT_ALLOWANCE
    amount = not whole or median > _MIN_AMOUNT
    if amount and zeros and (needed or (varies and zeros >= _MIN_ZEROS)):
        yield from ((Hurdle(), _GAMMA_ALLOWANCE), (Hurdle("lognormal"), _LOGNORMAL_ALLOWANCE))
    elif amount and (needed or 0 < 4 * values[0] < values[-1]):
        yield from ((Gamma(), _GAMMA_ALLOWANCE), (LogNormal(), _LOGNORMAL_ALLOWANCE))
    # A rare extreme may have another beyond it, to which grades give no probability.
    if 1 < len(values) <= _MAX_GRADES and weights[[0, -1]].min() >= _END_ROWS:
        yield Ordinal(), 0.0


def _holds(likelihood: Likelihood, task: Task) -> bool:
    domain, rows = likelihood.domain, task.rows
    if not all(map(likelihood.takes, rows.facts)):
        return False
    return not domain or fold(lambda y: bool(domain.holds(y).all()), all, rows.y)


def _pilot(scales: Scales, option: Likelihood, train: Rows, test: Rows) -> Forecast:
    from tnframe.learners.sparse.fitting import sample

    task, likelihood = scales.task, likelihood_for(scales.task, option)
    pilot = replace(task.subset(train, "choice"), resources=replace(task.resources, verbose=False))
    model = on_scale(
        lambda own: sample(own, likelihood, _PILOT, ()),
        pilot,
        scales.of(SparseSampler(), likelihood),
    )
    return task.forecast(model, test)


def _is_noise_free(forecast: Forecast, y: np.ndarray) -> bool:
    """Then a short chain's errors say nothing of the noise's shape."""
    if not (np.ptp(y) and np.ptp(forecast.prediction)):
        return False
    return bool(stats.spearmanr(forecast.prediction, y).statistic > _NOISE_FREE)


def _log_chances(distribution: Distribution, y: np.ndarray, target: Column) -> np.ndarray:
    """Of a cell around each target, by which densities and point masses can be compared."""
    whole = COUNTS.holds(target.values).all() and len(target.values) > _MAX_GRADES
    half = 0.5 if whole else np.median(np.diff(target.values)) / 2
    return np.log((distribution.sf(y - half) - distribution.sf(y + half)).clip(1e-14))
