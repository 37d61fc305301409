"""Slow, plain NumPy references, built on the full weight tensor. For small networks only.

They know a decomposition only through `to_tensorly`, so they share no code with what they check.
`bases` is one (M_d, n) array per mode, on any backend. Unlike in the rest of tnframe, the rows of
the table are the *first* axis of every matrix returned here. The head's index is `n_modes`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tnframe.backend import Array, to_numpy
from tnframe.decompositions import Network


def weights(network: Network) -> np.ndarray:
    """The full weight tensor W.

    Returns
    -------
    array of shape (M_1, ..., M_D, outputs)
        An inner core counts as a mode of size 1.
    """
    return _full(network, _floats(network.cores))


def squared_norm(network: Network) -> float:
    """‖W‖²_F."""
    return float((weights(network) ** 2).sum())


def features(bases: Sequence[Array]) -> np.ndarray:
    """z_1 ⊗ ... ⊗ z_D in each row.

    Returns
    -------
    array of shape (n, M_1⋯M_D)
    """
    product = np.ones((bases[0].shape[1], 1))
    for basis in _floats(bases):
        product = np.einsum("na,bn->nab", product, basis).reshape(len(product), -1)
    return product


def outputs(network: Network, bases: Sequence[Array]) -> np.ndarray:
    """The inner product of W with each row's features.

    Returns
    -------
    array of shape (n, outputs)
    """
    return features(bases) @ weights(network).reshape(-1, len(network.cores[-1]))


def predict(network: Network, bases: Sequence[Array]) -> np.ndarray:
    """The first output.

    Returns
    -------
    array of shape (n,)
    """
    return outputs(network, bases)[:, 0]


def embedding(network: Network, index: int) -> np.ndarray:
    """T with W.ravel() = T @ core.ravel(), for the core at `index`. W is linear in each core.

    Returns
    -------
    array of shape (W.size, M·K)
    """
    cores = _floats(network.cores)
    units = np.eye(cores[index].size).reshape(-1, *cores[index].shape)
    columns = []
    for unit in units:
        cores[index] = unit
        columns.append(_full(network, cores).ravel())
    return np.stack(columns, axis=1)


def norm_matrix(network: Network, index: int) -> np.ndarray:
    """Γ of the core at `index`: the first diagonal block of TᵀT = I ⊗ Γ.

    Returns
    -------
    array of shape (K, K)
    """
    first = np.split(embedding(network, index), len(network.cores[index]), axis=1)[0]
    return first.T @ first


def design(network: Network, bases: Sequence[Array], index: int) -> np.ndarray:
    """C with f = C @ core.ravel(), for the core at `index`.

    Parameters
    ----------
    network : Network
        Of one output.
    bases : sequence of array
    index : int

    Returns
    -------
    array of shape (n, M·K)
    """
    return features(bases) @ embedding(network, index)


def environment(network: Network, bases: Sequence[Array], index: int) -> np.ndarray:
    """The design that the core at `index` would have if its one feature were 1.

    Returns
    -------
    array of shape (n, K)
    """
    size, others = len(network.cores[index]), list(bases)
    if index < len(others):
        others[index] = np.eye(size, 1) * np.ones(bases[0].shape[1])
    return np.split(design(network, others, index), size, axis=1)[0]


def jacobian(network: Network, bases: Sequence[Array]) -> np.ndarray:
    """J = [C_1 ... C_D], the derivative of f by `Network.to_vector`.

    Returns
    -------
    array of shape (n, P)
    """
    return np.hstack([design(network, bases, index) for index in range(network.n_modes)])


def gram(network: Network, bases: Sequence[Array], index: int, weight: Any = 1.0) -> np.ndarray:
    """CᵀWC.

    Parameters
    ----------
    network, bases, index
        As in `design`.
    weight : float or array of shape (n,), default 1
        The diagonal of W.

    Returns
    -------
    array of shape (M·K, M·K)
    """
    matrix = design(network, bases, index)
    return (matrix.T * to_numpy(weight)) @ matrix


def ridge_core(
    network: Network,
    bases: Sequence[Array],
    index: int,
    y: Array,
    regularization: float,
    weight: Any = 1.0,
) -> np.ndarray:
    """The core of least norm that minimises Σ w·(y − f)² / Σ w + λ‖W‖²_F, given the others.

    Parameters
    ----------
    network, bases, index
        As in `design`.
    y : array of shape (n,)
    regularization : float
        λ.
    weight : float or array of shape (n,), default 1

    Returns
    -------
    array of the core's shape
    """
    y = to_numpy(y)
    shares = np.broadcast_to(to_numpy(weight), y.shape)
    root, into_tensor = np.sqrt(shares / shares.sum()), embedding(network, index)
    stacked = np.vstack(
        [root[:, None] * (features(bases) @ into_tensor), np.sqrt(regularization) * into_tensor]
    )
    core = np.linalg.lstsq(stacked, np.r_[root * y, np.zeros(len(into_tensor))], rcond=1e-10)[0]
    return core.reshape(tuple(network.cores[index].shape))


def _floats(arrays: Sequence[Array]) -> list[np.ndarray]:
    return [to_numpy(array).astype(float) for array in arrays]


def _full(network: Network, cores: list[np.ndarray]) -> np.ndarray:
    tensor = network.decomposition.to_tensorly(cores).to_tensor()
    return to_numpy(tensor).reshape([len(core) for core in cores])
