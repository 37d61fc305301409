"""Estimators that fit one network, of a decomposition and features that the user chose."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from tnframe.decompositions import Decomposition
from tnframe.engine import Problem, Rows
from tnframe.estimators.base import Job, TensorEstimator
from tnframe.estimators.diagnose import warn_if_poor
from tnframe.estimators.schema import Schema
from tnframe.features import Categorical, Column, Encoder, FeatureMap
from tnframe.hookspecs import HOOKS
from tnframe.likelihoods import Likelihood
from tnframe.model import Model
from tnframe.part import TableShape
from tnframe.registry import resolve
from tnframe.uncertainty import Predictor


class SingleNetworkEstimator(TensorEstimator):
    """Poses one `Problem` per output. Subclasses say how to solve it."""

    decomposition: Any
    features: Any

    @abstractmethod
    def _likelihood(self) -> Likelihood:
        """A fresh likelihood."""

    @abstractmethod
    def _parameters_per_row(self) -> float:
        """How large a network the fitting method can bear."""

    @abstractmethod
    def _predictor(self, problem: Problem) -> Predictor:
        """Fit one output."""

    def _fit_models(self, job: Job) -> list[Model]:
        rows, columns = job.outputs[0].total_weight, len(job.columns)
        table = TableShape(rows, columns, self._parameters_per_row() * rows / columns)
        decomposition = resolve("decomposition", self.decomposition)
        earlier = (
            [m.lead.on(job.backend.accurate) for m in job.earlier.models] if job.earlier else []
        )
        if earlier:
            _check_continuation(decomposition, earlier[0])
        encoder = earlier[0].encoder if earlier else self._encoder(job.schema, job.columns, table)
        models = []
        for number, output in enumerate(job.outputs):
            before, likelihood = earlier[number] if earlier else None, self._checked_likelihood()
            shift, scale = (
                (before.shift, before.scale) if before else self._scaling(likelihood, output)
            )
            problem = Problem(
                output.scaled(shift, scale),
                encoder,
                decomposition,
                likelihood,
                table,
                job.backend,
                (*job.seed, number),
                job.resources,
                before.predictor.run if before else None,
            )
            predictor = self._predictor(problem)
            warn_if_poor(problem, predictor)
            slopes = problem.slopes(predictor.run.ends[-1].network)
            models.append(
                Model(encoder, likelihood, predictor, shift, scale, slopes).on(job.backend)
            )
        return models

    def _encoder(self, schema: Schema, columns: list[Column], table: TableShape) -> Encoder:
        default = type(self)().features if isinstance(self.features, Mapping) else self.features
        maps: list[FeatureMap] = [
            Categorical() if kind == "category" else resolve("features", default)
            for kind in schema.kinds
        ]
        if isinstance(self.features, Mapping):
            for column, part in self.features.items():
                maps[schema.position(column)] = resolve("features", part)
        return Encoder.fit(maps, columns, table)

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

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. `decomposition__rank` also works while the part is only a name."""
        for kind in HOOKS.keys() & {key.partition("__")[0] for key in params if "__" in key}:
            part = params.get(kind, getattr(self, kind, None))
            if isinstance(part, Mapping):
                raise ValueError(f"{kind} is a dict, so set its parts themselves, not {kind}__...")
            if isinstance(part, str) and part != "auto":
                params[kind] = resolve(kind, part)
        return super().set_params(**params)


def _check_continuation(decomposition: Decomposition, earlier: Model) -> None:
    before = earlier.predictor.run.ends[-1].network.decomposition
    if (type(before), before.get_params()) != (type(decomposition), decomposition.get_params()):
        raise ValueError(
            f"warm_start continues from a {before!r} network, and the decomposition is now "
            f"{decomposition!r}. Set warm_start=False to start afresh."
        )
