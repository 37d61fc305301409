"""The covariance of cores that have far more coefficients than the table has rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.engine import Problem, Response
from tnframe.records import record
from tnframe.solvers import CorePrior
from tnframe.solvers.dual import WhitenedDesign, rows_covariance


@record("dual_root")
@dataclass(frozen=True, eq=False)
class DualRoot:
    """Stands for a root of A⁻¹ = L(I − BᵀG⁻¹B)Lᵀ, in the terms of `tnframe.solvers.dual`.

    `designs` has one entry for each core, and `whitening` is an N × N matrix H with HᵀH = G⁻¹.
    The root is multiplied by `scale`.
    """

    designs: tuple[WhitenedDesign, ...]
    whitening: Array
    scale: float = 1.0

    @classmethod
    def of(
        cls, problem: Problem, response: Response, priors: Sequence[tuple[int, CorePrior]]
    ) -> Self:
        """For the cores of the response's network at these indices, under these priors."""
        network = response.state.network
        designs = [
            WhitenedDesign.of(problem.core_rows(network, index, response), prior)
            for index, prior in priors
        ]
        identity = problem.backend.eye(designs[0].basis.shape[1])
        return cls(tuple(designs), rows_covariance(designs).whiten(identity))

    def degrees_of_freedom(self) -> float:
        """tr(A⁻¹·JᵀWJ), which is N − tr(G⁻¹)."""
        return len(self.whitening) - float((self.whitening**2).sum())

    def sandwich(self) -> Array:
        """A root of A⁻¹·JᵀWJ·A⁻¹ with one column for each row: L·Bᵀ·G⁻¹."""
        inverse = self.whitening.T @ self.whitening
        parts = [design.times_root(design.matrix() @ inverse) for design in self.designs]
        return backend_of(inverse).concatenate(parts)

    def __mul__(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor)

    def __call__(self, derivatives: Sequence[Array]) -> Array:
        """For each core's (M·K, n) derivatives g, rows whose squares add up to g·A⁻¹·gᵀ.

        With a = G⁻¹B·Lᵀg they are Lᵀg − Bᵀa and a, so no variance is a difference.
        """
        pairs = zip(self.designs, derivatives, strict=True)
        whites = [design.times_root(each, transpose=True) for design, each in pairs]
        matrices = [design.matrix() for design in self.designs]
        seen = sum(matrix.T @ white for matrix, white in zip(matrices, whites, strict=True))
        dual = self.whitening.T @ (self.whitening @ seen)
        left_over = [white - matrix @ dual for matrix, white in zip(matrices, whites, strict=True)]
        return self.scale * backend_of(dual).concatenate([*left_over, dual])

    def draw(self, rng: np.random.Generator) -> Array:
        """The cores' steps, end to end: the transpose of a call, applied to normal scores."""
        xp, matrices = backend_of(self.whitening), [design.matrix() for design in self.designs]
        scores = [xp.asarray(rng.standard_normal(len(matrix))) for matrix in matrices]
        seen = sum(score @ matrix for score, matrix in zip(scores, matrices, strict=True))
        noise = xp.asarray(rng.standard_normal(matrices[0].shape[1]))
        dual = self.whitening.T @ (self.whitening @ (noise - seen))
        each = zip(self.designs, scores, matrices, strict=True)
        return self.scale * xp.concatenate([d.times_root(u + B @ dual) for d, u, B in each])
