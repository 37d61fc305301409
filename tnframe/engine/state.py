"""The values that pass between a solver and the rows."""

from dataclasses import dataclass, field

from tnframe.backend import Array
from tnframe.decompositions import Network
from tnframe.likelihoods import Noise
from tnframe.likelihoods.random import Key
from tnframe.records import record


@record("state")
@dataclass(frozen=True, eq=False)
class State:
    """A network with the likelihood's parameters."""

    network: Network
    noise: Noise


@record("run")
@dataclass(frozen=True, eq=False)
class Run:
    """How a solver's run went.

    Parameters
    ----------
    ends : tuple of State
        Where each chain ended.
    history : array of shape (chains, sweeps)
        A sampler records the training loss, and any other solver its objective.
    sampled, converged : bool
    traces : array of shape (chains, draws, rows), optional
        A sampler's function at a few rows.
    """

    ends: tuple[State, ...]
    history: Array
    sampled: bool
    converged: bool
    traces: Array = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Response:
    """Names the rows' working targets t and weights W, which are the likelihood's.

    Blocks remember them for as long as they are handed the same object.

    Parameters
    ----------
    state : State
        Where they are taken.
    key : tuple, optional
        With one they are the draws that it seeds, and otherwise expectations.
    fisher : bool, default False
        Whether W is the Fisher weight.
    damping : float, default 1
        W is multiplied by this, and t − f divided.
    """

    state: State
    key: Key | None = None
    fisher: bool = False
    damping: float = 1.0


@dataclass(frozen=True, eq=False)
class CoreSums:
    """Sums over rows, for the design C of one core or of several.

    W includes the sample weights and 1 / noise variance.

    Parameters
    ----------
    gram : array
        CᵀWC.
    gradient : array
        CᵀW(t − f), that of the log-likelihood. Solving for a step from it keeps the last digits of
        a close fit.
    """

    gram: Array
    gradient: Array


@dataclass(frozen=True, eq=False)
class CoreRows:
    """One core's design at every row: W^½·C is `basis` (M, N) ⊗ `environment` (K, N).

    `residual` is W^½(t − f).
    """

    basis: Array
    environment: Array
    residual: Array
