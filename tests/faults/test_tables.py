"""A value means the same whatever its type, unit or container, or else there is a message."""

import datetime

import numpy as np
import pandas as pd
import pyarrow
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tnframe import TensorRegressor, load, metrics
from tnframe.decompositions import CP
from tnframe.solvers import ALS
from tnframe.tables.schema import Schema, as_table

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
N = 60
RNG = np.random.default_rng(0)
X = RNG.uniform(size=(N, 2))
Y = 3 * X[:, 0] + 0.1 * RNG.normal(size=N)
HIGH = (Y > 1.5).astype(int)
HOURS = RNG.integers(0, 2000, N)
TIMES = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(HOURS, "h"))


def numbers(fitted, given=None):
    """The numbers of a column `given` to the schema of the column `fitted`."""
    schema = Schema.of(pd.DataFrame({"c": fitted}))
    return schema.numbers(pd.DataFrame({"c": fitted if given is None else given}), "Test")[:, 0]


def answers(model, rows):
    return getattr(model, "predict_proba", model.predict)(rows)


def small():
    return TensorRegressor(CP(2), solver=ALS(sweeps=2), random_state=0, n_jobs=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (["01", "02"], [1, 2]),
        (["01", "02"], [1.0, 2.0]),
        (["01", "02"], ["1", "2"]),
        (pd.Categorical([10, 20]), ["10.0", "20.00"]),
        (["1.50", "2.50"], [1.5, 2.5]),
        ([False, True], ["FALSE", "true"]),
        (["0", "1"], [False, True]),
        (["Zürich", "a"], ["Zu\u0308rich", "a "]),
        (
            pd.Categorical(pd.to_datetime(["2024-01-01", "2024-02-01"])),
            ["2024-01-01", "2024-02-01"],
        ),
    ],
)
def test_a_category_in_another_type_is_matched(fitted, given):
    assert numbers(fitted, given).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("fitted", "given"),
    [(["1.1", "1.2"], ["1.10", "1.20"]), (["01", "001"], [1, 1]), (["a", "b"], ["A", "B"])],
)
def test_an_uncertain_match_is_unseen_with_a_warning(fitted, given):
    with pytest.warns(UserWarning, match="'c' has categories not seen"):
        assert (numbers(fitted, given) // 1).tolist() == [-1, -1]


def test_drifting_types_and_zones(estimator, tmp_path):
    frame = pd.DataFrame({"code": np.array(["01", "02"])[HIGH], "at": TIMES.dt.tz_localize("UTC")})
    estimator().fit(frame, HIGH).save(tmp_path / "model.tnf")
    model = load(tmp_path / "model.tnf")
    drifted = frame.assign(code=HIGH + 1, at=frame["at"].dt.tz_convert("Asia/Tokyo"))
    assert_allclose(answers(model, drifted), answers(model, frame))
    with pytest.raises(ValueError, match="'at' had a time zone in training"):
        model.predict(frame.assign(at=TIMES))


def test_a_zone_that_training_lacked_warns_and_a_mixture_is_refused():
    zoned = TIMES.dt.tz_localize("Asia/Tokyo")
    with pytest.warns(UserWarning, match="'c' had no time zone"):
        assert_allclose(numbers(TIMES, zoned), numbers(TIMES) - 9 * 3600, rtol=0)
    with pytest.raises(ValueError, match="'c' has times with a time zone and times without"):
        numbers([TIMES[0], zoned[1]])


def test_a_polars_frame_keeps_its_zone():
    polars = pytest.importorskip("polars")
    frame = polars.from_pandas(pd.DataFrame({"at": TIMES.dt.tz_localize("Asia/Tokyo")}))
    assert Schema.of(as_table(frame, "Test")).zoned == (True,)


@pytest.mark.parametrize(
    "y",
    [TIMES, TIMES - TIMES[0], HOURS.astype("m8[h]"), list(HOURS.astype("m8[ns]")), TIMES.dt.date],
    ids=["times", "durations", "array", "list", "dates"],
)
def test_times_are_refused_as_numeric_targets_and_as_weights(regressor, y):
    with pytest.raises(ValueError, match="y holds dates or durations"):
        regressor().fit(X, y)
    with pytest.raises(ValueError, match="sample_weight holds dates or durations"):
        regressor().fit(X, Y, y)


@pytest.mark.parametrize("kind", ["m8", "M8"])
@pytest.mark.parametrize("container", [np.asarray, list, lambda each: each.astype(object)])
def test_an_array_of_times_is_read_in_seconds(kind, container):
    array = np.array([[60], [120], ["NaT"]], f"{kind}[s]")
    schema = Schema.of(as_table(array, "Test"))
    finer = as_table(container(array.astype(f"{kind}[ms]")), "Test")
    assert_array_equal(schema.numbers(finer, "Test")[:, 0], [60, 120, np.nan])


def test_other_containers_give_the_same_model(estimator):
    hidden = X > 0.9
    masked, missing = (
        np.ma.masked_array(np.where(hidden, 1e9, X), hidden),
        np.where(hidden, np.nan, X),
    )
    model = estimator().fit(sparse.csr_array(missing), HIGH)
    expected = answers(model, missing)
    assert_allclose(answers(estimator().fit(masked, HIGH), missing), expected)
    for rows in (masked, list(masked), sparse.coo_matrix(missing), np.where(hidden, pd.NA, X)):
        assert_allclose(answers(model, rows), expected)


def test_a_masked_target_or_weight_is_missing(estimator):
    masked = np.ma.masked_array(HIGH, np.arange(N) == 3)
    with pytest.raises(ValueError, match="y contains NaN"):
        estimator().fit(X, masked)
    with pytest.raises(ValueError, match="sample_weight contains NaN"):
        estimator().fit(X, HIGH, masked)
    with pytest.raises(ValueError, match="contain NaN"):
        metrics.picp(masked, np.c_[Y, Y + 1])


def test_a_sparse_matrix_is_refused_by_size(estimator):
    with pytest.raises(ValueError, match="sparse, with 1,000,000 rows of 1,000 columns"):
        estimator().fit(sparse.coo_array((10**6, 1000)), HIGH)


@pytest.mark.parametrize(
    "values", [["EUR 10", "EUR 20"], ["R$10", "R$5"], ["Aug-24", "Sep-24"], ["17/08/24", "1/9/24"]]
)
def test_amounts_and_dates_as_text_are_pointed_out(values):
    with pytest.warns(UserWarning, match="'c' holds amounts or dates as text"):
        numbers(values)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_of_any_type_is_coded_in_silence(dtype):
    assert numbers(pd.Series(["b", "a", "b"], dtype=dtype)).tolist() == [1, 0, 1]


@pytest.mark.filterwarnings("error")
def test_ordinary_codes_are_not():
    assert numbers(["Line 1", "Market 2", "Q1", "May"]).tolist() == [0, 1, 3, 2]


@pytest.mark.parametrize(
    "y", [pd.qcut(pd.Series(Y), 2), pd.cut(Y, 2, labels=[0.5, 1.5])], ids=["intervals", "fractions"]
)
def test_binned_labels_are_classes(classifier, y, tmp_path):
    classifier().fit(X, y).save(tmp_path / "model.tnf")
    model = load(tmp_path / "model.tnf")
    assert model.classes_.tolist() == sorted(set(y))
    assert model.score(X, y) == np.mean(model.predict(X) == np.asarray(y)) > 0.8
    assert metrics.get_scorer("neg_nll")(model, X, y) > -np.log(2)


def test_arrow_types_are_read_as_those_of_pandas():
    def arrow(array):
        return pd.Series(pd.arrays.ArrowExtensionArray(array))

    assert numbers(arrow(pyarrow.array(["b", "a", None]).dictionary_encode())).tolist() == [
        1,
        0,
        -2,
    ]
    assert_array_equal(numbers(arrow(pyarrow.array(TIMES.dt.date))), numbers(TIMES.dt.floor("D")))


@pytest.mark.parametrize(
    "far",
    [
        [datetime.date(9999, 12, 31), None],
        [datetime.datetime(9999, 12, 31), None],
        np.array(["9999-12-31", "NaT"], "M8[s]"),
    ],
)
def test_far_dates(far):
    assert_array_equal(numbers(far), [253402214400, np.nan])


def test_dates_in_a_dask_frame():
    distributed = pytest.importorskip("distributed")
    frame = pd.DataFrame({"day": TIMES.dt.date, "x": X[:, 0]})
    lazy = pytest.importorskip("dask.dataframe").from_pandas(frame, 2)
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=1, threads_per_worker=1, **local):
        model = small().fit(lazy, Y)
        predicted = model.predict(lazy).compute()
    assert model.fit_.schema.kinds == ("time", "number")
    assert_allclose(predicted, small().fit(frame, Y).predict(frame), atol=1e-6)
