"""`tnframe predict`: a table's rows with their predictions, as CSV."""

from collections.abc import Iterable
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from tnframe.backend import to_numpy
from tnframe.cli.answers import Answers, has_uncertainty
from tnframe.cli.extended import print_extended
from tnframe.cli.facts import fact_sources, takes_facts
from tnframe.cli.messages import Mistake
from tnframe.cli.options import level_option, takes_model, takes_table
from tnframe.tables.files import Cells, TableFile
from tnframe.tables.files.arguments import read_fact
from tnframe.tables.files.inputs import known_inputs


@click.command()
@takes_model
@takes_table
@takes_facts("exposure")
@level_option
@click.option("--no-noise", is_flag=True, help="Describe the function, not a new observation.")
@click.option(
    "--prediction-set", is_flag=True, help="Mark the fewest classes that together reach --level."
)
def predict(
    model: Any,
    file: TableFile,
    facts: dict[str, str | None],
    level: float,
    no_noise: bool,
    prediction_set: bool,
) -> None:
    """Print TABLE as CSV, with MODEL's prediction, std, lower and upper after its columns.

    A classifier adds prediction, each class's probability, and confident. If its classes are
    three or more numbers, it adds their expected value.
    """
    if prediction_set and not is_classifier(model):
        raise Mistake("--prediction-set is for classes. A regressor's lower and upper are its set.")
    source = fact_sources(facts, file.head, model).get("exposure")

    def answers(table: Cells, filled: pd.Series) -> Iterable[tuple[str, Any]]:
        X = known_inputs(table, model.fit_.schema)
        if is_classifier(model):
            return _classes(model, X, level, prediction_set).items()
        exposure = None if source is None else read_fact(table, "exposure", source, filled)
        return _numbers(model, X, level, not no_noise, exposure).items()

    print_extended(file, answers)


def _numbers(
    model: Any, X: pd.DataFrame, level: float, noise: bool, exposure: pd.Series | None
) -> dict[str, Any]:
    # Only a row of empty cells has no exposure, and its answers stay empty too.
    known = np.ones(len(X), bool) if exposure is None else exposure.notna().to_numpy()
    filled = None if exposure is None else exposure.where(known, 1.0).to_numpy()
    answers, dtype = Answers.of(model, X, level, filled, noise), model.fit_.backend.dtype
    values = [answers.mean]
    if answers.distribution is not None:
        values += [answers.distribution.std().reshape(answers.mean.shape), *answers.ends]
    outputs, added = model.fit_.model.outputs, {}
    for output, name in enumerate(model.fit_.targets.names or range(outputs)):
        for title, each in zip(("prediction", "std", "lower", "upper"), values, strict=False):
            column = pd.Series(each[:, output].astype(dtype))
            if title in ("lower", "upper") and ((column % 1 == 0) & (abs(column) < 2**53)).all():
                column = column.astype("Int64")
            added[title + f"_{name}" * (outputs > 1)] = column.where(known)
    return added


def _classes(model: Any, X: pd.DataFrame, level: float, sets: bool) -> dict[str, Any]:
    classes, xp = model._forecast(X).target, model.fit_.backend_for(X)
    probabilities = xp.asarray(classes.probabilities())
    titles = [f"probability_{label}" for label in model.classes_]
    added = {"prediction": model.classes_[probabilities.argmax(1)]}
    added |= dict(zip(titles, probabilities.T, strict=True))
    if len(titles) > 2 and model.classes_.dtype.kind in "iuf":  # such as a few small counts
        added["expected"] = probabilities @ model.classes_
    if has_uncertainty(model):
        added["confident"] = to_numpy(classes.is_confident(level))
    if sets:
        titles = [f"in_set_{label}" for label in model.classes_]
        added |= dict(zip(titles, to_numpy(classes.smallest_set(level)).T, strict=True))
    return added
