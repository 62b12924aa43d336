"""Delimited text. The csv module reads the head of a file, and any block that needs care."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from ncf.data.tables.blocks import Chunks, compact, joined, parse_blocks
from ncf.data.tables.dialect import find_dialect
from ncf.data.tables.header import read_head
from ncf.data.tables.streams import File, Options, open_text, undecodable
from ncf.data.tables.table import SAMPLE_ROWS, Table, counted, padded
from ncf.errors import NcfError

# The usual limit of 128 kB is within reach of a long review in a column that is not even used.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))


class Row(NamedTuple):
    first_line: int
    last_line: int
    fields: list[str]


class TextTable(Table):
    def __init__(self, file: File, options: Options) -> None:
        self.file, self.options, self.label = file, options, str(file)
        with open_text(file, options) as stream:
            lines = list(islice(stream, SAMPLE_ROWS))
        if lines and "\0" in lines[0]:  # binary, or UTF-16 that happens to decode
            raise undecodable(file, options)
        self.dialect = find_dialect(lines, options)

        reader = self.dialect.reader(lines, strict=False)
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        head = read_head(rows, self.label, options)
        self.names, self.sample = head.names, head.sample
        self.notes = [f"Read {file} as text separated by {self.dialect}.", *head.notes]
        self._lines_above = ends[head.start]
        self._long_rows = 0

    def cells(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        parts = []
        with open_text(self.file, self.options) as stream:
            for _ in range(self._lines_above):
                stream.readline()
            with closing(parse_blocks(stream, self.dialect, self.width, positions)) as blocks:
                following = (block for block, _ in blocks)
                for block, chunks in blocks:
                    parts.append(chunks or self._read_with_care(block, following, positions))
        if self._long_rows:
            spanning = counted(self._long_rows, "row")
            self.notes.append(f"Quotes in {self.label} carry {spanning} over several lines (data.quotes).")
        return [joined([part[index] for part in parts]) for index in range(len(positions))]

    def place(self, row: int) -> str:
        return f"line {next(islice(self._all_rows(), row, None)).first_line}"

    def _read_with_care(self, block: str, following: Iterator[str], positions: Sequence[int]) -> Chunks:
        """Read `block`, and as many of the `following` ones as a quoted value runs into."""
        pending = deque(io.StringIO(block))

        def lines() -> Iterator[str]:
            while pending:
                yield pending.popleft()
                if not pending:  # and the reader still asks for more
                    pending.extend(io.StringIO(next(following, "")))

        columns: list[list[str]] = [[] for _ in positions]
        try:
            for row in self._rows(lines()):
                self._long_rows += row.last_line > row.first_line
                for position, cells in zip(positions, columns, strict=True):
                    cells.append(self.dialect.restored(row.fields[position]))
                if not pending:
                    break
        except NcfError:
            # The fast way counts no lines, so only a second pass from the top can name the right one.
            deque(self._all_rows(), maxlen=0)
            raise
        return [compact(pa.array(cells, pa.string())) for cells in columns]

    def _all_rows(self) -> Iterator[Row]:
        with open_text(self.file, self.options) as stream:
            yield from self._rows(islice(stream, self._lines_above, None), self._lines_above)

    def _rows(self, lines: Iterable[str], lines_above: int = 0) -> Iterator[Row]:
        """Each row that is not a blank line, at the table's width."""
        reader, width, first = self.dialect.reader(lines), self.width, lines_above + 1
        try:
            for fields in reader:
                last = lines_above + reader.line_num
                if len(fields) > width and any(map(str.strip, fields[width:])):
                    raise NcfError(
                        f"{self.label}, line {first}: {len(fields)} fields separated by {self.dialect}, "
                        f"where the table has {width}. Put quotes around a value that holds the separator, "
                        "or set data.separator."
                    )
                if len(fields) > 1 or (fields and fields[0].strip()):
                    yield Row(first, last, fields if len(fields) == width else padded(fields, width))
                first = last + 1
        except csv.Error as error:
            raise NcfError(
                f"{self.label}, line {first}: a value opens with a quote and does not end with one. "
                "Mend the line, or set data.quotes=false if quotes in this file are ordinary characters."
            ) from error
