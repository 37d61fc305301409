"""What a fit leaves behind, and what can be done with it besides predicting."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tnframe import storage
from tnframe.auto import Blend
from tnframe.backend import Array, Backend, backend_of, get_backend, is_tensor, to_numpy
from tnframe.decompositions import Network
from tnframe.estimators.reading import CodedTable
from tnframe.estimators.schema import Schema, as_table
from tnframe.features import Encoder
from tnframe.marginals import Marginals
from tnframe.model import Model
from tnframe.records import record

_IMPORTANCE_DRAWS = 16
_IMPORTANCE_SAMPLES = 256


@record("targets")
@dataclass(frozen=True, eq=False)
class Targets:
    """What y looked like: whether it was one-dimensional, and its classes and names, if any."""

    flat: bool = True
    classes: np.ndarray | None = None
    names: tuple[str, ...] | None = None


@record("fit")
@dataclass(frozen=True, eq=False)
class Fit:
    """All that `fit` learns. It is replaced in one step, so a failed fit changes nothing."""

    schema: Schema
    targets: Targets
    models: tuple[Model | Blend, ...]
    seed: int
    rounds: int
    marginals: Marginals


class FittedEstimator(BaseEstimator):
    """Shows, moves and saves the `Fit` in `fit_`."""

    backend: str
    device: Any
    dtype: Any
    fit_: Fit

    def _inputs(self, X: Any) -> Array:
        """New rows as float64 numbers on the fitted models' backend."""
        check_is_fitted(self)
        name = type(self).__name__
        coded = isinstance(X, CodedTable)
        numbers = X.numbers if coded else self.fit_.schema.numbers(as_table(X, name), name)
        return self._fitted_backend.accurate.asarray(numbers)

    def _output_backend(self, X: Any) -> Backend:
        """A tensor in gives tensors out, on its device. Anything else gives NumPy."""
        fitted = self._fitted_backend
        if is_tensor(X):
            return replace(backend_of(X), dtype=fitted.dtype)
        return get_backend("numpy", dtype=fitted.dtype)

    def to(self, backend: str | None = None, device: Any = None, dtype: Any = None) -> Self:
        """Move the fitted model to another backend, device or dtype, in place, and return it."""
        check_is_fitted(self)
        name = backend or ("torch" if str(device or "cpu") != "cpu" else self.backend)
        device = device or (self.device if name == self.backend else None)
        target = get_backend(name, device, dtype or self._fitted_backend.dtype)
        self.fit_ = replace(self.fit_, models=tuple(m.on(target) for m in self.fit_.models))
        self.backend, self.device, self.dtype = name, device, target.dtype
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, for `tnframe.load`. A failed save changes nothing."""
        check_is_fitted(self)
        storage.write(self, path)

    def __dir__(self) -> list[str]:
        # A notebook's display reads every attribute that is listed, and this one takes seconds.
        return [name for name in super().__dir__() if name != "feature_importances_"]

    def __sklearn_is_fitted__(self) -> bool:
        return "fit_" in vars(self)

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self.fit_.schema.kinds)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns' names, if the training table had any."""
        if not self.fit_.schema.has_text_names:
            raise AttributeError("The training table's columns had no text names.")
        return np.array(self.fit_.schema.names, dtype=object)

    @property
    def encoder_(self) -> Encoder:
        """The fitted feature maps. ``encoder_.bases(X)`` gives what a network takes."""
        return self.fit_.models[0].lead.encoder

    @property
    def network_(self) -> Network | list[Network]:
        """The final network (a sampler's last draw) of the scaled target, or one per output."""
        return self._per_model([m.lead.predictor.run.ends[-1].network for m in self.fit_.models])

    @property
    def history_(self) -> np.ndarray | list[np.ndarray]:
        """(chains, sweeps): a sampler's training loss, or another solver's objective."""
        return self._per_model([to_numpy(m.lead.predictor.run.history) for m in self.fit_.models])

    @property
    def feature_importances_(self) -> np.ndarray:
        """The columns' total Sobol indices, averaged over outputs and scaled to sum to 1.

        Each read computes them afresh. `tnframe.inspection.sobol_indices` adds intervals.
        """
        check_is_fitted(self)
        rng = np.random.default_rng(self.fit_.seed)
        each = [
            self.fit_.marginals.sobol(function, _IMPORTANCE_SAMPLES, rng)[1]
            for output in range(len(self.fit_.models))
            for function in islice(self._functions(output, rng), _IMPORTANCE_DRAWS)
        ]
        totals = np.sum(each, axis=0)
        return totals / (np.sum(totals) or 1.0)

    @property
    def _fitted_backend(self) -> Backend:
        return backend_of(self.fit_.models[0].lead.slopes)

    def _model(self, output: int) -> Model | Blend:
        check_is_fitted(self)
        if not -len(self.fit_.models) <= output < len(self.fit_.models):
            raise ValueError(f"There is no output {output!r} among {len(self.fit_.models)}.")
        return self.fit_.models[output]

    def _functions(
        self, output: int, rng: np.random.Generator
    ) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
        """Endless function draws, from NumPy numbers to NumPy. Without a spread, the mean."""
        model, xp = self._model(output), self._fitted_backend.accurate

        def call(function: Callable[[Array], Array], numbers: np.ndarray) -> np.ndarray:
            return to_numpy(function(xp.asarray(numbers)))

        spread = model.lead.predictor.has_spread
        return (partial(call, model.draw(rng) if spread else model.mean) for _ in count())

    def _per_model(self, values: list[Any]) -> Any:
        return values[0] if len(values) == 1 else values
