"""`tnframe fit`: from a table to a model file."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from sklearn.base import is_classifier

from tnframe.cli.facts import check_regression, fact_sources, takes_facts
from tnframe.cli.holdout import Holdout, order_of
from tnframe.cli.messages import Mistake, note
from tnframe.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    latest_option,
    level_option,
    share_option,
    skip_option,
    split_names,
    takes_table,
)
from tnframe.cli.report import likelihood_of
from tnframe.cli.settings import configure, parse
from tnframe.cli.training import check_targets, fit_to, fitted_targets, training_data
from tnframe.estimators import load
from tnframe.estimators.base import TensorEstimator
from tnframe.features import JointMap
from tnframe.fitting.refitting import Refitting
from tnframe.hookspecs import HOOKS
from tnframe.posteriors.base import Uncertainty
from tnframe.registry import resolve
from tnframe.storage.names import ESTIMATORS
from tnframe.tables.columns import kind_of
from tnframe.tables.files import Cells, TableFile
from tnframe.tables.files.arguments import Roles
from tnframe.tables.files.inputs import input_names, known_inputs, training_inputs, training_targets
from tnframe.tables.spellings import listing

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
@click.option("--groups", help="A column of groups: each has a random effect, and is never split.")
@takes_facts("exposure", "censored", "noise_std")
@click.option(
    "--monotone",
    multiple=True,
    metavar="COLUMN=1|-1",
    help="The prediction never falls (1) or never rises (-1) with this column. Repeatable.",
)
@click.option(
    "--class-weight", type=click.Choice(["balanced"]), help="Let all classes weigh alike."
)
@skip_option
@share_option
@latest_option
@click.option("--no-refit", is_flag=True, help="Save the tested model; do not refit on all rows.")
@level_option
@click.option(
    "--model",
    "family",
    type=click.Choice(list(_FAMILIES)),
    help="By default sparse, unless a flag names a part that only a network has.",
)
@click.option("--auto", is_flag=True, help="Try every learner, and pool the good ones.")
@click.option(
    "--keep-rows", is_flag=True, help="The most accurate Auto. Its file carries the table's rows."
)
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
    facts: dict[str, str | None],
    monotone: tuple[str, ...],
    class_weight: str | None,
    skip_unlabelled: bool,
    test_share: float,
    test_latest: str | None,
    no_refit: bool,
    level: float,
    family: str | None,
    auto: bool,
    keep_rows: bool,
    estimator: str | None,
    continue_from: Path | None,
    settings: tuple[str, ...],
    seed: int,
    quiet: bool,
    **parameters: str | None,
) -> None:
    """Fit a model to TABLE (CSV, .gz, .xlsx, .parquet, or - for stdin), test it, and save it."""
    if keep_rows and not (auto or family == "auto"):
        raise Mistake("--keep-rows goes with --model auto.")
    if auto and (estimator or continue_from):
        raise Mistake("--auto goes with neither --estimator nor --continue-from.")
    if family and (auto or estimator or continue_from):
        raise Mistake("--model goes with none of --auto, --estimator and --continue-from.")
    if family == "kernel_gp":
        if task == "classification":
            raise Mistake("--model kernel_gp only does regression.")
        estimator = family
    if test_latest and groups:
        raise Mistake("--test-latest and --groups each choose the test rows: pass one of them.")
    model = None if continue_from is None else load(continue_from).set_params(warm_start=True)
    test_share = test_share if model is None else 0
    target, sources = tuple(file.head.require(target)), fact_sources(facts, file.head, model)
    named = [weight, groups, *(each for each in sources.values() if isinstance(each, str))]
    if both := set(target) & set(sources.values()):
        raise Mistake(f"{listing(both)} is a target, so it cannot describe the target as well.")
    others = file.head.require([*target, *filter(None, named)])
    ignore, categorical = (split_names(names, file.head) for names in (ignore, categorical))
    inputs = [] if continue_from else input_names(file.head, [*others, *ignore])
    given = [*((k, v) for k, v in parameters.items() if v), *map(_pair, settings)]
    table = file.sample()
    roles = Roles(
        weight, groups, sources, order_of(table, test_latest, test_share) if test_latest else None
    )
    if model is not None:
        X, y = known_inputs(table, model.fit_.schema), fitted_targets(table, model, target)
    else:
        if estimator is not None:
            task = _task(_estimator(estimator))
        elif task is None and (class_weight or set(target) & set(categorical)):
            task = "classification"
        elif task is None:
            task = "regression" if sources else _task_of_likelihood(dict(given).get("likelihood"))
        check_regression(sources, task == "classification")
        y, task = training_targets(table, target, task)
        X = training_inputs(table, inputs, categorical)
        family = family or ("auto" if auto else _default_family(dict(given), _TASKS[task]))
        model = _estimator(estimator or _FAMILIES[family].format(_TASKS[task]))
    model.set_params(
        random_state=seed, verbose=not quiet, **{"keep_rows": True} if keep_rows else {}
    )
    _constrain(model, monotone, class_weight, Cells(table.path, X.head(0), table.dialect))
    configure(model, given, X)
    data = training_data(file, table, X, y, roles, skip_unlabelled, model)
    check_targets(model, data, file)

    say = (lambda message: None) if quiet else note
    say(
        f"{_task(model).capitalize()} of {listing(target)} on {len(data['y']):,} rows (see --task)."
    )
    for kind, names in X.columns.groupby(X.apply(kind_of)).items():
        say(f"{kind.capitalize()} columns: {listing(names)}")
    tested, report = Holdout(test_share, seed, roles.order).test(model, data, file, level)
    if tested is not None and no_refit:
        model = tested
    else:
        say("Fitting all rows.")
        fit_to(model, data, file)
    _keep_date_formats(model, table)
    model.save(out)
    # Only now, so that output that cannot be written does not cost the fit.
    click.echo(report, nl=False)
    say(f"The model is a {type(model).__name__} with the likelihood {likelihood_of(model)}.")
    say(f"Saved the model to {out}")


def _keep_date_formats(model: TensorEstimator, table: Cells) -> None:
    """So that later files need not show again which of day and month comes first."""
    schema, shown = model.fit_.schema, table.dialect.shown_formats
    each = zip(schema.names or (), schema.forms or (), strict=False)
    forms = tuple(form or shown.get(str(name)) for name, form in each)
    model.fit_ = replace(model.fit_, schema=replace(schema, forms=forms or None))


def _task(model: TensorEstimator) -> str:
    return "classification" if is_classifier(model) else "regression"


def _task_of_likelihood(text: str | None) -> str | None:
    """Regression if the likelihood has no classes, so that a few small counts stay counts."""
    chosen = parse(text or "auto", "likelihood")
    if chosen in (None, "auto") or "class" in resolve("likelihood", chosen).target_types:
        return None
    return "regression"


def _default_family(given: dict[str, str], task: str) -> str:
    """The sparse model, unless a flag names a setting or a part that only a dense network has."""
    sparse, dense = (_estimator(_FAMILIES[name].format(task)) for name in ("sparse", "network"))
    own = dense.get_params(deep=False).keys() - sparse.get_params(deep=False).keys()
    for key, text in given.items():
        kind = re.split(r"\.|__", key)[0]
        if kind in own:
            return "network"
        if kind in ("features", "uncertainty") and "__" not in key:
            given_part = parse(text, kind)
            part = None if given_part in (None, "auto") else resolve(kind, given_part)
            while isinstance(part, Refitting) and part.base not in (None, "auto"):
                part = resolve(kind, part.base)
            if isinstance(part, JointMap | Uncertainty):
                return "network"
    return "sparse"


def _constrain(
    model: TensorEstimator, monotone: tuple[str, ...], class_weight: str | None, inputs: Cells
) -> None:
    if class_weight:
        if not is_classifier(model):
            raise Mistake("--class-weight is for classes, and not for regression.")
        model.set_params(class_weight=class_weight)
    if monotone:
        if "monotone" not in model.get_params():
            raise Mistake("--monotone needs --model sparse.")
        model.set_params(monotone=dict(_direction(text, inputs) for text in monotone))


def _direction(text: str, inputs: Cells) -> tuple[str, int]:
    name, _, sign = (part.strip() for part in text.rpartition("="))
    if not name or sign not in ("1", "+1", "-1"):
        raise Mistake(f"--monotone takes COLUMN=1 to rise, or COLUMN=-1 to fall; got {text!r}.")
    if not inputs.positions(name):
        raise Mistake(f"--monotone: {name!r} is not among the inputs, {listing(inputs.names)}.")
    return inputs.require([name])[0], int(sign)


def _estimator(name: str) -> Any:
    if name not in ESTIMATORS:
        raise Mistake(f"Unknown estimator {name!r}. The known names are: {listing(ESTIMATORS)}.")
    return ESTIMATORS[name]()


def _pair(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise Mistake(f"--set takes NAME=VALUE, such as decomposition__rank=8; got {setting!r}.")
    return name.strip(), value
