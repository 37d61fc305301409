"""The Gram matrix CᵀWC of a core, from moments. The design C is never built.

An entry is Σ_n w_n · z_m z_m' · e_k e_k'. The products z_m·z_m' lie in the span of Q ≈ 2M
functions, and e_k·e_k' is symmetric in each factor of e. So one matrix product of Q × K²/2
moments holds every entry, where CᵀC would take M²K²/2.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from scipy import sparse

from tnframe.backend import Array, Backend, backend_of, row_products, to_numpy
from tnframe.features import Mode

if TYPE_CHECKING:
    from tnframe.engine.strips import Strips

Span: TypeAlias = "Strips | Array"
"""The functions that span a mode's products at a block's rows: on the CPU in strips, or (Q, n)."""

_TILE_ENTRIES = 2**26
# With fewer rows or functions than these, sorting costs more than compression saves.
_MIN_ROWS, _MIN_FUNCTIONS = 384, 12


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
    return xp.sliding_products(wrapped, first).reshape(shifts * size, -1)[: pair_count(size)]


def product_span(mode: Mode, x: Array, basis: Array) -> Array:
    """Functions that span the products of a mode's features: its own few, or else all pairs."""
    return pair_products(basis) if mode.products is None else mode.products.span(x)


def product_coefficients(mode: Mode) -> np.ndarray | None:
    """Each pair's coefficients on `product_span`, or None if the span is the pairs."""
    return None if mode.products is None else mode.products.coefficients(*pair_members(mode.size))


def product_table(mode: Mode, backend: Backend) -> Array | None:
    """`product_coefficients` on a backend, as a sparse matrix where that multiplies faster."""
    table = product_coefficients(mode)
    if table is None:
        return None
    if backend.name == "numpy" and np.count_nonzero(table) < table.size / 24:
        return sparse.csr_array(table)
    return backend.asarray(table)


def lay_out(values: Array, x: Array, backend: Backend, lasting: bool) -> Span:
    """A span's values at x, ready for `moments`. Compression pays only if they are `lasting`."""
    if backend.device != "cpu":
        return backend.asarray(values)
    from tnframe.engine.strips import Strips

    if lasting and len(values) >= _MIN_FUNCTIONS and values.shape[1] >= _MIN_ROWS:
        return Strips.compressed(to_numpy(values), to_numpy(x))
    return Strips.plain(to_numpy(values))


def moments(span: Span, environment: Sequence[Array], weight: Array) -> Array:
    """Σ_n w_n · span_n ⊗ pairs(e_n), as (Q, pairs of every factor), added up in float64."""
    xp, sizes = backend_of(weight), tuple(map(len, environment))
    count = math.prod(map(pair_count, sizes))
    if not hasattr(span, "moments"):
        return _array_moments(span, environment, weight, count)
    factors = environment[0] if len(sizes) == 1 else xp.concatenate(environment)
    given = to_numpy(factors), to_numpy(weight), _product_steps(sizes)
    return xp.accurate.asarray(span.moments(*given, count))


def _array_moments(span: Array, environment: Sequence[Array], weight: Array, count: int) -> Array:
    xp, last_pairs = backend_of(weight), pair_count(len(environment[-1]))

    def tile(rows: slice) -> Array:
        first, *others = (factor[:, rows] for factor in environment)
        *leading, last = (
            span[:, rows],
            pair_products(first, weight[rows]),
            *map(pair_products, others),
        )
        return xp.accurate.asarray(xp.inner(row_products(leading), last)).reshape(len(span), count)

    step = max(_TILE_ENTRIES * last_pairs // (count * len(span)), 1)
    step = min(step, _TILE_ENTRIES // last_pairs + 1)
    return sum(tile(slice(start, start + step)) for start in range(0, len(weight), step))


@lru_cache(maxsize=256)
def _product_steps(sizes: tuple[int, ...]) -> np.ndarray:
    """For `Strips.moments`: the weighted first factor, each factor's pairs, and their products."""
    given, steps = sum(sizes), list[tuple[int, int]]()

    def made(pairs: Iterable[tuple[int, int]]) -> range:
        first = len(steps)
        steps.extend(pairs)
        return range(given + 1 + first, given + 1 + len(steps))

    weighted, (first, second) = made((k, given) for k in range(sizes[0])), pair_members(sizes[0])
    products = made(zip(weighted.start + first, second, strict=True))
    for start, size in zip(np.cumsum(sizes), sizes[1:], strict=False):
        pairs = made(zip(*(start + each for each in pair_members(size)), strict=True))
        products = made(product(products, pairs))
    return np.array(steps, np.int64)


def gram_matrix(
    summed: Array, coefficients: Array | None, size: int, factor_sizes: tuple[int, ...]
) -> Array:
    """The (M·K, M·K) Gram matrix, read off from `moments`."""
    xp, width = backend_of(summed), math.prod(factor_sizes)
    by_pair = summed if coefficients is None else coefficients @ summed
    features, environments = _unpacking(size, factor_sizes)
    if xp.device == "cpu":
        from tnframe.backend.tiles import stored
        from tnframe.engine.strips import unpack

        gram = np.empty((size, width, size, width))
        unpack(stored(to_numpy(by_pair)), features, environments, gram)
    else:
        gram = xp.take(xp.take(by_pair, environments, axis=1), features).swapaxes(1, 2)
    return xp.asarray(gram).reshape(size * width, size * width)


@lru_cache(maxsize=256)
def _unpacking(size: int, factor_sizes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The pair of features for each (m, m'), and the column of moments for each (k, k')."""
    environments = np.zeros((1, 1), dtype=int)
    for each in factor_sizes:
        joint = environments[:, None, :, None] * pair_count(each) + pair_index(each)[:, None]
        environments = joint.reshape(len(environments) * each, -1)
    return pair_index(size), environments


def pair_index(size: int) -> np.ndarray:
    """The place of each (i, j) among `pair_members`."""
    index, (first, second) = np.empty((size, size), dtype=int), pair_members(size)
    index[first, second] = index[second, first] = np.arange(len(first))
    return index
