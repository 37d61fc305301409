"""Holding a fitted model to what its training rows show: their range, and their total."""

import math
from dataclasses import replace

import numpy as np

from tnframe.distributions import Distribution
from tnframe.learners import Task
from tnframe.likelihoods import Likelihood, WarpedLikelihood
from tnframe.likelihoods.warped import BOUND_ROWS
from tnframe.models import Bounded, FittedModel
from tnframe.models.scale import LEAST_DOUBT
from tnframe.tables import Column, Rows
from tnframe.tables.inputs import held_like, on_host
from tnframe.tables.pieces import fold

_ROWS, _SEARCHED_ROWS = 2**14, 2**8
_TOLERANCE, _ROUNDS = 0.01, 3
_FIRST_SHIFT, _MAX_SHIFT, _STEPS = 0.01, 1.0, 8
# An end is a bound if the model expects so many rows beyond it, where there is none. That takes
# fewer for the greatest proportion or percentage than for a value that only some rows share.
_BEYOND_A_WHOLE, _BEYOND_A_TIE = 1.0, 6.0
_WHOLES = (1.0, 100.0)


def balanced(model: FittedModel, task: Task, likelihood: Likelihood) -> FittedModel:
    """The model within any bounds that the rows show, and with a level that gives their total.

    A GLM's intercept does the same. Censored rows have no total, and that of rows with a known
    noise is no better than its noisiest.
    """
    knows_more = task.functionals or task.rows.facts.keys() - {"exposure"}
    if task.classes or not likelihood.predicts_mean or knows_more:
        return model
    task = as_new_rows(task, model)
    rows = task.rows.sample(_ROWS)
    some = rows.share(0, min(_SEARCHED_ROWS / len(rows), 1))
    if isinstance(likelihood, WarpedLikelihood):
        model = _bounded(model, task, some)
    for _ in range(_ROUNDS):
        predicted = _predicted(model, task, rows)
        gap = _mean_residual(task.rows, rows, predicted)
        tolerance = _tolerance(task, rows, predicted)
        if not abs(gap) > tolerance > 0:
            break
        # A few rows show what a shift does. Under a link it multiplies, and they may be small ones.
        before = some.average(_predicted(model, task, some))
        multiplies = model.inverse_link and predicted.min() > 0
        scale = before / rows.average(predicted) if multiplies else 1
        gap = scale * (gap - math.copysign(tolerance / 2, gap))
        model = _shifted(model, task, some, before, gap, scale * tolerance / 8)
    return model


def as_new_rows(task: Task, model: FittedModel) -> Task:
    """If the model predicts for the average group, each group's rows count as one such group's."""
    if model.details()[0].group_variance is None:
        return task
    groups, weight = task.rows.group_numbers, on_host(task.rows.weight)
    totals = np.bincount(groups, weight)
    alike = held_like(task.rows.X, weight * totals.mean() / totals[groups])
    return replace(task, rows=replace(task.rows, weight=alike))


def _tolerance(task: Task, rows: Rows, predicted: np.ndarray) -> float:
    """The mean residual that is left alone. It does not depend on the target's origin.

    That is a share of the way from the mean to the nearer tail, which for an amount is about 0. A
    symmetric target may also keep its chance error: a fit that weighs rows by their noise is then
    the better estimate, and a shift would spoil the rows that have little.
    """
    target = task.target
    near, far = sorted(abs(target.quantile(level) - target.mean) for level in (0.05, 0.95))
    error = (rows.average((rows.y - predicted) ** 2) / task.rows.total_weight) ** 0.5
    lopsided = sorted(abs(target.values[[0, -1]] - target.mean))
    return _TOLERANCE * (near or far) + 2 * error * (lopsided[0] / (lopsided[1] or 1.0)) ** 2


def _mean_residual(whole: Rows, rows: Rows, predicted: np.ndarray) -> float:
    """That of the `whole` table, whose mean target corrects a sample's, as a control variate."""
    residuals, centred = rows.y - predicted, rows.y - rows.average(rows.y)
    slope = rows.average(residuals * centred) / (rows.average(centred**2) or 1.0)
    mean = fold(np.dot, math.fsum, whole.weight, whole.y) / whole.total_weight
    return rows.average(residuals) + slope * (mean - rows.average(rows.y))


def _shifted(
    model: FittedModel, task: Task, rows: Rows, before: float, gap: float, tolerance: float
) -> FittedModel:
    """By the secant method, so that the rows' mean prediction rises from `before` by `gap`."""
    best, last, amount = (abs(gap), model), (0.0, gap), math.copysign(_FIRST_SHIFT, gap)
    for _ in range(_STEPS):
        moved = model.shifted(amount)
        left = before + gap - rows.average(_predicted(moved, task, rows))
        best = min(best, (abs(left), moved), key=lambda each: each[0])
        if abs(left) < tolerance or left == last[1]:
            break
        step = left * (amount - last[0]) / (last[1] - left)
        last, amount = (amount, left), amount + float(np.clip(step, -_MAX_SHIFT, _MAX_SHIFT))
    return best[1]


def _predicted(model: FittedModel, task: Task, rows: Rows) -> np.ndarray:
    if "exposure" in rows.facts:
        return task.forecast(model, rows).prediction
    return task.predict(model, rows.X)


def _bounded(model: FittedModel, task: Task, rows: Rows) -> FittedModel:
    """With the bounds that have no pile of rows at them, and so show only in what is absent."""
    target, values = task.target, task.target.values
    mirrored = replace(target, values=-values[::-1], weights=target.weights[::-1])
    wholes = [whole for whole in _WHOLES if values[0] >= 0 and values[-1] <= whole][:1]
    lows, highs = _tied_top(mirrored), [(w, w, _BEYOND_A_WHOLE) for w in wholes] + _tied_top(target)
    if not (lows or highs):
        return model
    forecast: Distribution = task.forecast(model, rows).target
    count, (low, high) = task.total_weight, forecast.support()
    for bound, beyond, least in lows:
        low = -bound if count * rows.average(forecast.cdf(-beyond)) >= least else low
    for bound, beyond, least in highs:
        high = bound if count * rows.average(forecast.sf(beyond)) >= least else high
    return model if (low, high) == forecast.support() else Bounded(model, low, high, LEAST_DOUBT)


def _tied_top(target: Column) -> list[tuple[float, float, float]]:
    """The greatest value if rows share it, the next that rounding would give, and the evidence."""
    if len(target.values) < 3 or target.weights[-1] < BOUND_ROWS:
        return []
    before, top = target.values[-2:].tolist()
    return [(top, 2 * top - before, _BEYOND_A_TIE)]
