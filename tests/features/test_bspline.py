import numpy as np
import pytest
from scipy import interpolate

from tnframe.features import BSpline, Column
from tnframe.testing.problems import SMALL_TABLE


@pytest.mark.parametrize("size", [4, 5, 17])
def test_equals_scipys_splines_and_holds_the_edges(size):
    x = np.linspace(-2, 6, 41)
    (mode,) = BSpline(size).fit(Column.of(x), SMALL_TABLE).modes()
    knots = -2 + 8 * np.arange(-3, size + 1) / (size - 3)
    expected = interpolate.BSpline.design_matrix(x, knots, 3).toarray()
    np.testing.assert_allclose(mode.basis(x).T, expected, atol=1e-14)
    np.testing.assert_allclose(mode.basis(np.array([-9.0, 99])).T, expected[[0, -1]], atol=1e-14)
