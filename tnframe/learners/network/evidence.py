"""Learning the parameters of feature maps, column by column, by the evidence.

Given all other cores, f is a Gaussian process in one column, with the kernel a·z(x)ᵀz(x′)·eᵀΓ⁻¹e′
that the penalty ‖W‖²_F implies. Its marginal likelihood judges the features z.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import optimize

from tnframe.backend import Array, backend_of, get_backend, inverse_root, row_products
from tnframe.decompositions import MULTILINEAR, Network
from tnframe.engine import Problem, State
from tnframe.engine.functions import flat_working, repeated
from tnframe.features import Encoder, FeatureMap
from tnframe.features.parameters import frozen, torch_parameters
from tnframe.learners.network.functionals import with_common_noise
from tnframe.solvers import ALS, Solver

_ROWS, _ROUNDS, _SWEEPS = 2000, 2, 16
_AMPLITUDES = np.geomspace(1e-2, 1e13, 61)  # times the largest eigenvalue of the rows' precision
_STEPS = 20  # of L-BFGS, for torch parameters


def learnt_columns(encoder: Encoder) -> list[int]:
    """The first column of each map that has something to learn."""
    learnt = (c for c, own in enumerate(encoder.maps) if own.learnable() or torch_parameters(own))
    return [column for column in learnt if column == min(encoder.group(column))]


def with_learnt_features(problem: Problem, solver: Solver) -> Problem:
    """The problem with learnt maps, or itself if there is nothing to learn.

    Short runs of ALS, on some of the rows, give the other cores.
    """
    if not (columns := learnt_columns(problem.encoder)):
        return problem
    # A sampler's chain may miss an interaction of ripples, and would then ask for smooth features.
    pilot = ALS(sweeps=_SWEEPS) if MULTILINEAR in problem.decomposition.offers() else solver
    encoder, rows = problem.encoder, problem.rows.sample(_ROWS)
    for _ in range(_ROUNDS):
        sample = replace(problem, rows=rows, encoder=encoder, row_backend=get_backend())
        state = pilot.solve(sample if encoder.of_points else with_common_noise(sample)).state
        for column in columns:
            evidence = _Evidence.of(replace(sample, encoder=encoder), state, column)
            encoder = _with_map(encoder, column, evidence.best_map())
            if not state.network.decomposition.ties(len(state.network.cores)):
                state = replace(state, network=evidence.refitted(encoder))
    return replace(problem, encoder=encoder)


def _with_map(encoder: Encoder, column: int, own: FeatureMap) -> Encoder:
    group = encoder.group(column)
    maps = tuple(own if c in group else m for c, m in enumerate(encoder.maps))
    return replace(encoder, maps=maps)


@dataclass(frozen=True, eq=False)
class _Evidence:
    """That of the first mode of a column's map. `root` whitens Γ, and `scales` the rows' noise."""

    problem: Problem
    network: Network
    column: int
    root: np.ndarray
    environment: np.ndarray
    scales: np.ndarray
    target: np.ndarray

    @classmethod
    def of(cls, problem: Problem, state: State, column: int) -> Self:
        network, rows, index = state.network, problem.rows, problem.encoder.modes_of(column)[0]
        messages = problem.messages(rows)
        f = messages.values(network)
        seen = problem.observations(rows, problem.bases(rows), f)
        working = flat_working(problem.likelihood, seen, state.noise)
        weight = working.weight * np.tile(rows.weight, problem.functions)
        scales = (weight / state.noise.variance) ** 0.5
        root = inverse_root(gamma := network.norm_matrix(index)).color(np.eye(len(gamma)))
        environment = root.T @ row_products(messages.environment(network, index))
        target = scales * (working.target - seen.f.ravel() + f)
        return cls(problem, network, column, root, environment, scales, target)

    def best_map(self) -> FeatureMap:
        """Each learnable number is sought among its values, and then between their neighbours."""
        own = frozen(self.problem.encoder.maps[self.column])
        for name, values in own.learnable().items():
            loss = partial(self._loss_at, own, name)
            best = int(np.argmin(losses := list(map(loss, values))))
            low, high = values[max(best - 1, 0)], values[min(best + 1, len(values) - 1)]
            options = {"xatol": (high - low) / (len(values) * 2)}
            found = optimize.minimize_scalar(loss, bounds=(low, high), options=options)
            setattr(own, name, float(found.x if found.fun < losses[best] else values[best]))
        return self._descended(own) if torch_parameters(own) else own

    def refitted(self, encoder: Encoder) -> Network:
        """The network with the most probable core under other features."""
        design, index = self._design(encoder), encoder.modes_of(self.column)[0]
        precision = design @ design.T + np.eye(len(design)) / self._best(design)[1]
        core = inverse_root(precision).solve(design @ self.target)
        return self.network.with_core(index, core.reshape(-1, len(self.root)) @ self.root.T)

    def _design(self, encoder: Encoder, xp: Any = None) -> Array:
        xp = xp or get_backend()
        X = xp.asarray(repeated(self.problem.rows.X, self.problem.functions))
        basis = encoder.basis(X, encoder.modes_of(self.column)[0])
        design = row_products([basis, xp.asarray(self.environment)])
        return design.reshape(len(design), encoder.terms, -1).sum(1) * xp.asarray(self.scales)

    def _loss_at(self, own: FeatureMap, name: str, value: float) -> float:
        setattr(own, name, value)
        return self._best(self._design(_with_map(self.problem.encoder, self.column, own)))[0]

    def _best(self, design: np.ndarray) -> tuple[float, float]:
        """−2 log evidence at the best amplitude a, and a."""
        design = design[(norms := (design**2).sum(1)) > 1e-16 * norms.max()]
        values, vectors = np.linalg.eigh(design @ design.T)
        values, squares = values.clip(1e-15 * values[-1]), (self.target @ design.T @ vectors) ** 2
        amplitudes = _AMPLITUDES[:, None] / values[-1]
        explained = (amplitudes * squares / (1 + amplitudes * values)).sum(1)
        losses = self._misfit(explained) + np.log1p(amplitudes * values).sum(1)
        return losses.min(), amplitudes[losses.argmin(), 0]

    def _misfit(self, explained: Array) -> Array:
        """With the noise at its best too, if it is learnt."""
        xp, total = backend_of(explained), float(self.target @ self.target)
        left = xp.clip(total - explained, 1e-13 * total + 1e-300, math.inf)
        count = self.problem.total_weight * self.problem.functions
        return count * xp.log(left) if self.problem.likelihood.learns_variance else left

    def _descended(self, own: FeatureMap) -> FeatureMap:
        """Torch parameters follow the evidence's gradient."""
        import torch

        xp, encoder = get_backend("torch"), _with_map(self.problem.encoder, self.column, own)
        amplitude = self._best(self._design(encoder))[1]
        parameters = [getattr(own, name).requires_grad_() for name in torch_parameters(own)]
        optimizer = torch.optim.LBFGS(parameters, max_iter=_STEPS, line_search_fn="strong_wolfe")

        def loss() -> Any:
            design = amplitude**0.5 * self._design(encoder, xp)
            lower = torch.linalg.cholesky(design @ design.T + xp.eye(len(design)))
            white = xp.solve_lower(lower, design @ xp.asarray(self.target))
            total = self._misfit(white @ white) + 2 * lower.diagonal().log().sum()
            optimizer.zero_grad()
            if total.requires_grad:
                total.backward()
            return total

        optimizer.step(loss)
        return frozen(own)
