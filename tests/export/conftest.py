"""Random lookup models over columns of every kind, with hostile names, and rows that probe them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from tnframe import CompressedClassifier, CompressedRegressor
from tnframe.backend import get_backend
from tnframe.export.bands import bands_of
from tnframe.export.links import Link
from tnframe.export.model import LookupModel, Term
from tnframe.models.fit import Fit
from tnframe.tables.marginals import Marginals
from tnframe.tables.table import Reader

HOSTILE = ['"', "'; DROP TABLE rows; --", "a\\", "=1+1", "%s", "?", "s0", "prediction", "/*", "é ü"]
CHARACTERS = st.characters(codec="utf-8", exclude_categories=("Cc", "Cn"))
TEXT = st.sampled_from(HOSTILE) | st.text(CHARACTERS, min_size=1, max_size=6)


def frame(names, levels, rng, count, zone):
    seconds = rng.integers(-3e8, 2e9, count)
    columns = [
        np.round(rng.normal(size=count), 1),
        rng.choice(np.array(levels, object), count),
        pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone),
        rng.random(count) < 0.5,
        pd.Categorical(rng.integers(1, 4, count)),
        pd.to_timedelta(rng.integers(0, 9000, count), unit="s"),
    ]
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


@st.composite
def _cases(draw):
    names = draw(st.lists(TEXT, min_size=6, max_size=6, unique_by=str.casefold))
    *levels, unseen = draw(st.lists(TEXT.map("<{}>".format), min_size=4, max_size=4, unique=True))
    rng, zone = (
        np.random.default_rng(draw(st.integers(0, 999))),
        draw(st.sampled_from([None, "Europe/Berlin"])),
    )
    link, outputs = draw(
        st.sampled_from([("identity", 2), ("log", 1), ("logit", 1), ("softmax", 3)])
    )
    X, classes = frame(names, levels, rng, 40, zone), link in ("logit", "softmax")
    X.iloc[0, 0] = 1e20  # a fill value
    labels = draw(st.lists(TEXT, min_size=3, max_size=3, unique_by=str.casefold))[: max(outputs, 2)]
    y = np.resize(np.array(labels, object), 40) if classes else rng.random((40, outputs)).squeeze()
    table = Reader("", "class" if classes else "number").read(X, y)
    axes = [a for at, c in enumerate(table.columns) for a in bands_of(table.schema, at, c, False)]
    chosen = [[a] for a in range(len(axes))] + [
        rng.choice(len(axes), 3, replace=False) for _ in range(4)
    ]
    terms = [
        Term(number % outputs, {a: rng.integers(-3, 4, axes[a].size) / 7 for a in own})
        for number, own in enumerate(chosen)
    ]
    bounds = () if classes else ((0.05,) * outputs, (np.inf, 1.0)[:outputs])
    model = LookupModel.of(axes, terms, rng.normal(size=outputs), Link(link, *bounds))
    small = CompressedClassifier() if classes else CompressedRegressor()
    marginals, facts = Marginals.of(table.columns, 40), {"exposure": None} if link == "log" else {}
    fit = Fit(table.schema, table.targets, model, get_backend(), 0, 0, marginals, None, table.valid)
    small.fit_ = replace(fit, fact_names=facts)
    new = pd.concat([X, frame(names, [*levels, unseen], rng, 60, zone)], ignore_index=True)
    leap = pd.to_datetime(["2000-02-29", "2024-12-31", "2024-03-31", "1999-03-01"], utc=True)
    new.iloc[40:44, 2] = (leap + pd.Timedelta("23h")).tz_convert(zone)
    new = new.astype({names[3]: "boolean"}).mask(rng.random(new.shape) < 0.1)
    exposure = rng.uniform(0.5, 2, len(new)) if facts else None
    expected = small.predict_proba(new) if classes else small.predict(new, exposure=exposure)
    return SimpleNamespace(
        small=small, X=new, exposure=exposure, expected=expected, classes=classes
    )


@pytest.fixture(scope="session")
def cases():
    return _cases()
