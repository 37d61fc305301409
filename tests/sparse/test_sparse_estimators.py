import _thread
import copy
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse, special
from sklearn.utils.estimator_checks import parametrize_with_checks
from tensorly import cp_to_tensor

import tnframe
from tnframe import SparseTensorClassifier, SparseTensorRegressor, inspection
from tnframe.cli import main
from tnframe.datasets import make_rentals
from tnframe.learners import SparseSampler, Task
from tnframe.learners.sparse.chain import Chain
from tnframe.likelihoods import Gaussian
from tnframe.tables.table import Reader


def small(kind=SparseTensorRegressor, **settings):
    return kind(
        **{"terms": 12, "sweeps": 40, "chains": 2, "random_state": 0, "n_jobs": 1} | settings
    )


def table(rows=600, columns=2, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, columns))
    f = np.sin(2 * X[:, 0]) * X[:, 1] + X[:, 0]
    return X, f + noise * rng.normal(size=rows), f


def rmse(a, b):
    return np.mean((a - b) ** 2) ** 0.5


def coverage(model, X, y):
    low, high = model.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


@pytest.fixture(scope="module")
def fitted():
    return small().fit(*table()[:2])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        small(kind, terms=6, sweeps=12, chains=1)
        for kind in (SparseTensorRegressor, SparseTensorClassifier)
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_mixed_table_needs_no_preparation():
    X, y = make_rentals(2500, 0)
    model = small(terms=24, sweeps=60).fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.85
    assert 0.92 < coverage(model, X[1500:], y[1500:]) < 0.98
    shares = dict(zip(X, model.feature_importances_, strict=True))
    assert shares["photos"] < 0.02 < shares["night"]


def test_calendar_parts_reach_beyond_the_training_days():
    times = pd.date_range("2023-01-02", periods=1000, freq="h")
    y = np.sin(times.hour.to_numpy() / 4) + (times.day_of_week == 6) + table(1000)[0][:, 0] / 10
    X = pd.DataFrame({"time": times})
    assert rmse(small().fit(X[:800], y[:800]).predict(X[800:]), y[800:]) < 0.12


def test_levels_are_shrunk_by_their_counts_and_unseen_ones_are_least_sure():
    rng = np.random.default_rng(0)
    codes = np.r_[np.repeat(np.arange(20), 50), np.arange(20, 1220)]
    effects = rng.normal(size=1220)
    X, y = pd.DataFrame({"id": [f"id{n}" for n in codes]}), effects[codes] + rng.normal(size=2200)
    model = small(likelihood="gaussian", sweeps=100).fit(X, y)
    mean, std = model.predict(pd.concat([X, pd.DataFrame({"id": ["new"]})]), True, noise=False)
    assert 0.3 < np.polyfit(y[1000:], mean[1000:-1], 1)[0] < 0.7
    assert rmse(mean[:1000], effects[codes[:1000]]) < 0.2
    assert 2 * std[:1000].mean() < std[1000:-1].mean() < std[-1]


def test_intervals_widen_beyond_the_range(fitted):
    widths = np.diff(fitted.predict_interval([[x, 0.5] for x in (0.5, 1.5, 3, 30)]))[:, 0]
    assert (widths[1:] > 1.5 * widths[:-1]).all()


def test_a_pure_interaction_of_three_columns_among_twenty_is_found():
    X = np.random.default_rng(0).uniform(-1, 1, (4000, 20))
    y = 5 * X[:, 3] * X[:, 8] * X[:, 17] + 0.3 * np.random.default_rng(1).normal(size=4000)
    model = SparseTensorRegressor(random_state=0, n_jobs=1).fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > 0.85


def test_a_skewed_target_is_warped_and_its_mean_is_in_raw_units():
    X, y, f = table(2000, noise=0.5)
    model = small().fit(X, np.exp(2 * y))
    assert np.mean(model.predict(X) / np.exp(2 * f + 0.5)) == pytest.approx(1, abs=0.12)
    assert rmse(model.sample_functions(1, 0)[0](X), 2 * f) < 0.35


@pytest.mark.parametrize("uncertainty", ["auto", "conformal"])
def test_a_target_with_many_zeros_is_never_forecast_below_zero(uncertainty):
    X, y, f = table(1200, noise=0.4)
    y = y.clip(0)
    model = small(uncertainty=uncertainty).fit(X[:700], y[:700])
    assert model.predict_interval(9 * X, 0.99).min() == 0 <= model.predict(9 * X).min()
    assert coverage(model, X[700:], y[700:]) > 0.92
    zeros = model.predict_distribution(X[700:]).cdf(0)
    assert rmse(zeros, special.ndtr(-f[700:] / 0.4)) < 0.13


