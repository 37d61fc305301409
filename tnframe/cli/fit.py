"""`tnframe fit`: from a table to a model file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.base import is_classifier

from tnframe.cli.evaluate import fitted_targets, skip_option
from tnframe.cli.holdout import fit_and_test
from tnframe.cli.messages import Mistake, note
from tnframe.cli.options import INPUT_FILE, OUTPUT_FILE, level_option, takes_table
from tnframe.cli.settings import configure
from tnframe.estimators import load
from tnframe.hookspecs import HOOKS
from tnframe.storage.names import ESTIMATORS
from tnframe.tables.columns import kind_of
from tnframe.tables.files import Cells, TableFile
from tnframe.tables.files.arguments import fit_arguments
from tnframe.tables.files.inputs import (
    input_names,
    known_inputs,
    known_targets,
    training_inputs,
    training_targets,
)
from tnframe.tables.files.labelled import labelled, labelled_batches
from tnframe.tables.files.spill import spilled
from tnframe.tables.schema import Schema
from tnframe.tables.spellings import listing
from tnframe.tables.targets import MAX_CLASSES

_PARAMETERS = {
    **dict.fromkeys(HOOKS, "A registered name, or name(setting=value, ...)."),
    "backend": "numpy or torch.",
    "device": "A torch device, such as cuda.",
}
_TASKS = {"regression": "regressor", "classification": "classifier"}
_FAMILIES = {"sparse": "sparse_{}", "network": "{}", "auto": "auto_{}", "kernel_gp": "kernel_gp"}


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
@click.option(
    "--model",
    "family",
    type=click.Choice(list(_FAMILIES)),
    help="sparse suits most tables, in seconds. By default, network.",
)
@click.option("--auto", is_flag=True, help="Try several networks, and blend the good ones.")
@click.option("--estimator", help="In place of the task's own, such as kernel_gp.")
@click.option("--continue-from", type=INPUT_FILE, help="A model to warm-start from, with no test.")
@_parameter_options
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Any other parameter.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@click.option("--quiet", is_flag=True, help="Show no progress.")
def fit(
    file: TableFile,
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
    family: str | None,
    auto: bool,
    estimator: str | None,
    continue_from: Path | None,
    settings: tuple[str, ...],
    seed: int,
    quiet: bool,
    **parameters: str | None,
) -> None:
    """Fit a model to TABLE (CSV, .gz, .xlsx, .parquet, or - for stdin), test it, and save it."""
    if auto and (estimator or continue_from):
        raise Mistake("--auto goes with neither --estimator nor --continue-from.")
    if family and (auto or estimator or continue_from):
        raise Mistake("--model goes with none of --auto, --estimator and --continue-from.")
    if family == "kernel_gp":
        if task == "classification":
            raise Mistake("--model kernel_gp only does regression.")
        estimator = family
    target = tuple(file.head.require(target))
    roles = file.head.require([*target, *filter(None, (weight, groups))])
    ignore, categorical = (_split(names, file.head) for names in (ignore, categorical))
    inputs = [] if continue_from else input_names(file.head, [*roles, *ignore])
    table = file.sample()
    if continue_from is not None:
        model, test_share = load(continue_from).set_params(warm_start=True), 0
        X, y = known_inputs(table, model.fit_.schema), fitted_targets(table, model, target)
    else:
        if estimator is not None:
            task = _task(_estimator(estimator))
        elif task is None and set(target) & set(categorical):
            task = "classification"
        y, task = training_targets(table, target, task)
        X = training_inputs(table, inputs, categorical)
        model = _estimator(
            estimator or _FAMILIES[family or ("auto" if auto else "network")].format(_TASKS[task])
        )
    model.set_params(random_state=seed, verbose=not quiet)
    configure(model, [*((k, v) for k, v in parameters.items() if v), *map(_pair, settings)], X)
    if file.is_large:
        schema = model.fit_.schema if continue_from else Schema.of(X)
        classes = model.fit_.targets.classes if continue_from else _classes(model, y)
        read_targets = partial(known_targets, names=target, classes=classes, flat=y.ndim == 1)
        batches = (
            fit_arguments(each, known_inputs(each, schema), own, kept, weight, groups)
            for each, own, kept in labelled_batches(file.batches(), read_targets, skip_unlabelled)
        )
        data = spilled(batches, schema, classes)
    else:
        data = fit_arguments(table, X, y, labelled(table, y, skip_unlabelled), weight, groups)

    say = (lambda message: None) if quiet else note
    say(
        f"{_task(model).capitalize()} of {listing(target)} on {len(data['y']):,} rows (see --task)."
    )
    for kind, names in X.columns.groupby(X.apply(kind_of)).items():
        say(f"{kind.capitalize()} columns: {listing(names)}")
    tested, report = fit_and_test(model, data, test_share, level, seed)
    if tested is not None and no_refit:
        tested.save(out)
    else:
        say("Fitting all rows.")
        model.fit(**data).save(out)
    # Only now, so that output that cannot be written does not cost the fit.
    click.echo(report, nl=False)
    say(f"Saved the model to {out}")


def _task(model: Any) -> str:
    return "classification" if is_classifier(model) else "regression"


def _classes(model: Any, y: Any) -> np.ndarray | None:
    """The sorted classes among a classifier's targets."""
    if not is_classifier(model):
        return None
    if y.nunique() > MAX_CLASSES:
        raise Mistake(
            f"{y.name!r} has more than the {MAX_CLASSES} classes that a classifier takes."
        )
    return np.unique(y.dropna().infer_objects())


def _estimator(name: str) -> Any:
    if name not in ESTIMATORS:
        raise Mistake(f"Unknown estimator {name!r}. The known names are: {listing(ESTIMATORS)}.")
    return ESTIMATORS[name]()


def _split(given: tuple[str, ...], table: Cells) -> tuple[str, ...]:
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
