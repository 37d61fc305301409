"""`tnframe demo`: a first fit, on a table that comes with scikit-learn."""

from pathlib import Path

import click
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from tnframe.estimators import TensorRegressor


@click.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="tnframe-demo.png",
    show_default=True,
    help="Where to save the plot.",
)
def demo(out: Path) -> None:
    """Fit a real table, report error and coverage, and save a plot."""
    from matplotlib.figure import Figure

    from tnframe.plots import CalibrationDisplay, SortedIntervalDisplay

    figure = Figure(figsize=(10, 4), layout="constrained")
    if not out.parent.is_dir():
        raise click.BadParameter(f"there is no folder {out.parent}.", param_hint="--out")
    if out.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise click.BadParameter("name an image file, such as demo.png.", param_hint="--out")

    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    y = y.rename("progression after one year")
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
    click.echo(
        f"Diabetes progression (Efron, Hastie, Johnstone and Tibshirani): {X.shape[1]} columns, "
        f"{len(X)} rows to fit and {len(X_test)} to test."
    )
    model = TensorRegressor(random_state=0, verbose=True).fit(X, y)
    low, high = model.predict_interval(X_test).T
    rmse, baseline = (np.mean((p - y_test) ** 2) ** 0.5 for p in (model.predict(X_test), y.mean()))
    click.echo(f"Test RMSE: {rmse:.1f} (always predicting the mean: {baseline:.1f})")
    click.echo(f"Coverage of the 95% intervals: {y_test.between(low, high).mean():.1%}")

    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    SortedIntervalDisplay.from_estimator(model, X_test, y_test, ax=left)
    CalibrationDisplay.from_estimator(model, X_test, y_test, ax=right)
    figure.suptitle("Diabetes progression: the test rows")
    figure.savefig(out, dpi=120)
    click.echo(f"Saved the plot to {out}")
