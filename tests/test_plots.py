import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import confusion_matrix

from tnframe import TensorClassifier, TensorRegressor, metrics
from tnframe.distributions import Compound
from tnframe.plots import (
    BandDisplay,
    BoundaryDisplay,
    CalibrationDisplay,
    ConfusionDisplay,
    ConvergenceDisplay,
    PITDisplay,
    ReliabilityDisplay,
    SortedIntervalDisplay,
    SurvivalDisplay,
)
from tnframe.solvers import ALS
from tnframe.testing.problems import random_rows

ROWS = random_rows(101)
X, Y = ROWS.X, ROWS.y
LABELS = np.array(["_low", "$mid^$", "high"])[np.digitize(Y, [-0.5, 0.5])]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def fit(X, y, kind=TensorRegressor, **settings):
    return kind(solver=ALS(1e-2, 5, tol=0), n_jobs=1, random_state=0, **settings).fit(X, y)


def legend(display):
    display.figure_.canvas.draw()
    return [text.get_text() for text in display.ax_.get_legend().texts]


def test_a_band_holds_the_other_columns_at_their_median(backend):
    model = fit(X, np.c_[Y, -Y], backend=backend.name)
    display = BandDisplay.from_estimator(
        model, backend.asarray(X), column=1, level=0.8, output=1, truth=lambda rows: rows
    )
    rows = np.c_[np.full(300, np.median(X[:, 0])), np.linspace(X[:, 1].min(), X[:, 1].max(), 300)]
    assert_allclose(display.ax_.lines[0].get_ydata(), model.predict(rows)[:, 1])
    assert_allclose(display.prediction, model.predict_interval(rows, 0.8)[:, 1].T)
    assert_allclose(display.confidence, model.predict_interval(rows, 0.8, noise=False)[:, 1].T)
    assert legend(display) == ["80% prediction", "80% confidence", "mean", "truth"]


@pytest.mark.parametrize("column", ["cost $a_$", "when"])
def test_a_band_takes_frames_and_keeps_their_names_as_text(column):
    frame = pd.DataFrame(
        {
            "cost $a_$": np.where(X[:, 1] > 0.9, np.nan, X[:, 0]),
            "when": pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(99 * X[:, 1], "D"),
            "kind": LABELS,
            "flag": Y > 0,
        },
        index=np.arange(101)[::-1],
    )
    y = pd.Series(Y, frame.index, name="$y^$")
    display = BandDisplay.from_estimator(fit(frame, y), frame, y, column=column, margin=0.1)
    assert "observed" in legend(display)
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == (column, "$y^$")
    assert display.x.min() < frame[column].min()
    with pytest.raises(ValueError, match="'kind' cannot be an axis"):
        BandDisplay.from_estimator(fit(frame, y), frame, column="kind")


@pytest.mark.parametrize("labels", [LABELS, Y > 0], ids=["three", "two"])
def test_a_boundary_shows_each_class_and_the_uncertain_region(labels):
    model = fit(X, labels, TensorClassifier)
    display = BoundaryDisplay.from_estimator(model, X, labels, columns=(1, 0))
    bottom_row = np.c_[np.full(len(display.x), display.y[0]), display.x]
    assert_allclose(display.probabilities[0], model.predict_proba(bottom_row))
    assert_array_equal(display.confident[0], model.is_confident(bottom_row))
    assert legend(display) == [*map(str, model.classes_), "uncertain at 95%"]


def test_sorted_intervals_rise_and_count_the_misses():
    model, ax = fit(X, Y), plt.subplots()[1]
    display = SortedIntervalDisplay.from_estimator(model, X, Y, level=0.5, ax=ax)
    assert_allclose(ax.lines[0].get_ydata(), np.sort(model.predict(X)))
    assert f"inside ({metrics.picp(Y, model.predict_interval(X, 0.5)):.1%})" in legend(display)


@pytest.mark.parametrize("labels", [LABELS, Y > 0], ids=["three", "two"])
def test_a_classifiers_intervals_and_calibration(labels):
    model = fit(X, labels, TensorClassifier)
    display, accuracy = (
        SortedIntervalDisplay.from_estimator(model, X, labels),
        model.score(X, labels),
    )
    assert f"wrong ({1 - accuracy:.1%})" in legend(display)
    assert ((display.lower < display.predicted) & (display.predicted < display.upper)).all()
    curve = CalibrationDisplay.from_estimator(model, X, labels)
    expected = labels.mean() if labels.dtype == bool else accuracy
    assert np.average(curve.observed, weights=curve.counts) == pytest.approx(expected)


def test_calibration_is_the_coverage_at_each_level():
    model = fit(X, Y)
    display = CalibrationDisplay.from_estimator(model, X, Y, levels=[0.9, 0.5])
    expected = [metrics.picp(Y, model.predict_interval(X, level)) for level in (0.5, 0.9)]
    assert_allclose(display.ax_.lines[-1].get_ydata(), expected)


