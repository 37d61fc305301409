"""A sum of networks of different kinds, as one network."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, product
from string import ascii_lowercase
from typing import Any, TypeAlias

import numpy as np

from tnframe.backend import Array, backend_of, row_products, to_numpy
from tnframe.decompositions.base import SQUARES, Decomposition
from tnframe.decompositions.einsum import EinsumDecomposition, parse
from tnframe.decompositions.topology import chain
from tnframe.decompositions.tt import TT
from tnframe.part import Capability, TableShape, check_count
from tnframe.registry import resolve

# A core does not tell how its entries are shared out, so that cannot follow the table.
_ANY_TABLE = TableShape(rows=1, columns=1, budget=1)
_FIRST, _MIDDLE, _HEAD = range(3)
_Bonds: TypeAlias = Sequence[tuple[Decomposition, tuple[int, ...]]]


class Sum(Decomposition):
    """A sum of networks: f(x) = Σ_t f_t(x), such as a CP network plus a tensor train.

    A core is (M, Σ_t K_t): the terms' cores, flat and side by side, so that a solver fits them
    together. A message is the tuple of the terms' messages.

    Parameters
    ----------
    terms : sequence of str or Decomposition, default ("cp", "tt")
        Chains.
    rank : int, optional
        That of each term which is given by name. A term with no rank takes its smallest default,
        whatever the table.
    """

    def __init__(
        self, terms: Sequence[str | Decomposition] = ("cp", "tt"), rank: int | None = None
    ) -> None:
        self.terms = terms
        self.rank = rank

    def check_settings(self) -> None:
        check_count(self, "rank")
        if not isinstance(self.terms, list | tuple) or not self.terms:
            raise ValueError(f"Sum's terms must be a list of decompositions; got {self.terms!r}.")
        for term in self.terms:
            part = resolve("decomposition", term)
            bonds = part.bond_shapes(5, _ANY_TABLE)
            is_chain = len(bonds) == 5 and tuple(map(tuple, part.children(5))) == chain(5)
            if not is_chain or len(set(bonds[1:-1])) > 1 or part.ties(5) or isinstance(part, Sum):
                raise ValueError(
                    "Sum's terms must be plain chains of untied cores, with the same bonds all "
                    f"along, such as 'cp' and 'tt'; got {term!r}."
                )

    def offers(self) -> set[Capability]:
        has_equations = all(isinstance(term, EinsumDecomposition) for term in self._parts)
        return super().offers() | ({SQUARES} if has_equations else set())

    def squared(self) -> Decomposition:
        terms: list[Any] = self._parts
        return _SquaredSum([_Product(*pair) for pair in product(terms, repeat=2)])

    def summands(self, cores: Sequence[Array]) -> list[tuple[Decomposition, list[Array]]]:
        xp, bonds = backend_of(cores[0]), list(map(self._bonds, range(3)))
        shares = [
            self._shares(c.T, bonds[p]) for c, p in zip(cores, _places(len(cores)), strict=True)
        ]
        return [
            (term, [xp.moveaxis(share[number][1], -1, 0) for share in shares])
            for number, term in enumerate(self._parts)
        ]

    def bond_shapes(self, count: int, table: TableShape) -> list[tuple[int, ...]]:
        return [(_width(self._bonds(place)),) for place in _places(count)]

    def identity(self, bonds: tuple[int, ...]) -> np.ndarray:
        pairs = self._bonds(_MIDDLE if bonds == (_width(self._bonds(_MIDDLE)),) else _FIRST)
        return np.concatenate([term.identity(own).ravel() for term, own in pairs])

    def first_head(self, shape: tuple[int, ...]) -> np.ndarray:
        heads = [term.first_head((1, *own)).ravel() for term, own in self._bonds(_HEAD)]
        return np.concatenate(heads)[None]

    def ends(self, cores: Sequence[Array]) -> tuple[Any, Any]:
        lefts, rights = zip(*(term.ends(own) for term, own in self.summands(cores)), strict=True)
        return lefts, rights

    def pass_right(self, left: Any, slices: Array) -> Any:
        pairs = zip(self._slices(slices, _FIRST), left, strict=True)
        return tuple(term.pass_right(message, own) for (term, own), message in pairs)

    def pass_left(self, slices: Array, right: Any) -> Any:
        pairs = zip(self._slices(slices, _HEAD), right, strict=True)
        return tuple(term.pass_left(own, message) for (term, own), message in pairs)

    def environment(self, left: Any, right: Any) -> tuple[Array, ...]:
        triples = zip(self._parts, left, right, strict=True)
        each = [row_products(term.environment(*messages)) for term, *messages in triples]
        xp, rows = backend_of(each[0]), max(own.shape[-1] for own in each)
        return (self._joined([xp.broadcast_to(own, (len(own), rows)) for own in each]),)

    def norm_matrix(self, cores: Sequence[Array], index: int) -> Array:
        lifts = self._lifts(cores)
        train = [_lifted(*pair) for pair in zip(cores, lifts, strict=True)]
        return _lowered(TT().norm_matrix(train, index), lifts[index])

    def norm_matrices(self, cores: Sequence[Array]) -> Iterator[Array]:
        lifts = self._lifts(cores)
        train = [_lifted(*pair) for pair in zip(cores, lifts, strict=True)]
        for index, gamma in enumerate(TT().norm_matrices(train)):
            yield _lowered(gamma, lifts[index])
            train[index] = _lifted(cores[index], lifts[index])

    def to_tensorly(self, cores: Sequence[Array]) -> "TensorSum":
        tensors = tuple(term.to_tensorly(own) for term, own in self.summands(cores))
        return TensorSum(tensors, tuple(np.array(to_numpy(core)) for core in cores))

    def from_tensorly(self, tensor: "TensorSum") -> list[Array]:
        return list(tensor.cores)

    @property
    def _parts(self) -> list[Decomposition]:
        return [self._named(term) if isinstance(term, str) else term for term in self.terms]

    def _named(self, name: str) -> Decomposition:
        part = resolve("decomposition", name)
        return part.set_params(rank=self.rank) if self.rank else part

    def _bonds(self, place: int) -> _Bonds:
        return [(term, term.bond_shapes(3, _ANY_TABLE)[place]) for term in self._parts]

    def _slices(self, slices: Array, end: int) -> list[tuple[Decomposition, Array]]:
        """Each term's share of the slices of a core in the middle, or else at this end."""
        pairs = self._bonds(_MIDDLE)
        return self._shares(slices, pairs if _width(pairs) == len(slices) else self._bonds(end))

    def _shares(self, flat: Array, pairs: _Bonds) -> list[tuple[Decomposition, Array]]:
        stops = accumulate(math.prod(bonds) for _, bonds in pairs)
        return [
            (term, flat[stop - math.prod(bonds) : stop].reshape(*bonds, -1))
            for (term, bonds), stop in zip(pairs, stops, strict=True)
        ]

    def _joined(self, shares: Sequence[Array]) -> Array:
        return backend_of(shares[0]).concatenate(shares)

    def _lifts(self, cores: Sequence[Array]) -> list[Array]:
        """(K, S, S′): from a core to that of the same tensor as a block-diagonal train."""
        blocks = zip(*(_transfers(term) for term in self._parts), strict=True)
        lifts = []
        for place, own in enumerate(blocks):
            stops = np.cumsum([block.shape for block in own], 0)
            lift = np.zeros(stops[-1])
            for block, stop in zip(own, stops, strict=True):
                lift[tuple(map(slice, stop - block.shape, stop))] = block
            lift = lift if place == _MIDDLE else lift.sum(1 + (place == _HEAD), keepdims=True)
            lifts.append(backend_of(cores[0]).asarray(lift))
        return [lifts[place] for place in _places(len(cores))]


