"""Fits on a real cluster of two processes, which listens on loopback only."""

import os
import pickle
import signal

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from tnframe import (
    AutoTensorRegressor,
    SparseTensorRegressor,
    TensorClassifier,
    TensorKernelGP,
    TensorRegressor,
    load,
)
from tnframe.decompositions import CP, TT
from tnframe.features import Cosine
from tnframe.inspection import column_effect
from tnframe.metrics import get_scorer
from tnframe.solvers import ALS, Adam, BayesianALS, GaussNewton, Gibbs
from tnframe.uncertainty import Samples

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def two_workers():
    return distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def cluster():
    with two_workers() as started:
        yield started


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        yield connected


def table(count):
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 0.5, size=(count, 2))
    return X, np.sin(X[:, 0]) * X[:, 1] + 0.2 * rng.normal(size=count)


def frame(count):
    X, y = table(count)
    rng = np.random.default_rng(1)
    columns = pd.DataFrame(
        {
            "a": np.where(np.arange(count) < count // 3, np.nan, X[:, 0]),
            "b": X[:, 1],
            "text": np.where(np.arange(count) > count - 9, "late", rng.choice(["u", "v"], count)),
            "code": pd.Categorical(rng.choice([7, 8, None], count)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, count), "D"),
            "blank": np.nan,
        }
    )
    return columns.assign(y=y + (columns.text == "u"), weight=rng.integers(0, 3, count))


def regressor(kind=TensorRegressor, **settings):
    quick = {"decomposition": CP(2), "features": Cosine(5), "solver": ALS(sweeps=2, tol=0)}
    return kind(**quick | settings, random_state=0)


def assert_same(model, expected, X):
    method = "predict_interval" if isinstance(model, TensorRegressor) else "decision_interval"
    assert_allclose(getattr(model, method)(X), getattr(expected, method)(X), rtol=0, atol=1e-8)


@pytest.mark.slow
def test_uneven_chunks_give_the_local_model_which_holds_nothing_of_dask(client, tmp_path):
    X, y = table(150_000)
    Y, weight = np.c_[y, X[:, 0] - y], np.arange(len(y)) % 3 / 2
    scattered = da.from_array(X, ((5, 0, 99_995, 50_000), (1, 1)))
    model = regressor(decomposition=TT(2)).fit(scattered, da.from_array(Y, 40_001), weight)
    assert_same(model, clone(model).fit(X, Y, weight), X[:99])
    assert b"dask" not in pickle.dumps(model)
    assert regressor().fit(X[:50], da.from_array(y[:50])).fit_.targets.names is None
    model.save(tmp_path / "model.tnf")
    assert_same(load(tmp_path / "model.tnf"), model, X[:99])


def test_a_frame_of_unknown_lengths_gives_the_local_model(client):
    whole = frame(6000)
    inputs = list(whole.columns[:-2])
    parts = dd.from_pandas(whole.assign(part=whole.index // 1200), npartitions=5)
    parts, whole = parts[parts.part != 1], whole.drop(range(1200, 2400))
    model = regressor(uncertainty="unscented").fit(parts[inputs], parts.y, parts.weight)
    expected = clone(model).fit(whole[inputs], whole.y, whole.weight)
    assert model.fit_.schema == expected.fit_.schema
    assert model.fit_.targets.names == ("y",)
    assert_same(model, expected, whole[inputs])
    assert_allclose(model.predict(parts[inputs]).compute(), expected.predict(whole[inputs]))


@pytest.mark.slow
def test_text_labels_and_the_draws_of_each_row_are_the_local_ones(client):
    X, y = table(70_000)
    labels = pd.Series(np.array(["low", "mid", "top"])[np.digitize(y, [0.5, 1])])
    model = regressor(TensorClassifier, solver=Gibbs(sweeps=2, chains=1))
    model.fit(da.from_array(X, 30_000), dd.from_pandas(labels, npartitions=2))
    assert model.classes_.tolist() == ["low", "mid", "top"]
    assert_same(model, clone(model).fit(X, labels), X[:99])


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"solver": Gibbs(sweeps=2, chains=2), "likelihood": "student_t"},
        {
            "solver": GaussNewton(sweeps=2),
            "likelihood": "heteroscedastic",
            "uncertainty": "laplace",
        },
        {"solver": Adam(sweeps=1, batch_size=1000), "uncertainty": "single_core"},
        {"solver": BayesianALS(sweeps=2), "uncertainty": "conformal"},
        {"uncertainty": Samples(sweeps=2, chains=1)},
    ],
    ids=["gibbs", "gauss_newton", "adam", "conformal", "samples"],
)
def test_every_part_works_as_it_does_locally(client, settings):
    X, y = table(6000)
    model = regressor(**settings).fit(da.from_array(X, 2500), y)
    assert_same(model, clone(model).fit(X, y), X[:99])


