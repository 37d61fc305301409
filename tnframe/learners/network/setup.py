"""What the learners of dense networks share: from a task to a `Problem`, and on to a model."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from tnframe.backend import to_numpy
from tnframe.decompositions import Decomposition, Network
from tnframe.engine import Problem
from tnframe.engine.functions import with_function_mode
from tnframe.features import Categorical, Encoder, FeatureMap, JointMap, NumericMap
from tnframe.features.parameters import torch_parameters
from tnframe.learners.task import Task
from tnframe.likelihoods import Likelihood, Noise
from tnframe.models import PosteriorModel
from tnframe.part import TableShape
from tnframe.posteriors import Draws, Posterior
from tnframe.registry import resolve
from tnframe.tables import Rows

_PROBED_ROWS, _STEP = 64, 0.1
# Over that share of the range: times the change within it, and in units of the scaled target.
_MOST_SWING, _LEAST_SWING = 8.0, 0.5


def fit_encoder(task: Task, shape: TableShape, features: Any, default: Any = "cosine") -> Encoder:
    """`features` is one map, a function from a `Column` to its map, or a dict of the exceptions.

    In the dict, a tuple of columns shares a `JointMap`.
    """
    usual = default if isinstance(features, Mapping) else features
    maps: list[FeatureMap] = [
        Categorical()
        if kind == "category"
        else resolve("features", usual(column) if _is_function(usual) else usual)
        for kind, column in zip(task.schema.kinds, task.columns, strict=True)
    ]
    groups, named = [], []
    for key, given in features.items() if isinstance(features, Mapping) else ():
        part = resolve("features", given)
        positions = list(map(task.schema.position, key if isinstance(key, tuple) else [key]))
        most = part.max_columns if isinstance(part, JointMap) else 1
        if not 0 < len(positions) <= most:
            raise ValueError(
                f"features gives {len(positions)} columns, {key!r}, to one "
                f"{type(part).__name__}, which reads {'up to ' * (most > 1)}{most}."
            )
        named += positions
        if isinstance(part, JointMap) and isinstance(key, tuple):
            groups.append(positions)
        for position in positions:
            maps[position] = part
    if any(named.count(position) > 1 for group in groups for position in group):
        raise ValueError("features names a column twice. A column can have only one feature map.")
    for own in maps:  # a solver needs no graph
        for name in torch_parameters(own):
            getattr(own, name).requires_grad_(False)
    return Encoder.fit(maps, task.columns, shape, groups)


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, type | FeatureMap)


def continued(task: Task, likelihood: Likelihood) -> list[PosteriorModel]:
    """Those of the task's starts that are networks of these columns and functions."""
    width = len(task.columns) + (likelihood.count_functions(task.classes) > 1)
    own = (start for start in task.starts if isinstance(start, PosteriorModel))
    return [start.on(task.backend.accurate) for start in own if len(start.encoder.maps) == width]


def problem_of(
    task: Task,
    likelihood: Likelihood,
    decomposition: Decomposition,
    shape: TableShape,
    features: Any,
    default_features: Any = "cosine",
    earlier: PosteriorModel | None = None,
) -> Problem:
    """One that continues an `earlier` model keeps its feature maps and its level."""
    if earlier:
        encoder, offset = earlier.encoder, earlier.offset
    else:
        centres = tuple(level.centre for level in task.levels(likelihood))
        offset = centres if len(centres) > 1 else centres[0]
        encoder = fit_encoder(task, shape, features, default_features)
        encoder = with_function_mode(encoder, len(centres), shape)
    parts = encoder, decomposition, likelihood, shape, task.backend, task.seed, task.resources
    return Problem(task.rows, *parts, None, offset, task.target_type)


def model_of(
    problem: Problem, posterior: Posterior, noises: Sequence[Noise], network: Network
) -> PosteriorModel:
    """With the slopes of this network beyond the data."""
    slopes = problem.slopes(network)
    # A chain may trade the network's level against the noise's mean, while their sum is firm.
    means = np.array([problem.likelihood.noise_mean([each]) for each in noises])
    if np.ptp(means) and isinstance(posterior, Draws) and len(posterior) == len(means):
        posterior = replace(posterior, levels=means - means.mean())
    encoder = _steadied(problem, network, to_numpy(slopes))
    parts = encoder, posterior, problem.likelihood, tuple(noises), slopes
    model = PosteriorModel(
        *parts, target_type=problem.target_type, offset=problem.offset, parts_unseen=True
    )
    return model.on(problem.backend)


def _steadied(problem: Problem, network: Network, slopes: np.ndarray) -> Encoder:
    """An encoder that holds the columns beyond whose range the network leaves its usual slope.

    No row constrains a network there, and one that fits by large terms that cancel swings far.
    """
    encoder, rows = problem.encoder, problem.rows.sample().sample(_PROBED_ROWS)
    for column, (own, slope) in enumerate(zip(encoder.maps, slopes, strict=False)):
        if isinstance(own, NumericMap) and column < rows.X.shape[1]:
            X = np.tile(rows.X, (4, 1))
            X[:, column] = own.low_ + own.width_ * np.repeat([0, 1, -_STEP, 1 + _STEP], len(rows))
            bases = problem.bases(Rows(X, X[:, 0], X[:, 0]))
            values = to_numpy(network.predict(bases))
            inside, outside = values.reshape(-1, 2, 2, len(rows)).swapaxes(0, 1)
            swing = np.sqrt(((outside - inside) ** 2).mean((0, 2))).max()
            if swing > max(_MOST_SWING * _STEP * slope, _LEAST_SWING):
                encoder = deepcopy(encoder)
                encoder.maps[column].hold_level()
    return encoder


def check_continuation(decomposition: Decomposition, before: Decomposition) -> None:
    """Refuse to go on under another decomposition."""
    if (type(before), before.get_params()) != (type(decomposition), decomposition.get_params()):
        raise ValueError(
            f"warm_start continues from a {before!r} network, and the decomposition is now "
            f"{decomposition!r}. Set warm_start=False to start afresh."
        )
