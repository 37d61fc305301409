"""A network's problem, with rows for gradients and other functionals beside those of values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from tnframe.engine import Problem
from tnframe.features.functionals import FunctionalEncoder
from tnframe.learners.task import Task
from tnframe.likelihoods import Gaussian, Noise
from tnframe.likelihoods.kinds import NoiseByKind
from tnframe.tables import Column, Rows
from tnframe.tables.functionals import Terms, scaled

_EVEN_VALUES = 1000


def kinds_of(task: Task) -> list[Rows]:
    """The packed rows of each column's known gradients, and of each other functional."""
    if "gradients" not in task.rows.facts:
        return list(task.functionals)
    rows, kinds = task.rows.loaded(), []
    for orders, own in zip(np.eye(len(task.columns)), rows.facts["gradients"].T, strict=True):
        if (known := ~np.isnan(own)).any():
            packed = Terms.at(rows.X[known], orders).packed()
            kinds.append(Rows(packed, own[known], rows.weight[known]))
    return [*kinds, *task.functionals]


def counting(task: Task, kinds: list[Rows]) -> Task:
    """The task whose summaries count these rows too, so that sizes and ranges suit them."""
    columns = list(task.columns)
    for terms in (Terms.unpacked(rows.X, len(columns)) for rows in task.functionals):
        points = np.concatenate([*terms.x.swapaxes(0, 1), *terms.upper.swapaxes(0, 1)])
        own = (Column.of(x, np.full(len(x), len(terms.x) / len(x))) for x in points.T)
        columns = [Column.merge(pair) for pair in zip(columns, own, strict=True)]
        # A map that follows a column's quantiles bends at them, and has no second derivative.
        for at in np.flatnonzero((terms.orders > 1).any((0, 1))):
            low, high = columns[at].values[[0, -1]]
            even = Column.of(np.linspace(low, high, _EVEN_VALUES))
            columns[at] = replace(even, has_gaps=columns[at].has_gaps)
    total = task.total_weight + sum(rows.total_weight for rows in kinds)
    facts = {name: values for name, values in task.rows.facts.items() if name != "gradients"}
    return replace(task, rows=replace(task.rows, facts=facts), columns=columns, total_weight=total)


def features_for(task: Task, features: Any) -> Any:
    """In place of the default cosines, polynomials for the columns that an equation differentiates.

    Cosines meet an equation only roughly, so one whose right side is 0 would be solved by f = 0.
    """
    if features != "cosine" and not isinstance(features, Mapping):
        return features
    given = {} if features == "cosine" else features
    named = [each for key in given for each in (key if isinstance(key, tuple) else [key])]
    orders = [Terms.unpacked(rows.X, len(task.columns)).orders for rows in task.functionals]
    used = {at for own in orders for at in np.flatnonzero((own > 0).any((0, 1))).tolist()}
    keys = task.schema.names or range(len(task.columns))
    used -= set(map(task.schema.position, named))
    return {keys[at]: "legendre" for at in used} | dict(given) if used else features


def implied_scale(task: Task, shift: float) -> float:
    """About how far from the shift a smooth function strays, if it has the task's functionals."""
    ends, sizes = _ends(counting(task, [])), []
    for rows in (scaled(each, len(ends), shift, 1.0) for each in task.functionals):
        sizes.append(rows.average(rows.y**2) ** 0.5 / _unit(rows, ends))
    return max(sizes)


def with_kinds(problem: Problem, task: Task, kinds: list[Rows]) -> Problem:
    """Each kind is in the units that a smooth function of size 1 would give it."""
    if type(problem.likelihood) is not Gaussian or problem.rows.facts:
        raise ValueError("Gradients and functionals need likelihood='gaussian', and no noise_std.")
    values, width = problem.rows.loaded(), len(task.columns)
    kinds = [Rows(Terms.at(values.X).packed(), values.y, values.weight), *kinds]
    ends = _ends(task)
    count, X, y = max(rows.X.shape[1] for rows in kinds) // (1 + 3 * width), [], []
    for rows in kinds:
        terms, unit = Terms.unpacked(rows.X, width), _unit(rows, ends)
        X.append(replace(terms, weights=terms.weights / unit).packed(count))
        y.append(rows.y / unit)
    numbers = np.repeat(np.arange(float(len(kinds))), list(map(len, kinds)))
    weight = np.concatenate([rows.weight for rows in kinds])
    rows = Rows(np.vstack(X), np.concatenate(y), weight, facts={"kind": numbers})
    own = problem.encoder
    encoder = FunctionalEncoder(own.maps, own.medians, own.has_gaps, ends, count)
    likelihood = NoiseByKind(len(kinds), problem.likelihood.noise_variance)
    return replace(problem, rows=rows, encoder=encoder, likelihood=likelihood)


def with_common_noise(problem: Problem) -> Problem:
    """The problem in which all kinds of row have one noise, from whose solution to start.

    From a cold start, a constant meets a kind that is nearly zero, and the rest pass for noise.
    """
    common = replace(problem.rows, facts={"kind": np.zeros(len(problem.rows))})
    return replace(problem, rows=common, likelihood=clone(problem.likelihood).set_params(kinds=1))


def noise_of_values(problem: Problem, noise: Noise) -> Noise:
    """The noise of the rows that are values, which new rows have."""
    if not isinstance(problem.likelihood, NoiseByKind):
        return noise
    return Noise(float(noise.variance * problem.likelihood.shares(noise)[0]))


def _ends(task: Task) -> np.ndarray:
    return np.array([own.values[[0, -1]] if len(own.values) else [0, 0] for own in task.columns])


def _unit(rows: Rows, ends: np.ndarray) -> float:
    """Their size for a function that varies by 1, and turns about once over a column's range."""
    widths = np.where(np.ptp(ends, 1), np.ptp(ends, 1), 1.0) / np.pi
    return rows.average((Terms.unpacked(rows.X, len(ends)).sizes(widths) ** 2).sum(1)) ** 0.5 or 1.0
