"""The table as a solver sees it: sums over rows."""

import copy
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from tqdm.auto import tqdm

from tnframe.backend import Array, Backend, backend_of, to_numpy
from tnframe.decompositions import Decomposition, Network
from tnframe.decompositions.messages import Messages
from tnframe.engine.block import Block
from tnframe.engine.functions import function_bases
from tnframe.engine.gram import gram_matrix, product_table
from tnframe.engine.holders import Holder, LocalBlocks
from tnframe.engine.layout import Layout
from tnframe.engine.resources import BeyondMemory, Resources, machine_memory
from tnframe.engine.state import CoreRows, CoreSums, Response, Run, State
from tnframe.features import Encoder, Mode
from tnframe.likelihoods import Likelihood, Noise, Observations, RowSums
from tnframe.likelihoods.random import Key, generator
from tnframe.part import Part, TableShape, check_needs
from tnframe.tables import Rows
from tnframe.tables.pieces import PIECE_ROWS, extremes, is_dask, loaded

T = TypeVar("T")
R = TypeVar("R")

MAX_CORE_SIZE = 8192
MAX_JOINT_SIZE = 6000
_MAX_TRIAL_SIZE = 2**24
_MIN_DUAL_SIZE = 1024
# Added to a float32 Gram matrix's diagonal, relative to it, so that rounding leaves it positive.
_FLOAT32_GUARD = 2e-6


