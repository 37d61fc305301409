"""`tnframe evaluate`: how well a model does on a table with targets."""

from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from tnframe import metrics
from tnframe.cli.inputs import fitted_inputs, fitted_targets, labelled
from tnframe.cli.options import level_option, takes_model, takes_table
from tnframe.cli.table import Table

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
    model: Any, table: Table, target: tuple[str, ...], skip_unlabelled: bool, level: float
) -> None:
    """Report MODEL's error and coverage on TABLE."""
    X = fitted_inputs(table, model)
    y = fitted_targets(table, model, target or model.fit_.targets.names or ())
    kept = labelled(table, y, skip_unlabelled)
    click.echo(f"Test on {kept.sum():,} rows:")
    report(model, X[kept], y[kept].infer_objects(), level)


def has_spread(model: Any) -> bool:
    """Whether the model can give intervals: it cannot if fitted with uncertainty=None."""
    return model.fit_.models[0].lead.predictor.has_spread


def report(model: Any, X: pd.DataFrame, y: Any, level: float, weight: Any = None) -> None:
    """Print one measure a line, each the weighted mean over rows."""
    measures = (_classes if is_classifier(model) else _numbers)(model, X, y, level, weight)
    for name, value in measures.items():
        click.echo(f"  {name}: {value}")


def _numbers(model: Any, X: pd.DataFrame, y: Any, level: float, weight: Any) -> dict[str, str]:
    truth, measures = pd.DataFrame(y).astype(float), {}
    means = model.predict(X).reshape(truth.shape)
    ends = model.predict_interval(X, level).reshape(*truth.shape, 2) if has_spread(model) else None
    for output, (name, values) in enumerate(truth.items()):
        of = f" ({name})" * (truth.shape[1] > 1)
        rmse, spread = (
            np.average((values - guess) ** 2, weights=weight) ** 0.5
            for guess in (means[:, output], np.average(values, weights=weight))
        )
        measures[f"RMSE{of}"] = f"{rmse:.4g} (the target's standard deviation: {spread:.4g})"
        if ends is not None:
            covered = metrics.picp(values, ends[:, output], sample_weight=weight)
            width = metrics.mpiw(ends[:, output], sample_weight=weight)
            measures[f"Coverage of the {100 * level:g}% intervals{of}"] = f"{covered:.1%}"
            measures[f"Mean interval width{of}"] = f"{width:.4g}"
    if ends is not None:
        nll = metrics.nll(y.astype(float), model.predict_distribution(X), sample_weight=weight)
        measures["Negative log-likelihood"] = f"{nll:.4g}"
    return measures


def _classes(model: Any, X: pd.DataFrame, y: Any, level: float, weight: Any) -> dict[str, str]:
    truth, predicted = y.to_numpy(), model.predict(X)
    # A class too rare to be among the fitted rows has no probability at all.
    chance = (model.predict_proba(X) * (truth[:, None] == model.classes_)).sum(1).clip(1e-15)
    commonest = max(np.average(truth == label, weights=weight) for label in y.unique())
    error = np.average(predicted != truth, weights=weight)
    measures = {
        "Error rate": f"{error:.1%} (always the commonest class: {1 - commonest:.1%})",
        "Log loss": f"{np.average(-np.log(chance), weights=weight):.4g}",
    }
    if has_spread(model):
        confident = model.is_confident(X, level)
        covered = metrics.classification_cicp(truth, predicted, confident, sample_weight=weight)
        measures[f"Doubted at {100 * level:g}%"] = f"{np.average(~confident, weights=weight):.1%}"
        measures["Coverage (right, among the others)"] = f"{covered:.1%}".replace("nan%", "none")
    return measures
