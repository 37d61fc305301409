import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from tnframe.datasets.kernel_learning import make_friedman, make_grid, make_high_dim_sin

MAKERS = [make_high_dim_sin, make_friedman, make_grid]


@pytest.mark.parametrize(
    ("make", "shape"), list(zip(MAKERS, [(100_000, 30), (100_000, 5), (65_536, 2)], strict=True))
)
def test_defaults_have_the_published_shapes_and_fill_the_unit_cube(make, shape):
    data = make(random_state=0)
    assert data.X.shape == shape
    np.testing.assert_allclose([data.X.min(), data.X.mean(), data.X.max()], [0, 0.5, 1], atol=2e-3)
    np.testing.assert_array_equal(data.function(data.X), data.f)
    assert np.std(data.y - data.f) == pytest.approx(data.noise_std, rel=0.02)


def test_the_functions_have_their_known_values():
    X, y = make_friedman1(20, 5, random_state=0)
    np.testing.assert_allclose(make_friedman(1).function(X), y)
    assert make_high_dim_sin(1).function(np.full((1, 30), 1 / 6)) == pytest.approx(15)
    assert make_grid(2).function([[1 / 4, 1 / 24]]) == pytest.approx(1.5)


def test_the_grid_has_every_pair_of_ticks_once():
    assert make_grid(3).X.tolist() == [[a, b] for a in (0, 0.5, 1) for b in (0, 0.5, 1)]


@pytest.mark.parametrize("make", MAKERS)
def test_a_seed_fixes_the_data(make):
    first, again, other = (make(9, noise_std=1, random_state=seed).y for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


@pytest.mark.parametrize("make", MAKERS)
def test_bad_arguments_are_named(make):
    with pytest.raises(ValueError, match="positive integer"):
        make(0)
    with pytest.raises(ValueError, match="noise_std"):
        make(5, noise_std=-1)
