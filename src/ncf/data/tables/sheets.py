"""Spreadsheets."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from ncf.data.tables.header import named_row, read_head
from ncf.data.tables.streams import Options, unreadable
from ncf.data.tables.table import SAMPLE_ROWS, Table
from ncf.data.tables.typed import cell_text
from ncf.errors import NcfError, suggestion


class SheetTable(Table):
    def __init__(self, path: Path, options: Options) -> None:
        try:
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
                sheet = _choose_sheet(book, path, options)
                rows = _rows(book, sheet)
        except (OSError, CalamineError) as error:
            raise unreadable(path, error) from error
        self.label = f"{path} (sheet {sheet!r})"
        head = read_head(rows[:SAMPLE_ROWS], self.label, options)
        self.names, self.sample = head.names, head.sample
        self.notes = [f"Read {self.label} as a spreadsheet.", *head.notes]
        self._rows = [(number, row) for number, row in enumerate(rows, 1) if number > head.start and any(row)]

    def cells(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        return [pa.chunked_array([[row[at] for _, row in self._rows]], pa.string()) for at in positions]

    def place(self, row: int) -> str:
        return f"row {self._rows[row][0]}"


def _rows(book: CalamineWorkbook, sheet: str, limit: int | None = None) -> list[list[str]]:
    rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
        skip_empty_area=False, nrows=limit
    )
    return [[cell_text(cell).strip() for cell in row] for row in rows]


def _choose_sheet(book: CalamineWorkbook, path: Path, options: Options) -> str:
    """The sheet that was asked for, else the only one with content, else the only one with known columns."""
    sheets = book.sheet_names
    if options.sheet is not None:
        if str(options.sheet) in sheets:
            return str(options.sheet)
        raise NcfError(
            f"{path} has no sheet {options.sheet!r} (data.sheet). {suggestion(str(options.sheet), sheets)}"
        )
    if len(sheets) == 1:
        return sheets[0]
    heads = {sheet: rows for sheet in sheets if (rows := _rows(book, sheet, SAMPLE_ROWS))}
    found = (
        [sheet for sheet, rows in heads.items() if named_row(rows, options) is not None]
        or list(heads)
        or sheets[:1]
    )
    if len(found) > 1:
        raise NcfError(
            f"{path} has several tables: {', '.join(found)}. Choose one with data.sheet, or save it apart."
        )
    return found[0]
