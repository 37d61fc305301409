import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tnframe.datasets.thesis import make_cp, make_curves, make_tyre


@pytest.mark.parametrize(("make", "columns"), [(make_tyre, 1), (make_cp, 3), (make_curves, 8)])
def test_a_problem_is_its_function_plus_noise_of_the_asked_strength(make, columns):
    data = pickle.loads(pickle.dumps(make(3000, snr=6, random_state=0)))
    assert data.X.shape == (3000, columns)
    assert_allclose(data.function(data.X[:5].tolist()), data.f[:5])
    assert data.f.std() == pytest.approx(1)
    assert np.std(data.y - data.f) == pytest.approx(data.noise_std, rel=0.05)
    assert 10 * np.log10(1 / data.noise_std**2) == pytest.approx(6)
    assert_array_equal(make(3000, snr=6, random_state=0).y, data.y)
    with pytest.raises(ValueError, match="at least 2"):
        make(1)


def test_the_random_network_has_its_rank_and_degree():
    grid = np.linspace(0, 1, 8)
    X = np.stack(np.meshgrid(grid, grid), -1).reshape(-1, 2)
    for size, rank in ((4, 2), (3, 9)):
        values = make_cp(10, 2, size=size, rank=rank, random_state=0).function(X).reshape(8, 8)
        assert np.linalg.matrix_rank(values) == min(size, rank)
