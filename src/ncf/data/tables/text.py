"""Delimited text. Arrow reads the regular blocks of a file, and the csv module those that need care."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

import pyarrow as pa
import pyarrow.csv

from ncf.data.tables.dialect import find_dialect
from ncf.data.tables.header import read_head
from ncf.data.tables.streams import File, Options, open_text
from ncf.data.tables.table import SAMPLE_ROWS, Table, counted, padded
from ncf.errors import NcfError

BLOCK = 1 << 24  # characters held at a time
CODED = pa.dictionary(pa.int32(), pa.string())

# The limit of 128 kB is within reach of a long review, and of a stray quote, which has a better message.
csv.field_size_limit(max(csv.field_size_limit(), BLOCK))


class TextTable(Table):
    def __init__(self, file: File, options: Options) -> None:
        self.file, self.options, self.label = file, options, str(file)
        with open_text(file, options) as stream:
            lines = list(islice(stream, SAMPLE_ROWS))
        if any("\0" in line for line in lines[:1]):
            raise NcfError(f"{file} is not text in the encoding {options.encoding}. {options.encoding_mend}")
        self.dialect = find_dialect(lines, options)

        reader = self.dialect.reader(lines, strict=False)
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        head = read_head(rows, self.label, options)
        self.names, self.sample, self._lines_above = head.names, head.sample, ends[head.start]
        self.notes = [f"Read {file} as text separated by {self.dialect}.", *head.notes]
        self._long_rows = 0

    def cells(self, positions: Sequence[int], varied: int | None) -> list[pa.ChunkedArray]:
        schema = pa.schema({str(at): pa.string() if at == varied else CODED for at in positions})
        parts = [schema.empty_table()]
        with open_text(self.file, self.options) as stream:
            self._skip_head(stream)
            while block := stream.read(BLOCK) + stream.readline():
                part = self._read_regular(block, schema)
                parts.append(self._read_irregular(block, stream, schema) if part is None else part)
        if self._long_rows:
            self.notes.append(
                f"Quotes in {self.label} carry {counted(self._long_rows, 'row')} over several lines."
            )
        return pa.concat_tables(parts).columns

    def place(self, row: int) -> str:
        line, _ = next(islice(self._checked_rows(), row, None))
        return f"line {line}"

    def _skip_head(self, stream: TextIO) -> None:
        for _ in range(self._lines_above):
            stream.readline()

    def _read_regular(self, block: str, schema: pa.Schema) -> pa.Table | None:
        text = self.dialect.prepared(block if block.endswith("\n") else block + "\n")
        if not self.dialect.is_regular(text):
            return None
        try:
            return pyarrow.csv.read_csv(
                # Arrow's threads can outlive an error, so they get memory that Python does not own.
                pa.array([text])[0].as_buffer(),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(self.width))), block_size=BLOCK // 2 + 4096
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.dialect.delimiter, quote_char=self.dialect.quotes and '"'
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=schema, include_columns=schema.names, check_utf8=False
                ),
            )
        except pa.ArrowInvalid:  # rows of uneven length
            return None

    def _read_irregular(self, block: str, rest: TextIO, schema: pa.Schema) -> pa.Table:
        """Read `block`, and as much of `rest` as completes its last row."""
        lines = io.StringIO(block).readlines()
        columns: dict[int, list[str]] = {int(name): [] for name in schema.names}
        try:
            for first, last, row in self._rows(chain(lines, rest), stop=len(lines)):
                self._long_rows += last > first
                for position, cells in columns.items():
                    cells.append(self.dialect.restored(row[position]))
        except NcfError:
            # Lines are not counted on the way, so only a second pass from the top can name the right one.
            for _ in self._checked_rows():
                pass
            raise
        return pa.table(list(columns.values()), schema=schema)

    def _checked_rows(self) -> Iterator[tuple[int, list[str]]]:
        with open_text(self.file, self.options) as stream:
            self._skip_head(stream)
            for first, _, row in self._rows(stream, offset=self._lines_above):
                yield first, row

    def _rows(
        self, lines: Iterable[str], offset: int = 0, stop: int | None = None
    ) -> Iterator[tuple[int, int, list[str]]]:
        """Each row that is not a blank line, after the numbers of its first and last lines."""
        reader, width, first = self.dialect.reader(lines), self.width, offset + 1
        try:
            for row in reader:
                last = offset + reader.line_num
                if len(row) > width and any(map(str.strip, row[width:])):
                    raise NcfError(
                        f"{self.label}, line {first}: {len(row)} fields separated by {self.dialect}, "
                        f"where the table has {width}. Put quotes around a value that holds the separator, "
                        "or set data.separator."
                    )
                if len(row) > 1 or (row and row[0].strip()):
                    yield first, last, row if len(row) == width else padded(row, width)
                if stop is not None and last >= stop:
                    return
                first = last + 1
        except csv.Error as error:
            raise NcfError(
                f"{self.label}, line {first}: a quote opens a value and does not close it. "
                "Mend the line, or set data.quotes=false if quotes in this file are ordinary characters."
            ) from error
