"""What every estimator shares: it reads a table, hands it to a learner, and keeps the result."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from tnframe import storage
from tnframe.backend import Array, get_backend
from tnframe.backend.threads import single_threaded, thread_count
from tnframe.calculus import Expansion
from tnframe.decompositions import Network
from tnframe.distributions import Forecast
from tnframe.engine.resources import DEFAULT_MEMORY, Resources
from tnframe.features import Encoder
from tnframe.fitting.path import fit_table
from tnframe.fitting.shared import fit_shared
from tnframe.functions import TensorFunction
from tnframe.functions.domain import InputSpace
from tnframe.hookspecs import HOOKS
from tnframe.inspection.draws import to_arviz
from tnframe.inspection.structure import importances
from tnframe.inspection.summary import summary
from tnframe.learners import Learner, Task
from tnframe.models import FittedModel
from tnframe.models.fit import Fit, fit_of
from tnframe.part import check_number, check_positive
from tnframe.registry import resolve
from tnframe.tables.functionals import read_functionals, read_gradients
from tnframe.tables.inputs import check_aligned, on_host
from tnframe.tables.marginals import Marginals
from tnframe.tables.table import Reader, Table
from tnframe.tables.targets import target_names


@dataclass(eq=False, repr=False, kw_only=True)
class _Settings:
    """Those of every estimator. As scikit-learn asks, a dataclass's `__init__` only stores them."""

    uncertainty: Any = "auto"
    weighting: str = "auto"
    backend: str = "numpy"
    device: Any = None
    dtype: Any = "float64"
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False


