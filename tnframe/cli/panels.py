"""The panels of `tnframe plot`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import is_classifier

from tnframe.cli.facts import fact_sources
from tnframe.cli.messages import Mistake
from tnframe.cli.training import fitted_targets
from tnframe.estimators.base import TensorEstimator
from tnframe.tables.files import Cells
from tnframe.tables.files.arguments import read_fact
from tnframe.tables.files.inputs import known_inputs
from tnframe.tables.files.labelled import labelled

_OF_NUMBERS, _OF_CLASSES = ("pit", "survival"), ("reliability", "confusion")
_OF_FORECASTS = ("function", "intervals", "calibration")
KINDS = (*_OF_FORECASTS, *_OF_NUMBERS, *_OF_CLASSES, "convergence", "importance", "waterfall")


def read_rows(
    model: TensorEstimator,
    table: Cells,
    target: Sequence[str],
    facts: dict[str, str | None],
    skip_unlabelled: bool,
    scored: bool = False,
) -> tuple[pd.DataFrame, Any, dict[str, pd.Series]]:
    """The inputs, the targets and the facts. Rows need no targets, unless they are `scored`."""
    names = target or model.fit_.targets.names or ()
    X, y, kept = known_inputs(table, model.fit_.schema), None, pd.Series(True, table.frame.index)
    if target or scored or (names and all(map(table.positions, names))):
        y = fitted_targets(table, model, names)
        kept = labelled(table, y, skip_unlabelled)
        X, y = X[kept], y[kept].infer_objects()
    given = {fact: text for fact, text in facts.items() if y is not None or fact != "censored"}
    sources = fact_sources(given, table, model).items()
    return X, y, {fact: read_fact(table, fact, source, kept)[kept] for fact, source in sources}


@dataclass(frozen=True, eq=False)
class Panels:
    """A model on rows X, with their targets y if they have any, and their `facts`.

    The function is drawn along the columns `axes`, for the `output` at that position, which the
    user has `named`. A waterfall explains the `row` at its position.
    """

    model: TensorEstimator
    X: pd.DataFrame
    y: Any
    facts: dict[str, pd.Series]
    axes: list[Any]
    output: int
    named: int | str
    level: float
    row: int = 0

    def draw(self, kind: str, ax: Any) -> None:
        """Draw one of the `KINDS`."""
        from tnframe import plots

        model, output, classifies = self.model, self.output, is_classifier(self.model)
        if kind in (_OF_NUMBERS if classifies else _OF_CLASSES):
            others = " or ".join(_OF_CLASSES if classifies else _OF_NUMBERS)
            raise Mistake(f"--kind {kind} does not suit this model's task. Try {others}.")
        rows = model, self.X, self.y
        options: dict[str, Any] = {"output": output, "ax": ax, **self.facts}
        explained: dict[str, Any] = {"level": self.level, "output": self.named, "ax": ax}
        match kind:
            case "importance":
                plots.ImportanceDisplay.from_estimator(model, **explained)
            case "waterfall":
                plots.WaterfallDisplay.from_estimator(model, self.X, self.row, **explained)
            case "function":
                self._function(ax)
            case "intervals":
                plots.SortedIntervalDisplay.from_estimator(*rows, level=self.level, **options)
            case "calibration":
                plots.CalibrationDisplay.from_estimator(*rows, **options)
            case "pit":
                plots.PITDisplay.from_estimator(*rows, **options)
            case "survival":
                plots.SurvivalDisplay.from_estimator(*rows, level=self.level, **options)
            case "reliability":
                plots.ReliabilityDisplay.from_estimator(*rows, output=self.named, ax=ax)
            case "confusion":
                plots.ConfusionDisplay.from_estimator(*rows, ax=ax)
            case "convergence":
                plots.ConvergenceDisplay.from_estimator(model, output=self.named, ax=ax)
        if (names := model.fit_.targets.names) and not classifies:
            rate = " at an exposure of 1" * (kind == "function" and "exposure" in model.fit_.facts)
            if kind in ("function", "intervals"):
                ax.set_ylabel(names[output] + rate)
            elif kind == "survival":
                ax.set_xlabel(names[output])

    def _function(self, ax: Any) -> None:
        from tnframe import plots

        model, X, axes = self.model, self.X, self.axes
        if not axes:
            raise Mistake(
                "The function's panel needs a column of numbers or times; two for classes."
            )
        if is_classifier(model):
            plots.BoundaryDisplay.from_estimator(
                model, X, self.y, columns=axes, level=self.level, ax=ax
            )
        else:
            # Rows that differ in other columns, in exposure or in censoring would stray from it.
            alike = X.shape[1] == 1 and not {"exposure", "censored"} & set(model.fit_.facts)
            plots.BandDisplay.from_estimator(
                model,
                X,
                self.y if alike else None,
                column=axes[0],
                level=self.level,
                output=self.output,
                ax=ax,
            )
        if X.shape[1] > len(axes):
            ax.set_title("The other columns at their median or commonest value", fontsize="medium")
