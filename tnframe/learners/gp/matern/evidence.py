"""Learning the features and the kernel, by Adam on the marginal likelihood of batches of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special
from scipy.linalg import lapack

from tnframe.backend import to_numpy
from tnframe.learners.gp.kernels import Matern, distances
from tnframe.learners.gp.matern.points import Points
from tnframe.records import record

_SEARCHED, _SEARCHES = 6000, 10  # neighbours are sought among so many rows, for so many steps
_LEAST_NOISE = 5e-5  # of the kernel's variance, which a factorisation in float32 needs
_MOST_MIXED = 256  # more inputs than this are only scaled
_PRIOR_REPEATS = 5  # that show no nugget
FEW_POINTS = 10  # cannot tell a nugget from a rough function, and are left to the function
_NEAR = 1e-4  # the rough kernel has a cusp, and rows this close pull in no direction
_RATE, _DECAYS = 0.08, (0.8, 0.95)


@record("gp_parameters")
@dataclass(frozen=True, eq=False)
class Parameters:
    """The features are ramps·S·(I + T), where S adds each input's ramps by their slopes.

    `values` has the logarithms of a scale for each input and a bend for each ramp, then T, the
    noise's logarithm, and the logits of the kernel's shares. `owners` has each ramp's input. The
    `nugget` is the share of the noise that rows with equal inputs have in common.
    """

    owners: tuple[int, ...]
    values: np.ndarray
    nugget: float = 0.0

    @classmethod
    def start(cls, owners: tuple[int, ...]) -> Self:
        """Every input alike, at distances near 1."""
        count = owners[-1] + 1
        zeros = np.zeros(len(owners) + count**2 * (count <= _MOST_MIXED))
        scales = np.full(count, -np.log(count) / 2 - 0.3)
        return cls(owners, np.r_[scales, zeros, np.log(0.15), 0.0, -0.5, -1.0])

    @classmethod
    def average(cls, each: Sequence[Self]) -> Self:
        """Fits from one start differ little, and their mean has less of each one's overfit."""
        values = np.mean([to_numpy(own.values) for own in each], 0)
        return cls(each[0].owners, values, float(np.mean([own.nugget for own in each])))

    def parts(self, values: np.ndarray | None = None) -> list[np.ndarray]:
        """Views of the scales, the bends, T, the noise and the logits, in these or its `values`."""
        count, values = self.owners[-1] + 1, self.values if values is None else values
        return np.split(values, [count, count + len(self.owners), -4, -3])

    @property
    def slopes(self) -> np.ndarray:
        """Each ramp's."""
        scales, bends, *_ = self.parts()
        return np.exp(scales[list(self.owners)] + bends)

    @property
    def mixing(self) -> np.ndarray:
        """I + T."""
        scales, _, turns, *_ = self.parts()
        return np.eye(len(scales)) + (turns.reshape(len(scales), -1) if len(turns) else 0.0)

    @property
    def matrix(self) -> np.ndarray:
        """S·(I + T)."""
        return self.slopes[:, None] * self.mixing[list(self.owners)]

    @property
    def noise(self) -> float:
        """Its variance in one row, over the kernel's."""
        return _LEAST_NOISE + float(np.exp(self.parts()[3][0]))

    def noise_at(self, weight: np.ndarray) -> np.ndarray:
        """That of the mean target of equal inputs with this weight."""
        return self.noise * (self.nugget + (1 - self.nugget) / weight)

    @property
    def kernel(self) -> Matern:
        """With the learnt shares."""
        return Matern(tuple(special.softmax(self.parts()[4]).tolist()))


