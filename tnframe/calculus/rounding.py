"""One tensor train of low rank in place of many (Oseledets, 2011), with the error in the function.

A sweep from the right finds a square root of the Gram matrix of the messages at each bond. A sweep
from the left then cuts each bond by an SVD. The sum of the trains is never written as one.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from tnframe.backend import Array, backend_of
from tnframe.calculus.bases import Basis
from tnframe.calculus.expansion import Expansion
from tnframe.calculus.factors import ColumnFactors, pass_left
from tnframe.calculus.measure import Measure, narrowed
from tnframe.calculus.trains import Trains, chain
from tnframe.decompositions.bonds import rank_within
from tnframe.records import record

MAX_RANK = 128
# Beyond this width a root is estimated, from the messages at sampled rows.
_EXACT_WIDTH, _SAMPLED_ROWS = 512, 1024
_PRECISION = 1e-13


@record("entries_basis")
@dataclass(frozen=True, eq=False)
class Entries(Basis):
    """The function 1, and the entries `picks` of the slices of trains that read one column."""

    trains: Trains
    picks: np.ndarray

    @property
    def constant(self) -> np.ndarray:
        return np.eye(len(self.picks) + 1)[0]

    def values(self, core: Array, x: Array) -> Array:
        entries = self.trains.columns[0].slices(x).reshape(-1, len(x))
        return core[:1].T + core[1:].T @ backend_of(x).take(entries, self.picks)

    def slopes(self, core: np.ndarray, x: np.ndarray) -> np.ndarray:
        return core[1:].T @ self.trains.columns[0].slopes(x).reshape(-1, len(x))[self.picks]


def rounded(function: Expansion, measure: Measure, tol: float, rank: int | None) -> Expansion:
    """Within tol × the function's standard deviation, in root mean square, unless `rank` binds."""
    trains = Trains.joined([*function.within_range(), Trains(np.ones((1, 1)))])
    if not trains.columns:
        return function
    roots = [_compressed(measure.root(own, trains.count)) for own in trains.columns]
    rights = list(_right_roots(trains, roots, measure))[::-1]
    left = np.zeros((1, trains.rank, trains.count))
    left[0, 0], left[0, 0, -1] = 1.0, function.constant
    mean = np.vdot(left[0], trains.averaged(measure.points, measure.mean).weights)
    whole = np.tensordot(left[0], rights[0])
    budget = tol * np.linalg.norm(whole - mean * rights[0][0, -1]) / (2 * len(roots)) ** 0.5
    budget, bases, cores = max(budget, _PRECISION * np.linalg.norm(whole)), [], []
    for own, root, right in zip(trains.columns, roots, rights[1:], strict=True):
        passed = np.einsum("pak,abkq->pqbk", left, root).reshape(-1, left[0].size)
        right = right.reshape(left[0].size, -1)
        u, s, vt = np.linalg.svd(passed @ right, full_matrices=False)
        kept = _kept(s, float(budget), rank)
        # The new core is left·G(x)·projection, which is u at the features of the root.
        projection = right @ vt[:kept].T / (s[:kept] + (s[:kept] == 0))
        projection = projection.reshape(*left.shape[1:], -1)
        live = np.count_nonzero(left, (0, 1)) > 0
        basis, core = _in_one_basis(own, measure.points[own.column][0], live)
        core = np.einsum("pak,mabk,bks->mps", left, core, projection, optimize=True)
        bases.append((own.column, basis))
        cores.append(core[..., None])
        left = (u[:, :kept].T @ passed).reshape(kept, *left.shape[1:])
    train = chain(bases, cores, np.tensordot(left, trains.weights)[:, None])
    return Expansion(0.0, (train, *(block for block in function.blocks if block.extrapolate)))


