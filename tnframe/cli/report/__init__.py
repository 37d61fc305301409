"""The measures that `fit` and `evaluate` print, gathered a batch of rows at a time."""

from collections.abc import Iterable
from typing import Any

from sklearn.base import is_classifier

from tnframe.cli.report.classes import ClassReport
from tnframe.cli.report.numbers import NumberReport
from tnframe.estimators.base import TensorEstimator


def report(
    model: TensorEstimator, batches: Iterable[dict[str, Any]], level: float
) -> tuple[int, str]:
    """The number of rows, and one measure a line. Each batch holds arguments of `fit`."""
    count, measures = 0, (ClassReport if is_classifier(model) else NumberReport)(model, level)
    for batch in batches:
        measures.add(batch)
        count += len(batch["y"])
    lines = [*measures.lines(), f"Likelihood: {likelihood_of(model)}"]
    return count, "\n".join(f"  {line}" for line in lines)


def likelihood_of(model: TensorEstimator) -> str:
    """The name of the likelihood that a model used, or those of its outputs if they differ."""
    names = getattr(model, "likelihood_", "several")
    return (
        names if isinstance(names, str) else ", ".join(names if len(set(names)) > 1 else names[:1])
    )
