"""Tables whose columns have types of their own: Parquet files and data frames."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ncf.data.tables.streams import unreadable
from ncf.data.tables.table import SAMPLE_ROWS, Table


class ParquetTable(Table):
    """A Parquet file, or a folder of them."""

    names: list[str]

    def __init__(self, path: Path) -> None:
        self.path, self.label, self.sample = path, str(path), []
        self.notes = [f"Read {path} as Parquet."]
        try:
            self._dataset = pq.ParquetDataset(path)
            self.names = self._dataset.schema.names
        except (OSError, pa.ArrowException) as error:
            raise unreadable(path, error) from error

    def cells(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        try:
            return self._dataset.read([self.names[position] for position in positions]).columns
        except (OSError, pa.ArrowException) as error:
            raise unreadable(self.path, error) from error


class FrameTable(Table):
    def __init__(self, frame: pd.DataFrame) -> None:
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        self.frame, self.label, self.notes = frame, "the data frame", []
        numbered = frame.columns.size and list(frame.columns) == list(range(frame.columns.size))
        self.names = None if numbered else [str(name) for name in frame.columns]
        self.sample = frame.head(SAMPLE_ROWS).astype(str).fillna("").to_numpy().tolist() if numbered else []

    @property
    def width(self) -> int:
        return self.frame.columns.size

    def cells(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        return [_to_arrow(self.frame.iloc[:, position]) for position in positions]

    def place(self, row: int) -> str:
        return f"index {self.frame.index[row]}"


def _to_arrow(series: pd.Series) -> pa.ChunkedArray:
    # Python objects may be of mixed types, or integers beyond 64 bits. As text they all fit.
    if series.dtype == object or isinstance(series.dtype, pd.PeriodDtype | pd.SparseDtype):
        series = series.astype(object).map(cell_text, na_action="ignore").astype("str")
    elif isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.dtype == object:
        return _to_arrow(series.astype(object))
    cells = pa.array(series)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def cell_text(value: object) -> str:
    """A value as its owner sees it: spreadsheets and data frames store the id 12 as 12.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