class _Product(EinsumDecomposition):
    """f·g: each slice and message is the outer product of the `first`'s and the `second`'s."""

    def __init__(self, first: EinsumDecomposition, second: EinsumDecomposition) -> None:
        self.first = first
        self.second = second

    @property
    def equation(self) -> str:  # type: ignore[override]
        free = (letter for letter in ascii_lowercase if letter not in self.first.equation)
        renamed = {ord(i): next(free) for i in sorted(set(self.second.equation)) if i.isalpha()}
        a, b = parse(self.first.equation), parse(self.second.equation.translate(renamed))
        return f"{a.left}{b.left},{a.core}{b.core},{a.right}{b.right}"

    def bond_shapes(self, count: int, table: TableShape) -> list[tuple[int, ...]]:
        each = self.first.bond_shapes(count, table), self.second.bond_shapes(count, table)
        return [(*a, *b) for a, b in zip(*each, strict=True)]

    def ends(self, cores: Sequence[Array]) -> tuple[Array, Array]:
        xp, cut = backend_of(cores[0]), 1 + len(parse(self.first.equation).core)
        firsts = self.first.ends([xp.zeros(*core.shape[:cut]) for core in cores])
        seconds = self.second.ends([xp.zeros(1, *core.shape[cut:]) for core in cores])
        pairs = zip(firsts, seconds, strict=True)
        left, right = (a.reshape(*a.shape[:-1], *[1] * b.ndim) * b for a, b in pairs)
        return left, right


