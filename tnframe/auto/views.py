"""What a member of a blend sees of the table: some of its columns, perhaps rotated."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from tnframe.backend import Array, backend_of
from tnframe.features import Column
from tnframe.records import record

_SAMPLE_ROWS = 4000
_MAX_SCORE = 4.0  # outliers are clipped to this many deviations while the axes are found
_MIN_VARIANCE_SHARE = 1e-8


@record("view")
@dataclass(frozen=True, eq=False)
class View:
    """The `plain` columns as they are, then (the `mixed` ones − `centers`) @ `matrix`.

    A network is a sum of products along its axes, so a function that is ragged along the table's
    columns can be simple along others. A gap in a mixed column counts as its centre plus its
    entry in `gaps`. That is NaN if training had none, which makes every rotated value unknown.
    """

    plain: tuple[int, ...]
    mixed: tuple[int, ...] = ()
    centers: np.ndarray | None = None
    matrix: np.ndarray | None = None
    gaps: np.ndarray | None = None

    @classmethod
    def rotated(
        cls,
        X: np.ndarray,
        columns: Sequence[Column],
        plain: Sequence[int],
        mixed: Sequence[int],
        axes: str,
        rng: np.random.Generator,
    ) -> Self:
        """Along the mixed columns' principal ("pca") or independent ("ica") components.

        Or along random `axes`, of the columns standardised ("mixed") or "whitened".
        """
        centers = np.array([columns[c].quantile(0.5) for c in mixed])
        spreads = np.array([columns[c].std for c in mixed])
        sample = X[np.sort(rng.permutation(len(X))[:_SAMPLE_ROWS])][:, list(mixed)]
        scores = np.nan_to_num((sample - centers) / spreads).clip(-_MAX_SCORE, _MAX_SCORE)
        variances, vectors = np.linalg.eigh(np.cov(scores.T))
        kept = variances > _MIN_VARIANCE_SHARE * variances[-1]
        if not kept.any():  # the sample has missed every value of columns that are nearly empty
            return cls((*plain, *mixed))
        matrix = vectors[:, kept] / np.sqrt(variances[kept])
        if axes in ("mixed", "whitened"):
            matrix = matrix if axes == "whitened" else np.eye(len(mixed))
            matrix = matrix @ np.linalg.qr(rng.standard_normal((matrix.shape[1],) * 2))[0]
        if axes == "ica":
            white = (scores - scores.mean(0)) @ matrix
            with warnings.catch_warnings():
                # Any rotation will do, so one that has not settled is no fault.
                warnings.simplefilter("ignore", ConvergenceWarning)
                analysis = FastICA(whiten=False, random_state=int(rng.integers(2**32))).fit(white)
            matrix = matrix @ analysis.components_.T
        gaps = np.array([0.0 if columns[c].has_gaps else np.nan for c in mixed])
        return cls(tuple(plain), tuple(mixed), centers, matrix / spreads[:, None], gaps)

    def __call__(self, X: Array) -> Array:
        if not self.mixed:
            return X if self.plain == tuple(range(X.shape[1])) else X[:, list(self.plain)]
        xp = backend_of(X).accurate
        offsets = X[:, list(self.mixed)] - xp.asarray(self.centers)
        rotated = xp.where(offsets == offsets, offsets, xp.asarray(self.gaps)) @ xp.asarray(
            self.matrix
        )
        return xp.concatenate([xp.asarray(X[:, list(self.plain)]), rotated], axis=1)
