"""A fitted model that is a few sums of products of lookup tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of, to_numpy
from tnframe.calculus import Expansion, Function
from tnframe.calculus.factors import Factor
from tnframe.calculus.trains import Trains
from tnframe.distributions import Classes, Exp, Forecast, Mixture, Transform
from tnframe.export.bands import Bands
from tnframe.export.links import Link
from tnframe.likelihoods import Softmax
from tnframe.models import Continuation, FittedModel
from tnframe.models.exposure import Exposed
from tnframe.records import record

_TILE_ROWS = 2**13


@dataclass(frozen=True, eq=False)
class Term:
    """The product of `tables`, each over the bands of its axis, for one `output`."""

    output: int
    tables: dict[int, np.ndarray]


@record("lookup_model")
@dataclass(frozen=True, eq=False)
class LookupModel(FittedModel):
    """link(base + the sum of an output's terms). Its arrays stay on the host.

    Parameters
    ----------
    axes : tuple of Bands
    tables, members : tuples of arrays
        For each axis, its (bands, count) tables, and the rising numbers of their terms.
    owners : array of shape (terms,)
        Each term's output.
    base : array of shape (outputs,)
    link : Link
    error : float
        The share by which it is expected to raise the RMSE or the log loss.
    """

    axes: tuple[Bands, ...]
    tables: tuple[np.ndarray, ...]
    members: tuple[np.ndarray, ...]
    owners: np.ndarray
    base: np.ndarray
    link: Link
    error: float = 0.0

    has_uncertainty = False

    @classmethod
    def of(cls, axes: Sequence[Bands], terms: Sequence[Term], base: np.ndarray, link: Link) -> Self:
        """Without the axes and the edges that no term uses, and with tables in float32."""
        kept, tables, members = [], [], []
        for number, axis in enumerate(axes):
            if own := [at for at, term in enumerate(terms) if number in term.tables]:
                stacked = np.transpose([terms[at].tables[number] for at in own])
                axis, stacked = axis.merged(stacked.astype(np.float32))
                kept.append(axis)
                tables.append(stacked)
                members.append(np.array(own))
        owners = np.array([term.output for term in terms], int)
        return cls(tuple(kept), tuple(tables), tuple(members), owners, base, link)

    @cached_property
    def terms(self) -> list[Term]:
        """With tables in float64."""
        terms = [Term(output, {}) for output in self.owners.tolist()]
        for axis, (tables, members) in enumerate(zip(self.tables, self.members, strict=True)):
            for table, member in zip(np.array(tables.T, float, order="C"), members, strict=True):
                terms[member].tables[axis] = table
        return terms

    @property
    def outputs(self) -> int:
        return len(self.base)

    @property
    def inverse_link(self) -> Transform | None:
        return Exp() if self.link.name == "log" else None

    def scores(self, X: np.ndarray) -> np.ndarray:
        """(outputs, n): the sums."""
        tiles = [X[start : start + _TILE_ROWS] for start in range(0, len(X), _TILE_ROWS)]
        return np.hstack(list(map(self._sums, tiles)))

    def predict(self, X: Array, threads: int = 1) -> Array:
        if self.link.of_classes:
            return self.forecast(X).prediction
        return _by_row(self.link(self.scores(to_numpy(X))), X)

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        if not self.link.of_classes:
            return _certain(self.predict(X))
        scores = self.scores(to_numpy(X))
        chances = self.link(np.r_[-scores, scores] if self.link.name == "logit" else scores)
        chances, own = _by_row(chances, X), _certain(_by_row(scores, X))
        return Forecast(own.prediction, own.function, Classes.of(chances, chances[None]))

    def exposed(self) -> FittedModel:
        return Exposed(self, lambda X, exposure: _certain((self.predict(X).T * exposure).T))

    def mean_function(self, output: int = 0) -> Function:
        own = np.flatnonzero(self.owners == output)
        trains = Trains(np.ones((1, len(own))), tuple(self._factors(own)))
        return Expansion(float(self.base[output]), (trains,) * bool(len(own)))

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        return self.mean_function(output)

    def continuation(self) -> Continuation:
        return Continuation(self, Softmax() if self.link.of_classes else None)

    def on(self, backend: Backend) -> Self:
        return self

    def _sums(self, X: np.ndarray) -> np.ndarray:
        columns = np.array(X.T, order="C")
        codes = [axis.codes(columns[axis.column]) for axis in self.axes]
        sums = np.repeat(self.base[:, None], len(X), 1)
        for term in self.terms:
            first, *others = (table.take(codes[axis]) for axis, table in term.tables.items())
            sums[term.output] += math.prod(others, start=first)
        return sums

    def _factors(self, terms: np.ndarray) -> Iterator[Factor]:
        for axis, tables, members in zip(self.axes, self.tables, self.members, strict=True):
            _, own, places = np.intersect1d(members, terms, return_indices=True)
            if len(own):
                yield Factor(axis.column, axis, places, tables[:, None, None, own].astype(float))


def _by_row(values: np.ndarray, X: Array) -> Array:
    return backend_of(X).asarray(values[0] if len(values) == 1 else values.T)


def _certain(mean: Array) -> Forecast:
    point = Mixture.normal(mean, 0 * mean)
    return Forecast(mean, point, point)
