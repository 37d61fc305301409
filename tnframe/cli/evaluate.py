"""`tnframe evaluate`: how well a model does on a table with targets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from tnframe.cli.options import level_option, takes_model, takes_table
from tnframe.features import Column
from tnframe.tables.files import Cells, TableFile
from tnframe.tables.files.inputs import known_inputs, known_targets
from tnframe.tables.files.labelled import labelled_batches

target_option = click.option(
    "--target", multiple=True, help="The true values, if named otherwise than in training."
)
skip_option = click.option(
    "--skip-unlabelled", is_flag=True, help="Leave out rows whose target is missing."
)


@click.command()
@takes_model
@takes_table
@target_option
@skip_option
@level_option
def evaluate(
    model: Any, file: TableFile, target: tuple[str, ...], skip_unlabelled: bool, level: float
) -> None:
    """Report MODEL's error and coverage on TABLE."""
    names = target or model.fit_.targets.names or ()
    read_targets = partial(fitted_targets, model=model, names=names)
    batches = (
        {"X": known_inputs(table, model.fit_.schema)[kept], "y": y[kept].infer_objects()}
        for table, y, kept in labelled_batches(file.batches(), read_targets, skip_unlabelled)
    )
    count, lines = report(model, batches, level)
    click.echo(f"Test on {count:,} rows:\n{lines}")


def fitted_targets(table: Cells, model: Any, names: Sequence[str]) -> Any:
    """The targets of a fitted model, from the columns `names`."""
    count = 1 if is_classifier(model) else model.fit_.model.outputs
    if len(names) != count:
        raise ValueError(f"Name the model's {count} target{'s' * (count > 1)} with --target.")
    targets = model.fit_.targets
    return known_targets(table, names, targets.classes, targets.flat)


def has_uncertainty(model: Any) -> bool:
    """Whether the model can give intervals: it cannot if fitted with uncertainty=None."""
    return model.fit_.model.has_uncertainty


def report(model: Any, batches: Iterable[dict[str, Any]], level: float) -> tuple[int, str]:
    """The number of rows, and one measure a line. Each batch holds arguments of `fit`."""
    count, summaries = 0, defaultdict(list)
    for batch in batches:
        X, y, weight = batch["X"], batch["y"], batch.get("sample_weight")
        weight = None if weight is None else np.asarray(weight, dtype=float)
        for key, values in (_classes if is_classifier(model) else _numbers)(model, X, y, level):
            summaries[key].append(Column.of(values, weight))
        count += len(y)
    merged = {key: Column.merge(parts) for key, parts in summaries.items()}
    measures = _of_classes(merged, level) if is_classifier(model) else _of_numbers(merged, level)
    return count, "\n".join(f"  {name}: {value}" for name, value in measures)


def _numbers(model: Any, X: Any, y: Any, level: float) -> Iterator[tuple[Any, np.ndarray]]:
    """What is to be averaged over rows, by its name and its output's label."""
    truth = pd.DataFrame(y).astype(float)
    means = model.predict(X).reshape(truth.shape)
    ends = (
        model.predict_interval(X, level).reshape(*truth.shape, 2)
        if has_uncertainty(model)
        else None
    )
    for output, (name, values) in enumerate(truth.items()):
        of = f" ({name})" * (truth.shape[1] > 1)
        yield ("target", of), values
        yield ("square", of), (values - means[:, output]) ** 2
        if ends is not None:
            lower, upper = ends[:, output].T
            yield ("covered", of), (lower <= values) & (values <= upper)
            yield ("width", of), upper - lower
    if ends is not None:
        densities = model.predict_distribution(X).logpdf(y.to_numpy(float))
        yield ("log_loss", ""), -densities.reshape(truth.shape).mean(1)


def _of_numbers(rows: dict[Any, Column], level: float) -> Iterator[tuple[str, str]]:
    for (name, of), summary in rows.items():
        if name == "square":
            std = f"the target's standard deviation: {rows['target', of].std:.4g}"
            yield f"RMSE{of}", f"{summary.mean**0.5:.4g} ({std})"
        elif name == "covered":
            yield f"Coverage of the {100 * level:g}% intervals{of}", f"{summary.mean:.1%}"
        elif name == "width":
            yield f"Mean interval width{of}", f"{summary.mean:.4g}"
        elif name == "log_loss":
            yield "Negative log-likelihood", f"{summary.mean:.4g}"


def _classes(model: Any, X: Any, y: Any, level: float) -> Iterator[tuple[Any, np.ndarray]]:
    """What is to be averaged over rows, by name. NaN leaves a row out."""
    truth = y.to_numpy()
    right, own = model.predict(X) == truth, truth[:, None] == model.classes_
    yield "wrong", ~right
    # A class too rare to be among the fitted rows has no probability at all.
    yield "log_loss", -np.log((model.predict_proba(X) * own).sum(1).clip(1e-15))
    yield "class", np.where(own.any(1), own.argmax(1), -1)
    if has_uncertainty(model):
        confident = model.is_confident(X, level)
        yield "uncertain", ~confident
        yield "covered", np.where(confident, right, np.nan)


def _of_classes(rows: dict[Any, Column], level: float) -> Iterator[tuple[str, str]]:
    commonest = rows["class"].weights.max() / rows["class"].weights.sum()
    always = f"always the commonest class: {1 - commonest:.1%}"
    yield "Error rate", f"{rows['wrong'].mean:.1%} ({always})"
    yield "Log loss", f"{rows['log_loss'].mean:.4g}"
    if "uncertain" in rows:
        covered = rows["covered"]
        yield f"Uncertain at {100 * level:g}%", f"{rows['uncertain'].mean:.1%}"
        share = f"{covered.mean:.1%}" if covered.weights.any() else "none"
        yield "Coverage (right, among the others)", share
