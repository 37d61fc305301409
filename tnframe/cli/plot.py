"""`tnframe plot`: a picture of a model on a table."""

from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from tnframe.cli.answers import has_uncertainty
from tnframe.cli.facts import takes_facts
from tnframe.cli.messages import Mistake, note
from tnframe.cli.options import (
    OUTPUT_FILE,
    level_option,
    named_output,
    output_option,
    skip_option,
    takes_model,
    takes_table,
    target_option,
)
from tnframe.cli.panels import KINDS, Panels, read_rows
from tnframe.estimators.base import TensorEstimator
from tnframe.functions.output import Output
from tnframe.storage.atomic import replacing
from tnframe.tables.files import TableFile

_NEED_TARGETS = {"calibration", "pit", "reliability", "confusion"}
_NEED_FACTS = {"intervals", "survival", *_NEED_TARGETS}


@click.command()
@takes_model
@takes_table
@click.option(
    "--out",
    type=OUTPUT_FILE,
    default="tnframe-plot.png",
    show_default=True,
    help="The picture to write, such as a .png, .svg or .pdf file.",
)
@click.option("--kind", multiple=True, type=click.Choice(KINDS), help="A panel. Repeatable.")
@click.option(
    "--column",
    multiple=True,
    help="The function's axis; twice for a classifier. By default, what matters most.",
)
@click.option("--row", type=click.IntRange(1), default=1, help="The waterfall's, counted from 1.")
@output_option
@target_option
@takes_facts("exposure", "censored")
@skip_option
@level_option
def plot(
    model: TensorEstimator,
    file: TableFile,
    out: Path,
    kind: tuple[str, ...],
    column: tuple[str, ...],
    row: int,
    output: str,
    target: tuple[str, ...],
    facts: dict[str, str | None],
    skip_unlabelled: bool,
    level: float,
) -> None:
    """Draw MODEL's function, intervals, calibration and convergence on TABLE, or any --kind."""
    from matplotlib.figure import Figure

    form = out.suffix[1:].lower()
    if form not in Figure().canvas.get_supported_filetypes():
        raise click.BadParameter("name an image file, such as plot.png.", param_hint="--out")
    named = named_output(model, output)
    position = Output.of(model, named).position
    if kind and not set(kind) & _NEED_FACTS:
        facts = {}
    scored = bool(set(kind) & _NEED_TARGETS)
    X, y, known = read_rows(model, file.whole(), target, facts, skip_unlabelled, scored)
    if row not in range(1, len(X) + 1):
        raise click.BadParameter(f"the table has {len(X):,} rows to draw.", param_hint="--row")
    axes = _axes(model, X, column)
    kinds = kind or _default_kinds(model, bool(axes), y is not None, "censored" in known)
    panels = Panels(model, X, y, known, axes, position, named, level, row - 1)

    across = min(len(kinds), 2)
    down = -(-len(kinds) // across)
    figure = Figure(figsize=(6 * across, 4 * down), layout="constrained")
    for number, each in enumerate(kinds, 1):
        panels.draw(each, figure.add_subplot(down, across, number))
    with replacing(out) as picture:
        figure.savefig(picture, format=form, dpi=120)
    note(f"Saved the plot to {out}")


def _axes(model: TensorEstimator, X: pd.DataFrame, given: tuple[str, ...]) -> list[Any]:
    """The columns to draw along: those given, or the most important. Empty if there are too few."""
    count = 2 if is_classifier(model) else 1
    if given:
        if len(given) != count:
            raise Mistake(f"Pass --column {'twice' if count == 2 else 'once'} for this model.")
        return list(given)
    ranked = X.columns[np.argsort(-model.feature_importances_)]
    usable = [name for name in ranked if X[name].dtype.kind in "iufmM" and X[name].nunique() > 1]
    return usable[:count] if len(usable) >= count else []


def _default_kinds(
    model: TensorEstimator, has_axes: bool, has_targets: bool, censored: bool
) -> list[str]:
    uncertain = has_uncertainty(model)
    applies = {
        "function": uncertain and has_axes,
        "intervals": uncertain,
        "calibration": uncertain and has_targets,
        "survival": uncertain and censored,
        "convergence": hasattr(model, "history_"),
    }
    return [kind for kind, wanted in applies.items() if wanted] or ["importance"]