def gradient(own: Parameters, points: Points) -> tuple[np.ndarray, float]:
    """Of twice the log evidence of each output, and the kernel's variance, which is at its optimum.

    The points' inputs are the ramps, and their targets are centred.
    """
    B, Y, noises = points.inputs, points.targets, own.noise_at(points.weight)
    firsts, slopes = np.unique(own.owners, return_index=True)[1], own.slopes
    Z, mixing = np.add.reduceat(B * slopes, firsts, 1), own.mixing
    U, (rough, middle, smooth) = Z @ mixing, own.kernel.shares
    D = distances(U, U).astype(np.float32)
    decay = np.exp(-D)
    K = ((smooth / 3 * D + (middle + smooth)) * D + 1) * decay
    K[np.diag_indices(len(K))] = 1 + _LEAST_NOISE + noises
    lower = lapack.spotri(lapack.spotrf(K.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
    precision = lower + lower.T
    precision[np.diag_indices(len(K))] /= 2
    solved = precision @ Y.astype(np.float32)
    variance = float((solved * Y).sum()) / len(Y)
    W = (solved / variance) @ solved.T - precision
    by_noise = W.diagonal() @ noises * (1 - _LEAST_NOISE / own.noise)
    W *= decay
    pull = W * (-rough * (D > _NEAR) / D - (middle + smooth / 3) - smooth / 3 * D)
    by_features = 2 * (pull.sum(1)[:, None] * U - pull @ U.astype(np.float32))
    by_ramp = slopes * ((by_features @ mixing.T)[:, own.owners] * B).sum(0)
    W *= D
    by_share = np.array([0, W.sum(), W.sum() + np.vdot(W, D) / 3])
    by_logit = np.multiply(own.kernel.shares, by_share - by_share @ own.kernel.shares)
    by_turn = (Z.T @ by_features).ravel()[: len(own.parts()[2])]
    return np.r_[np.add.reduceat(by_ramp, firsts), by_ramp, by_turn, by_noise, by_logit], variance


def learn(
    start: Parameters,
    points: Points,
    priors: tuple[float, float, float],
    steps: int,
    size: int,
    rng: np.random.Generator,
    tick: Callable[[], object],
) -> Parameters:
    """From points whose inputs are the ramps, in batches of this `size`.

    `priors` are the precisions of the scales around their mean, of the bends, and of T. Every other
    batch is one row's neighbours, so that short distances count on a long table too.
    """
    B, own = points.inputs, replace(start, values=start.values.copy())
    scatter, repeats = points.scatter.sum(), points.repeats.sum()
    rates, precisions = np.zeros((2, len(own.values)))
    scales, count = own.parts()[0], own.owners[-1] + 1
    bent = np.bincount(own.owners)[list(own.owners)] > 1
    paces: tuple[Any, ...] = 1, 0.7 * bent, 0.6 / count**0.5, 2, 2
    for part, rate in zip(own.parts(rates), paces, strict=True):
        part[:] = _RATE * rate
    for part, precision in zip(own.parts(precisions), priors, strict=False):
        part[:] = precision * min(size / len(B), 1)
    first = second = np.zeros(len(rates))
    for step in range(1, steps + 1):
        tick()
        if step % _SEARCHES == 1:
            searched = rng.choice(len(B), min(_SEARCHED, len(B)), replace=False)
            U = B[searched] @ own.matrix
        batch = rng.choice(len(B), min(size, len(B)), replace=False)
        if step % 2 and len(B) > size:
            reach = ((U - U[rng.integers(len(U))]) ** 2).sum(1)
            batch = searched[np.argpartition(reach, size)[:size]]
        some = points[batch]
        if not np.ptp(some.targets, 0).any():
            continue
        some.targets[:] -= np.average(some.targets, 0, some.weight)
        slope, variance = gradient(own, some)
        unshared = scatter / (variance * own.noise)
        if len(B) > FEW_POINTS:
            shared = (repeats - unshared) / (repeats + _PRIOR_REPEATS)
            own = replace(own, nugget=max(own.nugget + (shared - own.nugget) / 10, 0.0))
        elif scatter:  # the rows at each point tell the noise
            own.parts(slope)[3][0] += unshared - repeats
        slope -= precisions * own.values
        slope[:count] += precisions[0] * scales.mean()
        first = first + (1 - _DECAYS[0]) * (slope - first)
        second = second + (1 - _DECAYS[1]) * (slope**2 - second)
        spread = (second / (1 - _DECAYS[1] ** step)) ** 0.5 + 1e-9
        pace = min(2 * (1 - step / (steps + 1)), 1) / (1 - _DECAYS[0] ** step)
        own.values[:] += pace * rates * first / spread
    return own
