"""How lines of text split into fields."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from ncf.data.tables.header import named_row, usual_width
from ncf.data.tables.streams import Options

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = {"\t": "tabs", "::": "'::'", ";": "semicolons", ",": "commas", "|": "'|'", " ": "spaces"}
STAND_IN = "\x1f"  # CSV parsers take a separator of one character, so this replaces a longer one


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool

    def __str__(self) -> str:
        return SEPARATORS.get(self.separator, repr(self.separator))

    @property
    def delimiter(self) -> str:
        """The character between the fields of `prepared` text."""
        return self.separator if len(self.separator.encode()) == 1 else STAND_IN

    def prepared(self, text: str) -> str:
        return text if self.delimiter == self.separator else text.replace(self.separator, STAND_IN)

    def restored(self, field: str) -> str:
        return field if self.delimiter == self.separator else field.replace(STAND_IN, self.separator)

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> "Reader":
        if self.separator == " ":
            lines = (line.strip(" \n") + "\n" for line in lines)
        return csv.reader(
            map(self.prepared, lines),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )

    def is_regular(self, text: str) -> bool:
        """Whether Arrow splits whole lines of `prepared` text as `reader` does.

        It does not collapse runs of spaces, and it lets a stray quote swallow rows without a word.
        """
        if self.separator == " " and ("  " in text or " \n" in text or "\n " in text or text[0] == " "):
            return False
        if not self.quotes or '"' not in text:
            return True
        if self.delimiter != self.separator:  # a quoted separator has to be restored
            return False
        end = rf"\x{ord(self.delimiter):02x}\n"
        field = rf'"(?:[^"\n]|"")*"| *(?:[^" {end}][^{end}]*)?'
        lines = pa.scalar(text.encode(), pa.binary())
        return bool(pc.match_substring_regex(lines, rf"\A(?:(?:{field})[{end}])*\z").as_py())


def find_dialect(lines: list[str], options: Options) -> Dialect:
    """The dialect that makes the most convincing table of a file's first lines."""
    if options.separator:
        return Dialect(options.separator, options.quotes)

    def merit(dialect: Dialect) -> tuple[float, ...]:
        rows = [row for row in dialect.reader(lines, strict=False) if any(map(str.strip, row))]
        body = rows[len(rows) // 2 :]  # clear of any title
        width = usual_width(body)
        if sum(len(row) > 1 for row in body) * 2 < max(len(body), 1):
            return (0,)
        header = named_row(rows, options)
        named = header is not None and len(rows[header]) >= max(width - 1, 2)
        evenness = sum(len(row) == width for row in body) / len(body)
        # Spaces are common inside values, and tabs are rare there.
        return (
            1,
            named,
            dialect.separator != " ",
            round(evenness, 1),
            dialect.separator in ("\t", "::"),
            width,
        )

    return max((Dialect(separator, options.quotes) for separator in SEPARATORS), key=merit)
