"""Boosting what a model leaves over, with many small networks along ever-changing axes.

One network is smooth along most directions, and so misses local detail. Small networks that each
start at random, and see the table from another angle, add up to a kernel that is sharp in all.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any

import numpy as np

from tnframe.decompositions import CP, Network
from tnframe.distributions import Affine
from tnframe.engine import Problem, Response, State
from tnframe.learners.base import Candidate, Learner
from tnframe.learners.folds import make_folds
from tnframe.learners.network.recipes import Recipe, gibbs_shape
from tnframe.learners.network.setup import fit_encoder
from tnframe.learners.task import Task
from tnframe.learners.views import View
from tnframe.likelihoods import Gaussian, Likelihood
from tnframe.likelihoods.random import Key, generator
from tnframe.models import (
    Corrected,
    FittedModel,
    PosteriorModel,
    TransformedInput,
    TransformedTarget,
)
from tnframe.part import IncompatibleParts, check_number
from tnframe.posteriors import Draws
from tnframe.registry import resolve
from tnframe.solvers.neutral import decay, initial_state, neutral_core
from tnframe.solvers.priors import CorePrior
from tnframe.solvers.sweeps import sweep_to_modes
from tnframe.tables import Rows

_RECIPE = Recipe("boosting", CP(16), 8, warp=0.9, padding=0.05)
AXES = ("columns", "ica", "mixed", "columns", "whitened", "pca")
_VIEWS = 3 * len(AXES)
_MAX_COLUMNS = 10
_SUMMARY_ROWS = 8000
_SWEEPS = 5
_ROW_SHARE = 0.6  # of the rows, drawn afresh for each network
_RATE = 0.2
_PRIOR_SCALE = 8.0  # of a core's prior variance, and of its first distance from neutral
_PATIENCE = 2 * len(AXES)
_MIN_GAIN = 1e-3  # the share of the error that counts as progress


@dataclass(eq=False, repr=False)
class Boosted(Learner):
    """Another learner's model, plus small networks boosted on its residuals. For numbers.

    Held-out rows choose the number of networks. The intervals keep the width that the other learner
    gave them. The Auto estimators try it only when asked to.

    Parameters
    ----------
    base : str or Learner, default "network"
    max_stages : int, default 100
        The most networks to add.
    """

    base: Any = "network"
    max_stages: int = 100

    def check_settings(self) -> None:
        check_number(self, "max_stages", integer=True)

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        if not task.scales(likelihood):
            raise IncompatibleParts(
                "Boosting fits residuals, so it needs numbers with additive noise."
            )
        base, task = resolve("learner", self.base), replace(task, starts=())
        rows, fold = task.rows, make_folds(task.rows, None, task.rng("folds"))[0]
        first = base.fit(task.subset(rows[fold.train], "trial"), likelihood)
        booster = Booster(task, (*task.seed, "boost"))
        seen, held_out = (_residuals(task, first, rows[own]) for own in (fold.train, fold.test))
        stages = booster.count_stages(seen, held_out, self.max_stages)
        model = base.fit(task, likelihood)
        return booster.boosted(model, stages) if stages else model

    def cost(self, task: Task, rows: int) -> float:
        return 5 + 3e-4 * rows * len(task.columns)

    def candidates(self, task: Task, max_cost: float) -> Iterable[Candidate]:
        return ()


@dataclass(frozen=True, eq=False)
class BoostingStage:
    """One network, whose values times `scale` are added, and its `values` at some rows."""

    network: Network
    scale: float
    values: np.ndarray


@dataclass(eq=False)
class Booster:
    """Fits networks to residuals. Each reads up to ten random columns."""

    task: Task
    seed: Key
    _posed: dict[int, tuple[View, Problem]] = field(default_factory=dict)

    def stages(self, rows: Rows, X: np.ndarray) -> Iterator[BoostingStage]:
        """Endless stages, each fitted to what the earlier ones left of `rows.y`, and taken at X."""
        for number in count():
            (view, template), key = self._pose(number), (*self.seed, "stage", number)
            seen = replace(rows, X=view(rows.X))
            scale = float(np.sqrt(np.average(rows.y**2, weights=rows.weight))) or 1.0
            chosen = generator(*key).permutation(len(rows))[: int(np.ceil(_ROW_SHARE * len(rows)))]
            network = _descend(template.subset(seen[np.sort(chosen)].scaled(0.0, scale), number))
            model = _mean_of(template, [network], _RATE * scale)
            rows = replace(rows, y=rows.y - self.task.predict(model, seen.X))
            yield BoostingStage(network, _RATE * scale, self.task.predict(model, view(X)))

    def count_stages(self, residuals: Rows, held_out: Rows, most: int) -> int:
        """How many best predict `held_out` residuals: none if that gains under half its error."""
        left = best = held_out.y
        stages = 0
        for tried, stage in enumerate(islice(self.stages(residuals, held_out.X), most), 1):
            left = left - stage.values
            if held_out.average(left**2) < (1 - _MIN_GAIN) * held_out.average(best**2):
                stages, best = tried, left
            if tried >= stages + (_PATIENCE if stages else len(AXES)):
                break
        gains = held_out.weight * (held_out.y**2 - best**2)
        return stages if gains.mean() > gains.std() / math.sqrt(len(gains)) / 2 else 0

    def boosted(self, model: FittedModel, stages: int) -> Corrected:
        """The model plus this many stages on all rows, held within their range there."""
        rows, by_view = _residuals(self.task, model, self.task.rows), defaultdict(list)
        probe = rows.X[generator(*self.seed, "limit").permutation(len(rows))[:_SUMMARY_ROWS]]
        for number, stage in enumerate(islice(self.stages(rows, probe), stages)):
            by_view[number % _VIEWS].append(stage)
        total = sum(stage.values for each in by_view.values() for stage in each)
        terms = tuple(self._stacked(number, each) for number, each in by_view.items())
        return Corrected(model, terms, float(np.abs(total).max()))

    def _stacked(self, number: int, stages: Sequence[BoostingStage]) -> FittedModel:
        """The stages of one view as one model, which computes their features once."""
        (view, problem), scale = self._pose(number), stages[0].scale
        networks = [s.network.with_core(-1, s.network.head * (s.scale / scale)) for s in stages]
        return TransformedInput(_mean_of(problem, networks, scale * len(stages)), view)

    def _pose(self, stage: int) -> tuple[View, Problem]:
        number, task = stage % _VIEWS, self.task
        if number not in self._posed:
            seed = (*self.seed, "view", number)
            rng = generator(*seed)
            kept = np.sort(rng.permutation(len(task.columns))[:_MAX_COLUMNS])
            view = View.along(task, kept.tolist(), AXES[number % len(AXES)], seed)
            sample = task.rows[rng.permutation(len(task.rows))[:_SUMMARY_ROWS]]
            seen = view.applied_to(task.subset(sample))
            shape = gibbs_shape(seen)
            parts = fit_encoder(seen, shape, _RECIPE.feature_map), _RECIPE.decomposition, Gaussian()
            problem = Problem(seen.rows, *parts, shape, task.backend, seed, task.resources)
            self._posed[number] = view, problem
        return self._posed[number]


def _residuals(task: Task, model: FittedModel, rows: Rows) -> Rows:
    """The rows, with what the model leaves of their targets."""
    return replace(rows, y=rows.y - task.predict(model, rows.X))


def _descend(problem: Problem) -> Network:
    """A few sweeps towards the most probable network, from a start with strong interactions."""
    xp, start = problem.backend, initial_state(problem)
    network, priors = start.network, []
    for index, mode in enumerate(problem.modes):
        core = network.cores[index]
        neutral = xp.asarray(neutral_core(problem.decomposition, mode, core.shape[1:]))
        network = network.with_core(index, neutral + _PRIOR_SCALE * (core - neutral))
        priors.append(CorePrior.independent(neutral, _PRIOR_SCALE * decay(mode.roughness, 4, 1)))
    priors.append(CorePrior.independent(0 * network.head, 1.0))
    order = list(reversed(range(len(priors)))) * _SWEEPS
    return sweep_to_modes(problem, Response(State(network, start.noise)), order, priors)


def _mean_of(problem: Problem, networks: Sequence[Network], scale: float) -> FittedModel:
    """The model that predicts `scale` times the networks' mean."""
    likelihood, slopes = problem.likelihood, problem.backend.zeros(len(problem.encoder.maps))
    parts = problem.encoder, Draws.of(networks), likelihood, (likelihood.start(),), slopes
    return TransformedTarget(PosteriorModel(*parts), Affine(0.0, scale))
