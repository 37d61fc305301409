import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import Polynomial, legendre
from numpy.testing import assert_allclose

from tnframe.backend import row_products, to_numpy
from tnframe.features import H1, Column, Cosine, Encoder, Legendre, Power, QuantizedPower
from tnframe.part import TableShape
from tnframe.testing.strategies import seeds

TABLE = TableShape(rows=1000, columns=1, budget=1000)


def features(feature_map, x, backend, train=(0.0, 1.0)):
    modes = feature_map.fit(Column.of(np.array(train)), TABLE).modes()
    return to_numpy(row_products([mode.basis(backend.asarray(x)) for mode in modes]))


@given(st.sampled_from([2, 4, 8, 16]), seeds())
def test_quantized_and_power_features_span_the_same_space(backend, size, seed):
    x = np.random.default_rng(seed).uniform(size=40)
    quantized, power = (features(kind(size), x, backend) for kind in (QuantizedPower, Power))
    assert_allclose(power, x ** np.arange(size)[:, None])
    # Each product of the modes is one power, so sorting by degree matches the two.
    assert_allclose(quantized[np.argsort(-quantized.sum(1))], power)


@given(st.integers(1, 16))
def test_h1_and_legendre_are_orthonormal_by_quadrature(backend, size):
    nodes, weights = legendre.leggauss(size + 1)
    x, weights = (nodes + 1) / 2, weights / 2
    plain, values = (features(kind(size), x, backend) for kind in (Legendre, H1))
    slopes = np.array([Polynomial.fit(x, row, size - 1).deriv()(x) for row in values])
    assert_allclose((plain * weights) @ plain.T, np.eye(size), atol=1e-10)
    gram = (values * weights) @ values.T + (slopes * weights) @ slopes.T
    assert_allclose(gram, np.eye(size), atol=1e-7)


@given(st.integers(1, 70))
def test_unwarped_cosines_are_cosines_of_the_padded_range(backend, size):
    x = np.linspace(3, 7, 21)
    u = 0.1 + 0.8 * (x - 3) / 4
    found = features(Cosine(size, warp=0, padding=0.1), x, backend, train=(3, 4, 7))
    assert_allclose(found, np.cos(np.pi * np.arange(size)[:, None] * u), atol=1e-11)


def test_the_warp_keeps_resolution_beside_a_far_outlier(backend):
    train = np.r_[np.linspace(0, 1, 500), 1e6]
    u = np.arccos(features(Cosine(2), [0.0, 1.0], backend, train)[1]) / np.pi
    assert u[1] - u[0] > 0.25


def test_an_evenly_spread_column_is_not_warped_and_a_skewed_one_smoothly(backend):
    rng, x = np.random.default_rng(0), np.linspace(0.1, 0.9, 81)
    even = rng.uniform(size=300)
    assert_allclose(
        features(Cosine(3), x, backend, even), features(Cosine(3, warp=0), x, backend, even)
    )
    u = np.arccos(features(Cosine(2, warp=1), x, backend, even**3)[1]) / np.pi
    assert_allclose((u - 0.1) / 0.8, x ** (1 / 3), atol=0.1)
    assert (np.diff(u) > 0).all()


def test_cosines_move_on_beyond_the_range_and_never_turn_back(backend):
    first = features(Cosine(2), np.r_[-1e9, np.linspace(-0.3, 1.3, 50), 1e9], backend)[1]
    assert (np.diff(first) < 0).all()


def test_bounds_replace_the_training_range(backend):
    assert_allclose(features(Power(2, bounds=(-2, 6)), [0.0, 6.0], backend)[1], [0.25, 1])


@pytest.mark.parametrize(
    ("feature_map", "cause"),
    [
        (QuantizedPower(6), "power of two"),
        (Power(0), "size"),
        (Power(2.5), "size"),
        (Cosine(1000), "<= 256"),
        (Cosine(warp=2), "warp"),
        (H1(bounds=(1, 1)), "low < high"),
        (H1(bounds="ab"), "two finite numbers"),
    ],
)
def test_a_bad_setting_is_named(feature_map, cause):
    with pytest.raises(ValueError, match=cause):
        feature_map.check_settings()


def test_a_column_with_gaps_gets_its_median_and_a_second_mode(backend):
    X = np.array([[0.0, 0], [1, 1], [4, 2], [np.nan, 3]])
    encoder = Encoder.fit([Power(2), Power(2)], [Column.of(x) for x in X.T], TABLE)
    value, gap, _ = encoder.bases(backend.asarray(X))
    assert encoder.columns == ((0,), (0,), (1,))
    assert_allclose(value[1], [0, 0.25, 1, 0.25])
    assert_allclose(gap, [[1, 1, 1, 1], [0, 0, 0, 1]])
    assert_allclose(
        encoder.extrapolation_distance(backend.asarray([[np.nan, np.nan]])), [[0], [0.5]]
    )
