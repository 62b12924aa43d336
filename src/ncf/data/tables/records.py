"""JSON Lines, and JSON that is one list of records."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from ncf.data.tables.streams import File, Options, open_text
from ncf.data.tables.table import SAMPLE_ROWS, Table
from ncf.errors import NcfError

# Numbers stay as typed. Arrow's reader rounds long ids, and refuses a key that is now text, now a number.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


class JsonTable(Table):
    names: list[str]

    def __init__(self, file: File, options: Options) -> None:
        self.file, self.options, self.label, self.sample = file, options, str(file), []
        self.notes = [f"Read {file} as JSON records."]
        first = [record for _, record in islice(self._records(), SAMPLE_ROWS)]
        self.names = list(dict.fromkeys(chain.from_iterable(first)))
        if not self.names:
            raise NcfError(f"{file} is empty.")

    def cells(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        keys = [self.names[position] for position in positions]
        chunks: list[list[pa.Array]] = [[] for _ in keys]
        records = self._records()
        while batch := list(islice(records, 10_000)):
            for key, column in zip(keys, chunks, strict=True):
                column.append(pa.array([self._text(*entry, key) for entry in batch], pa.string()))
        return [pa.chunked_array(column, pa.string()) for column in chunks]

    def place(self, row: int) -> str:
        return next(islice(self._records(), row, None))[0]

    def _text(self, place: str, record: dict[str, Any], key: str) -> str | None:
        value = record.get(key)
        if isinstance(value, list | dict):
            raise NcfError(
                f"{self.label}, {place}: {key!r} is not a single value. Write a record per interaction."
            )
        return json.dumps(value) if isinstance(value, bool) else value

    def _records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for place, record in self._values():
            if not isinstance(record, dict):
                raise NcfError(
                    f'{self.label}, {place}: expected a record such as {{"user": "ann", "item": 7}}.'
                )
            yield place, record

    def _values(self) -> Iterator[tuple[str, Any]]:
        with open_text(self.file, self.options) as stream:
            lines = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
            for count, (number, line) in enumerate(lines):
                if count == 0 and line.lstrip().startswith("["):
                    values = self._decode(line + stream.read(), number)
                    yield from ((f"record {index}", value) for index, value in enumerate(values, 1))
                else:
                    yield f"line {number}", self._decode(line.rstrip(), number)

    def _decode(self, text: str, first_line: int) -> Any:
        try:
            return DECODER.decode(text)
        except json.JSONDecodeError as error:
            raise NcfError(
                f"{self.label}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}). "
                "Each line must hold one whole record."
            ) from error
