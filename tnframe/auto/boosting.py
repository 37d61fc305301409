"""Boosting what a blend leaves over, with many small networks along ever-changing axes.

One network is smooth along most directions, and so misses local detail. Small networks that each
start at random, and see the table from another angle, add up to a kernel that is sharp in all.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any, Self

import numpy as np

from tnframe.auto.recipes import Recipe
from tnframe.auto.table import Table
from tnframe.auto.views import View
from tnframe.backend import Array, Backend, backend_of
from tnframe.decompositions import CP, Network
from tnframe.engine import Problem, Response, Rows, Run, State
from tnframe.likelihoods.random import Key, generator
from tnframe.model import Model
from tnframe.records import record
from tnframe.solvers import Solution
from tnframe.solvers.neutral import decay, initial_state, neutral_core
from tnframe.solvers.priors import CorePrior, update_core
from tnframe.uncertainty import Predictor

_RECIPE = Recipe("boosting", CP(16), 8, warp=0.9, padding=0.05, axes="many")
AXES = ("columns", "ica", "mixed", "columns", "whitened", "pca")
_VIEWS = 3 * len(AXES)
_MAX_COLUMNS = 10
_SUMMARY_ROWS = 8000
_SWEEPS = 3
_ROW_SHARE = 0.6  # of the rows, drawn afresh for each network
_RATE = 0.2
_SPREAD = 4.0  # a core's prior variance, and how much further from neutral it starts than usual


@record("correction")
@dataclass(frozen=True, eq=False)
class Correction:
    """The sum of the `models`' means, each at its view, held within ± `limit`."""

    models: tuple[Model, ...]
    views: tuple[View, ...]
    limit: float

    def on(self, backend: Backend) -> Self:
        """The same correction on another backend."""
        return replace(self, models=tuple(model.on(backend) for model in self.models))

    def __call__(self, X: Array, threads: int = 1) -> Array:
        pairs = zip(self.models, self.views, strict=True)
        total = sum(model.mean(view(X), threads) for model, view in pairs)
        return backend_of(X).clip(total, -self.limit, self.limit)


@dataclass(eq=False)
class Booster:
    """Fits networks to residuals. Each reads up to ten columns, drawn in these `shares`."""

    table: Table
    shares: np.ndarray
    seed: Key
    _posed: dict[int, tuple[View, Problem]] = field(default_factory=dict)

    def work(self, rows: int) -> float:
        """Of one stage over this many rows. Features and predictions cost about one sweep."""
        problem = self._pose(0)[1]
        sizes = [mode.size for mode in problem.modes]
        return (_SWEEPS + 1) * _RECIPE.work(_ROW_SHARE * rows, sizes, problem.table)

    def report(self, stages: int) -> dict[str, Any]:
        """Its row of the leaderboard, without the scores."""
        return _RECIPE.report(int(np.count_nonzero(self.shares))) | {"sweeps": _SWEEPS * stages}

    def stages(self, rows: Rows, X: np.ndarray) -> Iterator[tuple[Model, np.ndarray]]:
        """Endless models, each of what the earlier ones left of `rows.y`, with their means at X."""
        for stage in count():
            (view, template), key = self._pose(stage), (*self.seed, "stage", stage)
            seen = replace(rows, X=view(rows.X))
            scale = float(np.sqrt(np.average(rows.y**2, weights=rows.weight))) or 1.0
            chosen = generator(*key).permutation(len(rows))[: int(np.ceil(_ROW_SHARE * len(rows)))]
            problem = template.subset(seen[np.sort(chosen)].scaled(0.0, scale), stage)
            model = _model(problem, [_descend(problem)], _RATE * scale)
            rows = replace(rows, y=rows.y - self.table.mean(model, seen.X))
            yield model, self.table.mean(model, view(X))

    def correction(self, rows: Rows, stages: int) -> Correction:
        """This many stages, with those of one view stacked into one model."""
        models, total = defaultdict(list), np.zeros(len(rows[:_SUMMARY_ROWS]))
        probe = rows.X[generator(*self.seed, "limit").permutation(len(rows))[: len(total)]]
        for stage, (model, mean) in enumerate(islice(self.stages(rows, probe), stages)):
            models[stage % _VIEWS].append(model)
            total += mean
        views, problems = zip(*map(self._pose, models), strict=True)
        return Correction(
            tuple(map(_sum, problems, models.values())), views, abs(total).max().item()
        )

    def _pose(self, stage: int) -> tuple[View, Problem]:
        number, table = stage % _VIEWS, self.table
        if number not in self._posed:
            seed = (*self.seed, "view", number)
            rng, size = generator(*seed), min(len(self.shares.nonzero()[0]), _MAX_COLUMNS)
            kept = np.sort(rng.choice(len(self.shares), size, replace=False, p=self.shares))
            view = table.view(kept.tolist(), AXES[number % len(AXES)], seed)
            sample = table.rows[rng.permutation(len(table.rows))[:_SUMMARY_ROWS]]
            self._posed[number] = view, table.problem(_RECIPE, view, sample, seed)
        return self._posed[number]


def _descend(problem: Problem) -> Network:
    """A few sweeps towards the most probable network, from a start with strong interactions."""
    xp, start = problem.backend, initial_state(problem)
    network, priors = start.network, []
    for index, mode in enumerate(problem.modes):
        core = network.cores[index]
        neutral = xp.asarray(neutral_core(problem.decomposition, mode, core.shape[1:]))
        network = network.with_core(index, neutral + _SPREAD * (core - neutral))
        priors.append(CorePrior.independent(neutral, _SPREAD * decay(mode.roughness, 4, 1)))
    priors.append(CorePrior.independent(0 * network.head, 1.0))
    response = Response(State(network, start.noise))
    for index in list(reversed(range(len(priors)))) * _SWEEPS:
        sums = problem.core_sums(network, index, response)
        network = network.with_core(index, update_core(network.cores[index], sums, priors[index]))
    return network


def _model(problem: Problem, networks: Sequence[Network], scale: float) -> Model:
    """The model whose mean is `scale` times the networks' mean."""
    states = tuple(State(network, problem.likelihood.start()) for network in networks)
    run = Run(states[-1:], np.zeros((1, 0)), sampled=False, converged=True)
    predictor = Predictor.of(Solution(states, (), run), has_spread=False)
    slopes = np.zeros(len(problem.encoder.maps))
    model = Model(problem.encoder, problem.likelihood, predictor, 0.0, scale, slopes)
    return model.on(problem.backend)


def _sum(problem: Problem, models: Sequence[Model]) -> Model:
    scale, networks = models[0].scale, []
    for model in models:
        network = model.predictor.run.ends[0].network
        networks.append(network.with_core(network.n_modes, network.head * (model.scale / scale)))
    return _model(problem, networks, scale * len(models))
