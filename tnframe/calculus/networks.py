"""A dense network of any decomposition, as tensor trains."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tnframe.backend import Array, get_backend, row_products
from tnframe.calculus.bases import Basis, Beyond, RangeBasis
from tnframe.calculus.factors import Factor
from tnframe.calculus.trains import Trains, chain
from tnframe.decompositions import CP, TT, Decomposition, Network
from tnframe.decompositions.topology import chain as in_a_row
from tnframe.features import Encoder

# Longer messages are written in a basis of those that can occur.
_MAX_PLAIN = 32


def has_trains(network: Network, encoder: Encoder) -> bool:
    """Whether each mode reads one column, and the modes come in order on the way to the head."""
    modes = [index for index in network.topology.upward if index < len(encoder.modes)]
    return modes == sorted(modes) and all(len(columns) == 1 for columns in encoder.columns)


def network_trains(
    network: Network, bases: Sequence[tuple[int, Basis]], steps: Mapping[int, Array] | None = None
) -> list[Trains]:
    """Of a network's first output, given each mode's column and basis.

    With `steps` of some cores, it is the network's derivative along them. That doubles the rank.
    """
    host, steps = get_backend(), steps or {}
    cores = list(map(host.asarray, network.cores))
    # Each core becomes a series in a small number: itself, and then any step.
    series = [[core] for core in cores]
    for d, own in enumerate(series) if steps else ():
        own.append(host.asarray(steps[d]).reshape(own[0].shape) if d in steps else 0 * own[0])
    topology, blocks = network.topology, []
    inner = [d >= len(bases) for d in topology.upward]
    is_chain = topology.children == in_a_row(len(cores))
    for terms in zip(*map(network.decomposition.summands, zip(*series, strict=True)), strict=True):
        ordered = [[own[d] for _, own in terms] for d in topology.upward]
        blocks.append(_trains(terms[0][0] if is_chain else _OpenBonds(), ordered, inner, bases))
    return blocks


class _OpenBonds(TT):
    """A tree's cores, each after those below it. A message spans all bonds that are still open."""

    def ends(self, cores: Sequence[Array]) -> tuple[Array, Array]:
        return np.ones((1, 1)), np.ones((1, 1))

    def pass_left(self, slices: Array, right: Array) -> Array:
        rank, rows = slices.shape[-2:]
        pair = right.reshape(-1, rank, rows), slices.reshape(-1, rank, rows)
        return np.einsum("srn,crn->scn", *pair).reshape(-1, rows)


def _trains(
    decomposition: Decomposition,
    series: list[list[np.ndarray]],
    inner: Sequence[bool],
    bases: Sequence[tuple[int, Basis]],
) -> Trains:
    """Of a chain, given the series of each core. An `inner` one joins the core before it."""
    cores = [own[0] for own in series]
    heads = [head[:1] for head in series.pop()]
    if isinstance(decomposition, CP):
        return chain(bases, list(map(_triangular, series)), np.concatenate(heads[::-1]))
    # A message is linear in the one before, so passing a basis of messages gives a matrix.
    left, right = decomposition.ends(cores)
    rights = np.array([decomposition.pass_left(h[0][..., None], right) for h in heads])

    def closed(slices: np.ndarray, right: np.ndarray) -> np.ndarray:
        factors = decomposition.environment(left, right)
        wide = row_products([np.broadcast_to(f, (len(f), right.shape[-1])) for f in factors])
        return (slices.reshape(wide.shape) * wide).sum(0)

    matrices = []
    for own in series[:0:-1]:
        passed = _convolved(decomposition.pass_left, own, rights)
        flat = passed.reshape(-1, passed.shape[-1])
        span = _span(flat)
        matrices.append((span.T @ flat).reshape(span.shape[1], len(own[0]), -1).swapaxes(0, 1))
        rights = span.reshape(*passed.shape[:-1], -1)
    first = _convolved(closed, series[0], rights)[-1].reshape(len(cores[0]), 1, -1)
    merged: list[np.ndarray] = []
    for each, is_inner in zip((first, *matrices[::-1]), inner, strict=False):
        merged.append(merged.pop() @ each[0] if is_inner else each)
    return chain(bases, [each[..., None] for each in merged], np.ones((1, 1)))


def _triangular(series: Sequence[np.ndarray]) -> np.ndarray:
    """Matrices of CP factors, which multiply as their series do."""
    shifts = (np.eye(len(series), k=k)[..., None] for k in range(len(series)))
    return np.sum(
        [shift * own[:, None, None] for shift, own in zip(shifts, series, strict=True)], 0
    )


def _convolved(product: Any, cores: Sequence[np.ndarray], rights: np.ndarray) -> np.ndarray:
    """The series of a bilinear product, with a row for each pair of a feature and a message."""
    slices = [np.repeat(np.moveaxis(core, 0, -1), rights.shape[-1], -1) for core in cores]
    rights, orders = np.tile(rights, len(cores[0])), range(len(cores))
    return np.array(
        [sum(product(slices[i], rights[k - i]) for i in orders[: k + 1]) for k in orders]
    )


def _span(messages: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span these."""
    if len(messages) <= _MAX_PLAIN:
        return np.eye(len(messages))
    vectors, values, _ = np.linalg.svd(messages, full_matrices=False)
    return vectors[:, values >= 1e-15 * values[0]]


def extrapolation(bases: Sequence[tuple[int, RangeBasis]], slopes: np.ndarray) -> Trains:
    """Σ_d slopes[0, d]·(the distance above basis d's range) + slopes[1, d]·(the distance below)."""
    members, cores = np.arange(len(bases))[:, None], slopes.T[..., None, None, None]
    each = zip(bases, members, cores, strict=True)
    factors = (Factor(column, Beyond(basis), own, core) for (column, basis), own, core in each)
    return Trains(np.ones((1, len(bases))), tuple(factors), extrapolate=True)
