import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr
from sklearn.datasets import load_iris, make_moons
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from tnframe import TensorClassifier, TensorRegressor, metrics
from tnframe.decompositions import CP, TT
from tnframe.features import Cosine, Power
from tnframe.solvers import ALS, Gibbs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MOONS, IRIS = make_moons(300, noise=0.3, random_state=0), load_iris(return_X_y=True)


def classifier(*parts, solver=None, **settings):
    solver = solver or ALS(1e-2, 10)
    return TensorClassifier(*parts, solver=solver, n_jobs=1, random_state=0, **settings)


@parametrize_with_checks([classifier(CP(2), Cosine(4), solver=Gibbs(6, 1))])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([classifier(TT(2), solver=ALS(1e-2, 2))])
def test_scikit_learn_checks_of_a_point_estimate(estimator, check):
    check(estimator)


@pytest.mark.parametrize("decomposition", ["cp", pytest.param("tt", marks=pytest.mark.slow)])
@pytest.mark.parametrize("data", [MOONS, IRIS], ids=["two", "three"])
@pytest.mark.parametrize("solver", [ALS(1e-2, 10), Gibbs(10, 1)], ids=["als", "gibbs"])
def test_the_methods_agree_with_each_other(decomposition, data, solver, backend):
    X, y = data
    model = classifier(decomposition, solver=solver, backend=backend.name).fit(X, y)
    chances, scores = model.predict_proba(X), model.decision_function(X)
    wide, narrow = (model.decision_interval(X, level) for level in (0.95, 0.5))
    assert_allclose(chances.sum(1), 1)
    assert_allclose(ndtr(scores), chances[:, 1] if scores.ndim == 1 else chances, atol=1e-12)
    assert_array_equal(model.predict(X), chances.argmax(1))
    nested = np.stack([wide[..., 0], narrow[..., 0], scores, narrow[..., 1], wide[..., 1]])
    assert (np.diff(nested, axis=0) > 0).all()
    assert (model.is_confident(X, 0.5) >= model.is_confident(X, 0.95)).all()
    assert model.score(X, y) > 0.85


@pytest.mark.parametrize("latent", [False, True])
def test_a_row_of_two_classes_is_doubted_if_its_interval_holds_zero(latent):
    X, y = MOONS
    model = classifier().fit(X, y)
    lower, upper = model.decision_interval(X, latent=latent).T
    confident = model.is_confident(X)
    assert_array_equal(confident, (lower > 0) | (upper < 0))
    assert 0.5 < confident.mean() < 1
    assert metrics.classification_cicp(y, model.predict(X), confident) > model.score(X, y)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "yes"]),
        np.array([False, True]),
        np.array([-7.0, 3.0]),
        np.array(["0", "NA"], dtype=object),
        pd.Categorical(["a", "b"]),
        pd.array(["a", "b"], dtype="string"),
        pd.array([False, True], dtype="boolean"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_of_any_type_give_the_same_model(labels):
    X, y = MOONS
    expected = classifier().fit(X, y).predict(X)
    assert classifier().fit(X, labels[y]).predict(X).tolist() == list(labels[expected])


def test_the_gaussian_likelihood_is_least_squares_on_plus_and_minus_one():
    X, y = MOONS  # balanced, so that a regressor's scaling leaves ±1 as they are
    parts = {"solver": ALS(1e-4, 5), "likelihood": "gaussian", "random_state": 0}
    classes = TensorClassifier(CP(3), Power(4), **parts).fit(X, y)
    numbers = TensorRegressor(CP(3), Power(4), **parts).fit(X, 2 * y - 1)
    assert_allclose(
        classes.decision_interval(X, latent=True),
        numbers.predict_interval(X, noise=False),
        atol=1e-6,
    )


@pytest.mark.slow
@pytest.mark.parametrize("solver", [ALS(), Gibbs(60, 2)], ids=["als", "gibbs"])
def test_separable_classes_get_sharp_probabilities(solver):
    (X, y), test = IRIS, np.arange(150) % 3 == 0
    models = (classifier(solver=solver).set_params(random_state=seed) for seed in range(8))
    chances = (model.fit(X[~test], y[~test]).predict_proba(X[test]) for model in models)
    assert np.mean([log_loss(y[test], each) for each in chances]) < 0.2


def test_without_uncertainty_there_are_probabilities_but_no_intervals():
    X, y = MOONS
    model = classifier(uncertainty=None).fit(X, y)
    assert_array_equal(model.predict(X), classifier().fit(X, y).predict(X))
    assert log_loss(y, model.predict_proba(X)) < 0.3
    with pytest.raises(ValueError, match="uncertainty=None"):
        model.is_confident(X)


def test_far_from_the_data_the_default_doubts():
    model = classifier(solver=Gibbs(30, 1)).fit(*MOONS)
    assert not model.is_confident([[50.0, 50.0]])[0]
    assert_allclose(model.predict_proba([[50.0, 50.0]]), 0.5, atol=0.1)


@pytest.mark.parametrize("data", [MOONS, IRIS], ids=["two", "three"])
def test_a_tensor_in_gives_tensors_out(data):
    torch = pytest.importorskip("torch")
    X, y = map(torch.as_tensor, data)
    model, reference = classifier(backend="torch").fit(X, y), classifier().fit(*data)
    for name in ("predict", "predict_proba", "decision_interval", "is_confident"):
        assert_allclose(getattr(model, name)(X).numpy(), getattr(reference, name)(data[0]), 1e-6)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 300, "1 class,"),
        (["a", None, "b"] * 100, "every row needs a class"),
        (np.arange(300) % 150, "150 classes"),
        (np.linspace(0, 1, 300), "continuous"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(MOONS[0], y)


@pytest.mark.parametrize(("dtype", "kind"), [("boolean", "b"), ("Int64", "i"), (object, "b")])
def test_labels_keep_their_type_through_pandas_own_dtypes(dtype, kind):
    X = np.linspace(-1, 1, 20)[:, None]
    y = pd.Series(X[:, 0] > 0).astype(dtype)
    labels = TensorClassifier(solver=ALS(sweeps=5, tol=0)).fit(X, y).predict([[-1], [1]])
    assert (labels.dtype.kind, labels.tolist()) == (kind, [0, 1])
