import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn import model_selection

from tnframe import ModelFileError, storage
from tnframe.storage.names import SPLITTERS


@pytest.fixture(scope="module")
def round_trip(tmp_path_factory):
    path = tmp_path_factory.mktemp("tree") / "value.tnf"

    def through_a_file(value):
        storage.write(value, path)
        return storage.read(path)

    return through_a_file


plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
trees = st.recursive(
    plain,
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(plain | st.just("type"), inner)
    ),
    max_leaves=8,
)


@given(value=trees)
def test_plain_values_and_containers_come_back(round_trip, value):
    assert repr(round_trip(value)) == repr(value)


@given(
    array=arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.byte_string_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    )
)
def test_arrays_of_any_dtype_and_layout_come_back(round_trip, array):
    loaded = round_trip(array.T)
    assert (loaded.shape, loaded.dtype) == (array.T.shape, array.dtype.newbyteorder("="))
    np.testing.assert_array_equal(loaded, array.T)


def test_an_array_that_is_used_twice_is_stored_once(round_trip):
    array = np.array([math.pi, math.inf])
    first, second = round_trip([array, array])
    assert first is second


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_random_state_goes_on_where_it_was(round_trip, make):
    rng = make(3)
    rng.normal()
    np.testing.assert_array_equal(round_trip(rng).normal(size=3), rng.normal(size=3))


@pytest.mark.parametrize("name", SPLITTERS)
def test_every_splitter_of_scikit_learn_comes_back(round_trip, name):
    needed = {"LeavePOut": [2], "LeavePGroupsOut": [2], "PredefinedSplit": [[0, 1, -1]]}
    splitter = getattr(model_selection, name)(*needed.get(name, []))
    assert repr(round_trip(splitter)) == repr(splitter)


def test_anything_else_is_refused(round_trip):
    with pytest.raises(ModelFileError, match="is a function, which a model file cannot hold"):
        round_trip([lambda: 0])
