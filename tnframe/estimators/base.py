"""What every estimator shares: reading tables, fitting one model per output, and moving them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from tnframe import storage
from tnframe.backend import Array, Backend, backend_of, get_backend, is_tensor, to_numpy
from tnframe.backend.threads import single_threaded, thread_count
from tnframe.decompositions import Network
from tnframe.engine import Problem, Resources, Rows
from tnframe.engine.rows import DEFAULT_MEMORY
from tnframe.estimators.diagnose import warn_if_poor
from tnframe.estimators.schema import Schema, as_table
from tnframe.features import Categorical, Encoder, FeatureMap
from tnframe.hookspecs import HOOKS
from tnframe.likelihoods import Likelihood
from tnframe.model import Model
from tnframe.part import TableShape, check_number
from tnframe.records import record
from tnframe.registry import resolve
from tnframe.uncertainty import Predictor


@record("targets")
@dataclass(frozen=True, eq=False)
class Targets:
    """What y looked like: whether it was one-dimensional, and its classes if it had any."""

    flat: bool = True
    classes: np.ndarray | None = None


@record("fit")
@dataclass(frozen=True, eq=False)
class Fit:
    """All that `fit` learns. It is replaced in one step, so a failed fit changes nothing."""

    schema: Schema
    targets: Targets
    models: tuple[Model, ...]
    seed: int
    rounds: int


class TensorEstimator(BaseEstimator, ABC):
    """Fits one `Model` per output. Subclasses store the settings annotated here."""

    target_type: ClassVar[str]
    decomposition: Any
    features: Any
    backend: str
    device: Any
    dtype: Any
    n_jobs: int | None
    max_memory: int | None
    warm_start: bool
    random_state: Any
    verbose: bool

    @abstractmethod
    def _read_targets(
        self, y: Any, weight: np.ndarray, earlier: Targets | None
    ) -> tuple[Targets, np.ndarray]:
        """A description of y, and its (n, outputs) numbers."""

    @abstractmethod
    def _likelihood(self) -> Likelihood:
        """A fresh likelihood."""

    @abstractmethod
    def _parameters_per_row(self) -> float:
        """How large a network the fitting method can bear."""

    @abstractmethod
    def _predictor(self, problem: Problem) -> Predictor:
        """Fit one output."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : array, pandas or polars frame, or torch tensor of shape (n, columns)
            In raw units. NaN marks a gap. A frame may also hold text, booleans and times.
        y : array of shape (n,), or (n, outputs) for a regressor
        sample_weight : array of shape (n,), optional
            A weight of k counts as k copies of the row, so do not normalise weights to sum to 1.
        groups : array of shape (n,), optional
            Labels for a splitter, such as that of `Conformal`.
        """
        backend = get_backend(self.backend, self.device, self.dtype)
        earlier = self.fit_ if self.warm_start and self.__sklearn_is_fitted__() else None
        schema, targets, outputs = self._read(X, y, sample_weight, groups, earlier)
        seed = earlier.seed if earlier else _seed(self.random_state)
        rounds = earlier.rounds + 1 if earlier else 0
        rows, columns = outputs[0].total_weight, len(schema.kinds)
        table = TableShape(rows, columns, self._parameters_per_row() * rows / columns)
        decomposition, resources = resolve("decomposition", self.decomposition), self._resources()
        models = []
        with single_threaded(backend):
            encoder = (
                earlier.models[0].encoder if earlier else self._encoder(schema, outputs[0], table)
            )
            for number, output in enumerate(outputs):
                before = earlier.models[number].on(backend.accurate) if earlier else None
                likelihood = self._checked_likelihood()
                shift, scale = (
                    (before.shift, before.scale) if before else self._scaling(likelihood, output)
                )
                problem = Problem(
                    output.scaled(shift, scale),
                    encoder,
                    decomposition,
                    likelihood,
                    table,
                    backend,
                    (seed, rounds, number),
                    resources,
                    before.predictor.run if before else None,
                )
                predictor = self._predictor(problem)
                slopes = problem.slopes(predictor.run.ends[-1].network)
                warn_if_poor(problem, predictor)
                models.append(
                    Model(encoder, likelihood, predictor, shift, scale, slopes).on(backend)
                )
        self.fit_: Fit = Fit(schema, targets, tuple(models), seed, rounds)
        return self

    def _read(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, earlier: Fit | None
    ) -> tuple[Schema, Targets, list[Rows]]:
        name = type(self).__name__
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        X, y, sample_weight = (to_numpy(v) if is_tensor(v) else v for v in (X, y, sample_weight))
        X = as_table(X, name)
        schema = earlier.schema if earlier else Schema.of(X)
        X = schema.numbers(X, name)
        weight = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        targets, Y = self._read_targets(y, weight, earlier.targets if earlier else None)
        groups = None if groups is None else np.asarray(groups)
        check_consistent_length(X, Y, groups)
        if earlier and len(earlier.models) != Y.shape[1]:
            raise ValueError(f"warm_start needs the same {len(earlier.models)} outputs as before.")
        if not weight.any():
            raise ValueError("Every sample weight is zero, so there is nothing to learn from.")
        outputs = [Rows(X, column, weight, groups) for column in Y.T]
        return schema, targets, outputs if weight.all() else [each[weight > 0] for each in outputs]

    def _encoder(self, schema: Schema, rows: Rows, table: TableShape) -> Encoder:
        default = type(self)().features if isinstance(self.features, Mapping) else self.features
        maps: list[FeatureMap] = [
            Categorical() if kind == "category" else resolve("features", default)
            for kind in schema.kinds
        ]
        if isinstance(self.features, Mapping):
            for column, part in self.features.items():
                maps[schema.position(column)] = resolve("features", part)
        return Encoder.fit(maps, rows.summarize_inputs(), table)

    def _checked_likelihood(self) -> Likelihood:
        likelihood = self._likelihood()
        if self.target_type not in likelihood.target_types:
            other = "TensorClassifier" if self.target_type == "number" else "TensorRegressor"
            raise ValueError(
                f"The likelihood {type(likelihood).__name__} does not model {self.target_type} "
                f"targets. Choose another, or use {other}."
            )
        return likelihood

    def _scaling(self, likelihood: Likelihood, rows: Rows) -> tuple[float, float]:
        return (
            likelihood.scaling(rows.summarize_target())
            if self.target_type == "number"
            else (0.0, 1.0)
        )

    def _resources(self) -> Resources:
        check_number(self, "max_memory", strict=True, optional=True)
        memory = int(self.max_memory or DEFAULT_MEMORY)
        return Resources(thread_count(self.n_jobs), memory, bool(self.verbose))

    def _inputs(self, X: Any) -> Array:
        """New rows as float64 numbers on the fitted models' backend."""
        check_is_fitted(self)
        name = type(self).__name__
        numbers = self.fit_.schema.numbers(as_table(X, name), name)
        return backend_of(self.fit_.models[0].slopes).accurate.asarray(numbers)

    def _output_backend(self, X: Any) -> Backend:
        """A tensor in gives tensors out, on its device. Anything else gives NumPy."""
        fitted = backend_of(self.fit_.models[0].slopes)
        if is_tensor(X):
            return replace(backend_of(X), dtype=fitted.dtype)
        return get_backend("numpy", dtype=fitted.dtype)

    def to(self, backend: str | None = None, device: Any = None, dtype: Any = None) -> Self:
        """Move the fitted model to another backend, device or dtype, in place, and return it."""
        check_is_fitted(self)
        name = backend or ("torch" if str(device or "cpu") != "cpu" else self.backend)
        device = device or (self.device if name == self.backend else None)
        target = get_backend(name, device, dtype or self.dtype)
        self.fit_ = replace(self.fit_, models=tuple(m.on(target) for m in self.fit_.models))
        self.backend, self.device, self.dtype = name, device, target.dtype
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, for `tnframe.load`. A failed save changes nothing."""
        check_is_fitted(self)
        storage.write(self, path)

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. `decomposition__rank` also works while the part is only a name."""
        for kind in HOOKS.keys() & {key.partition("__")[0] for key in params if "__" in key}:
            part = params.get(kind, getattr(self, kind, None))
            if isinstance(part, str) and part != "auto":
                params[kind] = resolve(kind, part)
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return "fit_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self.fit_.schema.kinds)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns' names, if the training table had any."""
        if self.fit_.schema.names is None:
            raise AttributeError("The training table had no column names.")
        return np.array(self.fit_.schema.names, dtype=object)

    @property
    def encoder_(self) -> Encoder:
        """The fitted feature maps. ``encoder_.bases(X)`` gives what a network takes."""
        return self.fit_.models[0].encoder

    @property
    def network_(self) -> Network | list[Network]:
        """The final network (a sampler's last draw) of the scaled target, or one per output."""
        return self._per_model([m.predictor.run.ends[-1].network for m in self.fit_.models])

    @property
    def history_(self) -> np.ndarray | list[np.ndarray]:
        """(chains, sweeps): a sampler's training loss, or another solver's objective."""
        return self._per_model([to_numpy(m.predictor.run.history) for m in self.fit_.models])

    def _per_model(self, values: list[Any]) -> Any:
        return values[0] if len(values) == 1 else values


def check_level(level: float) -> None:
    """Check that an interval's level is a probability."""
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95; got {level!r}.")


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))
