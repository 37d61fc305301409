"""A generated table with the kinds of column that everyday tables have."""

from typing import Any

import numpy as np
import pandas as pd

_DISTRICTS = 25
_HOMES = {"room": 0.55, "flat": 1.0, "house": 1.3}


def make_rentals(rows: int = 2000, random_state: Any = None) -> tuple[pd.DataFrame, pd.Series]:
    """Made-up nightly prices of holiday homes, with categories, dates and missing values.

    The price is a product of effects, with noise in proportion to it. Summer matters more near the
    sea, and the number of photos does not matter at all.

    Returns
    -------
    X : DataFrame of shape (rows, 7)
    y : Series of shape (rows,)
    """
    rng = np.random.default_rng(random_state)
    district = rng.choice(_DISTRICTS, rows, p=rng.dirichlet(np.ones(_DISTRICTS)))
    night = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(3 * 365, size=rows), "D")
    X = pd.DataFrame(
        {
            "district": [f"district {number + 1}" for number in district],
            "home": rng.choice(list(_HOMES), rows),
            "area": rng.lognormal(4, 0.4, rows).round(),
            "km_to_sea": rng.exponential(3, rows).round(1),
            "rating": (5 - rng.gamma(2, 0.25, rows)).clip(1).round(1),
            "photos": rng.poisson(12, rows),
            "night": night,
        }
    )
    summer = np.exp(-(((X.night.dt.day_of_year - 205) / 45) ** 2))
    logs = 0.6 * np.log(X.area) + 0.3 * X.rating + 0.25 * rng.normal(size=_DISTRICTS)[district]
    weekend = X.night.dt.day_of_week.isin([4, 5])
    logs += summer * (0.1 + 0.7 * np.exp(-X.km_to_sea / 2)) + 0.2 * weekend
    price = 2 * X.home.map(_HOMES) * np.exp(logs + 0.12 * rng.normal(size=rows))
    return X.assign(rating=X.rating.mask(rng.random(rows) < 0.15)), price.round().rename("price")
