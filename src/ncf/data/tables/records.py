"""JSON Lines, and JSON that is one list of records."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from ncf.data.tables.header import Empty
from ncf.data.tables.streams import File, Options, read_lines
from ncf.data.tables.table import SAMPLE_ROWS, Rows, Table
from ncf.errors import NcfError
from ncf.system.memory import available_memory

# Numbers stay as typed. Arrow's reader rounds long ids, and refuses a key that is now text, now a number.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
GROWTH = 10  # a list of records is decoded whole, into so many times its size


class JsonTable(Table):
    names: list[str]

    def __init__(self, file: File, options: Options) -> None:
        self.file, self.options, self.label = file, options, str(file)
        self.notes = [f"Read {file} as JSON records."]
        self.names = list(dict.fromkeys(key for _, row in islice(self.records(), SAMPLE_ROWS) for key in row))
        if not self.names:
            raise Empty(f"{file} is empty.")

    def rows(self, positions: Sequence[int]) -> Rows:
        keys = [self.names[position] for position in positions]
        for number, record in self.records():
            cells = [record.get(key) for key in keys]
            for at, cell in enumerate(cells):
                if isinstance(cell, list | dict):
                    raise NcfError(f"{self.label}, {self.unit} {number}: {keys[at]!r} is not a single value.")
            yield number, [json.dumps(cell) if isinstance(cell, bool) else cell for cell in cells]

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        lines = read_lines(self.file, self.options, available_memory() // GROWTH)
        for count, (first, line) in enumerate(entry for entry in enumerate(lines, 1) if entry[1].strip()):
            self.unit = "record" if count == 0 and line.lstrip().startswith("[") else "line"
            value = self._decode(line if self.unit == "line" else "\n".join([line, *lines]), first)
            for number, record in [(first, value)] if self.unit == "line" else enumerate(value, 1):
                if not isinstance(record, dict):
                    raise NcfError(f'{self.label}, {self.unit} {number}: not a record like {{"user": 1}}.')
                yield number, record

    def _decode(self, text: str, first_line: int) -> Any:
        try:
            return DECODER.decode(text)
        except json.JSONDecodeError as error:
            place = f"{self.label}, line {first_line + error.lineno - 1}"
            raise NcfError(f"{place}: not valid JSON ({error.msg}). Write a record on each line.") from error
