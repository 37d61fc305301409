"""Boosting what a model leaves over, with many small networks along ever-changing axes.

One network is smooth along most directions, and so misses local detail. Small networks that each
start at random, and see the table from another angle, add up to a kernel that is sharp in all.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any

import numpy as np

from tnframe.decompositions import CP, Network
from tnframe.distributions import Affine
from tnframe.engine import Problem, Response, State
from tnframe.learners.blending import HeldOut
from tnframe.learners.folds import Fold
from tnframe.learners.network.recipes import Recipe, gibbs_shape, sweep_cost
from tnframe.learners.network.setup import fit_encoder
from tnframe.learners.task import Task
from tnframe.learners.views import View
from tnframe.likelihoods import Gaussian
from tnframe.likelihoods.random import Key, generator
from tnframe.models import (
    Corrected,
    FittedModel,
    PosteriorModel,
    TransformedInput,
    TransformedTarget,
)
from tnframe.posteriors import Draws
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
_LARGE_GAIN, _EXTENSION = 0.05, 5  # removing this share of the error earns so many times the stages


@dataclass(frozen=True, eq=False)
class BoostingStage:
    """One network, whose values times `scale` are added, and its `values` at some rows.

    `left` has the training rows' residuals after it.
    """

    network: Network
    scale: float
    values: np.ndarray
    left: np.ndarray


@dataclass(frozen=True, eq=False)
class EarlyStop:
    """The stages `tried`, the `stages` worth keeping, and what these add at the held-out rows.

    `fitted` is what they add at the first fold's training rows.
    """

    tried: int
    stages: int
    offsets: np.ndarray
    fitted: np.ndarray | float = 0.0


@dataclass(eq=False)
class Booster:
    """Fits networks to residuals. Each reads up to ten columns, drawn in these `shares`."""

    task: Task
    shares: np.ndarray
    seed: Key
    _posed: dict[int, tuple[View, Problem]] = field(default_factory=dict)

    def cost(self, rows: int) -> float:
        """Of one stage over this many rows. Features and predictions cost about one sweep."""
        problem = self._pose(0)[1]
        sizes = [mode.size for mode in problem.modes]
        each = sweep_cost(problem.decomposition, sizes, problem.table, _ROW_SHARE * rows)
        return (_SWEEPS + 1) * each

    def report(self, stages: int) -> dict[str, Any]:
        """Its row of the leaderboard, without the scores."""
        row = {"name": "boosting", **_RECIPE.settings(), "likelihood": "gaussian", "axes": "many"}
        columns = int(np.count_nonzero(self.shares))
        return row | {"columns": columns, "weight": 0.0, "sweeps": _SWEEPS * stages}

    def stages(self, rows: Rows, X: np.ndarray, rate: float = _RATE) -> Iterator[BoostingStage]:
        """Endless stages, each fitted to what the earlier ones left of `rows.y`, and taken at X."""
        for number in count():
            (view, template), key = self._pose(number), (*self.seed, "stage", number)
            seen = replace(rows, X=view(rows.X))
            scale = float(np.sqrt(np.average(rows.y**2, weights=rows.weight))) or 1.0
            chosen = generator(*key).permutation(len(rows))[: int(np.ceil(_ROW_SHARE * len(rows)))]
            network = _descend(template.subset(seen[np.sort(chosen)].scaled(0.0, scale), number))
            model = _mean_of(template, [network], rate * scale)
            rows = replace(rows, y=rows.y - self.task.predict(model, seen.X))
            yield BoostingStage(network, rate * scale, self.task.predict(model, view(X)), rows.y)

    def stop_early(
        self,
        residuals: Sequence[Rows],
        folds: Sequence[Fold],
        held_out: HeldOut,
        mean: np.ndarray,
        most: int,
    ) -> EarlyStop:
        """Boost each fold's residuals up to `most` times, while that betters a held-out `mean`.

        A large gain earns more stages, and one of less than half its standard error is not kept.
        """
        X, pairs = self.task.rows.X, zip(residuals, folds, strict=True)
        runs = [self.stages(rows, X[fold.test]) for rows, fold in pairs]
        tried, offsets = 0, np.zeros(len(mean))
        stages, best, allowed, left = 0, offsets, most, residuals[0].y
        while tried < min(allowed, stages + (_PATIENCE if stages else len(AXES))):
            each = [next(run) for run in runs]
            tried, offsets = tried + 1, offsets + np.concatenate([stage.values for stage in each])
            if held_out.error(mean + offsets) < (1 - _MIN_GAIN) * held_out.error(mean + best):
                stages, best, left = tried, offsets, each[0].left
            if held_out.error(mean + best) < (1 - _LARGE_GAIN) * held_out.error(mean):
                allowed = _EXTENSION * most
        gains = held_out.weight * (held_out.errors(mean) - held_out.errors(mean + best))
        clear = gains.mean() > gains.std() / math.sqrt(len(gains)) / 2
        if not clear:
            return EarlyStop(tried, 0, 0 * best)
        return EarlyStop(tried, stages, best, residuals[0].y - left)

    def boosted(self, model: FittedModel, stages: int, parts: int = 1) -> Corrected:
        """The model plus this many stages on all rows, held within their range there.

        Each stage is made in `parts` shorter steps, which averages out more of its randomness.
        """
        rows, by_view = residuals_of(self.task, model, self.task.rows), defaultdict(list)
        probe = rows.X[generator(*self.seed, "limit").permutation(len(rows))[:_SUMMARY_ROWS]]
        for number, stage in enumerate(
            islice(self.stages(rows, probe, _RATE / parts), stages * parts)
        ):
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
            rng, size = generator(*seed), min(len(self.shares.nonzero()[0]), _MAX_COLUMNS)
            kept = np.sort(rng.choice(len(self.shares), size, replace=False, p=self.shares))
            view = View.along(task, kept.tolist(), AXES[number % len(AXES)], seed)
            sample = task.rows[rng.permutation(len(task.rows))[:_SUMMARY_ROWS]]
            seen = view.applied_to(task.subset(sample))
            shape = gibbs_shape(seen)
            parts = fit_encoder(seen, shape, _RECIPE.feature_map), _RECIPE.decomposition, Gaussian()
            problem = Problem(seen.rows, *parts, shape, task.backend, seed, task.resources)
            self._posed[number] = view, problem
        return self._posed[number]


def residuals_of(task: Task, model: FittedModel, rows: Rows) -> Rows:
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
