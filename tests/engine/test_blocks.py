import threading
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tnframe.decompositions import CP
from tnframe.engine import Resources
from tnframe.engine.holders import share_memory
from tnframe.engine.layout import Layout, block_slices
from tnframe.features import Cosine
from tnframe.likelihoods.random import SPAN
from tnframe.solvers import Gibbs
from tnframe.solvers.neutral import initial_state
from tnframe.tables import Rows
from tnframe.testing.problems import random_rows, small_problem


def chain_ends(resources=None, chains=2):
    problem = small_problem(random_rows(5000), likelihood="student_t", resources=resources)
    ends = Gibbs(sweeps=3, chains=chains).solve(problem).run.ends
    return np.array([state.network.to_vector() for state in ends])


@given(st.integers(1, 10**6))
def test_blocks_cover_the_rows_and_start_at_whole_spans(count):
    cuts = block_slices(count, 8192)
    assert (cuts[0].start, cuts[-1].stop) == (0, count)
    assert all(first.stop == second.start for first, second in pairwise(cuts))
    assert all(cut.start % SPAN == 0 and 0 < cut.stop - cut.start <= 8192 + SPAN for cut in cuts)


@pytest.mark.parametrize("chains", [1, 3])
def test_threads_change_no_bit_and_rebuilt_blocks_only_round_differently(chains):
    expected = chain_ends(chains=chains)
    for threads in 2, 5:
        assert_array_equal(chain_ends(Resources(threads), chains), expected)
    assert_allclose(chain_ends(Resources(2, max_memory=1), chains), expected, atol=1e-10)


def test_the_block_size_changes_no_draw(monkeypatch):
    expected = chain_ends()
    monkeypatch.setattr("tnframe.engine.layout.BLOCK_ROWS", 1024)
    assert_allclose(chain_ends(), expected, atol=1e-8)


def test_order_and_repeats_vanish_from_the_canonical_rows():
    X = np.array([[1.0, np.nan], [0, 2], [1, np.nan], [0, 2]])
    merged = Rows(X, np.array([5.0, 3, 5, 4]), np.array([1.0, 2, 3, 4])).canonical()
    assert_array_equal(merged.X, [[0, 2], [0, 2], [1, np.nan]])
    assert_array_equal(merged.y, [3, 4, 5])
    assert_array_equal(merged.weight, [2, 4, 4])


def test_a_failing_chain_stops_the_others():
    problem, started = small_problem(resources=Resources(2)), threading.Event()
    state, requests = initial_state(problem), []

    def job(own, number):
        if number == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        requests.extend(own.loss(state) for _ in range(10**5))

    with pytest.raises(KeyboardInterrupt):
        problem.map(job, [0, 1])
    assert len(requests) < 10**5


def test_the_default_memory_holds_two_default_chains_on_50_000_rows_by_20_columns():
    problem = small_problem(random_rows(50, 20), decomposition=CP(16), features=Cosine(20))
    parts = problem.encoder, problem.likelihood, problem.row_backend, problem.decomposition
    layout = Layout.of(*parts, problem.core_shapes)
    cuts = layout.cuts(50_000)
    threads, kept, side_by_side = share_memory(cuts, layout, Resources(16))
    assert (threads, kept) == (16, len(cuts))
    assert side_by_side >= 2