@pytest.mark.parametrize("likelihood", ["warped_t", "heteroscedastic"])
def test_the_noise_follows_the_inputs(likelihood):
    X, y, f = table(1500)
    model = small(likelihood=likelihood).fit(X, f + (y - f) * np.exp(X[:, 1]))
    np.testing.assert_allclose(model.predict([[0, -0.7], [0, 0.7]], True)[1], [0.05, 0.2], rtol=0.3)


def test_tied_and_noise_free_targets_do_not_break_the_chain():
    X, _, f = table(1500)
    for y, error in ((f, 0.02), (np.round(f), 0.2)):
        model = small(sweeps=100).fit(X[:1000], y[:1000])
        assert rmse(model.predict(X[1000:]), y[1000:]) < error
        assert coverage(model, X[1000:], y[1000:]) > 0.9


@pytest.mark.parametrize("name", sorted(tnframe.available("likelihood")))
def test_every_likelihood_learns(name):
    likelihood = tnframe.available("likelihood")[name]()
    (X, y, f), types = table(), likelihood.target_types
    if "number" in types and likelihood.is_additive:
        assert rmse(small(likelihood=name).fit(X, y).predict(X), f) < 0.06
    elif "number" in types:
        counts = np.round(12 + 3 * y)
        assert rmse(small(likelihood=name).fit(X, counts).predict(X), 12 + 3 * f) < 0.6
    if "class" in types:
        labels = np.digitize(y, [-0.4, 0.4])
        assert small(SparseTensorClassifier, likelihood=name).fit(X, labels).score(X, labels) > 0.85


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_near_the_true_ones(classes):
    X, _, f = table(2000)
    logits = 2 * np.array([0 * f, f, X[:, 1], -(X[:, 0] ** 2)])[:classes].T
    y = (logits + np.random.default_rng(1).gumbel(size=logits.shape)).argmax(1)
    model, truth = small(SparseTensorClassifier, sweeps=80).fit(X, y), special.softmax(logits, 1)
    assert rmse(model.predict_proba(X), truth) < 0.05
    band, true = special.ndtr(model.decision_interval(X)), truth[:, 1] if classes == 2 else truth
    assert np.mean((band[..., 0] < true) & (true < band[..., 1])) > 0.88


def test_draws_are_continuous_and_scatter_as_the_forecast_says(fitted):
    line = np.c_[np.linspace(-1.5, 1.5, 20001), np.full(20001, 0.3)]
    functions = fitted.sample_functions(200, 0)
    assert max(abs(np.diff(each(line))).max() for each in functions[:5]) < 2e-3
    values = np.array([each(line[::2000]) for each in functions])
    mean, std = fitted.predict(line[::2000], True, noise=False)
    np.testing.assert_allclose(values.std(0), std, rtol=0.25)
    assert (abs(values.mean(0) - mean) < 0.3 * std).all()


def test_a_draw_is_a_cp_tensor_over_its_bins():
    X, y = make_rentals(300, 0)
    (function,) = small().fit(X[["home", "rating"]], y).sample_functions(1, 0)
    homes, ratings = function.modes()
    grid = pd.MultiIndex.from_product([homes, ratings]).to_frame(index=False)
    within = grid.rating.between(X.rating.min(), X.rating.max()) | grid.rating.isna()
    tensor = cp_to_tensor(function.to_tensorly())
    np.testing.assert_allclose(tensor.ravel()[within], function(grid[within]))


def test_a_draw_on_torch_has_the_same_values_and_their_gradient(fitted):
    torch = pytest.importorskip("torch")
    fitted = copy.copy(fitted).to("torch")
    (function,), X = fitted.sample_functions(1, 0), 1.3 * table(20, seed=1)[0]
    tensor = torch.tensor(X, requires_grad=True)
    function(tensor).sum().backward()
    np.testing.assert_allclose(function(tensor).detach(), function(X), atol=1e-10)
    slopes = [(function(X + step) - function(X - step)) / 2e-7 for step in 1e-7 * np.eye(2)]
    np.testing.assert_allclose(tensor.grad.T, slopes, atol=1e-5)
    np.testing.assert_allclose(fitted.predict_interval(tensor).detach(), fitted.predict_interval(X))