class TensorEstimator(_Settings, BaseEstimator, ABC):
    """A subclass is a dataclass of further settings, from which it makes its learner."""

    target_type: ClassVar[str]
    _learner_type: ClassVar[type[Learner]]

    max_memory: int | None = None
    warm_start: bool = False
    likelihood: Any = None
    class_weight: Any = None
    share_cores: bool = False

    n_features_in_: int
    feature_names_in_: np.ndarray
    likelihood_: str | list[str]
    uncertainty_: str | list[str]
    leaderboard_: pd.DataFrame
    encoder_: Encoder
    network_: Network | list[Network]
    history_: np.ndarray | list[np.ndarray]

    @abstractmethod
    def predict(self, X: Any) -> Any:
        """The best guess at each row."""

    @abstractmethod
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from a table."""

    def _fit_table(
        self,
        X: Any,
        y: Any,
        weight: Any,
        groups: Any,
        facts: dict[str, Any],
        gradients: Any = None,
        functionals: Any = None,
    ) -> Self:
        backend, learner = get_backend(self.backend, self.device, self.dtype), self._learner()
        learner.check_settings()
        earlier = self.fit_ if self.warm_start and self.__sklearn_is_fitted__() else None
        table, continued = self._read(learner, earlier, X, y, weight, groups, facts)
        seed, rounds = (earlier.seed, earlier.rounds + 1) if earlier else (self._seed(), 0)
        shared = {"backend": backend, "resources": self._resources(), "seed": (seed, rounds)}
        starts = (continued.model,) if continued else ()
        tasks = [Task.of(table, n, **shared, starts=starts) for n in range(len(table.outputs))]
        if gradients is not None or functionals is not None:
            tasks = [self._with_functionals(learner, tasks, table, X, gradients, functionals)]
        with single_threaded(backend):
            if self.share_cores and len(tasks) > 1:
                model: FittedModel = fit_shared(learner, tasks, self.likelihood, table.kept)
            else:
                model = fit_table(learner, tasks, self.likelihood, table.targets.flat, table.kept)
        marginals = Marginals.of(table.columns, tasks[0].total_weight)
        first = (continued.first or continued.marginals) if continued else None
        described = table.schema, table.targets
        fit = Fit(*described, model, backend, seed, rounds, marginals, first, table.valid)
        names = {fact: (target_names(values) or [None])[0] for fact, values in facts.items()}
        self.fit_ = replace(fit, fact_names=names).on(backend)
        return self

    @property
    def fit_(self) -> Fit:
        """All that was learnt. Setting it sets the other fitted attributes."""
        return self._fit

    @fit_.setter
    def fit_(self, fit: Fit) -> None:
        for name, value in (fit.attributes() | {"_fit": fit}).items():
            self.__dict__.pop(name, None)
            if value is not None:
                setattr(self, name, value)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The columns' total Sobol indices, averaged over outputs and scaled to sum to 1.

        Each read computes them afresh. `tnframe.inspection.sobol_indices` adds intervals.
        """
        return importances(self)

    def summary(self, level: float = 0.95, *, output: Any = 0) -> pd.DataFrame:
        """The columns and pairs that each hold at least 1% of the function's variance.

        Parameters
        ----------
        level : float, default 0.95
        output : int, class or target's name, default 0

        Returns
        -------
        pandas.DataFrame
            Largest first: each one's "share" of the variance, and its "effect", which is how far
            the function rises from "lowest_at" to "highest_at". Both come with their intervals.
            `columns.name` is the scale of the effects.
        """
        return summary(self, level, output)

    def mean_function(self) -> TensorFunction:
        """The posterior mean of the function, on the scale of the likelihood's link."""
        fit = fit_of(self)
        return _function(fit, InputSpace.of(fit), fit.mean_function)

    def sample_functions(self, count: int = 1, random_state: Any = None) -> list[TensorFunction]:
        """Fixed functions from the posterior, on the scale of the likelihood's link.

        Parameters
        ----------
        count : int, default 1
        random_state : int or Generator, optional
            Without one, every call gives new functions.

        Returns
        -------
        list of TensorFunction
            Call each on rows, as you would `predict`.
        """
        check_positive(count=count)
        fit, rng = fit_of(self), np.random.default_rng(random_state)
        fit.require_uncertainty()
        domain = InputSpace.of(fit)
        return [_function(fit, domain, partial(fit.draw, rng)) for _ in range(count)]

    def to_arviz(self, X: Any, y: Any, *, exposure: Any = None, censored: Any = None) -> Any:
        """A sampler's draws at some rows. It needs the ``arviz`` extra.

        Parameters
        ----------
        X, y, exposure, censored
            As in `fit`. For `arviz.loo` they are the training rows, and the sampler should have
            kept about 1,000 `draws`.

        Returns
        -------
        arviz.InferenceData
            Its posterior has each row's "mean", or its classes' "probability", and its
            log_likelihood is that of "y" in the target's own units.
        """
        return to_arviz(self, X, y, exposure, censored)

    def to(self, backend: str | None = None, device: Any = None, dtype: Any = None) -> Self:
        """Move the fitted model, in place.

        Parameters
        ----------
        backend : {"numpy", "torch"}, optional
        device : str, optional
        dtype : {"float64", "float32"}, optional
            Each stays as it is unless given.
        """
        fit = fit_of(self)
        name = backend or ("torch" if str(device or "cpu") != "cpu" else self.backend)
        device = device or (self.device if name == self.backend else None)
        self.fit_ = fit.on(get_backend(name, device, dtype or fit.backend.dtype))
        self.backend, self.device, self.dtype = name, device, self.fit_.backend.dtype
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, for `tnframe.load`. A failed save changes nothing."""
        check_is_fitted(self)
        storage.write(self, path)

    def set_params(self, **params: Any) -> Self:
        """Change settings, as in scikit-learn.

        Parameters
        ----------
        **params
            A nested one, such as `decomposition__rank`, also works while its part is only a name.
        """
        for kind in HOOKS.keys() & {key.partition("__")[0] for key in params if "__" in key}:
            part = params.get(kind, getattr(self, kind, None))
            if isinstance(part, Mapping):
                raise ValueError(f"{kind} is a dict, so set its parts themselves, not {kind}__...")
            if isinstance(part, str) and part != "auto":
                params[kind] = resolve(kind, part)
        return super().set_params(**params)

    def _read(self, learner: Learner, earlier: Fit | None, *data: Any) -> tuple[Table, Fit | None]:
        """The table, and the fit to continue: none if the table has outgrown its feature maps."""
        reader = Reader(type(self).__name__, self.target_type, learner.streams, self.weighting)
        reader = replace(
            reader, max_categories=learner.max_categories, class_weight=self.class_weight
        )
        if earlier is None:
            return reader.read(*data), None
        reader, schema = replace(reader, targets=earlier.targets), earlier.schema
        table = replace(reader, schema=schema).read(*data)
        covered = (earlier.first or earlier.marginals).covers(table.columns, schema.kinds)
        if covered and "empty" not in schema.kinds:
            return table, earlier
        # Under the earlier schema, new categories and the values of an empty column are not read.
        fresh = reader.read(*data)
        same = covered and fresh.schema.kinds.count("empty") >= schema.kinds.count("empty")
        return (table, earlier) if same else (fresh, None)

    def _with_functionals(
        self, learner: Learner, tasks: list[Task], table: Table, X: Any, gradients: Any, others: Any
    ) -> Task:
        if not learner.takes_functionals or len(tasks) > 1:
            raise ValueError("Gradients and functionals need TensorRegressor, and one target.")
        rows, schema = tasks[0].rows.loaded(), table.schema
        if gradients is not None:
            known = read_gradients(gradients, X, rows.X, schema, table.kept)
            rows = replace(rows, facts={**rows.facts, "gradients": known})
        others = read_functionals(() if others is None else others, schema, type(self).__name__)
        return replace(tasks[0], rows=rows, functionals=others)

    def _learner(self) -> Learner:
        """A fresh learner, with this estimator's values of its settings."""
        own, learner = self.get_params(deep=False), self._learner_type
        return learner(**{name: own[name] for name in learner().get_params(deep=False)})

    def _at(self, X: Any, exposure: Any = None) -> tuple[FittedModel, Array]:
        return fit_of(self).at(X, type(self).__name__, exposure)

    def _forecast(self, X: Any, exposure: Any = None) -> Forecast:
        model, inputs = self._at(X, exposure)
        return model.forecast(inputs, thread_count(self.n_jobs))

    def _score(
        self, metric: Callable[..., float], X: Any, y: Any, weight: Any, **facts: Any
    ) -> float:
        check_aligned(X=X, y=y, sample_weight=weight)
        y, predicted, sample_weight = map(on_host, (y, self.predict(X, **facts), weight))
        return metric(y, predicted, sample_weight=sample_weight)

    def _resources(self) -> Resources:
        check_number(self, "max_memory", strict=True, optional=True)
        memory = int(self.max_memory or DEFAULT_MEMORY)
        return Resources(thread_count(self.n_jobs), memory, bool(self.verbose), not self.max_memory)

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def __dir__(self) -> list[str]:
        # A notebook's display reads every attribute that is listed, and this one takes seconds.
        return [name for name in super().__dir__() if name != "feature_importances_"]

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _function(
    fit: Fit, domain: InputSpace, of_output: Callable[[int], Expansion]
) -> TensorFunction:
    outputs = tuple(map(of_output, range(fit.model.outputs)))
    return TensorFunction(outputs, domain, fit.targets.flat and len(outputs) == 1)
