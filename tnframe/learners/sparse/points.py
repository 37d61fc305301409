"""A chain's rows on the axes that have a basis: the points that they count at, and the priors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from tnframe.learners.sparse.maps import MapBasis

POWERS = np.array([0.0, 2.0, 4.0, 8.0])
"""A coefficient's prior variance falls as one of these powers of its function's roughness."""
_MAX_POINTS = 1024
_PIECE_ROWS = 2**16
# In the column's ranges, from its least value. Where a factor must keep its sign, it does so here.
_FAR = np.geomspace(2, 1e4, 32)
_GUARDED = np.r_[-_FAR, np.linspace(-2, 3, 640), 1 + _FAR, np.nan]


class Bases(NamedTuple):
    """`numbers` (axes,) has each axis's place in the other arrays, or −1 if it has bins.

    Those are `sizes`, the `features` (bases, size, points), and the coefficients' prior `stds`
    (bases, powers, size) at an amplitude of 1. They are filled up with zeros.
    """

    numbers: np.ndarray
    sizes: np.ndarray
    features: np.ndarray
    stds: np.ndarray


def points_of(basis: MapBasis, x: np.ndarray, guarded: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's point, and the points' (size, points) features.

    Beyond 1,024 distinct values, a point is the mean of those whose features are nearest to one
    value's. So a map that repeats is resolved within its period, however many periods there are.
    """
    values, codes = np.unique(x, return_inverse=True)
    known = values[~np.isnan(values)]
    if len(values) <= _MAX_POINTS:
        features = basis.features(values)
    else:
        tree = KDTree(basis.features(np.r_[_spread(known), np.nan]).T)
        nearest, sums = [], np.zeros((tree.m, tree.n))
        for own in map(basis.features, _pieces(values)):
            nearest.append(tree.query(own.T)[1])
            sums += [np.bincount(nearest[-1], each, tree.n) for each in own]
        # The first function is 1, so its sum is a count.
        used = sums[0] > 0
        codes = (np.cumsum(used) - 1)[np.concatenate(nearest)][codes]
        features = sums[:, used] / sums[0, used]
    if guarded and len(known):
        features = np.c_[features, basis.features(known[0] + np.ptp(known) * _GUARDED)]
    return codes, features


def prior_stds(basis: MapBasis, codes: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(powers, size), such that a factor's variance over the rows is 1, as with bins."""
    shares, own = np.bincount(codes, minlength=features.shape[1]) / len(codes), features[2:]
    variances = (own - (own @ shares)[:, None]) ** 2 @ shares
    spectra = basis.roughness.clip(1) ** -POWERS[:, None]
    totals = spectra @ variances
    scaled = spectra / np.where(totals > 1e-12, totals, 1)[:, None]
    return np.c_[np.ones((len(POWERS), 2)), scaled] ** 0.5


def _spread(values: np.ndarray) -> np.ndarray:
    """Some sorted values, about even in rank and position. A jitter keeps them off any period."""
    blend = (values - values[0]) / np.ptp(values) + np.linspace(0, 1, len(values))
    places = np.arange(_MAX_POINTS - 1) + np.random.default_rng(0).random(_MAX_POINTS - 1)
    return np.unique(values[np.searchsorted(blend, 2 * places / len(places))])


def _pieces(values: np.ndarray) -> Iterator[np.ndarray]:
    return (values[at : at + _PIECE_ROWS] for at in range(0, len(values), _PIECE_ROWS))
