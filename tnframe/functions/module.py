"""A function as a torch module. Importing this imports torch."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from safetensors import numpy as safetensors
from torch import Tensor

from tnframe.calculus import Expansion
from tnframe.calculus.bases import ModeBasis
from tnframe.features import FeatureMap
from tnframe.features.parameters import trainable
from tnframe.storage.tree import Flattener, rebuild
from tnframe.tables.fill_values import ValidRanges


class FunctionModule(torch.nn.Module):
    """Maps raw inputs (..., columns) to a function's values (...), or (..., outputs).

    Its parameters are copies of the cores, and then of any that the feature maps have or declare
    learnable. Its `state_dict` holds the feature maps too, and loads into any such module, or into
    an empty one.
    """

    def __init__(
        self,
        functions: Sequence[Expansion] = (),
        columns: int = 0,
        flat: bool = True,
        valid: ValidRanges | None = None,
    ) -> None:
        super().__init__()
        cores = list(map(torch.tensor, _cores(functions)))
        bare = deepcopy(_with_cores(functions, iter([None] * len(cores))))
        # A map may stand in several factors, and keeps one set of parameters.
        places, first = [], dict[Any, int]()
        for number, (key, own) in enumerate(_maps(bare)):
            for name, value in trainable(own).items():
                if (key, name) not in first:
                    first[key, name] = len(cores)
                    cores.append(value.detach())
                places.append((number, name, first[key, name]))
        self.cores = _parameters(cores)
        self.layout: Any = bare, columns, flat, valid, *places
        self.register_load_state_dict_pre_hook(_take_shapes)

    def forward(self, X: Tensor) -> Tensor:
        """The values, in the type of the parameters. They are computed in float64."""
        functions, columns, flat, valid, *places = self.layout
        maps = _maps(functions) if places else []
        for number, name, place in places:
            setattr(maps[number][1], name, self.cores[place].double())
        if X.shape[-1:] != (columns,):
            raise ValueError(f"The function takes (..., {columns}) inputs; got {tuple(X.shape)}.")
        rows = X.reshape(-1, columns).double()
        rows = valid(rows) if valid else rows
        values = torch.stack([each(rows) for each in _with_cores(functions, iter(self.cores))], -1)
        values = values.reshape(*X.shape[:-1], -1).to(self.cores[0].dtype)
        return values[..., 0] if flat else values

    def get_extra_state(self) -> Tensor:
        """All but the cores, as the bytes of a safetensors file. Loading them runs no code."""
        flattener = Flattener()
        text = json.dumps(flattener.node(self.layout, "The function"))
        tensors = flattener.tensors | {"tree": np.frombuffer(text.encode(), np.uint8)}
        return torch.frombuffer(bytearray(safetensors.save(tensors)), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        """Take back what `get_extra_state` gave."""
        tensors = safetensors.load(state.cpu().numpy().tobytes())
        self.layout = rebuild(json.loads(tensors["tree"].tobytes()), tensors)


def _parameters(tensors: Iterable[Tensor]) -> torch.nn.ParameterList:
    return torch.nn.ParameterList([each.contiguous() for each in tensors])


def _cores(functions: Sequence[Expansion]) -> Iterator[np.ndarray]:
    for function in functions:
        yield np.array(function.constant, float)
        for block in function.blocks:
            yield from (np.array(a) for a in (block.weights, *(f.core for f in block.factors)))


def _maps(functions: Sequence[Expansion]) -> list[tuple[Hashable, FeatureMap]]:
    """The feature map of each factor that has one, with a key that equal ones of a column share."""
    found: list[tuple[Hashable, FeatureMap]] = []
    for factor in (own for each in functions for block in each.blocks for own in block.factors):
        if isinstance(basis := getattr(factor.basis, "inner", factor.basis), ModeBasis):
            found.append(((factor.column, basis.key), basis.encoder.maps[0]))
    return found


def _with_cores(functions: Sequence[Expansion], cores: Iterator[Any]) -> list[Expansion]:
    def filled(block: Any) -> Any:
        weights, factors = next(cores), tuple(replace(f, core=next(cores)) for f in block.factors)
        return replace(block, weights=weights, factors=factors)

    return [Expansion(next(cores), tuple(map(filled, each.blocks))) for each in functions]


def _take_shapes(module: Any, state: dict[str, Any], prefix: str, *rest: Any) -> None:
    """Make room for another function's cores. Those that fit stay, and so does their optimiser."""
    count = sum(key.startswith(f"{prefix}cores.") for key in state)
    given = [state[f"{prefix}cores.{number}"] for number in range(count)]
    if given and [each.shape for each in given] != [each.shape for each in module.cores]:
        like = next(iter(module.cores), given[0])
        module.cores = _parameters(like.new_empty(each.shape) for each in given)
