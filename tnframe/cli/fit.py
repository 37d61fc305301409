"""`tnframe fit`: from a table to a model file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit

from tnframe.cli.cells import read_column
from tnframe.cli.evaluate import report, skip_option
from tnframe.cli.inputs import labelled, training_inputs, training_targets
from tnframe.cli.messages import Mistake, listing, note
from tnframe.cli.options import OUTPUT_FILE, level_option, takes_table
from tnframe.cli.settings import configure
from tnframe.cli.table import Table
from tnframe.estimators.columns import kind_of
from tnframe.hookspecs import HOOKS
from tnframe.storage.names import ESTIMATORS

_PARAMETERS = {
    **dict.fromkeys(HOOKS, "A registered name, or name(setting=value, ...)."),
    "backend": "numpy or torch.",
    "device": "A torch device, such as cuda.",
}
_TASKS = {"regression": "regressor", "classification": "classifier"}


def _parameter_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(_PARAMETERS.items()):
        command = click.option(f"--{name}", help=text)(command)
    return command


@click.command()
@takes_table
@click.option("--target", multiple=True, required=True, help="The column to predict. Repeatable.")
@click.option("--out", type=OUTPUT_FILE, required=True, help="The model file to write.")
@click.option("--task", type=click.Choice(list(_TASKS)), help="By default, told from the target.")
@click.option("--ignore", multiple=True, help="A column to leave out, such as an id. Repeatable.")
@click.option("--categorical", multiple=True, help="A column of category codes. Repeatable.")
@click.option("--weight", help="A column that says how many times each row counts.")
@click.option("--groups", help="A column whose groups are never split between fit and test.")
@skip_option
@click.option(
    "--test-share",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.2,
    show_default=True,
    help="The share of rows held out for the report. 0 skips it.",
)
@click.option("--no-refit", is_flag=True, help="Save the tested model; do not refit on all rows.")
@level_option
@click.option("--estimator", help="In place of the task's own, such as kernel_gp.")
@_parameter_options
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Any other parameter.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@click.option("--quiet", is_flag=True, help="Show no progress.")
def fit(
    table: Table,
    target: tuple[str, ...],
    out: Path,
    task: str | None,
    ignore: tuple[str, ...],
    categorical: tuple[str, ...],
    weight: str | None,
    groups: str | None,
    skip_unlabelled: bool,
    test_share: float,
    no_refit: bool,
    level: float,
    estimator: str | None,
    settings: tuple[str, ...],
    seed: int,
    quiet: bool,
    **parameters: str | None,
) -> None:
    """Fit a model to TABLE (CSV, .gz or .parquet), test it, and save it."""
    target = tuple(table.require(target))
    roles = table.require([*target, *filter(None, (weight, groups))])
    ignore, categorical = (_split(names, table) for names in (ignore, categorical))
    if estimator is not None:
        task = "classification" if is_classifier(_estimator(estimator)) else "regression"
    elif task is None and set(target) & set(categorical):
        task = "classification"
    y, task = training_targets(table, target, task)
    X = training_inputs(table, [*roles, *ignore], categorical)
    kept = labelled(table, y, skip_unlabelled)
    data = {"X": X, "y": y}
    for key, name, kind in (("sample_weight", weight, "number"), ("groups", groups, "category")):
        if name is not None:
            data[key] = read_column(table, name, kind)
            if (gaps := data[key].isna() & kept).any():
                raise Mistake(f"{table.place(gaps.idxmax(), name)}: the value is missing.")
    data = _rows(data, np.flatnonzero(kept))
    data["y"] = data["y"].infer_objects()

    model = _estimator(estimator or _TASKS[task]).set_params(random_state=seed, verbose=not quiet)
    configure(model, [*((k, v) for k, v in parameters.items() if v), *map(_pair, settings)], X)
    say = (lambda message: None) if quiet else note
    say(f"{task.capitalize()} of {listing(target)} on {kept.sum():,} rows (--task overrides).")
    for kind, names in X.columns.groupby(X.apply(kind_of)).items():
        say(f"{kind.capitalize()} columns: {listing(names)}")

    split = _test_split(data, test_share, task == "classification", seed)
    if split is not None:
        tested, test = clone(model).fit(**_rows(data, split[0])), _rows(data, split[1])
        click.echo(f"Test on {len(split[1]):,} held-out rows, fitted to {len(split[0]):,}:")
        report(tested, test["X"], test["y"], level, test.get("sample_weight"))
    elif test_share:
        note("There are too few rows to hold any out, so the model is not tested.")
    if split is not None and no_refit:
        tested.save(out)
    else:
        say("Fitting all rows.")
        model.fit(**data).save(out)
    say(f"Saved the model to {out}")


def _estimator(name: str) -> Any:
    if name not in ESTIMATORS:
        raise Mistake(f"Unknown estimator {name!r}. The known names are: {listing(ESTIMATORS)}.")
    return ESTIMATORS[name]()


def _split(given: tuple[str, ...], table: Table) -> tuple[str, ...]:
    """Column names, of which several may be joined by commas."""
    lists = ([text] if table.positions(text) else text.split(",") for text in given)
    names = tuple(name.strip() for each in lists for name in each)
    if absent := [name for name in names if not table.positions(name)]:
        raise Mistake(f"{table.path} has no column {listing(absent)}, only {listing(table.names)}.")
    return tuple(table.names[at] for name in names for at in table.positions(name))


def _pair(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise Mistake(f"--set takes NAME=VALUE, such as decomposition__rank=8; got {setting!r}.")
    return name.strip(), value


def _rows(data: dict[str, Any], positions: np.ndarray) -> dict[str, Any]:
    return {key: values.iloc[positions] for key, values in data.items()}


def _test_split(
    data: dict[str, Any], share: float, stratify: bool, seed: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows to fit and to test on, with every class among the former where that can be."""
    y, groups = data["y"], data.get("groups")
    count = int(share * len(y))
    if not count or len(y) - count < 2:
        return None
    if groups is not None:
        return next(GroupShuffleSplit(1, test_size=share, random_state=seed).split(y, y, groups))
    classes = y.value_counts() if stratify else pd.Series([0])
    even = classes.min() > 1 and len(classes) <= min(count, len(y) - count)
    splitter = StratifiedShuffleSplit if even else ShuffleSplit
    return next(splitter(1, test_size=count, random_state=seed).split(y, y))
