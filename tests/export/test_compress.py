"""A compressed model is near the full one, and keeps its order, its total and its tools."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from tnframe import SparseTensorClassifier, SparseTensorRegressor, TensorRegressor, inspection, load
from tnframe.cli import main
from tnframe.export.bands import _roundest

QUICK = {"terms": 12, "sweeps": 40, "chains": 1, "random_state": 0}


def policies(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(18, 80, count), "power": rng.uniform(1, 3, count)})
    X = X.assign(
        area=rng.choice(["town", "=city", "land"], count), years=rng.uniform(0.2, 2, count)
    )
    rate = np.exp(1 - X.age / 40 + 0.4 * X.power * (X.area == "town"))
    return X.drop(columns="years"), rng.poisson(rate * X.years), X.years, rate


@pytest.fixture(scope="module")
def tariff():
    X, y, years, _ = policies(600, 0)
    model = SparseTensorRegressor(**QUICK, likelihood="poisson", monotone={"age": -1, "power": 1})
    return model.fit(X, y, exposure=years), model.compress(X, 0.001, exposure=years)


def test_the_error_is_as_stated_and_the_total_is_kept(tariff):
    (model, small), (X, _, known, _), (new, _, years, _) = (
        tariff,
        policies(600, 0),
        policies(3000, 1),
    )
    full = model.predict_distribution(new, exposure=years)
    squares = np.mean((years * (small.predict(new) - model.predict(new))) ** 2)
    excess = (1 + squares / full.var().mean()) ** 0.5 - 1
    assert small.error_ / 2 < excess < 2 * small.error_ < 0.002
    assert small.predict(X) @ known == pytest.approx(model.predict(X) @ known)
    assert_allclose(small.predict(new, exposure=years), small.predict(new) * years)


@pytest.mark.parametrize("unit", [1, 365])
def test_rare_claims_keep_their_rates_in_any_unit_of_exposure(unit):
    X, _, years, rate = policies(1500, 5)
    claims, exposure = np.random.default_rng(0).poisson(rate * years / 8), unit * years
    model = SparseTensorRegressor(**QUICK, likelihood="poisson")
    model.fit(X.assign(exposure=X.power), claims, exposure=exposure.to_numpy())
    X = X.assign(exposure=X.power)
    small, full = model.compress(X, exposure=exposure), model.predict(X)
    assert np.std(small.predict(X) - full) < 0.2 * np.std(full)
    X.assign(exposure_=exposure).to_sql("rows", database := sqlite3.connect(":memory:"))
    found = database.execute(small.to_sql("rows")).fetchall()
    assert_allclose(np.ravel(found), small.predict(X, exposure=exposure))
    with pytest.raises(ValueError, match="fitted with exposure"):
        model.compress(X)


def test_sqlite_takes_the_spellings_that_python_takes_and_refuses_other_text():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": rng.random(200) < 0.5, "zip": rng.choice(["01", "02"], 200)})
    X = X.astype({"zip": "category"}).assign(x=rng.uniform(5, 9, 200))
    X["day"] = pd.Timestamp("2022") + pd.to_timedelta(np.arange(200), "D")
    y = 3 * X.flag + 2 * (X.zip == "01") + X.x + X.index / 50 + rng.normal(0, 0.5, 200)
    small = SparseTensorRegressor(**QUICK).fit(X, y).compress(X, 0.2, order=1)

    def scored(**columns):
        X.assign(**columns).to_sql("rows", database := sqlite3.connect(":memory:"))
        return np.ravel(database.execute(small.to_sql("rows")).fetchall())

    for columns in (
        {"flag": 1.0 * X.flag, "zip": X.zip.astype(int)},
        {"zip": X.zip.astype(str) + " "},
    ):
        assert_allclose(scored(**columns), small.predict(X))
    assert_allclose(scored(x=""), small.predict(X.assign(x=np.nan)))
    for columns in {"x": "7 kg"}, {"day": "17 Aug 2024"}:
        with pytest.raises(sqlite3.OperationalError, match=f"no .*: {min(columns.values())}"):
            scored(**columns)


def test_monotone_columns_stay_monotone(tariff):
    X, small = policies(200, 2)[0], tariff[1]
    assert any(name.startswith("interaction") for name in small.to_tables())
    X.loc[:20, "area"], X.loc[21:40, "power"] = "elsewhere", np.nan
    by_age = [small.predict(X.assign(age=age)) for age in range(0, 120, 2)]
    by_power = [small.predict(X.assign(power=power)) for power in np.linspace(0, 5, 60)]
    assert np.diff(by_age, axis=0).max() <= 0 <= np.diff(by_power, axis=0).min()


def test_it_is_saved_and_explained_exactly(tariff, tmp_path):
    tariff[1].save(tmp_path / "small.tnf")
    small, X = load(tmp_path / "small.tnf"), policies(20, 3)[0]
    why = inspection.shapley_values(small, X)
    assert (why.exact, small.error_) == (True, tariff[1].error_)
    assert_allclose(np.exp(why.base_values + why.values.sum(1)), tariff[1].predict(X))
    assert small.summary().index[0] == "age"
    with pytest.raises(ValueError, match="was compressed"):
        small.predict_interval(X)


def test_a_plain_tariff_has_a_base_rate_and_reference_levels(tariff):
    X, _, years, _ = policies(600, 0)
    with pytest.warns(ConvergenceWarning, match="A higher order"):
        small = tariff[0].compress(X, 1e-4, order=1, exposure=years)
    tables = small.to_tables()
    assert list(tables) == ["base", "age", "power", "area"]
    usual = {name: tables[name].query("reference").iloc[0, 1] for name in X}
    row = pd.DataFrame([usual]).replace(-np.inf, 0)
    assert small.predict(row) == pytest.approx(tables["base"].base[0])


def test_classes_and_several_targets_of_any_model():
    (X, _, _, rate), (new, _, _, later) = policies(400, 0), policies(1000, 1)
    noise = np.random.default_rng(0).normal(size=1400)
    y, truth = np.split(np.digitize(np.r_[rate, later] + 0.3 * noise, [0.7, 1.3]), [400])
    model = SparseTensorClassifier(**QUICK).fit(X, y)
    losses = [log_loss(truth, own.predict_proba(new)) for own in (model.compress(X, 0.05), model)]
    assert losses[0] < 1.05 * losses[1]
    Y = np.c_[rate, -rate] + 0.2 * noise[:400, None]
    model = TensorRegressor(solver="als", random_state=0).fit(X, Y)
    assert model.compress(X, 0.1).score(new, model.predict(new)) > 0.95


def test_a_trend_and_a_week_go_on_after_the_last_date():
    days = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=400)})
    y = (
        np.arange(400) / 20
        + 3 * (days.day.dt.dayofweek > 4)
        + np.random.default_rng(0).normal(size=400)
    )
    model = SparseTensorRegressor(**QUICK, likelihood="gaussian").fit(days[:300], y[:300])
    later = days[300:]
    assert np.std(model.compress(days[:300]).predict(later) - model.predict(later)) < 0.5


@pytest.mark.parametrize(
    ("low", "high", "edge"),
    [(17, 18, 18), (0.27, 0.34, 0.3), (-3, 7, 0), (1234, 1780, 1500), (0.1, 0.3, 0.3)],
)
def test_edges_are_round(low, high, edge):
    assert _roundest(low, high, False) == edge


def test_the_commands_export_and_give_an_effect(tariff, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (X, _, years, _), model = policies(50, 4), tariff[0]
    X.assign(years=years).to_csv("rows.csv", index=False)
    model.save("model.tnf")

    def run(line, code=0):
        result = CliRunner().invoke(main, [*line.split(), "--data", "rows.csv"])
        assert result.exit_code == code, result.output
        return result

    run("export model.tnf --format model --out small.tnf")
    X.assign(years=years).to_sql("rows", database := sqlite3.connect(":memory:"))
    found = database.execute(run("export small.tnf --format sql").stdout).fetchall()
    assert_allclose(np.ravel(found), load("small.tnf").predict(X, exposure=years))
    assert "already compressed" in run("export small.tnf --format sql --order 1", 2).stderr
    query = run("export small.tnf --format sql --keep age,area --schema main").stdout
    assert database.execute(query).fetchone()[:2] == (X.age[0], X.area[0])
    assert not CliRunner().invoke(main, ["plot", "small.tnf", "rows.csv"]).exit_code
    for form, suffix, library in ("onnx", "onnx", "onnx"), ("tables", "xlsx", "openpyxl"):
        pytest.importorskip(library)
        run(f"export small.tnf --format {form}")
        assert (tmp_path / f"tnframe-export.{suffix}").stat().st_size > 500
    effect = inspection.average_effect(model, X, "age", (30, 60), by="area").mean["town"]
    assert (
        f"  town: {effect:.4g} (95%"
        in run("effect model.tnf --column age --from 30 --to 60 --by area").stdout
    )
    assert "'old'" in run("effect model.tnf --column age --from 30 --to old", 2).stderr