def _kept(values: np.ndarray, budget: float, rank: int | None) -> int:
    needed = rank_within(values, budget)
    if min(needed, rank or needed) > MAX_RANK:
        raise ValueError(
            f"This tolerance needs a rank of {needed}, and the limit is {MAX_RANK}. Raise tol, or "
            "give a rank. A mean of many draws has small parts of a high rank."
        )
    return min(needed, rank or needed)


def _compressed(root: np.ndarray) -> np.ndarray:
    """A root with as few deviations as will do."""
    deviations = root[..., 1:].reshape(-1, root.shape[3] - 1)
    norms = np.linalg.norm(deviations, axis=1)
    _, values, vt = np.linalg.svd(
        deviations[norms > 0] / norms[norms > 0, None], full_matrices=False
    )
    return np.concatenate([root[..., :1], root[..., 1:] @ vt[values > _PRECISION].T], 3)


def _right_roots(trains: Trains, roots: list[np.ndarray], measure: Measure) -> Iterator[np.ndarray]:
    """(r, K, m) at each bond, from the last."""
    size, rng = trains.rank * trains.count, np.random.default_rng(0)
    right = trains.weights[..., None]
    yield right
    for own, root in zip(trains.columns[::-1], roots[::-1], strict=True):
        if min(size, root.shape[3] * right.shape[2]) <= _EXACT_WIDTH:
            passed = np.einsum("abkq,bkm->akqm", root, right).reshape(size, -1)
            right = narrowed(passed).reshape(trains.rank, trains.count, -1)
        else:
            if (width := right.shape[2]) < _SAMPLED_ROWS:
                right = right @ np.linalg.qr(rng.standard_normal((_SAMPLED_ROWS, width)))[0].T
            x = Measure({0: measure.points[own.column]}).sample(_SAMPLED_ROWS, rng)[:, 0]
            right = right.copy()
            right[:, own.at] = pass_left(own.slices(x), right[:, own.at])
        yield right


def _in_one_basis(own: ColumnFactors, x: np.ndarray, live: np.ndarray) -> tuple[Basis, np.ndarray]:
    """A basis that gives the `live` trains' slices at the values x, and their (M, r, r, K) core."""
    basis, factors = own.factors[0].basis, own.factors
    has_one = np.allclose(basis.values(basis.constant[:, None], x), 1, rtol=0, atol=1e-12)
    parts = [(factor.members, factor.core) for factor in factors]
    if not (
        all(factor.basis.key == basis.key for factor in factors)
        and sum(len(factor.members) for factor in factors) == len(own.members)
        and (has_one or not np.delete(live, own.members).any())
    ):
        basis, found = _entries(own, x)
        parts = [(own.members, found)]
    identity = np.eye(own.rank)[..., None] * np.ones(len(live))
    core = np.multiply.outer(basis.constant, identity)
    for members, values in parts:
        core[..., members] = values
    return basis, core


def _entries(own: ColumnFactors, x: np.ndarray) -> tuple[Entries, np.ndarray]:
    """Entries of the slices that span all the others, and each entry's coefficients."""
    slices = own.slices(x)
    flat = slices.reshape(-1, len(x))
    centred = flat - flat.mean(1, keepdims=True)
    sizes = np.linalg.norm(flat, axis=1).clip(1e-300)
    triangle, order = qr(centred.T / sizes, mode="r", pivoting=True)
    picks = order[: max(int((abs(triangle.diagonal()) > 1e-11).sum()), 1)]
    scales = np.r_[len(x) ** 0.5, sizes[picks]]
    features = np.c_[np.ones(len(x)), flat[picks].T] / scales
    core = np.linalg.lstsq(features, flat.T, rcond=1e-14)[0] / scales[:, None]
    entry, train = np.divmod(picks, len(own.members))
    chosen, train = np.unique(own.members[train], return_inverse=True)
    trains = Trains(np.zeros((own.rank, len(chosen))), own.restricted(chosen))
    return Entries(trains, entry * len(chosen) + train), core.reshape(-1, *slices.shape[:3])
