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
    """How a solver's run went: where each chain ended, and its (chains, sweeps) `history`.

    A sampler records the training loss, and any other solver its objective. A sampler may add
    `traces`: the function at a few rows, as (chains, draws, rows).
    """

    ends: tuple[State, ...]
    history: Array
    sampled: bool
    converged: bool
    traces: Array = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Response:
    """Names the rows' working targets t and weights W: the likelihood's, taken at `state`.

    With a `key` they are the draws that it seeds, and otherwise expectations. With `fisher`, W is
    the Fisher weight. Blocks remember them for as long as they are handed the same object.
    """

    state: State
    key: Key | None = None
    fisher: bool = False


@dataclass(frozen=True, eq=False)
class CoreSums:
    """`gram` = CᵀWC and `gradient` = CᵀW(t − f), for the design C of one core or of several.

    W includes the sample weights and 1 / noise variance. So `gradient` is that of the
    log-likelihood, and solving for a step from it keeps the last digits of a close fit.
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
