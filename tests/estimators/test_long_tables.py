"""Growing shares and shards, with their limits lowered so that a short table counts as long."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tnframe import AutoTensorRegressor, SparseTensorRegressor, TensorRegressor, load
from tnframe.decompositions import CP
from tnframe.engine import Problem
from tnframe.engine.growth import Growth
from tnframe.features import Cosine
from tnframe.learners.sparse import plan
from tnframe.learners.sparse.sampling import Sampling
from tnframe.solvers import Gibbs
from tnframe.tables import Rows


def table(count, seed=0):
    """Sorted by one column and periodic in another, which defeats a first or an every kth share."""
    rng = np.random.default_rng(seed)
    X = np.c_[np.linspace(0, 1, count), np.arange(count) % 4, rng.uniform(size=count)]
    f = np.sin(4 * X[:, 0]) * (X[:, 1] - 1.5) + X[:, 2]
    return X, f + 0.3 * rng.normal(size=count), f


def assert_accurate_and_honest(model, error):
    X, y, f = table(3001, seed=1)
    low, high = model.predict_interval(X).T
    assert np.std(model.predict(X) - f) < error
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.95, abs=0.015)


def test_shares_part_the_rows_and_each_is_like_the_whole():
    X, y, _ = table(70_000)
    rows = Rows(X, np.arange(len(y)), np.ones(len(y)))
    shares = [rows.share(*ends) for ends in pairwise(np.arange(9) / 8)]
    assert_array_equal(np.sort(np.concatenate([each.y for each in shares])), rows.y)
    for each in shares:
        assert len(each) == pytest.approx(len(y) / 8, abs=5)
        assert_allclose(each.X[:, :2].mean(0), [0.5, 1.5], atol=0.005)


@pytest.mark.parametrize("rows", [1, 1999, 2001, 8000, 10**5, 10**9])
def test_stages_follow_each_other_up_to_all_rows(rows):
    growth = Growth(1000, 40, 50, 0.35, 4)
    stages = growth.stages(rows)
    assert [n for stage in stages for n in stage.sweeps] == list(range(stages[-1].sweeps.stop))
    assert all(a.share < b.share <= 4 * a.share for a, b in pairwise(stages))
    assert stages[-1].share == 1
    assert min(rows, 1000) <= round(stages[0].share * rows) <= 2000
    assert len(stages[-1].sweeps) >= 4
    assert [stage.share for stage in growth.stages(rows, continued=True)] == [1]


def test_a_dense_chain_keeps_only_draws_from_all_rows(monkeypatch):
    seen, loss = {}, Problem.loss

    def noted(problem, state):
        seen[state.network.head.tobytes()] = problem.n_rows
        return loss(problem, state)

    monkeypatch.setattr(Problem, "loss", noted)
    monkeypatch.setattr("tnframe.solvers.gibbs._GROWTH", Growth(500, 30, 30, 0.35, 4))
    model = TensorRegressor(CP(4), Cosine(8), solver=Gibbs(chains=1), n_jobs=1, random_state=0)
    assert_accurate_and_honest(model.fit(*table(8000)[:2]), 0.035)
    assert sorted(set(seen.values())) == pytest.approx([500, 2000, 8000], abs=3)
    assert model.history_.shape[1] == len(seen)
    assert 5 < model.fit_.model.details()[0].traces.shape[1] < list(seen.values()).count(8000)


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(plan, "SHARD_ROWS", 3000)
    monkeypatch.setattr(plan, "_FIRST_ROWS", 500)


def test_sparse_chains_on_shards_see_every_row_and_threads_change_no_bit(
    small_shards, monkeypatch, tmp_path
):
    seen, run = [], Sampling.run
    monkeypatch.setattr(Sampling, "run", lambda *given: seen.append(given[3].X) or run(*given))
    X, y, _ = table(8000)
    model = SparseTensorRegressor(10, chains=2, likelihood="gaussian", n_jobs=1, random_state=0)
    assert_accurate_and_honest(model.fit(X, y), 0.05)
    assert len(model.history_) == len(seen) == 3
    assert_array_equal(np.sort(np.concatenate(seen)[:, 0]), X[:, 0])
    model.save(tmp_path / "model.tnf")
    model.set_params(n_jobs=2).fit(X, y)
    assert_array_equal(model.predict(X[::99]), load(tmp_path / "model.tnf").predict(X[::99]))
    assert_accurate_and_honest(model.set_params(warm_start=True).fit(X, y), 0.05)


def test_auto_searches_a_share_and_fits_its_members_to_all_rows(small_shards, monkeypatch):
    monkeypatch.setattr("tnframe.auto.search._MAX_ROWS", 1000)
    monkeypatch.setattr("tnframe.auto.search._SEARCHED_ROWS", 300)
    model = AutoTensorRegressor(budget=0.05, candidates=["sparse"], random_state=0)
    assert_accurate_and_honest(model.fit(*table(5000)[:2]), 0.06)
