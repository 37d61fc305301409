"""Between sums of trains and TensorLy's containers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tensorly.cp_tensor import CPTensor
from tensorly.tr_tensor import TRTensor
from tensorly.tt_tensor import TTTensor

from tnframe.backend import check_real, to_numpy
from tnframe.calculus.bases import Basis, TableBasis
from tnframe.calculus.expansion import Expansion
from tnframe.calculus.factors import Factor, times
from tnframe.calculus.trains import Trains
from tnframe.decompositions import for_tensorly

_MAX_ENTRIES = 2**28


def cores_of(tensor: Any) -> tuple[list[np.ndarray], np.ndarray]:
    """The cores (M, r, r′, k) and the weights of a CP, TT or ring tensor, for `chain`."""
    if isinstance(tensor, CPTensor):
        return [_real(each)[:, None, None] for each in tensor.factors], _real(tensor.weights)[None]
    if not isinstance(tensor, TTTensor | TRTensor):
        raise ValueError(
            f"The tensor must be a CPTensor, TTTensor or TRTensor; got {type(tensor).__name__}."
        )
    # A ring's trace is a sum of trains, one for each row of its first core.
    first, *rest = (_real(each).swapaxes(0, 1) for each in tensor.factors)
    count = first.shape[1]
    rest = [np.repeat(each[..., None], count, 3) for each in rest]
    return [first.swapaxes(1, 2)[:, None], *rest], np.eye(count)


def _real(part: Any) -> np.ndarray:
    check_real(part, "The tensor")
    return np.array(to_numpy(part), float)


@dataclass(frozen=True, eq=False)
class Axis:
    """A mode of a weight tensor: all trains' `core` (M, r, r, K), and which of them `read` it."""

    column: int
    basis: Basis
    core: np.ndarray
    read: np.ndarray


class WeightTensor:
    """A function's weights within the training range, with as few `axes` as hold its factors."""

    def __init__(self, function: Expansion) -> None:
        blocks = function.within_range()
        if function.constant or not blocks:
            blocks.append(Trains(np.full((1, 1), function.constant)))
        self.trains = Trains.joined(blocks)
        self.axes: list[Axis] = []
        for factor in self.trains.factors:
            axis = self._place_of(factor) or self._new_axis(factor)
            before = np.moveaxis(axis.core[..., factor.members], 0, -1)
            product = np.moveaxis(times(before, np.moveaxis(factor.core, 0, -1)), -1, 0)
            axis.core[..., factor.members] = np.where(
                axis.read[factor.members], product, factor.core
            )
            axis.read[factor.members] = True

    def to_tensorly(self) -> CPTensor | TTTensor:
        """CP if all matrices are 1 × 1, and else one train."""
        weights, cores = self.trains.weights, [axis.core for axis in self.axes]
        if not cores:
            raise ValueError("The function is a constant, which no tensor holds.")
        if len(weights) == 1:
            first, *factors = for_tensorly([weights[0], *(core[:, 0, 0] for core in cores)])
            return CPTensor((first, factors))
        # Of each bond's places (a, k), only those that zeros do not cut off from an end are kept.
        live = [np.arange(len(weights))[:, None] + 0 * weights == 0]
        for core in cores:
            live.append((live[-1][:, None] & core.any(0)).any(0))
        live[-1] &= weights != 0
        for d in range(len(cores) - 1, 0, -1):
            live[d] &= (live[d + 1] & cores[d].any(0)).any(1)
        places = [np.nonzero(each) if each.any() else ([0], [0]) for each in live]
        bonds = list(zip(cores, places, places[1:], strict=False))
        _check_size([len(core) * len(a) * len(b) for core, (a, _), (b, _) in bonds])
        blocks = [
            core[:, np.c_[a], b, np.c_[k]] * (np.c_[k] == m) for core, (a, k), (b, m) in bonds
        ]
        blocks[0] = blocks[0].sum(1, keepdims=True)
        blocks[-1] = blocks[-1] @ weights[places[-1]][:, None]
        return TTTensor(for_tensorly([block.swapaxes(0, 1) for block in blocks]))

    def _place_of(self, factor: Factor) -> Axis | None:
        for axis in reversed(self.axes):
            taken = axis.read[factor.members].any()
            if axis.column != factor.column:
                break
            # Two tables multiply entry by entry.
            joins = isinstance(factor.basis, TableBasis) or not taken
            if axis.basis.key == factor.basis.key and joins:
                return axis
            if taken and self.trains.rank > 1:  # matrices do not commute
                break
        return None

    def _new_axis(self, factor: Factor) -> Axis:
        identity = np.eye(self.trains.rank)[..., None] * np.ones(self.trains.count)
        _check_size([len(factor.core) * identity.size, *(axis.core.size for axis in self.axes)])
        core = np.multiply.outer(factor.basis.constant, identity)
        read = np.zeros(self.trains.count, bool)
        self.axes.append(Axis(factor.column, factor.basis, core, read))
        return self.axes[-1]


def _check_size(sizes: Sequence[int]) -> None:
    if sum(sizes) > _MAX_ENTRIES:
        raise ValueError(
            f"The cores would have over {_MAX_ENTRIES:,} entries. Round the function first, "
            "or convert single draws."
        )