@dataclass(eq=False)
class Problem:
    """Rows with scaled targets, and the parts that model them.

    Rows stay put and sums travel: a solver names a network and gets a sum back, as float64 arrays
    of `backend`. It never learns how the rows are held.

    Parameters
    ----------
    rows : Rows
    encoder : Encoder
    decomposition : Decomposition
    likelihood : Likelihood
    table : TableShape
    row_backend : Backend
        Of the arithmetic over rows, which may be in float32.
    seed : tuple, default (0,)
    resources : Resources, optional
    start : Run, optional
        An earlier run to continue.
    offset : float or tuple of float, default 0
        The likelihood sees the network's value plus this, which sets the level under a link. A
        likelihood of several functions has one for each, and the encoder's last mode names them.
    target_type : {"number", "class"}, default "number"
    """

    rows: Rows
    encoder: Encoder
    decomposition: Decomposition
    likelihood: Likelihood
    table: TableShape
    row_backend: Backend
    seed: Key = (0,)
    resources: Resources = field(default_factory=Resources)
    start: Run | None = None
    offset: Any = 0.0
    target_type: str = "number"

    def __post_init__(self) -> None:
        self.backend = self.row_backend.accurate
        self.total_weight = self.rows.total_weight
        sizes = [*(mode.size for mode in self.encoder.modes), 1]
        self.core_shapes = self.decomposition.core_shapes(sizes, self.table)
        self._ties = self.decomposition.ties(len(self.core_shapes))
        _check_ties(self._ties, self.core_shapes)
        self.check_needs(self.decomposition, self.likelihood, *self.encoder.maps)
        entries = [math.prod(shape) for shape in self.core_shapes]
        if max(entries) > MAX_CORE_SIZE and sum(entries) <= _MAX_TRIAL_SIZE:
            self.core_shapes = _capped(self.decomposition, self.core_shapes)
        largest = max(map(math.prod, self.core_shapes))
        if largest > MAX_CORE_SIZE:
            raise ValueError(
                f"A core would have {largest:,} coefficients, and the limit is {MAX_CORE_SIZE:,}. "
                "Lower the decomposition's rank or the feature map's size."
            )
        self._held: Holder | None = None
        self._coefficients: dict[int, Array | None] = {}

    @property
    def modes(self) -> Sequence[Mode]:
        """One for each core before the head. An inner core's only feature is the constant 1."""
        inner = len(self.core_shapes) - 1 - len(self.encoder.modes)
        return (*self.encoder.modes, *[_INNER_MODE] * inner)

    @property
    def functions(self) -> int:
        """How many functions share the network. To its sums, each row counts that many times."""
        return np.size(self.offset)

    @property
    def n_rows(self) -> int:
        """The number of rows that a sum runs over. In a short table, identical ones count once."""
        return self._holder.n_rows

    @property
    def n_parameters(self) -> int:
        """The number of entries in the cores of all modes, before any cap on ranks."""
        return sum(map(math.prod, self.core_shapes[:-1]))

    def check_needs(self, *parts: Part) -> None:
        """Refuse parts that need a capability which the problem's own do not offer."""
        own = self.decomposition, self.likelihood, *self.encoder.maps
        for part in parts:
            check_needs(part, *own)

    def rng(self, *purpose: int | str) -> np.random.Generator:
        """The generator for one purpose, such as ("bootstrap", 3). The same on every backend."""
        return generator(*self.seed, *purpose)

    def subset(self, rows: Rows, *purpose: int | str) -> Self:
        """The same model of other rows, such as ``problem.rows[indices]``, with its own seed."""
        return replace(self, rows=rows, seed=(*self.seed, *purpose))

    def share(self, fraction: float) -> Self:
        """The same model of a share of the rows. A larger share holds all of a smaller one."""
        if fraction == 1:
            return self
        rows = self.rows.canonical().share(0, fraction)
        rows = rows.loaded() if len(rows) <= PIECE_ROWS else rows
        return replace(self, rows=rows, resources=self._holder.resources)

    def starting_from(self, run: Run | None) -> Self:
        """The same problem, to be continued from the end of a run."""
        other = copy.copy(self)
        other.start = run
        return other

    def bases(self, rows: Rows) -> list[Array]:
        """The features of some rows, for predicting them."""
        X = self.backend.asarray(loaded(rows.X))
        return function_bases(self.encoder, self.likelihood, X, self.functions)

    def messages(self, rows: Rows) -> Messages:
        """A network's values and designs at some rows."""
        return Messages(self.bases(rows), self.encoder.terms)

    def observations(self, rows: Rows, bases: Sequence[Array], values: Array) -> Observations:
        """Rows in memory as the likelihood sees them, given a network's values there."""
        xp, count = self.backend, self.functions
        f = values.reshape(count, -1) + xp.asarray((rows.offsets(count).T + self.offset).T)
        facts = {name: xp.asarray(each) for name, each in rows.facts.items()}
        given = xp.asarray(rows.y), f if count > 1 else f[0], xp.asarray(rows.weight)
        own = [z[:, : len(rows)] for z in bases]
        return Observations(*given, self.encoder.modes, own, facts=facts)

    def core_sums(self, network: Network, index: int, response: Response) -> CoreSums:
        """The sums for the core at `index`. The head's index is `network.n_modes`."""
        task = Block.core_sums if self.encoder.of_points else Block.design_sums
        summed, gradient = self._holder.total(
            partial(task, network=network, index=index, response=response)
        )
        variance, (size, *factor_sizes) = response.state.noise.variance, gradient.shape
        gram = summed / variance
        if self.encoder.of_points:
            gram = gram_matrix(gram, self._product_coefficients(index), size, tuple(factor_sizes))
        if self.row_backend.dtype == "float32":
            gram = gram + self.backend.diag(_FLOAT32_GUARD * gram.diagonal())
        return CoreSums(gram, gradient.reshape(-1) / variance)

    def has_few_rows(self, coefficients: int) -> bool:
        """Whether N × N matrices are the cheaper way to this many coefficients."""
        if coefficients <= _MIN_DUAL_SIZE or self._ties or self.encoder.terms > 1:
            return False
        return coefficients > 2 * self.functions * self.n_rows

    def core_rows(self, network: Network, index: int, response: Response) -> CoreRows:
        """The design of the core at `index` itself, for a table that `has_few_rows`."""
        count, std = self.n_rows, response.state.noise.variance**0.5
        basis, environment, residual = self._holder.total(
            lambda block: block.core_rows(network, index, response, count)
        )
        return CoreRows(basis, environment / std, residual[0] / std)

    def check_joint_size(self, user: str, advice: str, network: Network | None = None) -> None:
        """Refuse if `joint_gram`, which `user` needs, would be too large at these ranks."""
        count = self.n_parameters if network is None else len(network.to_vector())
        need, nbytes = f"{user} needs a matrix over all {count:,} coefficients", 32 * count**2
        if count > MAX_JOINT_SIZE:
            raise ValueError(f"{need}, and the limit is {MAX_JOINT_SIZE:,}. {advice}")
        if nbytes > self.resources.on_machine(machine_memory(), nbytes).max_memory:
            raise BeyondMemory(f"{need}, and so a max_memory of {nbytes:,} bytes. {advice}")

    def joint_gram(self, response: Response) -> Array:
        """JᵀWJ at the response's network, where J is the derivative by `Network.to_vector`."""
        network, advice = response.state.network, "Limit the ranks, or use 'unscented'."
        if len(network.to_vector()) > self.n_parameters:
            self.check_joint_size("At the ranks that were found, this method", advice, network)
        (gram,) = self._holder.total(lambda block: (block.joint_gram(response),))
        return network.tied(network.tied(gram).T).T / response.state.noise.variance

    def gradient(self, state: State, batch: np.ndarray | None = None) -> Array:
        """The log-likelihood's gradient by `Network.to_vector`.

        A `batch` from `batches` gives an unbiased estimate from those rows alone.
        """
        (gradient,) = self._holder.total(lambda block: (block.gradient(state),), batch)
        share = 1.0 if batch is None else len(batch) / self.n_rows
        return state.network.tied(gradient) / (state.noise.variance * share)

    def batches(self, size: int, *purpose: int | str) -> list[np.ndarray]:
        """All rows, shuffled into nearly equal batches of at most `size`."""
        order = self.rng(*purpose).permutation(self.n_rows)
        batches = np.array_split(order, math.ceil(len(order) / size))
        for batch in batches:
            batch.sort()
        return batches

    def loss(self, state: State) -> float:
        """The mean deviance times the noise variance: the mean squared error, for normal noise."""
        (deviance,) = self._holder.total(lambda block: (block.deviance(state),))
        return float(deviance) / self.total_weight

    def update_noise(self, network: Network, noise: Noise, key: Key | None = None) -> State:
        """The network with the likelihood's next parameters: drawn if a `key` seeds them."""

        def total(function: Any) -> tuple[Array, ...]:
            return self._holder.total(lambda block: function(block.observations(network, key)))

        rng = None if key is None else generator(*key)
        table = RowSums(total, self.encoder.modes)
        return State(network, self.likelihood.update(table, noise, rng))

    def slopes(self, network: Network) -> np.ndarray:
        """The root mean square slope of the function along each column, per unit of extrapolation.

        A column that never varied may have any effect, so it gets the target's own scale.
        """
        (squares,) = self._holder.total(lambda block: (block.squared_slopes(network),))
        low, high = extremes(self.rows.X)
        slopes = np.sqrt(to_numpy(squares) / self.total_weight)[: len(low)]
        return np.where(low == high, 1.0, slopes)

    def map(self, job: Callable[[Self, T], R], items: Sequence[T]) -> list[R]:
        """`job(problem, item)` for independent items, such as chains, side by side if faster."""

        def run(holder: Holder, item: T) -> R:
            other = copy.copy(self)
            other._held = holder
            return job(other, item)

        return self._holder.map(run, items)

    @contextmanager
    def progress(self, sweeps: int, label: str) -> Iterator[Callable[[], None]]:
        """Gives a function to call after each sweep, from any thread."""
        lock = threading.Lock()
        with tqdm(
            total=sweeps, desc=label, unit="sweep", disable=not self.resources.verbose
        ) as bar:

            def tick() -> None:
                with lock:
                    bar.update()

            yield tick

    @property
    def _holder(self) -> Holder:
        if self._held is None:
            parts = self.encoder, self.likelihood, self.row_backend, self.decomposition
            layout = Layout.of(*parts, self.core_shapes, self.offset)
            self._held = hold(self.rows, layout, self.resources)
        return self._held

    def _product_coefficients(self, index: int) -> Array | None:
        if index not in self._coefficients:
            modes = self.encoder.modes
            table = product_table(modes[index], self.backend) if index < len(modes) else None
            self._coefficients[index] = table
        return self._coefficients[index]