def test_threads_and_sparse_input_change_no_bit(fitted):
    X, y, _ = table()
    other = small(n_jobs=2).fit(sparse.csr_array(X), y)
    np.testing.assert_array_equal(other.predict(sparse.csr_array(X)), fitted.predict(X))


def test_a_warm_start_continues_and_refuses_what_it_cannot():
    X, y, _ = table()
    model = small(warm_start=True).fit(X, y)
    cold = model.history_[:, 0].mean()
    assert model.set_params(terms=20, sweeps=3).fit(X, y).history_.mean() < cold - 0.7
    for change in ({"order": 2}, {"order": 4, "terms": 2}):
        with pytest.raises(ValueError, match="warm_start cannot continue"):
            model.set_params(**change).fit(X, y)


def test_the_learner_fits_a_subset_and_continues_on_all_rows():
    (X, y, f), learner = table(), SparseSampler(12)
    task = Task.of(Reader("test", "number").read(X, y), sweeps=30)
    first = learner.fit(task.subset(task.rows[np.arange(60)]), Gaussian())
    second = learner.fit(Task(**vars(task) | {"starts": (first,)}), Gaussian())
    assert rmse(second.predict(X), f) < 0.6 * rmse(first.predict(X), f)
    assert learner.cost(task, 10**5) > 10 * learner.cost(task, 10**3)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_every_chain_and_leaves_no_fit(monkeypatch, request, n_jobs):
    sweep, calls = Chain.sweep, []

    def interrupted(chain, number, warmed):
        calls.append(number)
        if len(calls) == 5:
            _thread.interrupt_main()
        sweep(chain, number, warmed)

    monkeypatch.setattr(Chain, "sweep", interrupted)
    model, before = small(sweeps=20000, likelihood="gaussian", n_jobs=n_jobs), threading.enumerate()
    # A job in a shell's background starts with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    with pytest.raises(KeyboardInterrupt):
        model.fit(*table()[:2])
    assert not model.__sklearn_is_fitted__()
    # A pool does not wait for a thread that Ctrl-C caught as it started.
    for thread in (t for t in threading.enumerate() if t not in before and "Pool" in t.name):
        thread.join(60)
        assert not thread.is_alive()
    assert max(calls) < 10000


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"uncertainty": "laplace"}, "Laplace needs the cores of a dense network"),
        ({"uncertainty": tnframe.uncertainty.Conformal("delta")}, "Delta needs the cores"),
        ({"terms": 0}, "terms must be an integer >= 1"),
        ({"order": 2.5}, "order must be an integer"),
        ({"likelihood": "softmax"}, "does not model number"),
    ],
)
def test_bad_settings_are_refused_before_any_sweep(monkeypatch, settings, message):
    monkeypatch.delattr(Chain, "sweep")
    with pytest.raises(ValueError, match=message):
        small(**settings).fit(*table()[:2])


def test_pure_noise_warns():
    with pytest.warns(tnframe.LearntNothingWarning):
        small().fit(table()[0], np.random.default_rng(5).normal(size=600))


def test_inspection_reads_the_draws(fitted):
    effect = inspection.column_effect(fitted, 0)
    assert rmse(effect.mean, effect.values - table()[0][:, 0].mean()) < 0.1
    assert fitted.noise_variance_ == pytest.approx(0.01, rel=0.3)


def test_the_command_line_fits_saves_and_shows_progress(tmp_path):
    X, y = make_rentals(300, 0)
    X.assign(price=y).to_csv(tmp_path / "t.csv", index=False)
    command = [
        "fit",
        str(tmp_path / "t.csv"),
        "--out",
        str(tmp_path / "m.tnf"),
        "--model",
        "sparse",
    ]
    for target, kind in (("price", SparseTensorRegressor), ("home", SparseTensorClassifier)):
        result = CliRunner().invoke(main, [*command, "--target", target, "--set", "sweeps=10"])
        assert result.exit_code == 0, result.output
        assert "Sampling" in result.stderr
        assert type(tnframe.load(tmp_path / "m.tnf")) is kind
    assert (
        "--model goes with"
        in CliRunner().invoke(main, [*command, "--target", "home", "--auto"]).stderr
    )


@pytest.mark.slow
def test_numba_waits_for_the_first_call_which_says_that_it_compiles(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    script = (
        "import sys, numpy, tnframe.cli; assert 'numba' not in sys.modules\n"
        "from tnframe.learners.sparse.passes import fill; fill(numpy.ones(1), 0.0)"
    )
    first, second = (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert first.stderr.count("compiling") == 1
    assert "compiling" not in second.stderr
