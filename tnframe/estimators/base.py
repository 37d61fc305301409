"""What every estimator shares: reading a table, and fitting one model per output."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import _check_sample_weight

from tnframe.backend import get_backend, is_tensor, to_numpy
from tnframe.backend.threads import single_threaded, thread_count
from tnframe.decompositions import Decomposition
from tnframe.engine import Problem, Resources, Rows
from tnframe.engine.rows import DEFAULT_MEMORY
from tnframe.estimators.diagnose import warn_if_poor
from tnframe.estimators.fitted import Fit, FittedEstimator, Targets
from tnframe.estimators.schema import Schema, as_table
from tnframe.features import Categorical, Encoder, FeatureMap
from tnframe.hookspecs import HOOKS
from tnframe.likelihoods import Likelihood
from tnframe.model import Model
from tnframe.part import TableShape, check_number
from tnframe.registry import resolve
from tnframe.uncertainty import Predictor

# A column's range must fit a float. The largest float is also a common stand-in for a gap.
_MAX_INPUT = np.float64(1e305)


class TensorEstimator(FittedEstimator, ABC):
    """Fits one `Model` per output. Subclasses store the settings annotated here."""

    target_type: ClassVar[str]
    decomposition: Any
    features: Any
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
        if earlier:
            _check_continuation(decomposition, earlier)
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
                warn_if_poor(problem, predictor)
                slopes = _slopes(problem, predictor)
                models.append(
                    Model(encoder, likelihood, predictor, shift, scale, slopes).on(backend)
                )
        self.fit_ = Fit(schema, targets, tuple(models), seed, rounds)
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
        if (huge := np.maximum(np.fmax.reduce(X), -np.fmin.reduce(X)) > _MAX_INPUT).any():
            column = (schema.names or range(X.shape[1]))[huge.argmax()]
            raise ValueError(
                f"Column {column!r} reaches beyond 1e305: rescale it, or mark gaps NaN."
            )
        weight = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        targets, Y = self._read_targets(y, weight, earlier.targets if earlier else None)
        targets = replace(targets, names=_target_names(y))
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

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. `decomposition__rank` also works while the part is only a name."""
        for kind in HOOKS.keys() & {key.partition("__")[0] for key in params if "__" in key}:
            part = params.get(kind, getattr(self, kind, None))
            if isinstance(part, str) and part != "auto":
                params[kind] = resolve(kind, part)
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def check_level(level: float) -> None:
    """Check that an interval's level is a probability."""
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95; got {level!r}.")


def _target_names(y: Any) -> tuple[str, ...] | None:
    names = list(getattr(y, "columns", [getattr(y, "name", "")]))
    return tuple(names) if all(isinstance(name, str) and name for name in names) else None


def _slopes(problem: Problem, predictor: Predictor) -> np.ndarray:
    """A column that never varied may have any effect, so it gets the target's own spread."""
    slopes, X = problem.slopes(predictor.run.ends[-1].network), problem.rows.X
    return np.where(np.fmin.reduce(X) == np.fmax.reduce(X), 1.0, slopes)


def _check_continuation(decomposition: Decomposition, earlier: Fit) -> None:
    before = earlier.models[0].predictor.run.ends[-1].network.decomposition
    if (type(before), before.get_params()) != (type(decomposition), decomposition.get_params()):
        raise ValueError(
            f"warm_start continues from a {before!r} network, and the decomposition is now "
            f"{decomposition!r}. Set warm_start=False to start afresh."
        )


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))
