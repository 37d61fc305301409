"""A classifier's report."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tnframe.backend import get_backend
from tnframe.cli.answers import has_uncertainty
from tnframe.cli.report.means import Means, Measure, column_of
from tnframe.cli.report.ranking import ranking
from tnframe.tables.spellings import labels

_MAX_MATRIX_CLASSES = 12
_LISTED_CONFUSIONS = 5


class ClassReport:
    """Error, log loss, prediction sets and the confusion matrix, after the rarer of two classes."""

    def __init__(self, model: Any, level: float) -> None:
        self._model, self._level, self._means = model, level, Means()
        self._confusion = pd.DataFrame(columns=labels(model.classes_), dtype=float)
        self._ranked: list[np.ndarray] = []  # ranking compares every row with every other

    def add(self, batch: dict[str, Any]) -> None:
        """Take in some rows."""
        model, truth = self._model, batch["y"].to_numpy()
        weight = column_of(batch, "sample_weight", 1)
        classes = model._forecast(batch["X"]).target.on(get_backend("numpy"))
        probabilities, sets = classes.probabilities(), classes.smallest_set(self._level)
        predicted = np.eye(len(model.classes_), dtype=bool)[probabilities.argmax(1)]
        # A class too rare to be among the fitted rows has no probability at all.
        own = truth[:, None] == model.classes_
        right, log_loss = (
            (own & predicted).any(1),
            -np.log((probabilities * own).sum(1).clip(1e-15)),
        )
        self._means.add(weight, wrong=~right, log_loss=log_loss)
        self._means.add(weight, in_set=(own & sets).any(1), set_size=sets.sum(1))
        if len(model.classes_) == 2:
            self._ranked.append(np.c_[probabilities, own, weight])
        if has_uncertainty(model):
            confident = classes.is_confident(self._level)
            self._means.add(
                weight, uncertain=~confident, covered=np.where(confident, right, np.nan)
            )
        cells = pd.DataFrame(predicted * weight[:, None], columns=self._confusion.columns)
        counts = cells.groupby(truth).sum()
        self._confusion = self._confusion.add(counts.set_axis(labels(counts.index)), fill_value=0)

    def measures(self) -> Iterator[Measure]:
        """In the order in which they are shown."""
        means, level, totals = self._means, f"{100 * self._level:g}%", self._confusion.sum(axis=1)
        always = f"always the commonest class: {1 - totals.max() / totals.sum():.1%}"
        if self._ranked:
            rows, rarer = np.vstack(self._ranked), self.rarer
            yield from ranking(
                labels(self._model.classes_)[rarer], *rows[:, [rarer, 2 + rarer, 4]].T
            )
        yield "Error rate", f"{means['wrong']:.1%} ({always})"
        yield "Log loss", f"{means['log_loss']:.4g}"
        if "uncertain" in means:
            yield f"Uncertain at {level}", f"{means['uncertain']:.1%}"
            share = "none" if np.isnan(means["covered"]) else f"{means['covered']:.1%}"
            yield "Accuracy on confident rows", f"{share}"
        size = f"{means['set_size']:.2f} classes on average"
        yield f"Prediction sets at {level}", f"{means['in_set']:.1%} hold the true class ({size})"
        yield from self._confusions()

    @property
    def rarer(self) -> int:
        """The position of the rarer of two classes, or of the second if they are even."""
        totals = self._confusion.sum(axis=1).reindex(self._confusion.columns, fill_value=0)
        return int(totals.iloc[1] <= totals.iloc[0])

    def _confusions(self) -> Iterator[Measure]:
        known = self._confusion.columns
        names = [*known, *self._confusion.index.difference(known)]
        matrix = self._confusion.reindex(names, fill_value=0)
        if len(known) <= _MAX_MATRIX_CLASSES:
            title = "Confusion matrix (a row for each true class, a column for each predicted one)"
            yield title, matrix.map(_count)
            return
        wrong = matrix.mask(np.eye(len(names), len(known), dtype=bool), 0).stack()
        for (true, taken), count in wrong[wrong > 0].nlargest(_LISTED_CONFUSIONS).items():
            yield f"Class {true} taken for {taken}", f"{_count(count)}"


def _count(weight: float) -> str:
    return f"{weight:,.0f}" if weight % 1 == 0 or weight >= 1000 else f"{weight:.3g}"
