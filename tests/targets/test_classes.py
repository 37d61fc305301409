import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tnframe import (
    AutoTensorClassifier,
    SparseTensorClassifier,
    TensorClassifier,
)
from tnframe.distributions import Classes
from tnframe.solvers import Gibbs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@given(st.integers(0, 99), st.integers(2, 6), st.floats(0.05, 0.99))
def test_a_set_is_the_smallest_that_reaches_its_level(seed, count, level):
    chances = np.random.default_rng(seed).dirichlet(np.ones(count), 9)
    chances[0] = 1 / count
    classes = Classes.of(chances, chances[None])
    chosen, chances = classes.smallest_set(level), classes.probabilities()
    fewest = (np.cumsum(-np.sort(-chances), 1) < level).sum(1) + 1
    assert_array_equal(chosen.sum(1), fewest)
    assert ((chances * chosen).sum(1) >= level - 1e-12).all()


def rare(count, seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, count, p=[0.8, 0.12, 0.08])
    return rng.normal(1.5 * y)[:, None], np.array(list("abc"))[y]


@pytest.mark.parametrize(
    "model",
    [
        SparseTensorClassifier(10, sweeps=40, chains=1),
        TensorClassifier(solver=Gibbs(30, 1)),
        AutoTensorClassifier(0.01, 2),
    ],
)
def test_sets_cover_and_balanced_classes_get_equal_shares(model):
    (X, y), (X_new, y_new) = rare(600, 0), rare(2000, 1)
    sets = model.set_params(random_state=0, n_jobs=1).fit(X, y).predict_set(X_new, 0.9)
    assert sets.dtype == bool
    assert sets[np.arange(2000), np.searchsorted(model.classes_, y_new)].mean() > 0.9
    assert sets.sum(1).mean() < 1.8
    chances = model.set_params(class_weight="balanced").fit(X, y).predict_proba(X_new)
    shares = np.mean([chances[y_new == label].mean(0) for label in "abc"], 0)
    assert_allclose(shares, 1 / 3, atol=0.06)


def test_class_weights_are_relative_and_a_typo_is_named():
    (X, y), model = rare(200, 0), SparseTensorClassifier(4, sweeps=6, chains=1, random_state=0)
    first, second = (
        model.set_params(class_weight=each).fit(X, y).predict_proba(X)
        for each in ({"b": 4}, {"a": 250, "b": 1000, "c": 250})
    )
    assert_array_equal(first, second)
    with pytest.raises(ValueError, match=r"names \['B'\], and the classes are"):
        model.set_params(class_weight={"B": 4}).fit(X, y)
