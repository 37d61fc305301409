"""Whole numbers that repeat may be codes, so no two of them share a bin."""

import numpy as np
import pytest

from tnframe import SparseTensorRegressor
from tnframe.learners.sparse.binning import Bins
from tnframe.tables import Column, Schema


def bins_of(x):
    return Bins.of(Schema.of(x[:, None]), [Column.of(x)], max_knots=64).codes(x[:, None])[0]


@pytest.mark.parametrize("count", [20, 79, 512])
@pytest.mark.parametrize("spread", [1, 50])
def test_each_code_has_its_own_bin(count, spread):
    rng = np.random.default_rng(0)
    codes = 1000.0 + rng.choice(count * spread, count, replace=False)
    x = np.repeat(codes, rng.integers(1, 12, count))
    assert len(set(bins_of(x))) == count


@pytest.mark.parametrize(
    "x",
    [np.arange(300.0), np.repeat(np.arange(300) / 8, 5), np.repeat(np.arange(513.0), 5)],
    ids=["no repeats", "fractions", "too many"],
)
def test_other_numbers_keep_to_the_limit(x):
    assert len(set(bins_of(x))) == 64


def test_each_subject_has_its_own_level():
    rng = np.random.default_rng(0)
    subject, level = np.repeat(np.arange(150), 6), rng.normal(size=150)
    y = level[subject] + 0.1 * rng.normal(size=900)
    model = SparseTensorRegressor(chains=1, random_state=0).fit(subject[:, None], y)
    assert np.std(model.predict(np.arange(150)[:, None]) - level) < 0.1
