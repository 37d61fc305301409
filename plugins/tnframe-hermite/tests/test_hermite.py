import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.special import factorial
from tnframe_hermite import Hermite

from tnframe import available
from tnframe.features import Column
from tnframe.testing import FeatureMapContract
from tnframe.testing.problems import SMALL_TABLE


class TestHermite(FeatureMapContract):
    part = Hermite(size=6)


def test_is_registered():
    assert available("features")["hermite"] is Hermite


def test_equals_numpys_polynomials_of_the_standardised_column():
    x = np.random.default_rng(0).uniform(10, 50, 100)
    (mode,) = Hermite(size=12).fit(Column.of(x), SMALL_TABLE).modes()
    expected = hermevander((x - x.mean()) / x.std(), 11) / np.sqrt(factorial(np.arange(12)))
    np.testing.assert_allclose(mode.basis(x).T, expected, atol=1e-12)


def test_products_keep_their_digits_at_the_largest_size():
    x = np.random.default_rng(0).normal(size=100)
    (mode,) = Hermite(size=32).fit(Column.of(x), SMALL_TABLE).modes()
    z, (i, j) = mode.basis(x), np.triu_indices(32)
    found = mode.products.coefficients(i, j) @ mode.products.span(x)
    np.testing.assert_allclose(found, z[i] * z[j], atol=1e-11)
