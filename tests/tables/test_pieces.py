import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tnframe.tables import Rows
from tnframe.tables.pieces import Deferred, fold, is_mapped, transformed

TABLE = np.arange(80.0).reshape(40, 2)


@given(st.data())
def test_deferred_rows_are_indexed_as_numpy_indexes_them(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tnframe.tables.pieces.PIECE_ROWS", 2)
        deferred, expected = transformed(np.negative, Deferred.of(TABLE)), -TABLE
        for _ in range(3):
            count = len(expected)
            masks = st.lists(st.booleans(), min_size=count, max_size=count).map(np.array)
            positions = st.lists(st.integers(-count, count - 1), min_size=1).map(np.array)
            index = data.draw(st.slices(count) | masks | positions)
            deferred, expected = deferred[index], expected[index]
            assert_array_equal(np.asarray(deferred), expected)
            assert isinstance(deferred, Deferred) == (len(expected) > 2)
            if len(expected) <= 2:
                break


def test_code_written_for_numpy_works_on_deferred_rows():
    deferred = Deferred.of(TABLE)
    assert_array_equal(2 * deferred / deferred.sum(), 2 * TABLE / TABLE.sum())
    assert_array_equal(deferred[:, 1], TABLE[:, 1])
    assert_array_equal(pickle.loads(pickle.dumps(deferred)), TABLE)


def test_a_fold_keeps_the_order_through_every_level(monkeypatch):
    monkeypatch.setattr("tnframe.tables.pieces.PIECE_ROWS", 3)
    numbers = np.arange(5000)
    assert_array_equal(fold(np.add, np.concatenate, numbers, numbers), 2 * numbers)


def test_summaries_that_were_merged_in_several_levels_stay_true(monkeypatch):
    monkeypatch.setattr("tnframe.tables.pieces.PIECE_ROWS", 2000)
    y = np.random.default_rng(0).lognormal(size=200_000)
    column = Rows(y[:, None], y, np.ones(len(y))).summarize_target()
    assert (column.mean, column.std) == pytest.approx((y.mean(), y.std()), rel=1e-12)
    assert column.values[[0, -1]].tolist() == [y.min(), y.max()]
    for level in (0.01, 0.5, 0.9):
        assert (y <= column.quantile(level)).mean() == pytest.approx(level, abs=0.003)


def test_views_of_a_mapped_file_are_known(tmp_path):
    np.save(tmp_path / "table.npy", TABLE)
    mapped = np.load(tmp_path / "table.npy", mmap_mode="r")
    assert is_mapped(np.asarray(mapped)[2:, :1])
    assert not is_mapped(mapped.copy())