@pytest.mark.slow
def test_workers_reuse_their_messages_and_send_as_much_for_any_number_of_rows(client, monkeypatch):
    gather, sizes = client.gather, []

    def measured(futures, **options):
        answers = gather(futures, **options)
        if "tnframe-sum" in str(futures):
            sizes.append(len(pickle.dumps(answers)))
        return answers

    def count_passes():
        from tnframe.decompositions import CP

        def counted(self, slices, right):
            CP.passes += slices.shape[-1]
            return slices * right

        CP.passes, CP.plain, CP.pass_left = 0, CP.pass_left, counted

    def passes():
        from tnframe.decompositions import CP

        CP.pass_left = CP.plain
        return CP.passes

    monkeypatch.setattr(client, "gather", measured)
    sent, rng = [], np.random.default_rng(0)
    for count in (20_000, 100_000):  # both long enough for λ to be checked on a sample
        X = rng.uniform(size=(count, 8))
        client.run(count_passes)
        regressor(uncertainty=None).fit(da.from_array(X, 5000), X.sum(1))
        # Two sweeps and the slopes pass each core once. Without reuse, a sweep takes 36 passes.
        assert 2 * 8 <= sum(client.run(passes).values()) / count <= 4 * 8
        sent.append(sizes.copy())
        sizes.clear()
    assert len(sent[0]) > 16
    assert sent[0] == sent[1]


def test_predictions_are_lazy_and_need_no_client():
    X, y = table(500)
    model, classifier = regressor().fit(X, y), regressor(TensorClassifier).fit(X, y > 0.7)
    (draw,), seen = model.sample_functions(1), []

    def watched(chunk):
        seen.append(len(chunk))
        return chunk

    lazy = da.from_array(X, 200).map_blocks(watched, meta=X[:0])
    methods = [model.predict, model.predict_interval, draw, lambda X: model.predict(X, True)[1]]
    methods += [classifier.predict, classifier.predict_proba, classifier.decision_function]
    methods += [classifier.decision_interval, classifier.is_confident]
    methods += [lambda X: model.predict_distribution(X).logpdf(y)]
    answers, expected = ([method(rows) for method in methods] for rows in (lazy, X))
    assert not seen
    assert model.score(lazy, da.from_array(y)) == pytest.approx(model.score(X, y))
    model.fit(X, -y)
    for answer, values in zip(answers, expected, strict=True):
        assert_allclose(answer.compute(), values, atol=1e-12)
    assert [(a.shape, a.dtype) for a in answers[:-1]] == [(a.shape, a.dtype) for a in expected[:-1]]
    with pytest.raises(ValueError, match="X has 1 features"):
        model.predict(lazy[:, :1])
    with pytest.raises(ValueError, match=r"pass X\.compute"):
        model.predict(lazy, return_cov=True)


def test_predictions_line_up_with_the_partitions_of_a_frame(tmp_path):
    X, y = table(400)
    whole = pd.DataFrame(np.tile(X, 2)).add_prefix("x")
    dd.from_pandas(whole, npartitions=8).to_parquet(tmp_path)
    parts, model = dd.read_parquet(tmp_path), regressor().fit(whole[["x0", "x1"]], y)
    found = parts.assign(mean=model.predict(parts[["x0", "x1"]])).compute()
    assert_allclose(found["mean"], model.predict(whole[["x0", "x1"]]))


def test_scorers_and_effects_take_a_frame_of_unknown_lengths():
    whole = frame(300)[["b", "text", "y"]]
    parts, X = dd.from_pandas(whole, npartitions=3), whole[["b", "text"]]
    lazy, model = parts[["b", "text"]], regressor().fit(X, whole.y)
    classifier = regressor(TensorClassifier).fit(X, whole.y > 1)
    for name in ("neg_nll", "neg_cwc", "neg_mciw", "cicp"):
        score = get_scorer(name)
        assert_allclose(score(model, lazy, parts.y), score(model, X, whole.y))
        assert_allclose(score(classifier, lazy, parts.y > 1), score(classifier, X, whole.y > 1))
    found, expected = (column_effect(model, "b", X=each, random_state=0) for each in (lazy, X))
    assert_allclose(found.mean, expected.mean)


def test_predictions_can_be_assigned_to_a_persisted_merge(client):
    X, y = table(300)
    left = pd.DataFrame({"key": np.arange(300), "a": X[:, 0], "y": y})
    right = pd.DataFrame({"key": np.arange(300), "b": X[:, 1]})[::-1].reset_index(drop=True)
    left, right = (dd.from_pandas(each, npartitions=3) for each in (left, right))
    merged = left.merge(right, on="key", broadcast=False).persist()
    model = regressor().fit(merged[["a", "b"]], merged.y)
    found = merged.assign(mean=model.predict(merged[["a", "b"]])).compute().sort_values("key")
    assert_allclose(found["mean"], regressor().fit(X, y).predict(X), atol=1e-8)


