"""The search: race the candidates, weigh the survivors on held-out rows, and finish on all rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from tnframe.auto.blend import Blend
from tnframe.auto.boosting import Booster
from tnframe.auto.candidate import ALL_ROWS, Candidate, judge
from tnframe.auto.folds import SMALL_ROWS, Fold, make_folds
from tnframe.auto.pooling import HeldOut, Opinions, Pool
from tnframe.auto.race import Race
from tnframe.auto.table import Table
from tnframe.auto.trial import Trial, try_boosting
from tnframe.engine import Rows
from tnframe.likelihoods.random import Key, generator
from tnframe.solvers import Gibbs

DEFAULT_FITS = 5.0
DEFAULT_WORK = 280.0
# The budget's shares for the race, the folds, and at most the trial of boosting.
_RACE, _FOLDS, _TRIAL = 0.2, 0.27, 0.13
_MIN_SWEEPS = 8
_MIN_WEIGHT, _MIN_NOISE_WEIGHT = 0.04, 0.25
_CHECKED_ROWS = 6000
_MEMBER_SWEEPS = 150  # a network is affordable if the budget pays for this many of its sweeps


def find_blend(table: Table, budget: float | None, splitter: Any, seed: Key) -> Blend:
    """The blend for one output. `budget` is in default single fits, or None for the rule."""
    if splitter is None and table.rows.groups is None and table.rows.total_weight <= SMALL_ROWS:
        table = replace(table, rows=table.rows.canonical())
    rows = table.rows
    folds = make_folds(rows, splitter, generator(*seed, "folds"))
    race = Race(table, folds[0], seed)
    pilot = race.default(range(len(table.columns)))
    pilot, relevance = race.screen(pilot, _RACE * _work(pilot, budget))
    work, booster = _work(pilot, budget), Booster(table, relevance, (*seed, "boost"))
    race.run(pilot, _RACE * work, work / _MEMBER_SWEEPS)

    survivors = race.survivors(2 * work / _MEMBER_SWEEPS)
    members, held_out, opinions = _cross_validated(*survivors, folds, _FOLDS * work)
    weights = held_out.weigh(opinions)
    trial = Trial(0, 0, np.zeros(1))
    if not table.classes:
        residuals = [_residuals(members, weights, n, rows[f.train]) for n, f in enumerate(folds)]
        typical, mean = held_out.without_outliers(opinions), weights @ opinions.means
        trial = try_boosting(booster, residuals, folds, typical, mean, _TRIAL * work)
    opinions = replace(opinions, means=opinions.means + trial.offsets)
    pool = held_out.pool(opinions, weights)
    board = [candidate.report for candidate in race.tried]
    if trial.tried:
        stage = "correction" if trial.stages else "dropped"
        scores = {"stage": stage, **held_out.scores(pool(opinions))}
        board.append(booster.report(trial.stages or trial.tried) | scores)
    skill = held_out.without_outliers(opinions).skill(pool(opinions).mean)

    boosting = trial.tried * sum(booster.work(len(fold.train)) for fold in folds)
    boosting += trial.stages * booster.work(len(rows))
    pool = _finish(members, pool, (1 - _RACE - _FOLDS) * work - boosting, seed)
    correction = None
    if trial.stages:
        correction = booster.correction(_residuals(members, weights, ALL_ROWS, rows), trial.stages)
    order = np.argsort(-weights, kind="stable")
    models, views = zip(
        *((members[n].models[ALL_ROWS], members[n].view) for n in order), strict=True
    )
    pool = replace(pool, weights=weights[order], noise_weights=pool.noise_weights[order])
    return Blend(models, views, pool, correction, tuple(board), skill).on(table.backend)


def _work(default: Candidate, budget: float | None) -> float:
    rows = default.table.rows
    one_fit = default.work(len(rows)) * math.prod(Gibbs().length(rows.total_weight))
    return (budget or min(DEFAULT_FITS, max(DEFAULT_WORK / one_fit, 1.0))) * one_fit


def _cross_validated(
    members: Sequence[Candidate], weights: np.ndarray, folds: Sequence[Fold], work: float
) -> tuple[list[Candidate], HeldOut, Opinions]:
    """Run a chain of each member on each fold, and keep the members that then still count."""
    for member, share in zip(members, _shares(weights), strict=True):
        sweeps = _affordable(work * share, sum(member.work(len(fold.train)) for fold in folds))
        for number, fold in enumerate(folds):
            member.advance(number, fold.train, sweeps)
    held_out, opinions = judge(members, folds)
    weights = held_out.weigh(opinions)
    kept = weights >= _MIN_WEIGHT
    if not held_out.classes:
        kept |= held_out.pool(opinions, weights).noise_weights >= _MIN_NOISE_WEIGHT
    finalists = list(compress(members, kept))
    for member in finalists:
        member.report["stage"] = "finalist"
    opinions = Opinions(opinions.means[kept], opinions.variances[kept], opinions.noises[kept])
    return finalists, held_out, opinions


def _finish(members: Sequence[Candidate], pool: Pool, work: float, seed: Key) -> Pool:
    """Continue the members on all rows. Returns the pool, widened if they grew too sure."""
    table = members[0].table
    for member, weight, share in zip(members, pool.weights, _shares(pool.weights), strict=True):
        member.finish(_affordable(work * share, len(member.models) * member.work(len(table.rows))))
        member.report["weight"] = float(weight)
    if table.classes:
        return pool
    checked = generator(*seed, "check").permutation(len(table.rows))[:_CHECKED_ROWS]
    opinions = Opinions.of([member.forecast({ALL_ROWS: checked}) for member in members])
    return table.held_out(checked).widened(pool, opinions)


def _residuals(members: Sequence[Candidate], weights: np.ndarray, fold: int, rows: Rows) -> Rows:
    return replace(rows, y=rows.y - weights @ [member.mean(fold, rows.X) for member in members])


def _shares(weights: np.ndarray) -> np.ndarray:
    """Of the work: mostly by weight, with enough left for a member that only gives the noise."""
    return 0.7 * weights / weights.sum() + 0.3 / len(weights)


def _affordable(work: float, per_sweep: float) -> int:
    return max(int(work / per_sweep), _MIN_SWEEPS)
