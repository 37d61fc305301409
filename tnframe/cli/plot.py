"""`tnframe plot`: a picture of a model on a table."""

from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from tnframe.cli.evaluate import fitted_targets, has_uncertainty, skip_option, target_option
from tnframe.cli.messages import Mistake, note
from tnframe.cli.options import OUTPUT_FILE, level_option, takes_model, takes_table
from tnframe.inspection.outputs import Output
from tnframe.storage.atomic import replacing
from tnframe.tables.files import TableFile
from tnframe.tables.files.inputs import known_inputs
from tnframe.tables.files.labelled import labelled
from tnframe.tables.spellings import labels

_KINDS = ("function", "intervals", "calibration", "convergence")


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
@click.option(
    "--kind", multiple=True, type=click.Choice(_KINDS), help="A panel. By default, all that apply."
)
@click.option(
    "--column",
    multiple=True,
    help="The function's axis; twice for a classifier. By default, what matters most.",
)
@click.option("--output", default="0", help="One of several targets or classes, or its position.")
@target_option
@skip_option
@level_option
def plot(
    model: Any,
    file: TableFile,
    out: Path,
    kind: tuple[str, ...],
    column: tuple[str, ...],
    output: str,
    target: tuple[str, ...],
    skip_unlabelled: bool,
    level: float,
) -> None:
    """Draw MODEL's function, intervals, calibration and convergence on TABLE."""
    from matplotlib.figure import Figure

    form = out.suffix[1:].lower()
    if form not in Figure().canvas.get_supported_filetypes():
        raise click.BadParameter("name an image file, such as plot.png.", param_hint="--out")
    # A class is looked up by its label before any position, since every argument here is text.
    named = is_classifier(model) and output in labels(model.classes_) and output != "0"
    position = Output.of(
        model, int(output) if output.isdecimal() and not named else output
    ).position
    table = file.whole()
    X, y, names = (
        known_inputs(table, model.fit_.schema),
        None,
        target or model.fit_.targets.names or (),
    )
    if target or "calibration" in kind or (names and all(map(table.positions, names))):
        y = fitted_targets(table, model, names)
        kept = labelled(table, y, skip_unlabelled)
        X, y = X[kept], pd.DataFrame(y)[kept]
    axes = _axes(model, X, column)
    uncertain = has_uncertainty(model)
    applies = (uncertain and axes, uncertain, uncertain and y is not None, True)
    kinds = kind or [each for each, wanted in zip(_KINDS, applies, strict=True) if wanted]

    across = min(len(kinds), 2)
    down = -(-len(kinds) // across)
    figure = Figure(figsize=(6 * across, 4 * down), layout="constrained")
    for number, each in enumerate(kinds, 1):
        _draw(each, figure.add_subplot(down, across, number), model, X, y, axes, position, level)
    with replacing(out) as picture:
        figure.savefig(picture, format=form, dpi=120)
    note(f"Saved the plot to {out}")


def _axes(model: Any, X: pd.DataFrame, given: tuple[str, ...]) -> list[Any]:
    """The columns to draw along: those given, or the most important. Empty if there are too few."""
    count = 2 if is_classifier(model) else 1
    if given:
        if len(given) != count:
            raise Mistake(f"Pass --column {'twice' if count == 2 else 'once'} for this model.")
        return list(given)
    ranked = X.columns[np.argsort(-model.feature_importances_)]
    usable = [name for name in ranked if X[name].dtype.kind in "iufmM" and X[name].nunique() > 1]
    return usable[:count] if len(usable) >= count else []


def _draw(
    kind: str,
    ax: Any,
    model: Any,
    X: pd.DataFrame,
    y: Any,
    axes: list[Any],
    output: int,
    level: float,
) -> None:
    from tnframe import plots

    names = model.fit_.targets.names
    truth = y if y is None or y.shape[1] > 1 else y.iloc[:, 0]
    if kind == "convergence":
        which = labels(model.classes_)[output] if is_classifier(model) else output
        plots.ConvergenceDisplay.from_estimator(model, output=which, ax=ax)
    elif kind == "calibration":
        plots.CalibrationDisplay.from_estimator(model, X, truth, output=output, ax=ax)
    elif kind == "intervals":
        plots.SortedIntervalDisplay.from_estimator(
            model, X, truth, level=level, output=output, ax=ax
        )
    elif not axes:
        raise Mistake("The function's panel needs a column of numbers or times; two for classes.")
    elif is_classifier(model):
        plots.BoundaryDisplay.from_estimator(model, X, truth, columns=axes, level=level, ax=ax)
    else:
        # Rows that differ in other columns would scatter far outside this one cut's band.
        shown = truth if X.shape[1] == 1 else None
        plots.BandDisplay.from_estimator(
            model, X, shown, column=axes[0], level=level, output=output, ax=ax
        )
    if kind == "function" and X.shape[1] > len(axes):
        ax.set_title("The other columns at their median or commonest value", fontsize="medium")
    if kind in ("function", "intervals") and names and not is_classifier(model):
        ax.set_ylabel(names[output])
