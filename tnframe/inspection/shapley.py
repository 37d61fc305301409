"""Why each row gets its prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import special

from tnframe.backend import to_numpy
from tnframe.calculus.shapley import ShapleyValues
from tnframe.distributions import Transform
from tnframe.functions.domain import InputSpace
from tnframe.functions.output import Output
from tnframe.part import check_level, check_positive
from tnframe.tables.columns import kind_of
from tnframe.tables.inputs import on_host
from tnframe.tables.schema import as_table, columns_of
from tnframe.tables.times import as_times, seconds

# A draw only serves the spread, so it follows fewer paths than the mean does.
_DRAW_PATHS = 2
_YEAR = 365.2425 * 86400


@dataclass(frozen=True, eq=False)
class Attribution:
    """Each row's `values` add up, from its base value, to the mean function at that row.

    Parameters
    ----------
    values, std : arrays of shape (rows, columns)
        The Shapley values of the mean function, and their posterior standard deviations.
    base_values : array of shape (rows,)
        The function's mean over the input distribution.
    feature_names : list of str
    data : array of shape (rows, columns)
        The rows as they were given, in the order of `feature_names`.
    exact : bool
        False if a part of the model had to be sampled.
    scale : str
        What the values are of, such as "log price".
    output : str, optional
        The target or class whose function this is.
    inverse_link : Transform, optional
        From that scale to the target's units.
    """

    values: np.ndarray
    std: np.ndarray
    base_values: np.ndarray
    feature_names: list[str]
    data: np.ndarray
    exact: bool
    scale: str
    output: str | None = None
    inverse_link: Transform | None = None

    def interval(self, level: float = 0.95) -> np.ndarray:
        """(rows, columns, 2): the values, less and plus a normal multiple of `std`."""
        check_level(level)
        reach = special.ndtri((1 + level) / 2) * self.std
        return np.stack([self.values - reach, self.values + reach], -1)

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for shap's plots. It needs the package shap.

        shap colours and places by numbers, so a date counts in years, and a duration in hours.
        """
        from shap import Explanation

        data = np.column_stack([_for_shap(pd.Series(each).infer_objects()) for each in self.data.T])
        return Explanation(self.values, self.base_values, data, feature_names=self.feature_names)


def _for_shap(column: pd.Series) -> np.ndarray:
    kind = infer_dtype(column)
    if kind.startswith("date"):
        return 1970 + seconds(as_times(column)) / _YEAR
    if kind.startswith("timedelta"):
        return seconds(column) / 3600
    return np.asarray(column.map(str, "ignore") if kind == "interval" else column)


def shapley_values(
    model: Any,
    X: Any,
    *,
    draws: int = 40,
    paths: int = 16,
    distribution: Any = None,
    output: Any = 0,
    random_state: Any = 0,
) -> Attribution:
    """Each column's share in each row's function, on the scale of the likelihood's link.

    A column that is left out is averaged over by itself, as in shap's interventional values with
    independent columns. A date's calendar parts count as its one column.

    Parameters
    ----------
    model : fitted estimator
    X : table of shape (n, columns)
    draws : int, default 40
        The functions from the posterior that give `std`. It is 0 for a model without uncertainty.
    paths : int, default 16
        The orders of the columns that are sampled, for any part of the model that is not exact.
    distribution : optional
        The columns', as in `TensorFunction.integrate`. By default those of the training table.
    output : int, class or target's name, default 0
        An integer is a position if there is one, so pass a class such as 1 as "1".
    random_state : int or Generator, default 0
    """
    check_positive(draws=draws, paths=paths)
    chosen, rng, X = Output.of(model, output), np.random.default_rng(random_state), on_host(X)
    domain, mean = chosen.domain, chosen.mean()
    rows, measure = to_numpy(domain.inputs(X)), domain.under(distribution, range(domain.width))
    explained, rough = (ShapleyValues(rows, measure, each, rng) for each in (paths, _DRAW_PATHS))
    centre, squares = np.zeros((2, *rows.shape))
    functions = chosen.draws(draws * chosen.fit.model.has_uncertainty, rng)
    for count, values in enumerate(map(rough, functions), 1):  # Welford's running variance
        squares += (values - centre) ** 2 * (1 - 1 / count)
        centre += (values - centre) / count
    return Attribution(
        explained(mean),
        np.sqrt(squares / max(draws - 1, 1)),
        np.full(len(rows), explained.base(mean)),
        list(map(domain.title, range(domain.width))),
        rows if set(domain.schema.kinds) <= {"number", "empty"} else _as_given(X, rows, domain),
        mean.exact,
        chosen.scale,
        chosen.name,
        chosen.inverse_link,
    )


def _as_given(X: Any, rows: np.ndarray, domain: InputSpace) -> np.ndarray:
    table = as_table(X, "shapley_values")
    by_name = dict(zip(map(str, table.columns), columns_of(table), strict=True))
    columns = [by_name[str(name)] for name in domain.names]
    for at, kind in enumerate(domain.schema.kinds):
        if kind == "time" and kind_of(columns[at]) == "category":  # dates as text
            columns[at] = pd.Series(domain.values(at, rows[:, at]))
    return np.column_stack([each.astype(object).where(each.notna(), np.nan) for each in columns])
