"""Estimators whose model is a few sums of products of lookup tables, and the way to them."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from tnframe.backend import to_numpy
from tnframe.backend.threads import single_threaded, thread_count
from tnframe.estimators.base import TensorEstimator
from tnframe.estimators.classification import Classification
from tnframe.estimators.regression import Regression
from tnframe.export.compress import compressed
from tnframe.export.model import LookupModel
from tnframe.export.names import Names
from tnframe.export.tables import to_tables
from tnframe.fitting.diagnose import warn
from tnframe.models.fit import fit_of
from tnframe.part import check_positive
from tnframe.storage import saved_as
from tnframe.tables.inputs import on_host


class Compressible(TensorEstimator):
    """An estimator that can hand its predictions to lookup tables."""

    def compress(self, X: Any, tol: float = 0.02, order: int = 4, *, exposure: Any = None) -> Any:
        """A small, fast model of the predictions, for SQL, ONNX and tables. It has no intervals.

        Parameters
        ----------
        X : table of shape (n, columns)
            Rows like those to be predicted, such as the training rows. The small model is close to
            this one around them, and has the same total over them.
        tol : float, default 0.02
            The share by which the RMSE or the log loss may rise. It warns if it cannot meet that.
            Where the model is hardly better than a constant, it aims lower in proportion.
        order : int, default 4
            The most columns in one term. With 1 it is a plain tariff, without interactions.
        exposure : float or array of shape (n,), optional
            That of these rows, for a model that was fitted with one.

        Returns
        -------
        CompressedRegressor or CompressedClassifier
        """
        if not (isinstance(tol, Real) and 0 < tol < np.inf):
            raise ValueError(f"tol must be a positive number, such as 0.02; got {tol!r}.")
        check_positive(order=order)
        fit, rows = fit_of(self), to_numpy(self._at(on_host(X), exposure)[1])
        fit.require_facts(exposure=exposure)
        classes, ranks = fit.targets.classes, fit.targets.ranks
        given = getattr(self, "monotone", None) or {}
        directions = {fit.schema.position(name): sign for name, sign in given.items() if sign}
        if directions and classes is not None and len(classes) > 2:
            raise ValueError("Lookup tables cannot keep more than two grades monotone.")
        if ranks is not None and ranks.tolist() == [1, 0]:  # the score favours the second label
            directions = {column: -sign for column, sign in directions.items()}
        small = CompressedRegressor() if classes is None else CompressedClassifier()
        with single_threaded(fit.backend):
            small.fit_ = compressed(fit, rows, directions, tol, order, thread_count(self.n_jobs))
        if small.error_ > tol:
            message = f"The compressed model's error is {small.error_:.1%}, above tol={tol:g}."
            advice = "A higher order may lower it." if order < 4 else "Tables get no closer."
            warn(f"{message} {advice}", ConvergenceWarning)
        return small


class _Compressed(TensorEstimator):
    uncertainty = None

    def __init__(self) -> None:
        """It has no settings."""

    def fit(self, *data: Any, **facts: Any) -> Self:
        """Refuse: only `compress` makes such a model."""
        raise ValueError("A compressed model cannot be fitted. Fit the full one, and compress it.")

    @property
    def error_(self) -> float:
        """The share by which its RMSE or log loss is expected to exceed the full model's."""
        return self._model.error

    def to_sql(
        self, table: str | Sequence[str], dialect: str = "sqlite", keep: Sequence[str] = ()
    ) -> str:
        """A SELECT that gives each row's prediction, and for classes their probabilities.

        Parameters
        ----------
        table : str, or (schema, table)
            It has the model's columns, and any exposure, under their names.
        dialect : {"sqlite", "duckdb", "postgres"}, default "sqlite"
        keep : list of str, optional
            Columns to select too, such as a key.
        """
        from tnframe.export.sql import Query

        keep = [keep] if isinstance(keep, str) else keep
        return Query(self._model, Names.of(self.fit_), dialect).text(table, keep)

    def to_onnx(self) -> Any:
        """A graph of standard operators. It needs the ``onnx`` extra.

        Returns
        -------
        onnx.ModelProto
            With an input of shape (n,) for each column, as `onnx_inputs` makes them. It gives
            "prediction" and, for classes, "probabilities".
        """
        from tnframe.export.onnx import to_onnx

        return to_onnx(self._model, Names.of(self.fit_))

    def onnx_inputs(self, X: Any, exposure: Any = 1.0) -> dict[str, np.ndarray]:
        """Rows as the ONNX graph takes them.

        Numbers are float64, with NaN if missing, and times and durations are seconds. Categories
        are text, and empty if missing.
        """
        names, numbers = Names.of(self.fit_), to_numpy(self._at(X)[1])
        inputs = dict(zip(names.columns, np.array(numbers.T, order="C"), strict=True))
        for name, kind, levels in zip(names.columns, names.kinds, names.levels, strict=True):
            if kind == "category":
                unseen = max(levels, key=len) + " (unseen)"
                codes = np.floor(np.nan_to_num(inputs[name], nan=-2)).astype(int)
                inputs[name] = np.array([*levels, "", unseen], object)[codes]
        if names.exposure:
            inputs.setdefault(names.exposure, np.asarray(exposure, float) + np.zeros(len(numbers)))
        return inputs

    def to_tables(self) -> dict[str, pd.DataFrame]:
        """The model as tables to read, or to look values up in.

        Returns
        -------
        dict of pandas.DataFrame
            "base" has the base rate and the rule. Each column has its bands, each with its "level"
            or the value that it goes "from", and its "relativity" or "effect". So has each factor
            of an interaction.
        """
        return to_tables(self._model, Names.of(self.fit_))

    @property
    def _model(self) -> LookupModel:
        return cast(LookupModel, fit_of(self).model)


@saved_as("compressed_regressor")
class CompressedRegressor(_Compressed, Regression):
    """What a regressor's `compress` returns: sums of products of lookup tables.

    It predicts, and is saved, plotted and explained as any regressor without intervals.

    Attributes
    ----------
    error_ : float
        The share by which its RMSE is expected to exceed the full model's.

    References
    ----------
    Buciluă, Caruana and Niculescu-Mizil (2006). Model compression.

    Examples
    --------
    >>> from tnframe import SparseTensorRegressor
    >>> from tnframe.datasets import make_rentals
    >>> X, y = make_rentals(300, random_state=0)
    >>> small = SparseTensorRegressor(sweeps=20, random_state=0).fit(X, y).compress(X, tol=0.1)
    >>> small.error_ < 0.1
    True
    """


@saved_as("compressed_classifier")
class CompressedClassifier(_Compressed, Classification):
    """What a classifier's `compress` returns: log odds that are sums of products of lookup tables.

    Attributes
    ----------
    error_ : float
        The share by which its log loss is expected to exceed the full model's.

    References
    ----------
    Buciluă, Caruana and Niculescu-Mizil (2006). Model compression.

    Examples
    --------
    >>> from tnframe import SparseTensorClassifier
    >>> from tnframe.datasets import make_rentals
    >>> X, y = make_rentals(300, random_state=0)
    >>> model = SparseTensorClassifier(sweeps=20, random_state=0).fit(X, y > y.median())
    >>> model.compress(X, tol=0.1).to_sql("rentals").startswith("SELECT")
    True
    """
