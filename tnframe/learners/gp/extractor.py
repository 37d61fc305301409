"""A network as a torch module. Importing this imports torch."""

import json
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import clone
from sklearn.utils import check_array
from torch import Tensor

from tnframe.backend import get_backend, is_tensor, to_numpy
from tnframe.decompositions import Network
from tnframe.engine import Problem
from tnframe.features import Encoder
from tnframe.features.parameters import frozen, trainable
from tnframe.learners.gp.start import with_latents
from tnframe.likelihoods import Gaussian
from tnframe.part import TableShape
from tnframe.registry import resolve
from tnframe.solvers import Solver
from tnframe.solvers.neutral import initial_state
from tnframe.tables import Rows


class TensorExtractor(torch.nn.Module):
    """Maps raw inputs (..., columns) to a network's outputs (..., L).

    Its parameters are the cores, and any that the feature maps have or declare learnable.
    Get one from `from_data`, or from a fitted model's `TensorKernelGP.extractor`. Gradients also
    reach the inputs. The cores are float64 until you call ``.float()``.

    Parameters
    ----------
    network : Network
        Its cores are copied.
    encoder : Encoder
        The fitted feature maps, whose scaling `state_dict` holds too.
    """

    def __init__(self, network: Network, encoder: Encoder) -> None:
        super().__init__()
        self.decomposition, self.encoder = network.decomposition, deepcopy(encoder)
        self.map_parameters = torch.nn.ModuleList(
            torch.nn.ParameterDict(trainable(each) if column == min(encoder.group(column)) else {})
            for column, each in enumerate(encoder.maps)
        )
        copies = [torch.from_numpy(np.array(to_numpy(c), float, order="C")) for c in network.cores]
        self.cores = torch.nn.ParameterList(copies)
        self.register_load_state_dict_pre_hook(_keep_scaling_if_absent)

    @classmethod
    def from_data(
        cls,
        X: Any,
        latent_size: int = 1,
        decomposition: Any = "tt",
        features: Any = "h1",
        random_state: Any = None,
    ) -> Self:
        """An untrained extractor, with feature maps scaled to the numeric columns of `X`."""
        if not isinstance(latent_size, int | np.integer) or latent_size < 1:
            raise ValueError(f"latent_size must be a positive integer; got {latent_size!r}.")
        X = check_array(
            to_numpy(X) if is_tensor(X) else X, dtype=np.float64, ensure_all_finite="allow-nan"
        )
        count, columns = X.shape
        rows = Rows(X, np.zeros(count), np.ones(count))
        table = TableShape(count, columns, Solver.parameters_per_row * count / columns)
        maps = [resolve("features", features) for _ in range(columns)]
        encoder = Encoder.fit(maps, rows.summarize_inputs(), table)
        seed = int(np.random.default_rng(random_state).integers(2**31))
        parts = encoder, resolve("decomposition", decomposition), Gaussian()
        problem = Problem(rows, *parts, table, get_backend(), (seed,))
        network = with_latents(problem, initial_state(problem).network, latent_size, True)
        return cls(network, encoder)

    @property
    def network(self) -> Network:
        """The parameters as a network. Its `squared_norm()` is a differentiable penalty."""
        return Network(self.decomposition, tuple(self.cores))

    def bases(self, X: Tensor) -> list[Tensor]:
        """The features of (n, columns) inputs, under the maps' present parameters."""
        for feature_map, own in zip(self.encoder.maps, self.map_parameters, strict=True):
            for name, value in own.named_parameters():
                setattr(feature_map, name, value)
        return self.encoder.bases(X)

    def fitted_encoder(self) -> Encoder:
        """The feature maps as they have been trained, apart from this module."""
        self.bases(self.cores[0].new_tensor([self.encoder.medians], dtype=torch.float64))
        return replace(self.encoder, maps=tuple(map(frozen, self.encoder.maps)))

    def get_extra_state(self) -> Tensor:
        """The feature maps' scaling, as the bytes of a JSON text, for `state_dict`."""
        encoder = self.fitted_encoder()
        state = [each.get_state() for each in encoder.maps], encoder.medians, encoder.has_gaps
        text = json.dumps(state, default=lambda array: {"array": array.tolist()})
        return torch.tensor(list(text.encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        """Take back what `get_extra_state` gave. The feature maps must be of the same kinds."""
        states, medians, missing = json.loads(bytes(state.tolist()), object_hook=_as_array)
        maps = tuple(map(clone, self.encoder.maps))
        for feature_map, own in zip(maps, states, strict=True):
            feature_map.set_state(own)
        self.encoder = Encoder(maps, tuple(medians), tuple(missing))

    def forward(self, X: Tensor) -> Tensor:
        """The latents of each row."""
        columns, head = len(self.encoder.maps), self.cores[-1]
        if X.shape[-1:] != (columns,):
            raise ValueError(f"The extractor takes (..., {columns}) inputs; got {tuple(X.shape)}.")
        bases = self.bases(X.reshape(-1, columns).double())
        outputs = self.network.outputs([basis.to(head.dtype) for basis in bases])
        return outputs.T.reshape(*X.shape[:-1], len(head))


def _as_array(value: dict[str, Any]) -> Any:
    return np.array(value["array"])[()] if value.keys() == {"array"} else value


def _keep_scaling_if_absent(module: Any, state: dict[str, Any], prefix: str, *rest: Any) -> None:
    """A state that holds only the cores still loads."""
    state.setdefault(f"{prefix}_extra_state", module.get_extra_state())
