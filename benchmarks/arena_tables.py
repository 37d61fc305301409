"""Thirteen tables of TabArena (Erickson and others, 2025), and the errors that it publishes."""

from pathlib import Path

import numpy as np
import pandas as pd
from mixed_tables import MixedSplit

PUBLISHED = ("CatBoost", "CatBoost, tuned", "RealMLP, tuned", "AutoGluon, 4 hours", "TabPFN-3")
# The OpenML task, and those methods' errors on its first fold.
TABLES = {
    "airfoil": (363612, 1.4743, 1.1943, 1.0119, 1.1089, 0.86796),
    "healthcare": (363675, 4089.3, 4099.4, 4071.2, 4099.5, 4084.9),
    "protein": (363693, 3.5593, 3.4176, 3.1409, 3.1469, 2.9594),
    "wine": (363708, 0.6114, 0.59515, 0.58408, 0.59207, 0.5814),
    "bank": (363618, 0.22577, 0.22495, 0.22554, 0.22441, 0.22283),
    "churn": (363619, 0.12334, 0.1242, 0.12192, 0.12557, 0.11825),
    "blood": (363621, 0.28921, 0.29219, 0.27018, 0.26096, 0.26439),
    "german": (363626, 0.20726, 0.20863, 0.20748, 0.21513, 0.21872),
    "diabetes": (363629, 0.16647, 0.16078, 0.15408, 0.15455, 0.15736),
    "heloc": (363676, 0.20194, 0.20108, 0.1997, 0.20084, 0.19956),
    "coupon": (363681, 0.15188, 0.14717, 0.1413, 0.14511, 0.14585),
    "marketing": (363684, 0.064543, 0.070195, 0.064954, 0.06028, 0.060747),
    "maternal": (363685, 0.42666, 0.42354, 0.40137, 0.40942, 0.35726),
}


def _from_openml(task: int) -> pd.DataFrame:
    import openml

    own = openml.tasks.get_task(task)
    X, y = own.get_X_and_y(dataset_format="dataframe")
    fold = np.zeros(len(y), int)
    for number in range(3):
        fold[own.get_train_test_split_indices(fold=number, repeat=0)[1]] = number
    return X.assign(y=y, fold=fold)


def arena_split(name: str, folder: Path | None, fold: int = 0) -> MixedSplit:
    """A `folder` has arena/NAME.parquet, with the target `y` and each row's `fold`, 0 to 2."""
    if folder:
        table = pd.read_parquet(folder / "arena" / f"{name}.parquet")
    else:
        table = _from_openml(TABLES[name][0])
    test, y = (table.pop("fold") == fold).to_numpy(), table.pop("y")
    classes = not pd.api.types.is_numeric_dtype(y)
    y = y.to_numpy(str if classes else float)
    return MixedSplit(table[~test], y[~test], table[test], y[test], classes)
