"""Candidates enter one by one, and stay while their pool is the better for them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tnframe.auto.pool import Pool
from tnframe.auto.trial import Trial
from tnframe.fitting.diagnose import log_densities
from tnframe.fitting.target import Scales
from tnframe.learners.base import Candidate, Learner
from tnframe.learners.folds import Fold
from tnframe.learners.task import Task
from tnframe.learners.views import View, rotatable

SWEEPS = (12, 80)
"""The fewest and the most of a fit to a fold."""
_FIRST_ROWS = 6000
_GLANCE = 300  # a first fit costs at most as much as so many sweeps of the first candidate
# A member must cut the pool's error by this share for each doubling of its cost beyond the first
# candidate's, and have this weight.
_PRICE, _LEAST_WEIGHT = 0.01, 0.08
# Where under this share of the variance is left, long chains gain much. Dear candidates then get
# a longer first fit and a lower price, by up to this factor.
_LITTLE_LEFT, _MOST_PROMISE = 0.3, 4.0
_DEAREST = 50  # the most that a candidate's sweep should cost, in the first one's
_PATIENCE = 2  # a learner is given up when so many more of its candidates have gone than stayed
_SHUFFLED_ROWS, _IDLE_SHARE = 400, 1 / 3

Offer = Callable[[Task, float], Iterable[Candidate]]
"""One learner's `candidates`."""


@dataclass(eq=False)
class Race:
    """`work` is the most to spend, as in `Learner.cost`. `anchored` keeps the first trial."""

    scales: Scales
    folds: Sequence[Fold]
    kind: type[Pool]
    work: float
    anchored: bool
    tried: list[Trial] = field(default_factory=list)
    members: list[Trial] = field(default_factory=list)
    spent: float = 0.0
    promise: float = 1.0

    def __post_init__(self) -> None:
        self.task, fold = self.scales.task, self.folds[0]
        train = np.sort(self.task.rng("race").permutation(fold.train)[:_FIRST_ROWS])
        self._first = Fold(train, fold.test)
        self._held_out = self.task.rows[fold.test]

    def enter(self, learner: Learner, offer: Offer) -> None:
        """Try a learner's candidates on some of the first fold's rows, while they earn a place."""
        task, credit = self.task, _PATIENCE - 1
        useful = self._useful_columns() if learner.minds_noise_columns and self.tried else None
        columns = useful or range(len(task.columns))
        kept = [at for at in columns if len(task.schema.levels[at]) <= learner.max_categories]
        most = _DEAREST * self.tried[0].cost(len(task.rows)) if self.tried else math.inf
        for candidate in offer(View(tuple(kept)).applied_to(task), most) if kept else ():
            if candidate.axes != "columns" and not rotatable(task, kept):
                continue
            trial = Trial.of(self.scales, candidate, kept, len(self.tried))
            self.tried.append(trial)
            self._try(trial)
            self.members = self._survivors([*self.members, trial], True)
            left = 1 - (self._pool(self.members).skill() or 0.0)
            self.promise = min(max(_LITTLE_LEFT / (left or 1.0), 1.0), _MOST_PROMISE)
            credit = _PATIENCE if trial in self.members else credit - 1
            if not credit or self.spent > self.work / 3:
                return

    def _try(self, trial: Trial) -> None:
        """A dear candidate starts short, and its length doubles while the pool gives it weight."""
        count, allowed = len(self._first.train), self._glance(self._first, self.promise)
        while True:
            self._advance(trial, 0, self._first, self._sweeps(trial, self._first, allowed))
            self._judge([trial], self.folds[:1])
            if trial.report["sweeps"] >= self._sweeps(trial, self._first, self.work / 10):
                return
            if self._pool([*self.members, trial]).weights[-1] < 2 * _LEAST_WEIGHT:
                return
            allowed = trial.report["sweeps"] * trial.cost(count)

    def cross_validate(self) -> Pool:
        """Fit the members to every fold, and give the pool of those that stay."""
        for trial in self.members:
            sweeps, first = trial.report["sweeps"], self.folds[0]
            if len(first.train) > _FIRST_ROWS:
                self._advance(trial, 0, first, self._sweeps(trial, first, self._glance(first, 0.2)))
            for number, fold in enumerate(self.folds[1:], 1):
                self._advance(trial, number, fold, sweeps)
        self._held_out = self.task.rows[np.concatenate([fold.test for fold in self.folds])]
        self._judge(self.members, self.folds)
        self.members = self._survivors(self.members, self.anchored)
        return self._pool(self.members)

    def _survivors(self, members: list[Trial], anchored: bool) -> list[Trial]:
        """The one rule: while a member does not pay its price, the one that pays least goes."""
        while len(members) > 1:
            pool = self._pool(members)
            gains = [pool.gain(number) - self._price(own) for number, own in enumerate(members)]
            margins = np.minimum(gains, pool.weights - _LEAST_WEIGHT)
            # The first candidate also stays if it alone has the noise's shape.
            likeliest = min(members, key=lambda each: each.report["log loss"])
            if members[0] is self.tried[0] and (anchored or likeliest is members[0]):
                margins[0] = math.inf
            if min(margins) >= 0:
                break
            members = [own for n, own in enumerate(members) if n != np.argmin(margins)]
        return members

    def _price(self, trial: Trial) -> float:
        own, first = (
            each.cost(len(self.task.rows)) / (1 if each.candidate.learner.iterates else SWEEPS[1])
            for each in (trial, self.tried[0])
        )
        return _PRICE / self.promise * math.log2(max(own / first, 0.5))

    def _pool(self, members: Sequence[Trial]) -> Pool:
        return self.kind(self._held_out, [member.held_out for member in members])

    def _glance(self, fold: Fold, factor: float) -> float:
        return min(factor * _GLANCE * self.tried[0].cost(len(fold.train)), self.work / 10)

    def _sweeps(self, trial: Trial, fold: Fold, allowed: float) -> int:
        affordable = np.clip(allowed / trial.cost(len(fold.train)), *SWEEPS)
        return int(affordable) if trial.candidate.learner.iterates else 1

    def _advance(self, trial: Trial, number: int, fold: Fold, sweeps: int) -> None:
        trial.advance(number, fold, sweeps)
        self.spent += sweeps * trial.cost(len(fold.train))

    def _judge(self, trials: Sequence[Trial], folds: Sequence[Fold]) -> None:
        for trial in trials:
            trial.held_out, rows = trial.forecast(folds), self._held_out
            logs = log_densities(trial.held_out.target, rows, bool(self.task.classes))
            trial.report["error"] = self._pool([trial]).least_error()
            trial.report["log loss"] = -rows.average(logs)

    def _useful_columns(self) -> list[int] | None:
        """Those whose shuffling hurts the heaviest member, if that leaves out a good share."""
        trial = self.members[self._pool(self.members).weights.argmax()]
        rows = self._held_out[:: math.ceil(len(self._held_out) / _SHUFFLED_ROWS)]
        order, losses = self.task.rng("shuffle").permutation(len(rows)), []
        for at in range(-1, rows.X.shape[1]):
            X = np.where(np.arange(rows.X.shape[1]) == at, rows.X[order], rows.X)
            losses.append(self.kind(rows, [trial.at(replace(rows, X=X))]).losses()(np.ones(1)))
        rises = rows.weight * (np.array(losses[1:]) - losses[0])
        kept = np.flatnonzero(rises.mean(1) > rises.std(1) / math.sqrt(len(rows))).tolist()
        return kept if len(kept) <= (1 - _IDLE_SHARE) * len(rises) else None
