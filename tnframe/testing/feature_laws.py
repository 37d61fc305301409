"""The laws of a feature map."""

from collections.abc import Iterator

import numpy as np

from tnframe.backend import to_numpy
from tnframe.features import Column, FeatureMap, JointMap, Mode
from tnframe.testing.contract import Contract, law
from tnframe.testing.expect import assert_close, require, torch_backend
from tnframe.testing.problems import SMALL_TABLE


class FeatureMapContract(Contract):
    """Leave `part` without `bounds`: the laws fit it to columns of many ranges."""

    kind = "features"

    def fitted(self) -> Iterator[tuple[FeatureMap, np.ndarray]]:
        """The map fitted to a plain, a skewed, an offset, a two-valued and a constant column."""
        plain = np.random.default_rng(0).uniform(size=40)
        kinds = [plain, np.exp(8 * plain), 1e6 - plain, 1.0 * (plain > 0.3), np.full(40, -3.0)]
        for x in kinds:
            if not isinstance(self.part, JointMap):
                yield self.fresh().fit(Column.of(x), SMALL_TABLE), x
                continue
            for count in range(1, self.part.max_columns + 1):
                together = np.column_stack([x, *(np.roll(plain, k) for k in range(1, count))])
                yield self.fresh().fit(list(map(Column.of, together.T)), SMALL_TABLE), together

    def modes(self) -> Iterator[tuple[Mode, np.ndarray]]:
        """Each mode of each fitted map, with its training values and some beyond them."""
        for feature_map, x in self.fitted():
            for mode in feature_map.modes():
                yield mode, np.r_[x, _beyond(x, 0.2)]

    @law
    def test_shapes_agree(self) -> None:
        """`basis` gives (M, n) floats, `constant` is (M,), and `roughness` is (M,) from 0 up."""
        for mode, x in self.modes():
            found = mode.basis(x).shape, mode.constant.shape, mode.roughness.shape
            require(found == ((mode.size, len(x)), (mode.size,), (mode.size,)), f"found {found}")
            require(mode.basis(x).dtype == np.float64, "the features are not float64")
            require(mode.roughness.min() == 0, f"the roughness is {mode.roughness}")

    @law
    def test_learnable_numbers_move_the_features(self) -> None:
        """`modes` reads each attribute that is `learnable`, whose values to try must rise."""
        feature_map, x = next(self.fitted())
        for name, values in feature_map.learnable().items():
            features = []
            for value in values[0], values[len(values) // 2]:
                setattr(feature_map, name, float(value))
                features.append(np.vstack([mode.basis(x) for mode in feature_map.modes()]))
            require(np.all(np.diff(values) > 0), f"the values of {name} are {values}")
            require(not np.allclose(features[0], features[1]), f"{name} changes no feature")

    @law
    def test_rows_are_independent(self) -> None:
        """A value's features do not depend on the other values in the call."""
        for mode, x in self.modes():
            assert_close(mode.basis(x[:1]), mode.basis(x)[:, :1], "the first row")

    @law
    def test_constant_gives_one(self) -> None:
        """`constant @ basis(x)` is 1 on the training values, to within 0.1."""
        for feature_map, x in self.fitted():
            for mode in feature_map.modes():
                assert_close(mode.constant @ mode.basis(x), np.ones(len(x)), "the constant", 0.1)

    @law
    def test_product_basis_spans_the_products(self) -> None:
        """z[i]·z[j] = `coefficients(i, j) @ span(x)`, for every pair, in the range and out."""
        for mode, x in self.modes():
            if mode.products is not None:
                z, (i, j) = mode.basis(x), np.indices((mode.size, mode.size)).reshape(2, -1)
                found = mode.products.coefficients(i, j) @ mode.products.span(x)
                assert_close(found, z[i] * z[j], "the products")

    @law
    def test_far_values_stay_finite_and_doubted(self) -> None:
        """Far out, features are finite, and they still change or have an extrapolation distance."""
        for feature_map, x in self.fitted():
            near, far = (
                np.vstack([mode.basis(_beyond(x, ranges)) for mode in feature_map.modes()])
                for ranges in (np.pi * 1e6, 1e100)
            )
            require(abs(far).max() < 1e30, "a feature would overflow float32")
            distance = feature_map.extrapolation_distance(_beyond(x, 1e100)).reshape(2, -1)
            flagged = distance.all(1) | (near != far).any(0)
            require(flagged.all(), "a far value has no extrapolation distance")

    @law
    def test_training_values_are_not_extrapolated(self) -> None:
        """`extrapolation_distance` is 0 on the training values."""
        for feature_map, x in self.fitted():
            assert_close(feature_map.extrapolation_distance(x), 0 * x, "the distance")

    @law
    def test_perturbed_inputs_move(self) -> None:
        """`perturb_inputs` gives a positive step, and moves each value of a varying column."""
        for feature_map, x in self.fitted():
            moved, step = feature_map.perturb_inputs(x)
            require(step > 0 and np.isfinite(moved).all(), f"the step is {step}, to {moved}")
            require(np.all((moved != x) | (np.ptp(x, 0) == 0)), "a value stayed where it was")

    @law
    def test_features_are_the_same_on_torch(self) -> None:
        """Given a tensor, `basis` and `span` return a tensor of the same values."""
        xp = torch_backend()
        for mode, x in self.modes():
            for function in (mode.basis, *([mode.products.span] if mode.products else [])):
                found = function(xp.asarray(x))
                require(found.dtype == xp.ones(1).dtype, f"the result is of {found.dtype}")
                assert_close(to_numpy(found), function(x), "on torch")


def _beyond(x: np.ndarray, ranges: float) -> np.ndarray:
    reach = ranges * np.where(np.ptp(x, 0), np.ptp(x, 0), 1.0)
    return np.array([x.min(0) - reach, x.max(0) + reach])
