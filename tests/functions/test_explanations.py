"""Explanations of every kind of model, and what people are shown of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tnframe import SparseTensorRegressor, TensorRegressor, inspection, load, plots
from tnframe.calculus import Expansion, Measure
from tnframe.calculus.shapley import ShapleyValues
from tnframe.calculus.sobol import sobol
from tnframe.solvers import ALS

SAVED = sorted((Path(__file__).parents[1] / "fixtures").glob("v[12]_*.tnf"))
SAMPLED = ("auto", "kernel_gp")


@pytest.fixture(scope="module")
def planted():
    """Shares of 9/14, 4/14 for the pair, and 1/14, beside two columns of noise."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice([-1.0, 1.0], (600, 6)), columns=[*"abcd", "$x$", "<y>"])
    y = pd.Series(3 * X.a + 2 * X.b * X.c - X.d + 0.5 * rng.normal(size=600), name="cost")
    model = SparseTensorRegressor(sweeps=60, chains=2, likelihood="gaussian", random_state=0)
    return model.fit(X, y), X


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_every_saved_model_is_explained(path):
    model = load(path)
    f, domain = model.mean_function()[-1], model.mean_function()._domain
    X = domain.table(domain.measure.sample(5, np.random.default_rng(0)))
    why = inspection.shapley_values(model, X, draws=2, paths=2, output=-1)
    assert_allclose(why.values.sum(1) + why.base_values, f(X), rtol=1e-6, atol=1e-6)
    assert why.exact == f.exact
    assert f.exact or any(name in path.stem for name in SAMPLED) or model.likelihood_ == "hurdle"
    draws = np.array([each[-1](X) for each in model.sample_functions(60, 0)])
    assert (abs(draws.mean(0) - f(X)) <= 0.6 * draws.std(0) + 1e-6).all()


@pytest.mark.parametrize("decomposition", ["cp", "tt"])
def test_a_linearised_draw_is_exact_too(decomposition):
    X = np.random.default_rng(0).uniform(size=(50, 3))
    model = TensorRegressor(decomposition, solver=ALS(1e-2, 3), uncertainty="delta").fit(
        X, X.prod(1)
    )
    inner = model.fit_.model.continuation().model
    function, scores = inner.posterior.draw(np.random.default_rng(0)), np.arange(6.0)
    assert function.tangents
    exact = inner._function(function, scores, 0)
    assert exact.exact
    assert_allclose(exact(3 * X - 1), inner._drawn(function, scores, 0, 3 * X - 1), atol=1e-9)


def test_sampling_approaches_the_exact_answers(planted):
    fit, rng = planted[0].fit_, np.random.default_rng(0)
    exact, measure, rows = (
        fit.mean_function(0),
        Measure.of(fit.marginals),
        planted[1].to_numpy()[:20],
    )
    opaque, explain = Expansion(opaque=((1.0, exact),)), ShapleyValues(rows, measure, 256, rng)
    assert_allclose(explain(opaque), explain(exact), atol=0.3)
    known, sampled = (sobol(each, measure, 1024, rng, pairs=True) for each in (exact, opaque))
    assert (known.exact, sampled.exact) == (True, False)
    assert_allclose([sampled.first, sampled.total], [known.first, known.total], atol=0.03)
    assert sampled.pairs[1, 2] == pytest.approx(known.pairs[1, 2], abs=0.03)
    assert_allclose(
        opaque.gradient(rows / 2, np.full(6, 1e-6)), exact.gradient(rows / 2, None), atol=1e-6
    )
    one, other = (each.averaged(measure, [1, 3], 6)(rows[:, :4]) for each in (exact, opaque))
    # Among 64 stratified rows, each column's mean may be off by 2/64, and their slopes add up to 3.
    assert_allclose(one, other, atol=3 * 2 / 64)


def test_the_summary_lists_what_was_planted(planted):
    table = planted[0].summary()
    assert list(table.index) == ["a", "b × c", "d"]
    assert table.columns.name == "cost"
    assert_allclose(table.share, [9 / 14, 4 / 14, 1 / 14], atol=0.02)
    assert_allclose(table.effect, [6, 4, 2], atol=0.3)
    assert ((table.effect_low < table.effect) & (table.effect < table.effect_high)).all()
    assert (table.lowest_at["a"], table.lowest_at["d"]) == ("-1", "1")
    assert tuple(inspection.interactions(planted[0]).loc[0, ["column", "other"]]) == ("b", "c")


def test_the_spread_is_that_of_the_draws_and_noise_holds_zero(planted):
    model, X = planted
    why = inspection.shapley_values(model, X[:50], draws=200)
    assert (why.interval()[:, 4:].prod(2) <= 0).mean() >= 0.95
    assert (why.interval()[:, 0].prod(1) > 0).all()
    assert np.median(why.std[:, 0]) == pytest.approx(0.5 / 600**0.5, rel=0.5)


def test_a_date_is_one_column_and_shap_takes_the_result(rentals):
    model, X = rentals
    why = inspection.shapley_values(model, X[X.columns[::-1]], draws=2)
    assert why.feature_names == list(X)
    assert list(why.data[3, :2]) == [X.home[3], X.area[3]]
    assert_allclose(why.values.sum(1) + why.base_values, model.mean_function()(X))
    shap = pytest.importorskip("shap")
    assert_allclose(why.to_shap()[:, "area"].values, why.values[:, 1])
    assert shap.plots.waterfall(why.to_shap()[0], show=False).figure.axes


def test_the_waterfall_runs_from_the_baseline_to_the_row_in_the_targets_units(rentals):
    model, X = rentals
    display = plots.WaterfallDisplay.from_estimator(model, X, 3)
    display.max_columns = 2
    bars = display.plot().ax_.patches
    assert len(bars) == 3
    assert bars[-1].get_x() + bars[-1].get_width() == pytest.approx(model.predict(X)[3], rel=0.05)
    assert display.ax_.get_xlabel() == "price"
    assert display.ax_.get_yticklabels()[-1].get_text() == "2 other columns"


def test_the_heat_map_and_the_importances_show_the_users_names(planted):
    pair = plots.PairDisplay.from_estimator(planted[0], ("b", "c"))
    assert_allclose(pair.ax_.collections[0].get_array().ravel(), [2, -2, -2, 2], atol=0.3)
    assert pair.figure_.axes[1].get_ylabel() == "interaction's effect on cost"
    names = plots.ImportanceDisplay.from_estimator(planted[0]).ax_.get_yticklabels()
    assert names[0].get_text() == "a"
    assert not any(name.get_parse_math() for name in names)
    with pytest.raises(ValueError, match="two different columns"):
        inspection.pair_effect(planted[0], ("b", 1))
