"""`tnframe demo`: a first fit, on a generated table of mixed columns."""

from pathlib import Path

import click
import numpy as np
from sklearn.model_selection import train_test_split

from tnframe.datasets import make_rentals
from tnframe.estimators import SparseTensorRegressor


@click.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="tnframe-demo.png",
    show_default=True,
    help="Where to save the plot.",
)
def demo(out: Path) -> None:
    """Fit a table of mixed columns, report error and coverage, and save a plot."""
    from matplotlib.figure import Figure

    from tnframe.plots import CalibrationDisplay, SortedIntervalDisplay

    figure = Figure(figsize=(10, 4), layout="constrained")
    if not out.parent.is_dir():
        raise click.BadParameter(f"there is no folder {out.parent}.", param_hint="--out")
    if out.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise click.BadParameter("name an image file, such as demo.png.", param_hint="--out")

    X, y = make_rentals(random_state=0)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
    click.echo(
        f"Generated prices of holiday homes: {len(X)} rows to fit and {len(X_test)} to test, with "
        f"categories, dates and missing values.\n{X.assign(price=y).head(3).to_string(index=False)}"
    )
    model = SparseTensorRegressor(random_state=0, verbose=True).fit(X, y)
    low, high = model.predict_interval(X_test).T
    rmse, baseline = (np.mean((p - y_test) ** 2) ** 0.5 for p in (model.predict(X_test), y.mean()))
    click.echo(f"Test RMSE: {rmse:.1f} (always predicting the mean: {baseline:.1f})")
    click.echo(f"Coverage of the 95% intervals: {y_test.between(low, high).mean():.1%}")

    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    SortedIntervalDisplay.from_estimator(model, X_test, y_test, ax=left)
    CalibrationDisplay.from_estimator(model, X_test, y_test, ax=right)
    figure.suptitle("Nightly prices: the test rows")
    figure.savefig(out, dpi=120)
    click.echo(f"Saved the plot to {out}")
