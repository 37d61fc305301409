"""The measures that `fit` and `evaluate` print, gathered a batch of rows at a time."""

from collections.abc import Iterable
from textwrap import indent
from typing import Any

from sklearn.base import is_classifier

from tnframe.cli.report.classes import ClassReport
from tnframe.cli.report.means import Measure
from tnframe.cli.report.numbers import NumberReport
from tnframe.estimators.base import TensorEstimator


def measures(
    model: TensorEstimator, batches: Iterable[dict[str, Any]], level: float
) -> tuple[int, list[Measure]]:
    """The number of rows, and their measures. Each batch holds arguments of `fit`."""
    count, own = 0, (ClassReport if is_classifier(model) else NumberReport)(model, level)
    for batch in batches:
        own.add(batch)
        count += len(batch["y"])
    named = [("Likelihood", likelihood_of(model))] * hasattr(model, "compress")
    return count, [*own.measures(), *named]


def report(
    model: TensorEstimator, batches: Iterable[dict[str, Any]], level: float
) -> tuple[int, str]:
    """As `measures`, with those as text."""
    count, found = measures(model, batches, level)
    lines = (
        f"{title}: {own}" if isinstance(own, str) else f"{title}:\n{indent(own.to_string(), '  ')}"
        for title, own in found
    )
    return count, indent("\n".join(lines), "  ")


def likelihood_of(model: TensorEstimator) -> str:
    """The name of the likelihood that a model used, or those of its outputs if they differ."""
    names = getattr(model, "likelihood_", "several")
    return (
        names if isinstance(names, str) else ", ".join(names if len(set(names)) > 1 else names[:1])
    )
