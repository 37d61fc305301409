"""The trained network's own uncertainty: a Laplace approximation in its cores.

With J the derivative of the GP's mean by some cores, their covariance is (JᵀWJ / σ² + I / ρ)⁻¹.
Each core's ρ is the mean square of its entries, so a priori it is as uncertain as it is large.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tnframe.backend import Array, inverse_root, to_numpy
from tnframe.engine import Problem
from tnframe.learners.gp.posterior import LatentGP
from tnframe.tables import Rows

_DRAWS = 200
# Neighbouring cores share a covariance up to this size. Groups are taken as independent.
_MAX_GROUP_SIZE = 1500
_TILE_ROWS = 1024


def with_uncertain_network(process: LatentGP, problem: Problem, noise_variance: float) -> LatentGP:
    """The process with `core_steps` that are drawn from that covariance, given the rows."""
    xp, rng, cores = problem.backend, problem.rng("core steps"), process.network.cores[:-1]
    sizes = [math.prod(core.shape) for core in cores]
    groups = _groups(sizes)
    grams: list[Array] = [0.0] * len(groups)
    for rows in _tiles(problem.rows):
        each, root = process.derivatives(problem.bases(rows)), xp.asarray(rows.weight**0.5)
        for number, group in enumerate(groups):
            design = xp.concatenate([next(each) for _ in group]) * root
            grams[number] += design @ design.T
    steps = []
    for group, gram in zip(groups, grams, strict=True):
        counts = [sizes[index] for index in group]
        prior = np.repeat([1 / (float((cores[i] ** 2).mean()) or 1.0) for i in group], counts)
        # Without noise, rounding in the Gram matrix would outweigh the prior.
        precision = gram / noise_variance
        precision = precision + xp.diag(xp.asarray(prior) + 1e-12 * precision.diagonal())
        scores = xp.asarray(rng.standard_normal((len(prior), _DRAWS)) / math.sqrt(_DRAWS))
        drawn, ends = inverse_root(precision).color(scores).T, np.cumsum(counts).tolist()
        steps += [drawn[:, end - count : end] for count, end in zip(counts, ends, strict=True)]
    return replace(process, core_steps=tuple(steps))


def excess_variance(process: LatentGP, problem: Problem, rows: Rows) -> float:
    """The mean of (y − mean)² − variance: what these rows leave to the noise."""
    total = 0.0
    for tile in _tiles(rows):
        mean, variance = map(to_numpy, process.moments(problem.bases(tile)))
        total += float(tile.weight @ ((tile.y - mean) ** 2 - variance))
    return total / rows.total_weight


def _groups(sizes: Sequence[int]) -> list[list[int]]:
    groups: list[list[int]] = []
    for index, size in enumerate(sizes):
        if not groups or sum(sizes[each] for each in groups[-1]) + size > _MAX_GROUP_SIZE:
            groups.append([])
        groups[-1].append(index)
    return groups


def _tiles(rows: Rows) -> Iterator[Rows]:
    return (rows[start : start + _TILE_ROWS] for start in range(0, len(rows), _TILE_ROWS))
