"""`tnframe predict`: a table's rows with their predictions, as CSV."""

import csv
import io
import re
import sys
from itertools import islice
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from tnframe.cli.evaluate import has_uncertainty
from tnframe.cli.options import level_option, takes_model, takes_table
from tnframe.tables.files import Dialect, TableFile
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
    warned: set[str] = set()
    for number, table in enumerate(file.batches()):
        X = known_inputs(table, model.fit_.schema, warned)
        added = (
            _classes(model, X, level)
            if is_classifier(model)
            else _numbers(model, X, level, no_noise)
        )
        _write([*table.frame.items(), *added.items()], file.dialect, with_header=not number)


def _write(columns: list[tuple[Any, Any]], dialect: Dialect, with_header: bool) -> None:
    cells = [_texts(name, pd.Series(values), dialect.decimal) for name, values in columns]
    stream = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
    try:
        # The csv module only quotes a line break that is part of its own line ending.
        ending = "\r\n" if any("\r" in "".join(column) for column in cells) else "\n"
        writer = csv.writer(stream, delimiter=dialect.delimiter, lineterminator=ending)
        writer.writerows(islice(zip(*cells, strict=True), not with_header, None))
    finally:
        stream.detach()


def _numbers(model: Any, X: pd.DataFrame, level: float, no_noise: bool) -> dict[str, np.ndarray]:
    if has_uncertainty(model):
        ends = model.predict_interval(X, level, noise=not no_noise)
        values = [
            *model.predict(X, return_std=True, noise=not no_noise),
            ends[..., 0],
            ends[..., 1],
        ]
    else:
        values = [model.predict(X)]
    count = model.fit_.model.outputs
    suffixes = [f"_{name}" for name in model.fit_.targets.names or range(count)]
    return {
        title + suffix * (count > 1): each.reshape(len(X), count)[:, output]
        for output, suffix in enumerate(suffixes)
        for title, each in zip(("prediction", "std", "lower", "upper"), values, strict=False)
    }


def _classes(model: Any, X: pd.DataFrame, level: float) -> dict[str, np.ndarray]:
    titles = [f"probability_{label}" for label in model.classes_]
    added = {"prediction": model.predict(X)}
    added |= dict(zip(titles, model.predict_proba(X).T, strict=True))
    return added | ({"confident": model.is_confident(X, level)} if has_uncertainty(model) else {})


def _texts(name: object, values: pd.Series, decimal: str) -> list[str]:
    """A column's title and cells."""
    texts = values.astype(object).map(str).astype(object).where(values.notna(), "")
    if values.dtype.kind == "f":
        return [_inert(str(name)), *texts.str.replace(".", decimal)]
    return [_inert(text) for text in (str(name), *texts)]


def _inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula. Numbers need none."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
