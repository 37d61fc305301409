"""The parameters of feature maps, for torch to train."""

import sys
from copy import deepcopy
from typing import Any

from tnframe.backend import is_tensor, to_numpy
from tnframe.features.base import FeatureMap


def torch_parameters(feature_map: FeatureMap) -> list[str]:
    """The names of its attributes that are a `torch.nn.Parameter`."""
    tensors = ((name, value) for name, value in vars(feature_map).items() if is_tensor(value))
    return [name for name, value in tensors if isinstance(value, sys.modules["torch"].nn.Parameter)]


def trainable(feature_map: FeatureMap) -> dict[str, Any]:
    """By name, a new `torch.nn.Parameter` for each of those and each that is `learnable`."""
    import torch

    names = dict.fromkeys([*torch_parameters(feature_map), *feature_map.learnable()])
    values = {name: torch.tensor(to_numpy(getattr(feature_map, name))) for name in names}
    return {name: torch.nn.Parameter(value) for name, value in values.items()}


def frozen(feature_map: FeatureMap) -> FeatureMap:
    """A copy that leaves no graph, with numbers for what is `learnable`."""
    own = deepcopy(feature_map)
    for name in torch_parameters(own):
        getattr(own, name).requires_grad_(False)
    for name in own.learnable():
        setattr(own, name, float(getattr(own, name)))
    return own
