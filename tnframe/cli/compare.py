"""`tnframe compare`: parts and learners side by side, on the same folds of some tables."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from tnframe.cli.contenders import Contender, contenders
from tnframe.cli.facts import check_regression, fact_sources, takes_facts
from tnframe.cli.holdout import groups_of
from tnframe.cli.messages import Mistake, note
from tnframe.cli.options import INPUT_FILE, level_option, skip_option, split_names, takes_table
from tnframe.cli.training import training_data
from tnframe.estimators import TensorClassifier, TensorRegressor
from tnframe.hookspecs import KINDS
from tnframe.tables.files import TableFile
from tnframe.tables.files.arguments import Roles
from tnframe.tables.files.inputs import input_names, training_inputs, training_targets


def _part_options(command: Callable[..., None]) -> Callable[..., None]:
    text = "A registered name, or name(setting=value, ...). Repeatable."
    for kind in reversed(KINDS):
        command = click.option(f"--{kind}", multiple=True, help=text)(command)
    return command


@click.command()
@takes_table
@click.argument("others", nargs=-1, type=INPUT_FILE, metavar="[TABLE]...")
@click.option("--target", required=True, help="The column to predict, in every table.")
@_part_options
@click.option(
    "--task",
    type=click.Choice(["regression", "classification"]),
    help="By default, told from the target.",
)
@click.option("--ignore", multiple=True, help="A column to leave out, such as an id. Repeatable.")
@click.option("--categorical", multiple=True, help="A column of category codes. Repeatable.")
@click.option("--weight", help="A column that says how many times each row counts.")
@click.option("--groups", help="A column whose groups are never split between folds.")
@takes_facts("exposure", "censored")
@skip_option
@click.option("--folds", type=click.IntRange(2), default=3, show_default=True)
@level_option
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@click.option("--quiet", is_flag=True, help="Show no progress.")
def compare(
    file: TableFile, others: tuple[Path, ...], folds: int, level: float, seed: int, **given: Any
) -> None:
    """Cross-validate parts or learners on each TABLE: their accuracy, calibration and time.

    Every combination of the parts is one dense network, and each --learner joins them. With
    neither, the learners sparse and network are compared.
    """
    entered = contenders({kind: given.pop(kind) for kind in KINDS})
    say = (lambda message: None) if given.pop("quiet") else note
    # All are read first, so that a mistake in the last table costs no fits.
    files = [file, *(TableFile(path, file.dialect) for path in others)]
    tables = [_read(each, **given) for each in files]
    splits = [_folds(data, classifies, folds, seed) for data, classifies in tables]
    fitted = False
    for each, (data, classifies), split in zip(files, tables, splits, strict=True):
        scores, failures = {}, []
        for contender in entered:
            say(f"{each.head.path}: {contender.name}")
            try:
                scores[contender] = contender.scores(data, each, split, classifies, level, seed)
            except (ValueError, ImportError) as error:
                failures.append(f"{contender.name} failed: {error}")
        title = f"{each.head.path}: {len(data['y']):,} rows, {folds} folds, level {100 * level:g}%"
        click.echo("\n".join([title, *_lines(scores), *failures, ""]))
        fitted = fitted or bool(scores)
    if not fitted:
        raise Mistake("Nothing could be fitted.")


def _read(
    file: TableFile,
    target: str,
    task: str | None,
    ignore: tuple[str, ...],
    categorical: tuple[str, ...],
    weight: str | None,
    groups: str | None,
    facts: dict[str, str | None],
    skip_unlabelled: bool,
) -> tuple[dict[str, Any], bool]:
    """The arguments of `fit`, and whether the target holds classes."""
    head, table = file.head, file.sample()
    sources = fact_sources(facts, head)
    columns = [each for each in (weight, groups, *sources.values()) if isinstance(each, str)]
    named = head.require([target, *columns])
    inputs = input_names(head, [*named, *split_names(ignore, head)])
    categorical = split_names(categorical, head)
    task = task or (
        "classification" if named[0] in categorical else "regression" if sources else None
    )
    check_regression(sources, task == "classification")
    y, task = training_targets(table, named[:1], task)
    X, classifies = training_inputs(table, inputs, categorical), task == "classification"
    model = TensorClassifier() if classifies else TensorRegressor()
    roles = Roles(weight, groups, sources)
    data = training_data(file, table, X, y, roles, skip_unlabelled, model)
    return data, classifies


def _folds(
    data: dict[str, Any], classifies: bool, count: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    labels, groups = pd.factorize(np.asarray(data["y"]))[0], groups_of(data)
    units, noun = (len(labels), "rows") if groups is None else (len(np.unique(groups)), "groups")
    if units < count:
        raise Mistake(f"{count} folds need as many {noun}, and there are {units}. Lower --folds.")
    even = classifies and np.bincount(labels).max() >= count
    splitter = GroupKFold if groups is not None else StratifiedKFold if even else KFold
    return list(splitter(count, shuffle=True, random_state=seed).split(labels, labels, groups))


def _lines(scores: dict[Contender, dict[str, float]]) -> list[str]:
    """A table, whose first measure puts the best on top."""
    if not scores:
        return []
    table = pd.DataFrame(scores.values(), [contender.name for contender in scores])
    table = table[[*table.columns.drop("Seconds"), "Seconds"]].sort_values(table.columns[0])
    formats = dict.fromkeys(table, "{:.4g}") | {"Seconds": "{:.2f}"}
    formats |= dict.fromkeys(["Coverage", "Error rate"], "{:.1%}")
    formatters = {name: text.format for name, text in formats.items()}
    return table.to_string(formatters=formatters, na_rep="-", col_space=11).splitlines()
