"""Where a table starts among the first rows of a file or a sheet, and whether it has a header."""

import re
from dataclasses import dataclass
from statistics import multimode

from ncf.data.tables.names import KNOWN, plain
from ncf.data.tables.streams import Options
from ncf.data.tables.table import counted, padded
from ncf.errors import NcfError

TITLE_ROWS = 30  # how far down the header is looked for
FIGURE = re.compile(r"[-+]?\d[\d.,:/ TZeE+-]*")  # a number or a date


@dataclass(frozen=True)
class Head:
    start: int  # the index of the first row of data
    names: list[str] | None
    sample: list[list[str]]
    notes: list[str]


def read_head(rows: list[list[str]], label: str, options: Options) -> Head:
    rows = [[cell.strip() for cell in row] for row in rows]
    if not any(map(any, rows)):
        raise NcfError(f"{label} is empty.")
    first = _first_full_row(rows)
    header = None if options.header is False else named_row(rows, options)
    if header is None and options.header is not False:
        header = _row_above_figures(rows, first)
    if header is None and options.header:
        header = first

    above = sum(map(any, rows[: first if header is None else header]))
    notes = [f"Skipped {counted(above, 'line')} above the table in {label}."] if above else []
    if header is None:
        start, names, width = first, None, max(len(rows[first]), usual_width(rows))
    else:
        start, names, width = header + 1, rows[header], len(rows[header])
    return Head(start, names, [padded(row, width) for row in rows[start:] if any(row)], notes)


def usual_width(rows: list[list[str]]) -> int:
    return max(multimode(len(row) for row in rows if any(row)), default=0)


def named_row(rows: list[list[str]], options: Options) -> int | None:
    """The row that holds the most column names that are well known, or that the user gave."""
    given = set(map(plain, options.names))
    first = _first_full_row(rows)
    best, best_score = None, (0, 0)
    for index, row in enumerate(rows[:TITLE_ROWS]):
        known = sum(name in KNOWN or name in given for name in {plain(cell) for cell in row if cell})
        # Words such as "book" are also values, so a header needs more evidence than one of them.
        figures = sum(bool(FIGURE.fullmatch(cell)) for cell in row)
        if index == first:
            enough = known > 1 or (known == 1 and not figures and not _recurs(row, rows[index + 1 :]))
        else:
            enough = known > max(figures, 1)
        if enough and (score := (known, _filled(row))) > best_score:
            best, best_score = index, score
    return best


def _row_above_figures(rows: list[list[str]], first: int) -> int | None:
    """A header of unknown names shows as words over a column of numbers or dates."""
    for index in range(first, min(len(rows), TITLE_ROWS)):
        row, below = rows[index], rows[index + 1 :]
        usual_filled = max(multimode(_filled(later) for later in below if any(later)), default=0)
        if _filled(row) < usual_filled - 1:
            continue
        if _has_figure(row):
            return None
        for position, name in enumerate(row):
            cells = [later[position] for later in below if any(later[position : position + 1])]
            if name and cells and all(map(FIGURE.fullmatch, cells)):
                return index
    return None


def _first_full_row(rows: list[list[str]]) -> int:
    width = usual_width(rows)
    full = (index for index, row in enumerate(rows) if len(row) >= width and _filled(row) > 1)
    return next(full, 0)


def _recurs(row: list[str], below: list[list[str]]) -> bool:
    return any(cell and cell == other for later in below for cell, other in zip(row, later, strict=False))


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _has_figure(row: list[str]) -> bool:
    return any(map(FIGURE.fullmatch, row))
