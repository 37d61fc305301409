"""`tnframe predict`: a table's rows with their predictions, as CSV."""

import csv
import io
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from tnframe.backend import to_numpy
from tnframe.cli.evaluate import has_uncertainty
from tnframe.cli.options import level_option, takes_model, takes_table
from tnframe.tables.files import TableFile
from tnframe.tables.files.cells import folded
from tnframe.tables.files.inputs import known_inputs

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"\s*[-+][.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")


@click.command()
@takes_model
@takes_table
@level_option
@click.option("--no-noise", is_flag=True, help="Describe the function, not a new observation.")
def predict(model: Any, file: TableFile, level: float, no_noise: bool) -> None:
    """Print TABLE as CSV, with MODEL's prediction, std, lower and upper after its columns.

    A classifier adds prediction, each class's probability, and confident.
    """
    dialect = file.head.dialect
    # Commas, unless the user states another delimiter or a decimal mark that may be the same.
    delimiter = dialect.delimiter if file.dialect.delimiter or dialect.decimal != "." else ","
    for number, table in enumerate(file.batches()):
        if len(table.filled().frame) < len(table.frame):
            warnings.warn(
                "Some rows have only empty cells. Each is predicted from missing values.",
                stacklevel=2,
            )
        X = known_inputs(table, model.fit_.schema)
        added = (
            _classes(model, X, level)
            if is_classifier(model)
            else _numbers(model, X, level, not no_noise)
        )
        columns = [values for _, values in table.frame.items()] + list(added.values())
        cells = [_texts(pd.Series(values), dialect.decimal) for values in columns]
        if not number:
            titles = [*map(str, table.frame.columns), *_distinct(added, table.names)]
            cells = [[_inert(title), *own] for title, own in zip(titles, cells, strict=True)]
        _write(cells, delimiter or ",")


def _write(columns: list[list[str]], delimiter: str) -> None:
    stream = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
    try:
        # The csv module only quotes a line break that is part of its own line ending.
        ending = "\r\n" if any("\r" in "".join(column) for column in columns) else "\n"
        writer = csv.writer(stream, delimiter=delimiter, lineterminator=ending)
        writer.writerows(zip(*columns, strict=True))
    finally:
        stream.detach()


def _distinct(titles: Iterable[str], taken: list[str]) -> Iterator[str]:
    """The titles, of which those that the table has, in any letter case, get a number."""
    used = set(map(folded, taken))
    for title in titles:
        options = chain([title], (f"{title}_{number}" for number in count(2)))
        name = next(each for each in options if folded(each) not in used)
        if name != title:
            warnings.warn(f"{title!r} is taken, so the added column is {name!r}.", stacklevel=2)
        used.add(folded(name))
        yield name


def _numbers(model: Any, X: pd.DataFrame, level: float, noise: bool) -> dict[str, np.ndarray]:
    values = _summary(model, X, level, noise) if has_uncertainty(model) else [model.predict(X)]
    outputs = model.fit_.model.outputs
    suffixes = [f"_{name}" for name in model.fit_.targets.names or range(outputs)]
    return {
        title + suffix * (outputs > 1): each.reshape(len(X), outputs)[:, output]
        for output, suffix in enumerate(suffixes)
        for title, each in zip(("prediction", "std", "lower", "upper"), values, strict=False)
    }


def _summary(model: Any, X: pd.DataFrame, level: float, noise: bool) -> list[np.ndarray]:
    """The mean, the standard deviation and the interval's ends, from one forecast if possible."""
    forecast, xp = model._forecast(X), model.fit_.backend_for(X)
    distribution = forecast.distribution(noise)
    if model.fit_.model.has_own_intervals:
        ends = np.moveaxis(model.predict_interval(X, level, noise=noise), -1, 0)
    else:
        ends = distribution.interval(level)
    return [xp.asarray(each) for each in (forecast.prediction, distribution.std(), *ends)]


def _classes(model: Any, X: pd.DataFrame, level: float) -> dict[str, np.ndarray]:
    classes, xp = model._forecast(X).target, model.fit_.backend_for(X)
    probabilities = xp.asarray(classes.probabilities())
    titles = [f"probability_{label}" for label in model.classes_]
    added = {"prediction": model.classes_[probabilities.argmax(1)]}
    added |= dict(zip(titles, probabilities.T, strict=True))
    if has_uncertainty(model):
        added["confident"] = to_numpy(classes.is_confident(level))
    return added


def _texts(values: pd.Series, decimal: str) -> list[str]:
    texts = map(str, values.astype(object).where(values.notna(), "").tolist())
    if values.dtype.kind == "f":
        return [text.replace(".", decimal) for text in texts]
    return list(map(_inert, texts))


def _inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula. Numbers need none."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
