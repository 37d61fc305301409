"""Small random networks and problems, each made from a seed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tnframe.backend import Backend, get_backend
from tnframe.decompositions import Decomposition, Network
from tnframe.distributions import Forecast, Mixture
from tnframe.engine import Problem, Resources
from tnframe.engine.functions import with_function_mode
from tnframe.features import Encoder
from tnframe.likelihoods import Likelihood, NewRows, Noise
from tnframe.part import TableShape
from tnframe.registry import resolve
from tnframe.tables import Rows

SMALL_TABLE = TableShape(rows=60, columns=3, budget=5)
"""A table for which every default rank and size is at its smallest."""


def simple_function(X: np.ndarray) -> np.ndarray:
    """A smooth function on the unit cube, of rank 2, whose standard deviation is about 1.

    Parameters
    ----------
    X : array of shape (n, columns)

    Returns
    -------
    array of shape (n,)
    """
    return 1.5 * np.sin(3 * X[:, 0] - 1.5) + 1.5 * X[:, 0] * (2 * X[:, -1] - 1)


def random_rows(
    count: int = 60, columns: int = 2, noise: float = 0.1, weighted: bool = False, seed: int = 0
) -> Rows:
    """Uniform inputs, with `simple_function` plus normal noise as the target.

    Parameters
    ----------
    count, columns : int, default 60 and 2
    noise : float, default 0.1
        Its standard deviation.
    weighted : bool, default False
        Whether the weights are uniform from 0.5 to 2, and not all 1.
    seed : int, default 0
    """
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, columns))
    y = simple_function(X) + noise * rng.standard_normal(count)
    return Rows(X, y, rng.uniform(0.5, 2, count) if weighted else np.ones(count))


def random_network(
    decomposition: Decomposition, sizes: Sequence[int], outputs: int = 1, seed: int = 0
) -> Network:
    """A NumPy network with standard normal cores.

    Parameters
    ----------
    decomposition : Decomposition
    sizes : sequence of int
        Those of the modes.
    outputs, seed : int, default 1 and 0
    """
    rng = np.random.default_rng(seed)
    shapes = decomposition.core_shapes([*sizes, outputs], SMALL_TABLE)
    return Network(decomposition, tuple(map(rng.standard_normal, shapes)))


def random_bases(network: Network, rows: int = 7, seed: int = 0) -> list[np.ndarray]:
    """Standard normal features for each of the network's modes.

    Returns
    -------
    list of arrays of shape (M_d, rows)
    """
    rng = np.random.default_rng([seed, rows])
    return [rng.standard_normal((len(core), rows)) for core in network.cores[:-1]]


def small_problem(
    rows: Rows | None = None,
    *,
    decomposition: Any = "cp",
    features: Any = "legendre",
    likelihood: Any = "gaussian",
    backend: Backend | str = "numpy",
    resources: Resources | None = None,
    seed: int = 0,
) -> Problem:
    """The problem that an estimator would hand its solver, but with the targets left unscaled.

    Parameters
    ----------
    rows : Rows, optional
        `random_rows` by default.
    decomposition, features, likelihood : str or Part, default "cp", "legendre" and "gaussian"
        A likelihood of classes alone gets the targets' signs, and one whose domain they leave gets
        `drawn_targets`.
    backend : str or Backend, default "numpy"
    resources : Resources, optional
    seed : int, default 0
    """
    rows = random_rows(seed=seed) if rows is None else rows
    likelihood = resolve("likelihood", likelihood)
    if "number" not in likelihood.target_types:
        rows = replace(rows, y=np.where(rows.y > 0, 1.0, -1.0))
    elif not (
        likelihood.is_additive or (likelihood.domain and likelihood.domain.holds(rows.y).all())
    ):
        rows = replace(rows, y=drawn_targets(likelihood, simple_function(rows.X), seed))
    table = TableShape(rows.total_weight, rows.X.shape[1], SMALL_TABLE.budget)
    maps = [resolve("features", features) for _ in range(table.columns)]
    count, levels = likelihood.count_functions(0), likelihood.prior_levels(rows.summarize_target())
    centres = np.resize([level.centre for level in levels], count).tolist()
    return Problem(
        rows,
        with_function_mode(Encoder.fit(maps, rows.summarize_inputs(), table), count, table),
        resolve("decomposition", decomposition),
        likelihood,
        table,
        get_backend(backend) if isinstance(backend, str) else backend,
        (seed,),
        resources or Resources(),
        offset=tuple(centres) if count > 1 else centres[0],
    )


def known_forecast(likelihood: Likelihood, f: np.ndarray, noise: Noise) -> Forecast:
    """That of rows at which each of the likelihood's functions is f.

    Parameters
    ----------
    likelihood : Likelihood
    f : array of shape (n,)
    noise : Noise
    """
    if (count := likelihood.count_functions(0)) > 1:
        f = np.repeat(f[:, None], count, 1)
    rows = NewRows(Mixture.normal(f, 0 * f), [noise], [], [np.ones((1, len(f)))])
    return rows.forecast(likelihood)


def drawn_targets(likelihood: Likelihood, f: np.ndarray, seed: int = 0) -> np.ndarray:
    """Numbers from the likelihood at its first parameters.

    Parameters
    ----------
    likelihood : Likelihood
    f : array of shape (n,)
    seed : int, default 0

    Returns
    -------
    array of shape (n,)
    """
    return known_forecast(likelihood, f, likelihood.start()).target.rvs(random_state=seed)