def test_what_cannot_run_on_dask_says_why():
    X, y = map(da.from_array, table(50))
    with pytest.raises(ValueError, match=r"needs an active distributed\.Client"):
        regressor().fit(X, y)
    with pytest.raises(ValueError, match="needs the rows in memory"):
        TensorKernelGP(backend="numpy").fit(X, y)


def test_sparse_chains_run_on_the_workers_shards_as_they_do_locally(client, monkeypatch):
    monkeypatch.setattr("tnframe.learners.sparse.plan.SHARD_ROWS", 40_000)
    X, y = table(70_000)
    settings = {"terms": 4, "sweeps": 6, "chains": 1, "likelihood": "gaussian", "random_state": 0}
    model = SparseTensorRegressor(**settings).fit(da.from_array(X, 9001), da.from_array(y, 30_000))
    expected = SparseTensorRegressor(**settings).fit(X, y)
    assert len(model.history_) == 2
    assert_allclose(model.predict_interval(X[:99]), expected.predict_interval(X[:99]))


@pytest.mark.slow
@pytest.mark.parametrize("kind", [AutoTensorRegressor, SparseTensorRegressor, TensorRegressor])
def test_the_defaults_fit_a_long_frame_on_the_cluster(client, monkeypatch, kind):
    monkeypatch.setattr("tnframe.auto.search._MAX_ROWS", 1000)
    monkeypatch.setattr("tnframe.auto.search._SEARCHED_ROWS", 1000)
    whole = frame(70_000)[["b", "text", "code", "y"]]
    parts, (X, y) = dd.from_pandas(whole, 3), (whole.drop(columns="y"), whole.y)
    model, local = kind(random_state=0).fit(parts.drop(columns="y"), parts.y), kind(random_state=0)
    assert model.score(X, y) == pytest.approx(local.fit(X, y).score(X, y), rel=0.01)


@pytest.mark.slow
def test_bad_input_on_a_worker_gets_the_local_message(client):
    X, y = table(50)
    spoilt, scattered = np.r_[y[:-1], np.inf], da.from_array(X, 20)
    mixed = dd.from_map(pd.DataFrame, [{"a": [1]}, {"a": ["x"]}], enforce_metadata=False)
    gappy = dd.from_pandas(pd.Series([*range(49), None], dtype="Int64"), npartitions=2)
    for arguments, message in [
        ((scattered, gappy), "y contains NaN"),
        ((scattered, gappy.to_frame("u").assign(v=1.0)), "y contains NaN"),
        ((scattered, y, gappy), "sample_weight contains NaN"),
        ((scattered, scattered.sum()), "must have one for each row"),
        ((da.from_array(np.c_[X, spoilt], 20), y), "X contains infinity"),
        ((scattered, da.from_array(spoilt, 20)), "y contains infinity"),
        ((scattered, y[1:]), "inconsistent numbers of samples"),
        ((scattered, y, -y), "Negative values"),
        ((scattered[:0], y[:0]), "X has no rows"),
        ((mixed, y[:2]), "Column 'a' holds mixed-integer values"),
    ]:
        with pytest.raises(ValueError, match=message):
            regressor().fit(*arguments)


def test_a_search_spreads_over_the_workers(client):
    X, y = table(300)
    scoring = {"r2": "r2", "process": lambda *_: os.getpid()}
    grid = {"decomposition__rank": [1, 2, 3]}
    search = GridSearchCV(regressor(n_jobs=1), grid, scoring=scoring, refit="r2", cv=2)
    expected = clone(search).fit(X, y).cv_results_
    with joblib.parallel_config(backend="dask"):
        found = search.fit(X, y).cv_results_
    assert_allclose(found["mean_test_r2"], expected["mean_test_r2"])
    assert set(found["split0_test_process"]) <= set(client.run(os.getpid).values())


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_killing_a_worker_in_mid_fit_gives_the_same_model():
    X, y = table(70_000)

    class Sabotaged(ALS):
        def iterate(self, problem, state, sweeps):
            steps = super().iterate(problem, state, sweeps)
            yield next(steps)
            os.kill(victim, signal.SIGKILL)
            yield from steps

    with two_workers() as cluster, distributed.Client(cluster) as client:
        scattered = client.persist([da.from_array(each, 20_000) + 0 for each in (X, y)])
        victim = min(client.run(os.getpid).values())
        model = regressor(solver=Sabotaged(sweeps=2, tol=0)).fit(*scattered)
        assert victim not in client.run(os.getpid).values()
    assert_same(model, regressor().fit(X, y), X[:99])
