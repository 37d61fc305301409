import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tnframe.features import Column
from tnframe.testing.strategies import seeds


@given(seeds(), st.integers(1, 6))
def test_merged_summaries_keep_the_moments_the_extremes_and_the_quantiles(seed, blocks):
    x = np.sort(np.random.default_rng(seed).lognormal(size=9000))
    column = Column.merge([Column.of(block) for block in np.array_split(x, blocks)])
    assert len(column.values) <= 1024
    assert_allclose([column.mean, column.std, column.weights.sum()], [x.mean(), x.std(), len(x)])
    assert_array_equal(column.values[[0, -1]], x[[0, -1]])
    assert abs(np.mean(x <= column.quantile(0.3)) - 0.3) < 0.003


def test_a_block_of_gaps_adds_only_the_gaps():
    column = Column.merge([Column.of(np.array([np.nan])), Column.of(np.array([1.0, 3.0]))])
    assert (column.mean, column.has_gaps) == (2, True)
    assert_allclose(column.std, 1)


def test_the_spread_of_huge_values_does_not_overflow():
    assert_allclose(Column.of(np.array([-1e200, 1e200])).std, 1e200)
