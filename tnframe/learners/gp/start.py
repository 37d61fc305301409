"""Where kernel learning starts: held-out rows, a pre-trained network, and its further outputs."""

import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone

from tnframe.backend import to_numpy
from tnframe.decompositions import Decomposition, Network
from tnframe.engine import Problem
from tnframe.likelihoods.random import generator
from tnframe.part import TableShape
from tnframe.solvers.als import sweep
from tnframe.solvers.neutral import initial_state
from tnframe.tables import Rows

_REGULARIZATIONS = np.geomspace(1e-2, 1e-14, 25)
_OVERFITTED = 1.2
_PROBE_ROWS = 2048
_MAX_CORE_SIZE, _MAX_RANK = 1200, 32


def hold_out(problem: Problem, validation: Any) -> tuple[Rows, Rows | None]:
    """The rows to train on, and those that judge the training. A warm start gets the same split."""
    rows = problem.rows
    if hasattr(validation, "get_n_splits"):
        *_, (train, held_out) = validation.split(rows.X, rows.y, rows.groups)
        return rows[train].canonical(), rows[held_out].canonical()
    if not (validation is None or (isinstance(validation, Real) and 0 <= float(validation) < 1)):
        raise ValueError(
            "validation must be a share of the rows under 1, such as 0.15, a scikit-learn "
            f"splitter, or None; got {validation!r}."
        )
    if rows.groups is None:
        # Merged first, so that the copies of a row all fall on one side.
        rows = rows.canonical()
    labels = np.arange(len(rows)) if rows.groups is None else rows.groups
    distinct, label_of = np.unique(labels, return_inverse=True)
    order = generator(problem.seed[0], "validation").permutation(len(distinct))
    held = order[label_of] < math.floor(float(validation or 0) * len(distinct))
    return rows[~held], rows[held] if held.any() else None


def descend_regularization(problem: Problem, held_out: Rows | None) -> tuple[Network, float]:
    """ALS with a λ that falls every sweep, stopped at the least held-out error, and that error.

    With no rows held out, λ stops at 1e-4.
    """
    state = initial_state(problem)
    path = _REGULARIZATIONS if held_out else np.maximum(_REGULARIZATIONS[:10], 1e-4)
    bases = problem.bases(held_out) if held_out else []
    best, least = state.network, math.inf
    with problem.progress(len(path), "ALS") as tick:
        for regularization in path.tolist():
            state = sweep(problem, state, regularization)
            tick()
            error = 0.0
            if held_out:
                error = held_out.weight @ (held_out.y - to_numpy(state.network.predict(bases))) ** 2
            if error <= least:
                best, least = state.network, error
            elif error > _OVERFITTED * least:
                break
    return best, least


def higher_ranks(problem: Problem) -> Iterator[tuple[Decomposition, TableShape]]:
    """Networks that trade basis functions for rank, each with about half those of the last.

    Their cores may be as large as the problem's own, or as the table's budget allows.
    """
    shape, count = problem.table, len(problem.modes) + 1
    limit = max(*map(math.prod, problem.core_shapes), min(shape.budget, _MAX_CORE_SIZE))
    while (smaller := replace(shape, budget=shape.size**2 / 4)).size < shape.size:
        shape = smaller
        ranked = (clone(problem.decomposition).set_params(rank=r) for r in range(_MAX_RANK, 0, -1))
        for each in ranked:
            if shape.size * max(map(math.prod, each.bond_shapes(count, shape))) <= limit:
                yield each, shape
                break


def with_latents(problem: Problem, network: Network, count: int, orthogonalize: bool) -> Network:
    """A network of `count` outputs: the given function, then random ones of unit variance.

    Copies of the first output would get equal gradients, and stay copies.
    """
    if orthogonalize:
        network = network.shifted(0, network.n_modes)
    if count == 1:
        return network
    xp, rng = problem.backend, problem.rng("latents")
    *cores, head = _regrown(problem, network, rng)
    head = np.concatenate([head, rng.standard_normal((count - 1, *head.shape[1:]))])
    network = replace(network, cores=(*cores, head)).on(xp)
    probe = problem.rows[:: math.ceil(len(problem.rows) / _PROBE_ROWS)]
    others = to_numpy(network.outputs(problem.bases(probe)))[1:]
    # The second term is for outputs that are constant but for rounding.
    stds = np.r_[1.0, others.std(1) + 1e-3 * abs(others).max(1)]
    network = network.with_core(-1, xp.asarray((head.T / np.where(stds, stds, 1.0)).T))
    return network.shifted(0, network.n_modes) if orthogonalize else network


def _regrown(problem: Problem, network: Network, rng: np.random.Generator) -> list[np.ndarray]:
    """The same function at the full ranks, which a solver may have capped to suit one output.

    New entries of the last mode's core are random. They only meet the zeros of its neighbours.
    A rank that a solver has raised stays.
    """
    cores = []
    for index, (core, shape) in enumerate(zip(network.cores, problem.core_shapes, strict=True)):
        old = to_numpy(core)
        std = math.sqrt((old**2).mean()) * (index == network.n_modes - 1)
        grown = std * rng.standard_normal(np.maximum(shape, old.shape))
        grown[tuple(map(slice, old.shape))] = old
        cores.append(grown)
    return cores
