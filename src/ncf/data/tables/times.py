"""Times, as integers in the right order."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from ncf.data.tables.dates import MEND, NOT_A_DATE, parse_dates
from ncf.data.tables.ids import encode
from ncf.data.tables.numbers import to_numbers
from ncf.data.tables.table import SAMPLE_ROWS, Column

# Spellings that need no judgement, which Arrow reads at tens of millions a second.
PLAIN_TYPES = (pa.int64(), pa.float64(), pa.timestamp("ns"), pa.timestamp("ns", "UTC"))


def parse_times(
    column: Column, day_first: bool | None = None, time_format: str | None = None
) -> np.ndarray | None:
    """An int64 for each row that sorts as its time does, or None when the column is empty."""
    plain = (
        _plain_times(column.cells) if time_format is None or pa.types.is_temporal(column.cells.type) else None
    )
    if plain is not None:
        return plain.view(np.int64) if plain.dtype.kind in "Mm" else _from_numbers(plain, column)

    coded = encode(column)
    if coded.texts.empty:
        return None
    first_rows = coded.texts[coded.codes[coded.codes >= 0][:SAMPLE_ROWS]]
    if time_format is None and np.isfinite(to_numbers(first_rows)).mean() > 0.5:
        return _from_numbers(coded.spread(to_numbers(coded.texts), empty=np.nan), column)
    times = coded.spread(parse_dates(coded, column, day_first, time_format), empty=NOT_A_DATE)
    complaint = f"does not fit data.time_format={time_format}" if time_format else "is not a date with a year"
    column.require(times != NOT_A_DATE, complaint, MEND)
    return times


def _plain_times(cells: pa.ChunkedArray) -> np.ndarray | None:
    if cells.null_count or not len(cells):
        return None
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        return _gathered(cells, cells.type)
    for kind in (pa.timestamp("s"),) if pa.types.is_date(cells.type) else PLAIN_TYPES:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            cells[:100].cast(kind)  # a cast that fails is slow, so it is tried on a few rows first
            return _gathered(cells, kind)
    return None


def _gathered(cells: pa.ChunkedArray, kind: pa.DataType) -> np.ndarray:
    """Cast chunk by chunk, so that the column is never held twice."""
    result, row = np.empty(len(cells), cells[:1].cast(kind).to_numpy().dtype), 0
    for chunk in cells.chunks:
        result[row : row + len(chunk)] = chunk.cast(kind).to_numpy()
        row += len(chunk)
    return result


def _from_numbers(numbers: np.ndarray, column: Column) -> np.ndarray:
    if numbers.dtype.kind == "f":
        column.require(np.isfinite(numbers), "is not a plain number or a date", MEND)
    low, high = numbers.min(), numbers.max()
    if 5e8 < low < 5e9 and high > 5e11 and not ((numbers >= 5e9) & (numbers <= 5e11)).any():
        complaint = "is not in the unit of the first row: the column mixes seconds with a finer unit"
        column.require((numbers < 5e9) == (numbers[0] < 5e9), complaint, "Write all times in one unit.")
    if low >= 1_01_1900 and high <= 31_12_2099 and (abs(numbers % 10_000 - 2000) < 100).all():
        raise column.fault(
            0, "looks like a date that ends in its year", "Set data.time_format=%d%m%Y or %m%d%Y."
        )
    if numbers.dtype.kind == "i":
        return numbers
    if max(-low, high) < 2**63 and (numbers == np.floor(numbers)).all():
        return numbers.astype(np.int64)
    return np.unique(numbers, return_inverse=True)[1].astype(np.int64)
