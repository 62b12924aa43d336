"""Dates as people write them. pandas parses them, once the order of day and month is beyond doubt."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ncf.data.tables.ids import Coded
from ncf.data.tables.table import Column
from ncf.errors import NcfError

NOT_A_DATE = np.iinfo(np.int64).min
MEND = "Mend it, give its spelling as data.time_format, or set data.time=none to do without times."

YEAR_LAST = r"(^|\s)(\d\d?)[./ -] ?(\d\d?)[./ -] ?(\d{4}|\d\d)($|[\s,T])"
# pandas completes "10:30" and "May 5" from the calendar of the day, and takes "now" for a date.
HAS_YEAR = r"(?:^|[^\d:+])\d{4}|\d[ -]?[A-Za-z]{3,9}[ -]?\d\d(?:\s|$)"


def parse_dates(coded: Coded, column: Column, day_first: bool | None, time_format: str | None) -> np.ndarray:
    """Microseconds in UTC for each of the distinct texts, or NOT_A_DATE."""
    texts = coded.texts
    if time_format:
        if time_format in ("%d%m%Y", "%m%d%Y"):
            texts = texts.str.zfill(8)  # stored as numbers, they have lost their first zero
        try:
            return _parse(texts, time_format)
        except ValueError as error:
            raise NcfError(f"data.time_format={time_format} is not a strptime format: {error}.") from error

    if texts.str.count(YEAR_LAST).to_numpy().any():
        texts = _year_first(coded, column, day_first)
    # dateutil reads GMT+1 the POSIX way, as an hour behind.
    texts = texts.str.replace(r"(?:GMT|UTC)([+-]\d)", r"\1", regex=True)
    times = np.full(len(texts), NOT_A_DATE)
    dated = np.asarray(texts.str.contains(HAS_YEAR))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # what pandas doubts comes back as not a date
        guess = guess_datetime_format(texts[0])
        if guess and "%m" in guess and guess.find("%d") < guess.find("%m"):
            guess = None  # by now the month comes before the day
        # From the quickest to the most lenient.
        for spelling in filter(None, ("ISO8601", guess, "mixed")):
            left = dated & (times == NOT_A_DATE)
            times[left] = _parse(texts[left], spelling)
    return times


def _parse(texts: pd.Index, spelling: str) -> np.ndarray:
    dates = pd.to_datetime(texts, format=spelling, utc=True, errors="coerce")
    return dates.tz_localize(None).as_unit("us").to_numpy().view(np.int64)


def _year_first(coded: Coded, column: Column, day_first: bool | None) -> pd.Index:
    """Rewrite 31/01/2024 or 1/31/24 as 2024-01-31, reading the whole column in one way."""
    texts = coded.texts
    if day_first is None:
        day_first = _is_day_first(coded, column)
    order = r"\3-\2" if day_first else r"\2-\3"
    texts = texts.str.replace(YEAR_LAST, rf"\1<\4>-{order}\5", regex=True)
    # Two-digit years turn at 69, as in strptime.
    texts = texts.str.replace(r"<(69|[7-9]\d)>", r"<19\1>", regex=True).str.replace(
        r"<(\d\d)>", r"<20\1>", regex=True
    )
    # A month above 12 is emptied, or pandas would quietly swap it with the day.
    texts = texts.where(~np.asarray(texts.str.contains(r">-(?:1[3-9]|[2-9]\d)-")), "")
    return texts.str.replace(r"<(\d{4})>", r"\1", regex=True)


def _is_day_first(coded: Coded, column: Column) -> bool:
    dated = np.asarray(coded.texts.str.count(YEAR_LAST)) > 0
    first, second, year = (
        np.where(dated, _group(coded.texts.where(dated, "1/1/2000"), group), 0) for group in (2, 3, 4)
    )

    def row_of(found: np.ndarray) -> int:
        return int(coded.spread(found, empty=False).argmax())

    days_first, days_second = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
    if days_first.any() and days_second.any():
        other = column.cells[row_of(days_first)].as_py()
        complaint = f"has the month first, but {other!r} has the day first"
        raise column.fault(row_of(days_second), complaint, "Write all dates in one way.")
    if days_second.any():
        return False
    if not days_first.any():
        complaint = "could have the day or the month first, and no other row settles it"
        raise column.fault(row_of(dated), complaint, "Set data.day_first=true or data.day_first=false.")
    if year.max() <= 31:
        mend = "Set data.day_first=true, or give its spelling, such as data.time_format=%y-%m-%d."
        raise column.fault(row_of(dated), "could have the day or the year first", mend)
    return True


def _group(texts: pd.Index, group: int) -> np.ndarray:
    return texts.str.replace(rf"(?s)^.*?{YEAR_LAST}.*$", rf"\{group}", regex=True).astype(int).to_numpy()
