"""The N × N forms equal the ordinary ones, and are used where cores outnumber rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tnframe import TensorRegressor
from tnframe.decompositions import CP, TT
from tnframe.engine import Problem, Response
from tnframe.features import Cosine, Legendre
from tnframe.solvers import ALS, CorePrior, Gibbs
from tnframe.solvers.dual import DualConditional
from tnframe.solvers.priors import Conditional
from tnframe.testing import strategies
from tnframe.testing.expect import assert_close
from tnframe.testing.problems import random_rows

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@given(st.data())
def test_the_dual_conditional_is_the_ordinary_one(backend, data):
    problem = data.draw(
        strategies.problems(
            backend,
            likelihood=strategies.names("likelihood").filter(
                lambda n: n in ("gaussian", "student_t", "probit")
            ),
        )
    )
    state, rng = data.draw(strategies.states(problem)), np.random.default_rng(0)
    index = data.draw(st.integers(0, state.network.n_modes))
    asked, core = (state.network, index, Response(state)), state.network.cores[index]
    priors = [CorePrior.independent(core / 2 + 1, rng.uniform(0.1, 2, len(core))) for _ in range(2)]
    dual = [DualConditional(core, problem.core_rows(*asked), prior) for prior in priors]
    usual = [Conditional.of(core, problem.core_sums(*asked), prior) for prior in priors]
    assert_close(dual[0].mode(), usual[0].mode(), tol=1e-7)
    assert_close(*(a.log_evidence() - b.log_evidence() for a, b in (dual, usual)), tol=1e-7)
    draws = np.array([np.asarray(dual[0].draw(rng)) for _ in range(60)])
    white = (draws - np.asarray(usual[0].mode())) @ np.asarray(usual[0].root.lower)
    assert abs((white**2).mean() - 1) < 5 * (2 / white.size) ** 0.5


@pytest.mark.parametrize("decomposition", [CP(3), TT(2)], ids=str)
@pytest.mark.parametrize("uncertainty", ["delta", "laplace", "unscented", "single_core"])
def test_each_linearised_method_is_the_same_in_either_form(monkeypatch, decomposition, uncertainty):
    rows, new, found = random_rows(1500, 3), random_rows(5, 3, seed=1).X, []
    monkeypatch.setattr("tnframe.engine.layout.BLOCK_ROWS", 1024)
    for dual in (False, True):
        monkeypatch.setattr(Problem, "has_few_rows", lambda self, count, dual=dual: dual)
        settings = {"solver": ALS(1e-3, sweeps=1), "uncertainty": uncertainty, "random_state": 0}
        model = TensorRegressor(decomposition, Legendre(3), **settings)
        count = 1500 if uncertainty == "single_core" else 40
        model.fit(rows.X[:count], rows.y[:count])
        found.append(np.c_[*model.predict(new, return_cov=True)])
    assert_close(*found, tol=1e-6)


@pytest.mark.parametrize("solver", [ALS(sweeps=2), ALS(0, sweeps=2), Gibbs(4, 1)], ids=str)
def test_a_huge_core_on_few_rows_never_forms_its_gram_matrix(monkeypatch, solver):
    sizes, core_sums, rows = [], Problem.core_sums, random_rows(60, 2)

    def counted(self, network, index, response):
        sizes.append(network.cores[index].size)
        return core_sums(self, network, index, response)

    monkeypatch.setattr(Problem, "core_sums", counted)
    model = TensorRegressor(CP(64), Cosine(128), solver=solver, random_state=0).fit(rows.X, rows.y)
    assert max(sizes, default=0) <= 64
    assert model.score(rows.X, rows.y) > 0.7
    assert (model.predict(rows.X, return_std=True, noise=False)[1] > 0).all()


def test_deltas_file_holds_no_more_than_the_rank_needs(tmp_path):
    rows = random_rows(30, 80)
    model = TensorRegressor(CP(3), Cosine(6), solver=ALS(sweeps=1), uncertainty="delta")
    model.fit(rows.X, rows.y).save(tmp_path / "model.tnf")
    assert (tmp_path / "model.tnf").stat().st_size < 2 * 8 * (80 * 18) * 30
