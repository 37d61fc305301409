"""Categories as text, and when two spellings are certainly the same category."""

import re
import unicodedata
import warnings
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

MISSING_MARKS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null")
_NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_WHOLE = re.compile(r"-?[0-9]+(\.0+)?")
_BOOLEANS = {"false": 0, "true": 1}
_CURRENCY = (
    "[a-z]{0,3}[$¢-¥฿₠-₿]|aed|ars|aud|bdt|bgn|brl|cad|chf|clp|cny|cop|czk|dkk|egp|eur|gbp|hkd|huf"
    "|idr|ils|inr|isk|jpy|kes|krw|mxn|myr|ngn|nok|nzd|pen|php|pkr|pln|qar|rmb|ron|rub|sar|sek|sgd"
    "|thb|try|twd|uah|usd|vnd|zar|euro|s?fr|kr|kč|rp|rs|zł"
)
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|nov(ember)?|dec(ember)?"
)
# Such as "EUR 10", "R$10", "10 €", "Aug-24", "5 Aug", "Q3 24" and "17/08/2024".
AMOUNT_OR_DATE = re.compile(
    rf"^\W*({_CURRENCY})\W*\d|\d\s*({_CURRENCY})\W*$|\b({_MONTH})\W*\d|\d\W*({_MONTH})\b"
    r"|^q[1-4]\W+\d\d|^(19|20)\d\d[-/年]\d|^\d\d?[-/]\d\d?[-/]\d\d|^\d\d?/(19|20)\d\d$"
    rf"|^\d\d?({_MONTH})\d\d",
    re.IGNORECASE,
)


class UnseenCategoryWarning(UserWarning):
    """A column has categories that training did not have."""


def labels(values: Any) -> list[str]:
    """Categories as text, in which 2 and 2.0 are the same."""
    return [
        str(int(v) if isinstance(v, float | np.floating) and v.is_integer() else v) for v in values
    ]


def matched(values: Any, levels: Collection[str]) -> list[str]:
    """The values' labels, in the spelling of the level that each certainly is, if there is one.

    So 1, "1.0" and True match "01", but the text "1.10" does not match "1.1": it may be a version.
    Where two levels differ only in spelling, spelling matters, and nothing else matches.
    """
    own = labels(values)
    if all(label in levels for label in own):
        return own
    by_value = {_value(level, _NUMERAL): level for level in levels}
    if len(by_value) < len(levels):
        return own
    return [
        label
        if label in levels
        else by_value.get(_value(label, _WHOLE if isinstance(value, str) else _NUMERAL), label)
        for value, label in zip(values, own, strict=True)
    ]


def warn_of_unseen(column: object, unseen: Collection[str]) -> None:
    """Name the column, and its first few unseen categories."""
    message = f"Column {column!r} has categories not seen in training: {listing(sorted(unseen))}."
    warnings.warn(message, UnseenCategoryWarning, stacklevel=2)


def listing(values: Any, most: int = 12) -> str:
    """The first few values, quoted, so that stray spaces and separators show."""
    texts = [repr(value) for value in values]
    return ", ".join(texts[:most])[:400] + f" and {len(texts) - most:,} more" * (len(texts) > most)


def _value(label: str, numeral: re.Pattern[str]) -> object:
    text = unicodedata.normalize("NFC", label).strip().removesuffix(" 00:00:00")
    return Decimal(text) if numeral.fullmatch(text) else _BOOLEANS.get(text.lower(), text)


def readable(value: Any) -> str:
    """A cell for people: a number to about four digits, and a time at midnight as its date."""
    if pd.isna(value):
        return "missing"
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1000 <= abs(float(value)) < 1e12 else f"{value:.4g}"
    if isinstance(value, pd.Timestamp):
        return value.strftime("%Y-%m-%d" if value == value.normalize() else "%Y-%m-%d %H:%M")
    if isinstance(value, pd.Timedelta):
        return str(value.round("s") if abs(value).total_seconds() > 60 else value)
    return str(value)