class _SquaredSum(Sum):
    """(Σ_t f_t)² = Σ_st f_s·f_t. A slice is a K × K matrix, with a block for each product."""

    def _shares(self, flat: Array, pairs: _Bonds) -> list[tuple[Decomposition, Array]]:
        squares = pairs[:: math.isqrt(len(pairs)) + 1]
        stops = [0, *accumulate(math.isqrt(math.prod(bonds)) for _, bonds in squares)]
        matrix, cuts = flat.reshape(stops[-1], stops[-1], -1), [slice(*s) for s in pairwise(stops)]
        blocks = zip(pairs, product(cuts, repeat=2), strict=True)
        return [(term, matrix[block].reshape(*bonds, -1)) for (term, bonds), block in blocks]

    def _joined(self, shares: Sequence[Array]) -> Array:
        xp, count, rows = backend_of(shares[0]), math.isqrt(len(shares)), shares[0].shape[-1]
        strips = []
        for number in range(count):
            own = shares[number * count : (number + 1) * count]
            height = math.isqrt(len(own[number]))
            strips.append(xp.concatenate([each.reshape(height, -1, rows) for each in own], axis=1))
        return xp.concatenate(strips).reshape(-1, rows)


@dataclass(frozen=True, eq=False)
class TensorSum:
    """Stands in for a TensorLy container: the terms' own `tensors`, and the cores of their sum."""

    tensors: tuple[Any, ...]
    cores: tuple[np.ndarray, ...]

    def to_tensor(self) -> np.ndarray:
        """The full tensor. The outputs are its last mode."""
        shape = [len(core) for core in self.cores]
        return np.sum([to_numpy(each.to_tensor()).reshape(shape) for each in self.tensors], 0)


def _places(count: int) -> list[int]:
    return [_FIRST, *[_MIDDLE] * (count - 2), _HEAD]


def _width(pairs: _Bonds) -> int:
    return sum(math.prod(bonds) for _, bonds in pairs)


def _transfers(term: Decomposition) -> list[np.ndarray]:
    """At each place, what every unit slice makes of every unit left message: (K, S, S′)."""
    first, middle, head = term.bond_shapes(3, _ANY_TABLE)
    left, right = term.ends([np.zeros((1, *bonds)) for bonds in (first, middle, head)])
    started = term.pass_right(left, _units(first))
    lefts, width = _units(started.shape[:-1]), math.prod(middle)
    size = lefts.shape[-1]
    passed = term.pass_right(np.tile(lefts, width), np.repeat(_units(middle), size, -1))
    return [
        started.reshape(size, -1).T[:, None],
        passed.reshape(size, width, size).transpose(1, 2, 0),
        row_products(term.environment(lefts, right))[..., None],
    ]


def _units(shape: Sequence[int]) -> np.ndarray:
    return np.eye(math.prod(shape)).reshape(*shape, -1)


def _lifted(core: Array, lift: Array) -> Array:
    return (core @ lift.reshape(len(lift), -1)).reshape(len(core), *lift.shape[1:])


def _lowered(gamma: Array, lift: Array) -> Array:
    return lift.reshape(len(lift), -1) @ gamma @ lift.reshape(len(lift), -1).T
