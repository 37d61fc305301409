"""Trends go on, seasons repeat, and what rows share on one day is noise."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tnframe import SparseTensorRegressor, TensorRegressor, inspection, load, metrics

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
STEPS = {"h": 24 * 365, "D": 365, "W": 52, "MS": 12}  # in a year


def sparse(**settings):
    return SparseTensorRegressor(**{"n_jobs": 1, "random_state": 0} | settings)


def rmse(a, b):
    return np.sqrt(np.mean(np.square(np.asarray(a) - np.asarray(b))))


def structure(dates, step, years):
    """A line, and the seasons that this step can show and that the span repeats."""
    columns = [np.ones(len(dates)), (dates - dates[0]).total_seconds() / (years * 3.15e7)]
    angles = [2 * np.pi * dates.day_of_year / 365.25] * (years >= 2)
    angles += [2 * np.pi * dates.hour / 24] * (step == "h")
    columns += [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
    return np.column_stack(columns + [dates.day_of_week > 4] * (step in "hD"))


@pytest.mark.slow
@settings(max_examples=3)
@given(st.sampled_from(["D", "W", "MS"]), st.floats(0.5, 6), st.integers(0, 2**32 - 1))
@example("h", 0.5, 0)
@example("D", 0.5, 1)
@example("W", 6, 2)
@example("MS", 3, 3)
def test_a_forecast_is_near_that_of_a_linear_model_that_knows_the_structure(step, years, seed):
    rng, count = np.random.default_rng(seed), round(years * STEPS[step])
    dates, series = pd.date_range("2018-03-01", periods=count + count // 6, freq=step), 3
    known = structure(dates, step, years)
    common = (
        known @ rng.normal(0, 6, known.shape[1]) + 20 * known[:, 1] + rng.normal(size=len(dates))
    )
    y = (
        common[:, None] + rng.normal(0, 10, series) + rng.normal(size=(len(dates), series))
    ).ravel()
    X = pd.DataFrame({"date": dates.repeat(series), "name": np.resize(list("abc"), len(y))})
    past = np.arange(len(y)) < series * count
    design = np.c_[known.repeat(series, 0), pd.get_dummies(X.name)]
    linear = design[~past] @ np.linalg.lstsq(design[past], y[past])[0]
    assert rmse(sparse().fit(X[past], y[past]).predict(X[~past]), y[~past]) < 2 * rmse(
        linear, y[~past]
    )


def test_the_season_does_not_take_a_panels_trend():
    rng, months = np.random.default_rng(0), np.arange(27).repeat(25)
    dates = pd.date_range("2022-01-01", periods=27, freq="MS")[months]
    X = pd.DataFrame({"date": dates, "shop": np.tile(np.arange(25), 27).astype(str)})
    model = sparse().fit(X[:600], rng.normal(100 + 5 * months[:600], 2))
    assert_allclose(model.predict(X[600:]).reshape(3, -1).mean(1), [220, 225, 230], atol=2.5)


def test_a_days_shock_is_noise_that_its_rows_share(tmp_path):
    rng, dates = np.random.default_rng(0), pd.date_range("2022-01-03", periods=228)
    X = pd.DataFrame({"date": dates.repeat(6), "store": list("abcdef") * 228})
    weekly = 100 + 20 * (X.date.dt.day_of_week > 4)
    y = rng.normal(weekly + rng.normal(0, 10, 228).repeat(6), 3)
    sparse().fit(X[:1200], y[:1200]).save(tmp_path / "model.tnf")
    model = load(tmp_path / "model.tnf")
    assert rmse(model.predict(X[1200:]), weekly[1200:]) < 4
    same_day, next_day = np.corrcoef(model.sample_y(X[1200:1207], 1000, 0))[0, [1, 6]]
    assert same_day > 0.75
    assert abs(next_day) < 0.3


@pytest.mark.parametrize("zone", ["Europe/Berlin", "dateutil/Europe/Berlin"])
def test_the_hour_is_that_of_the_columns_own_clock(zone, tmp_path):
    times = pd.date_range("2024-03-10", "2024-04-03", freq="h", tz=zone)
    X, truth, past = pd.DataFrame({"time": times}), 50.0 * (times.hour == 8), times < "2024-03-30"
    sparse().fit(X[past], np.random.default_rng(0).normal(truth[past], 2)).save(tmp_path / "m.tnf")
    later = X[~past].assign(time=times[~past].tz_convert("Asia/Tokyo"))
    assert rmse(load(tmp_path / "m.tnf").predict(later), truth[~past]) < 1.5


def test_a_months_first_and_last_day_keep_their_lift():
    days = pd.date_range("2023-01-01", "2023-12-31")
    X, past, ends = (
        pd.DataFrame({"date": days}),
        days.month <= 10,
        days.is_month_start | days.is_month_end,
    )
    y = np.random.default_rng(0).normal(500 + 150 * ends, 20)
    assert_allclose(
        sparse().fit(X[past], y[past]).predict(X[~past]), 500 + 150 * ends[~past], atol=40
    )


@pytest.mark.parametrize("year", [1900, 1970, 2099])
def test_a_placeholder_date_leaves_the_other_rows_unharmed(year):
    dates, truth = pd.date_range("2022-01-01", periods=330), np.arange(330) / 5
    X = pd.DataFrame({"date": dates.where(np.arange(330) != 100, pd.Timestamp(year, 1, 1))})
    with pytest.warns(UserWarning, match=f"holds {year}-01-01"):
        model = sparse().fit(X[:300], np.random.default_rng(0).normal(truth[:300], 2))
    assert rmse(model.predict(X[300:]), truth[300:]) < 1.5


@pytest.mark.parametrize("truth", [lambda t: 100 + 5 * t, lambda t: 100 + 70 * np.tanh(t / 3)])
def test_a_line_in_a_number_goes_on_and_a_plateau_stays(truth):
    rng, later = np.random.default_rng(0), np.array([15, 16, 18])
    years = rng.integers(15, size=600)
    model = sparse().fit(np.c_[2010 + years], rng.normal(truth(years), 3))
    mean, std = model.predict(np.c_[2010 + later], return_std=True, noise=False)
    assert_allclose(mean, truth(later), atol=4)
    assert (np.diff(std) > 0).all()


def test_the_effect_of_a_date_does_not_turn_the_week_into_waves():
    X = pd.DataFrame({"day": pd.date_range("2021-01-04", periods=300)})
    y = 10.0 * (X.day.dt.day_of_week > 4) + np.random.default_rng(0).normal(size=300)
    model = SparseTensorRegressor(8, sweeps=40, chains=1, random_state=0).fit(X, y)
    assert np.ptp(inspection.column_effect(model, "day").mean) < 2


def test_a_dense_network_that_fits_a_season_by_its_date_stays_sane_beyond_it():
    rng, months = np.random.default_rng(0), np.arange(132).repeat(4)
    X = pd.DataFrame({"month": months, "city": list("abcd") * 132})
    y = np.tile([1, 3, 10, 60], 132) * (100 + months + 30 * np.sin(months * np.pi / 6))
    y *= rng.lognormal(0, 0.05, len(y))
    model = TensorRegressor(n_jobs=1, random_state=0).fit(X[:480], y[:480])
    assert abs(model.predict(X[480:]) - y[480:]).max() < y.max()
    assert metrics.picp(y[480:], model.predict_interval(X[480:])) > 0.85


@pytest.mark.parametrize("days", [10, 200])
def test_times_of_day_do_not_hide_the_trend(days):
    rng, share = np.random.default_rng(0), np.arange(1000) / 800
    share = np.sort(share + rng.uniform(0, 1e-3, 1000))
    X = pd.DataFrame({"time": pd.Timestamp("2022") + pd.to_timedelta(days * share, "D")})
    model = sparse().fit(X[:800], rng.normal(100 * share[:800], 2))
    assert_allclose(model.predict(X[800:]), 100 * share[800:], atol=4)


def test_the_summary_of_a_time_includes_its_cycles():
    times = pd.date_range("2023-06-01", periods=600, freq="h", tz="Asia/Tokyo")
    y = np.random.default_rng(0).normal(5 * times.hour.isin(range(9, 17)), 0.5)
    row = sparse().fit(pd.DataFrame({"time": times}), y).summary().loc["time"]
    assert_allclose(row.effect, 5, atol=0.7)
    assert 9 <= pd.Timestamp(row.highest_at).hour < 17
