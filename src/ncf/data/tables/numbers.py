"""Ratings and labels."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ncf.config.data import Source
from ncf.data.tables.ids import encode
from ncf.data.tables.table import SAMPLE_ROWS, Column

TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
# A comma before exactly three digits could as well set off thousands, so 1,234 is not read.
DECIMAL_COMMA = r"^([-+]?\d+),(\d{1,2}|\d{4,})$"
MILLIONS = r"\d{1,3}(?:(?:,\d{3}){2,}|(?:\.\d{3}){2,}|(?:[ \xa0]\d{3})+)"  # whose marks cannot be decimal


def needs_values(settings: Source) -> bool:
    return settings.feedback != "implicit" or settings.min_rating is not None


def parse_values(column: Column, settings: Source) -> np.ndarray:
    """A finite float32 for each row, and only 0 or 1 where the feedback is labels."""
    if pa.types.is_floating(column.cells.type) or pa.types.is_integer(column.cells.type):
        numbers = column.cells.to_numpy()
    else:
        coded = encode(column)
        numbers = coded.spread(
            to_numbers(coded.texts.str.lower().map(lambda text: TRUTHS.get(text, text))), np.nan
        )
    with np.errstate(over="ignore"):
        values = numbers.astype(np.float32)
    column.require(np.isfinite(values), "is not a plain number", "Mend it, or remove the row.")
    if settings.feedback == "label":
        column.require(
            (values == 0) | (values == 1),
            "is not a label of 0 or 1",
            "Use a column of labels (data.rating), or set data.feedback=rating.",
        )
    return values


def may_be_thousands(values: np.ndarray) -> bool:
    """Whether the values look like counts such as 950 and 13.883, whose point sets off thousands."""
    first = values[:SAMPLE_ROWS].astype(np.float64)
    thousandths = first * 1000
    three_places = (
        np.allclose(thousandths, thousandths.round(), rtol=1e-7) and (thousandths.round() % 10).any()
    )
    return bool(three_places and first.min() >= 1 and 10 < first.max() < 1000)


def to_numbers(texts: pd.Index) -> np.ndarray:
    """Float64, and NaN for a text that is not a number."""
    texts = texts.astype("str")
    texts = texts.where(~texts.str.fullmatch(MILLIONS), texts.str.replace(r"\D", "", regex=True))
    pointed = texts.str.replace(DECIMAL_COMMA, r"\1.\2", regex=True)
    return pd.to_numeric(pointed, errors="coerce").to_numpy(np.float64, na_value=np.nan)
