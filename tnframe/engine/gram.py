"""The Gram matrix CᵀWC of a core, from moments. The design C is never built.

An entry is Σ_n w_n · z_m z_m' · e_k e_k'. The products z_m·z_m' lie in the span of Q ≈ 2M
functions, and e_k·e_k' is symmetric in each factor of e. So one matrix product of Q × K²/2
moments holds every entry, where CᵀC would take M²K²/2.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from tnframe.backend import Array, backend_of, outer_sum
from tnframe.features import Mode

# Rows are taken in tiles whose products fit a core's cache. A GPU wants few, large calls.
_TILE_ENTRIES = 2**19
_GPU_TILE_ENTRIES = 2**26
_TILE_MULTIPLE = 384


def pair_count(size: int) -> int:
    """The number of unordered pairs (i, j), with i = j allowed."""
    return size * (size + 1) // 2


@cache
def pair_members(size: int) -> tuple[np.ndarray, np.ndarray]:
    """i and j of each pair, in the order (i, i + s mod size) for s = 0, 1, ..."""
    shift, first = np.divmod(np.arange(pair_count(size)), size)
    return first, (first + shift) % size


def pair_products(rows: Array, weight: Array = None) -> Array:
    """The products rows[i]·rows[j] of all pairs, times `weight` if there is one.

    In the cyclic order of `pair_members`, they take one broadcast multiplication.
    """
    xp, size = backend_of(rows), len(rows)
    shifts = size // 2 + 1
    wrapped = xp.concatenate([rows, rows[: shifts - 1]])
    first = wrapped[:size] if weight is None else rows * weight
    products = xp.windows(wrapped, shifts, size) * first
    return products.reshape(shifts * size, -1)[: pair_count(size)]


def product_span(mode: Mode, x: Array, basis: Array) -> Array:
    """Functions that span the products of a mode's features: its own few, or else all pairs."""
    return pair_products(basis) if mode.products is None else mode.products.span(x)


def product_coefficients(mode: Mode) -> np.ndarray | None:
    """Each pair's coefficients on `product_span`, or None if the span is the pairs."""
    return None if mode.products is None else mode.products.coefficients(*pair_members(mode.size))


def moments(span: Array, environment: Sequence[Array], weight: Array) -> Array:
    """Σ_n w_n · span_n ⊗ pairs(e_n), as (Q, pairs of every factor), added up in float64."""
    xp = backend_of(span)
    counts = [pair_count(len(factor)) for factor in environment]
    entries = len(span) * math.prod(counts[:-1]) + counts[-1]
    budget = _TILE_ENTRIES if xp.device == "cpu" else _GPU_TILE_ENTRIES
    step = max(round(budget / entries / _TILE_MULTIPLE), 1) * _TILE_MULTIPLE
    total: Array = 0.0
    for start in range(0, len(weight), step):
        tile = slice(start, start + step)
        pairs = [pair_products(factor[:, tile]) for factor in environment[:-1]]
        pairs.append(pair_products(environment[-1][:, tile], weight[tile]))
        total += xp.accurate.asarray(outer_sum([span[:, tile], *pairs]))
    return total.reshape(len(span), -1)


def gram_matrix(
    summed: Array, coefficients: Array | None, size: int, factor_sizes: tuple[int, ...]
) -> Array:
    """The (M·K, M·K) Gram matrix, read off from `moments`."""
    xp, width = backend_of(summed), math.prod(factor_sizes)
    by_pair = summed if coefficients is None else coefficients @ summed
    environments, features = _unpacking(size, factor_sizes)
    rows = xp.take(by_pair, environments, axis=1).reshape(-1, width)
    return xp.take(rows, features).reshape(size * width, size * width)


@lru_cache(maxsize=256)
def _unpacking(size: int, factor_sizes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The column of moments for each (k, k'), and then the row of K values for each (m, k, m')."""
    environments = np.zeros((1, 1), dtype=int)
    for each in factor_sizes:
        joint = environments[:, None, :, None] * pair_count(each) + _pair_index(each)[:, None]
        environments = joint.reshape(len(environments) * each, -1)
    width = len(environments)
    return environments, _pair_index(size)[:, None] * width + np.arange(width)[:, None]


def _pair_index(size: int) -> np.ndarray:
    index, (first, second) = np.empty((size, size), dtype=int), pair_members(size)
    index[first, second] = index[second, first] = np.arange(len(first))
    return index
