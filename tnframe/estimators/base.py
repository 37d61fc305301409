"""What every estimator shares: reading a table, and fitting one model per output."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags, check_consistent_length, check_random_state

from tnframe.auto import Blend
from tnframe.backend import Backend, get_backend
from tnframe.backend.threads import single_threaded, thread_count
from tnframe.engine import Resources, Rows
from tnframe.engine.pieces import Deferred, extremes, is_dask, selected, transformed, true_rows
from tnframe.engine.rows import DEFAULT_MEMORY
from tnframe.estimators.fitted import Fit, FittedEstimator, Targets
from tnframe.estimators.reading import held_like, on_host, read_inputs, read_weights
from tnframe.estimators.schema import Schema
from tnframe.features import Column
from tnframe.marginals import Marginals
from tnframe.model import Model
from tnframe.part import check_number


@dataclass(frozen=True, eq=False)
class Job:
    """One call of `fit`, read and checked: the rows once per output, and the fit to continue."""

    schema: Schema
    columns: list[Column]
    outputs: list[Rows]
    backend: Backend
    resources: Resources
    seed: tuple[int, ...]
    earlier: Fit | None


class TensorEstimator(FittedEstimator, ABC):
    """Reads a table for `_fit_models`. Subclasses store the settings annotated here."""

    target_type: ClassVar[str]
    _streams: ClassVar[bool] = False
    """Whether `_fit_models` can leave the rows in a mapped file or on a cluster."""
    n_jobs: int | None
    max_memory: int | None
    warm_start: bool
    random_state: Any
    verbose: bool

    @abstractmethod
    def _read_targets(
        self, y: Any, weight: Any, earlier: Targets | None
    ) -> tuple[Targets, list[Any]]:
        """A description of y, and each output's numbers."""

    @abstractmethod
    def predict(self, X: Any) -> Any:
        """The best guess at each row."""

    @abstractmethod
    def _fit_models(self, job: Job) -> Sequence[Model | Blend]:
        """One model per output."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : array, pandas or polars frame, or torch tensor of shape (n, columns)
            In raw units. NaN marks a gap. A frame may also hold text, booleans and times.
            `TensorRegressor` and `TensorClassifier` leave the rows of a memory-mapped array in
            its file, and those of a Dask array or frame on the active client's workers.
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
        columns = outputs[0].summarize_inputs()
        job = Job(schema, columns, outputs, backend, self._resources(), (seed, rounds), earlier)
        with single_threaded(backend):
            models = tuple(self._fit_models(job))
        marginals = Marginals.of(columns, outputs[0].total_weight)
        self.fit_ = Fit(schema, targets, models, seed, rounds, marginals)
        return self

    def _read(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, earlier: Fit | None
    ) -> tuple[Schema, Targets, list[Rows]]:
        name = type(self).__name__
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        schema, X = read_inputs(X, earlier.schema if earlier else None, name, self._streams)
        weight, names = read_weights(X, sample_weight), _target_names(y)
        lightest, heaviest = extremes(weight)
        if not heaviest:
            raise ValueError("Every sample weight is zero, so there is nothing to learn from.")
        targets, ys = self._read_targets(
            held_like(X, y), weight, earlier.targets if earlier else None
        )
        groups = None if groups is None else np.asarray(on_host(groups))
        check_consistent_length(X, ys[0], groups)
        if earlier and len(earlier.models) != len(ys):
            raise ValueError(f"warm_start needs the same {len(earlier.models)} outputs as before.")
        if not lightest:
            kept = true_rows(transformed(lambda values: values > 0, weight))
            X, weight, *ys = (selected(each, kept) for each in (X, weight, *ys))
            groups = None if groups is None else selected(groups, kept)
        return schema, replace(targets, names=names), [Rows(X, y, weight, groups) for y in ys]

    def _score(self, metric: Callable[..., float], X: Any, y: Any, sample_weight: Any) -> float:
        y, predicted, sample_weight = map(on_host, (y, self.predict(X), sample_weight))
        return metric(y, predicted, sample_weight=sample_weight)

    def _resources(self) -> Resources:
        check_number(self, "max_memory", strict=True, optional=True)
        memory = int(self.max_memory or DEFAULT_MEMORY)
        return Resources(thread_count(self.n_jobs), memory, bool(self.verbose))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def check_level(level: float) -> None:
    """Check that an interval's level is a probability."""
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95; got {level!r}.")


def _target_names(y: Any) -> tuple[str, ...] | None:
    if is_dask(y) and hasattr(type(y), "chunks"):  # an array's name is a key in its graph
        return None
    y = y[:1] if isinstance(y, Deferred) else y
    names = list(getattr(y, "columns", [getattr(y, "name", "")]))
    return tuple(names) if all(isinstance(name, str) and name for name in names) else None


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))
