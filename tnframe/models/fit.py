"""What a fit leaves behind."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from tnframe.backend import Array, Backend, backend_of, get_backend, is_tensor, to_numpy
from tnframe.calculus import Expansion, Function
from tnframe.models.base import Details, FittedModel
from tnframe.records import record
from tnframe.tables import Schema
from tnframe.tables.facts import read_facts
from tnframe.tables.fill_values import ValidRanges
from tnframe.tables.inputs import check_aligned, read_new_rows
from tnframe.tables.marginals import Marginals
from tnframe.tables.targets import Targets


@record("fit")
@dataclass(frozen=True, eq=False)
class Fit:
    """All that `fit` learns. It is replaced in one step, so a failed fit changes nothing.

    The `model` is on `backend`, and `rounds` counts the warm starts. `first` describes the table
    that these began with, and `valid` the values that are not taken for missing ones.
    `fact_names` has the facts that were given, such as "exposure", each with its name or None.
    """

    schema: Schema
    targets: Targets
    model: FittedModel
    backend: Backend
    seed: int
    rounds: int
    marginals: Marginals
    first: Marginals | None = None
    valid: ValidRanges | None = None
    fact_names: dict[str, str | None] = field(default_factory=dict)

    @property
    def facts(self) -> tuple[str, ...]:
        """The keywords of the facts that were given."""
        return tuple(self.fact_names)

    def on(self, backend: Backend) -> Self:
        """The same fit on another backend."""
        return replace(self, model=self.model.on(backend), backend=backend)

    def inputs(self, X: Any, owner: str) -> Array:
        """New rows as the model reads them."""
        numbers = self.backend.accurate.asarray(read_new_rows(X, self.schema, owner))
        return self.valid(numbers) if self.valid else numbers

    def at(self, X: Any, owner: str, exposure: Any = None) -> tuple[FittedModel, Array]:
        """The model and the inputs that answer for new rows, at their exposure if there is one.

        NumPy keeps no gradient, so rows that need one are answered by a copy on their own backend.
        """
        traced = is_tensor(X) and getattr(exposure, "requires_grad", False)
        if self.backend.name == "numpy" and (traced or getattr(X, "requires_grad", False)):
            return self.on(self.backend_for(X)).at(X, owner, exposure)
        inputs = self.inputs(X, owner)
        if exposure is None:
            return self.model, inputs
        check_aligned(X=X, exposure=exposure)
        if "exposure" not in self.facts:
            raise ValueError("This model was fitted without an exposure, so it cannot use one.")
        xp, (checked,) = backend_of(inputs), read_facts(inputs, {"exposure": exposure}).values()
        column = xp.asarray(exposure if traced else checked).reshape(-1, 1)
        return self.model.exposed(), xp.concatenate([inputs, column], axis=1)

    def backend_for(self, X: Any) -> Backend:
        """Where answers go: a tensor in gives tensors out, on its device. All else gives NumPy."""
        if is_tensor(X):
            return replace(backend_of(X), dtype=self.backend.dtype)
        return get_backend("numpy", dtype=self.backend.dtype)

    def output(self, output: int) -> int:
        """The position of an output."""
        outputs = self.model.outputs
        if not -outputs <= output < outputs:
            raise ValueError(f"There is no output {output!r} among {outputs}.")
        return output % outputs

    def details(self, output: int) -> Details:
        """Those of an output, which several outputs may share."""
        each = self.model.details()
        return each[self.output(output) % len(each)]

    def draw(self, rng: np.random.Generator, output: int) -> Expansion:
        """A function from the posterior, which takes rows on any backend."""
        return self._anywhere(self.model.draw(rng, output))

    def mean_function(self, output: int) -> Expansion:
        """The mean of `draw`."""
        return self._anywhere(self.model.mean_function(output))

    def require_facts(self, **given: Any) -> None:
        """Refuse rows that lack one of these facts, if the model was fitted with it."""
        for name in (name for name in self.facts if name in given and given[name] is None):
            raise ValueError(f"The model was fitted with {name}, so pass that of these rows too.")

    def require_uncertainty(self) -> None:
        """Refuse a model that only predicts means."""
        if not self.model.has_uncertainty:
            raise ValueError(
                "This model only predicts means, since it was compressed or fitted with "
                "uncertainty=None. Use the full model, fitted with uncertainty='auto'."
            )

    def attributes(self) -> dict[str, Any]:
        """An estimator's fitted attributes. Those that this fit does not have are None."""
        details, schema, classes = self.model.details(), self.schema, self.targets.classes

        def per_output(name: str, convert: Callable[[Any], Any] = lambda value: value) -> Any:
            values = [getattr(each, name) for each in details]
            if any(value is None for value in values):
                return None
            return convert(values[0]) if len(values) == 1 else list(map(convert, values))

        return {
            "n_features_in_": len(schema.kinds),
            "feature_names_in_": np.array(schema.names, object) if schema.has_text_names else None,
            "classes_": None if classes is None else np.asarray(classes),
            "likelihood_": per_output("likelihood"),
            "uncertainty_": per_output("uncertainty"),
            "encoder_": details[0].encoder,
            "network_": per_output("network"),
            "history_": per_output("history", to_numpy),
            "noise_variance_": per_output("noise_variance") if classes is None else None,
            "leaderboard_": _leaderboard(details) if details[0].leaderboard else None,
        }

    def _anywhere(self, function: Function) -> Expansion:
        """Trains follow their rows' backend, and all else needs the rows on the model's."""
        return Expansion.of(function).after(self.backend.accurate.asarray, lambda block: block)


def fit_of(estimator: Any) -> Fit:
    """What an estimator has learnt. Raises NotFittedError if it has not."""
    check_is_fitted(estimator)
    if not isinstance(fit := getattr(estimator, "fit_", None), Fit):
        raise ValueError(
            f"This needs one of tnframe's estimators; got {type(estimator).__name__}. Of a "
            "pipeline or a search, pass the fitted estimator inside it."
        )
    return fit


def _leaderboard(details: tuple[Details, ...]) -> pd.DataFrame:
    rows = [
        {"output": number, **row}
        for number, each in enumerate(details)
        for row in each.leaderboard or ()
    ]
    table = pd.DataFrame(rows).sort_values(
        ["output", "weight", "error"], ascending=[True, False, True]
    )
    return table.reset_index(drop=True).drop(columns=["output"] * (len(details) == 1))