def test_convergence_draws_one_networks_history():
    model = fit(X, LABELS, TensorClassifier)
    display = ConvergenceDisplay.from_estimator(model, output=2)
    assert_allclose(display.ax_.lines[0].get_ydata(), model.history_[2][0])


def test_wrong_requests_are_named():
    numbers, classes = fit(X, Y), fit(X, LABELS, TensorClassifier)
    for display, model, options, message in (
        (BandDisplay, classes, {}, "use BoundaryDisplay"),
        (BandDisplay, numbers, {"column": "age"}, "no column 'age'"),
        (BandDisplay, numbers, {"output": 1}, "no output 1"),
        (BoundaryDisplay, numbers, {}, "use BandDisplay"),
        (BoundaryDisplay, classes, {"columns": (0, 0)}, "different columns"),
    ):
        with pytest.raises(ValueError, match=message):
            display.from_estimator(model, X, **options)


@pytest.mark.parametrize(
    ("step", "spacing", "held"),
    [
        ("1D", "1D", None),
        ("13D", "7D", "on Sundays"),
        ("25h", "1D", "at 02:00"),
        ("1h", "1204s", None),
    ],
)
def test_a_band_along_dates_steps_in_time_with_the_calendar(step, spacing, held):
    frame = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=101, freq=step)})
    display = BandDisplay.from_estimator(fit(frame, np.sort(Y)), frame)
    steps = display.x.diff().dropna() / pd.Timedelta(spacing)
    assert_allclose(steps, 1, rtol=1e-3)
    assert display.x.min() <= frame.when.min() < frame.when.max() <= display.x.max()
    assert display.ax_.get_legend().get_title().get_text() == (held or "")


class KnownCounts(RegressorMixin, BaseEstimator):
    """Counts whose rate is the first column."""

    def predict(self, X, exposure=1.0):
        return X[:, 0] * exposure

    def predict_distribution(self, X, exposure=1.0):
        return Compound(stats.poisson(self.predict(X, exposure)[:, None]), np.ones(1))


def test_the_true_forecast_of_small_counts_looks_calibrated():
    rng = np.random.default_rng(0)
    rates, years = rng.uniform(0.1, 1, (2000, 1)), rng.uniform(0.5, 3, 2000)
    y = pd.Series(rng.poisson(rates[:, 0] * years), name="$n^$")
    histogram = PITDisplay.from_estimator(KnownCounts(), rates, y, exposure=years)
    histogram.figure_.canvas.draw()
    assert histogram.ax_.get_xlabel() == "randomised PIT of $n^$"
    assert_allclose([bar.get_height() for bar in histogram.ax_.containers[0]], 1, atol=0.3)
    curve = CalibrationDisplay.from_estimator(KnownCounts(), rates, y, exposure=years)
    assert_allclose(curve.observed, curve.stated, atol=0.03)


def test_survival_curves_beside_kaplan_meier():
    model, rows = fit(X, Y), X[:4]
    display = SurvivalDisplay.from_estimator(
        model, rows, [1, 2, 3, 4], censored=[0, 1, 0, 0], rows=[2]
    )
    assert_allclose(display.kaplan_meier[:2], [[0, 1, 2, 3, 4], [1, 0.75, 0.75, 0.375, 0]])
    expected = model.predict_distribution(rows).sf(display.times[:, None])
    assert_allclose(display.mean, expected.mean(1))
    assert_allclose(display.ax_.lines[-1].get_ydata(), expected[:, 2])
    assert legend(display)[-1] == "row 2"
    with pytest.warns(UserWarning, match="no left-censored"):
        SurvivalDisplay.from_estimator(model, rows, [1, 2, 3, 4], censored=[0, -1, 0, 0])
    assert SurvivalDisplay.from_estimator(model, rows).kaplan_meier is None


def test_a_censored_row_is_outside_only_if_all_that_it_could_be_is():
    display = SortedIntervalDisplay.from_estimator(
        fit(X, Y), X[:4], [-99, 99, -99, 99], censored=[1, 1, 1, -1]
    )
    marked = ["larger than shown (50.0%)", "smaller than shown (25.0%)", "outside (25.0%)"]
    assert legend(display)[-3:] == marked


@pytest.mark.parametrize("labels", [LABELS, Y > 0], ids=["three", "two"])
def test_reliability_and_confusion_count_each_class(labels):
    model = fit(X, labels, TensorClassifier)
    curves = ReliabilityDisplay.from_estimator(model, X, labels)
    assert legend(curves)[1:] == list(map(str, model.classes_[labels.dtype == bool :]))
    for name, observed, counts in zip(curves.classes, curves.observed, curves.counts, strict=True):
        assert observed @ counts == pytest.approx(np.sum(labels == name))
        assert observed[0] < 0.2 < 0.7 < observed[-1]
    matrix = ConfusionDisplay.from_estimator(model, X, labels)
    matrix.figure_.canvas.draw()
    assert_array_equal(matrix.counts, confusion_matrix(labels, model.predict(X)))
    assert [tick.get_text() for tick in matrix.ax_.get_yticklabels()] == [*map(str, model.classes_)]
