"""Effects, plots and scores say which class they are about, and use the weights."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.model_selection import cross_validate

from tnframe import SparseTensorClassifier, TensorClassifier, TensorRegressor, inspection, metrics
from tnframe.decompositions import CP
from tnframe.plots import CalibrationDisplay, EffectDisplay
from tnframe.selection import CoverageSearchCV
from tnframe.solvers import ALS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RNG = np.random.default_rng(0)
X = RNG.uniform(size=(120, 2))
Y = 3 * X[:, 0] + 0.2 * RNG.normal(size=120)
THIRD = np.digitize(Y, [1, 2])


def small(kind=TensorRegressor):
    return kind(CP(2), solver=ALS(1e-2, 3), random_state=0, n_jobs=1)


def axes():
    return Figure(layout="constrained").subplots()


def slope(model, output):
    effect = inspection.column_effect(model, 0, draws=8, output=output)
    return effect.output, np.sign(effect.mean[-12:].mean() - effect.mean[:12].mean())


def test_a_class_is_picked_by_its_label_and_named(classifier):
    model = classifier().fit(X, np.array(["L", "M", "H"])[THIRD])
    assert (slope(model, "L"), slope(model, 0)) == (("class L", -1), ("class H", 1))
    assert inspection.sobol_indices(model, draws=2, samples=8, output="M").columns.name == "class M"
    display = EffectDisplay.from_estimator(model, 0, output="L", ax=axes())
    scale = "log odds" if isinstance(model, SparseTensorClassifier) else "score"
    assert display.ax_.get_ylabel() == f"effect on {scale} of class L"
    with pytest.raises(ValueError, match=r"no output 'X'.*'H', 'L', 'M'"):
        slope(model, "X")


def test_two_classes_have_opposite_effects():
    model = small(TensorClassifier).fit(X, Y > 1.5)
    assert slope(model, 0) == slope(model, True) == ("class True", 1)
    assert slope(model, False) == ("class False", -1)


def test_an_integer_that_is_a_position_and_another_class_warns():
    model = small(TensorClassifier).fit(X, THIRD + 1)
    assert (slope(model, "1"), slope(model, 3)) == (("class 1", -1), ("class 3", 1))
    with pytest.warns(UserWarning, match="pass the text '1'"):
        assert slope(model, 1)[0] == "class 2"


def test_a_target_is_picked_by_its_name():
    assert slope(small().fit(X, pd.DataFrame({"up": Y, "down": -Y})), "down") == ("down", -1)


def test_two_class_calibration_is_that_of_the_second_class():
    model = small(TensorClassifier).fit(X, Y > 2)
    curve = CalibrationDisplay.from_estimator(model, X, Y > 2, ax=axes())
    assert curve.stated[0] < 0.1 < 0.9 < curve.stated[-1]
    assert np.average(curve.observed, weights=curve.counts) == pytest.approx(np.mean(Y > 2))


def test_effect_plots_are_readable():
    jobs = [f"occupation {number % 13}" for number in range(120)]
    frame = pd.DataFrame({"load": np.r_[20, X[1:, 0]], "flag": THIRD % 2, "job": jobs})
    model = small().fit(frame, Y)
    load, flag, job = (EffectDisplay.from_estimator(model, c, ax=axes()).ax_ for c in frame)
    assert load.get_xlim()[1] < 1.1
    assert {each[0, 0] for each in load.collections[-1].get_segments()} <= set(frame.load)
    assert flag.lines[-1].get_linestyle() == "None"
    job.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in job.get_xticklabels()]
    assert len(boxes) == 13
    assert not any(left.overlaps(right) for left, right in pairwise(boxes))


def test_scorers_get_routed_weights():
    train, test, weight = np.arange(60), np.arange(60, 120), 1 + 9 * (Y > 2)
    model, scorer = small().fit(X[train], Y[train]), metrics.get_scorer("neg_nll")
    weighted, plain = (scorer(model, X[test], Y[test], each) for each in (weight[test], None))
    assert abs(weighted - plain) > 1e-3
    with config_context(enable_metadata_routing=True):
        model, cv = small().set_fit_request(sample_weight=False), [(train, test)]
        declined = metrics.get_scorer("neg_nll").set_score_request(sample_weight=False)
        scoring, params = {"a": scorer, "b": declined}, {"sample_weight": weight}
        scores = cross_validate(model, X, Y, scoring=scoring, cv=cv, params=params)
        search = CoverageSearchCV(model, {}, cv=cv).fit(X, Y, **params)
    assert_allclose(np.r_[scores["test_a"], scores["test_b"]], [weighted, plain])
    errors = small().fit(X[train], Y[train]).predict(X[test]) - Y[test]
    expected = -np.average(errors**2, weights=weight[test])
    assert_allclose(search.cv_results_["mean_test_neg_error"], expected)