def hold(rows: Rows, layout: Layout, resources: Resources) -> Holder:
    """The rows' blocks: on the cluster that holds the rows, or else in this process."""
    if is_dask(rows.X):
        from tnframe.engine.cluster import ClusterBlocks

        return ClusterBlocks(rows, layout, resources)
    return LocalBlocks(rows.canonical(), layout, resources)


def _constant_basis(x: Array) -> Array:
    return backend_of(x).ones(1, len(x))


_INNER_MODE = Mode.graded(_constant_basis, 1)


def _check_ties(groups: Sequence[Sequence[int]], shapes: list[tuple[int, ...]]) -> None:
    members = [index for group in groups for index in group]
    if len(set(members) & set(range(len(shapes) - 1))) < len(members):
        raise ValueError(f"Ties must be separate groups of cores before the head; got {groups}.")
    for group in groups:
        if len(found := {shapes[index] for index in group}) > 1:
            raise ValueError(
                f"The tied cores {list(group)} would have different shapes, {sorted(found)}. "
                "Give their columns feature maps of one size, and fill any gaps."
            )


def _capped(decomposition: Decomposition, shapes: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """The shapes that normalising leaves, with no rank beyond what the modes' sizes can use."""
    rng, last = np.random.default_rng(0), len(shapes) - 1
    cores = tuple(rng.standard_normal(shape) / math.sqrt(math.prod(shape[:-1])) for shape in shapes)
    network = Network(decomposition, cores).shifted(0, last).shifted(last, 0)
    return [core.shape for core in network.cores]
