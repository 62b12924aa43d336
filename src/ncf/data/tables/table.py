"""What the file formats have in common: named columns of cells that are not yet parsed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ncf.errors import NcfError

SAMPLE_ROWS = 200


class Table(ABC):
    """An opened table. Its columns are chosen by their names or by a sample, and only those are read."""

    label: str  # names the table in messages
    names: list[str] | None  # None without a header
    sample: list[list[str]]  # the first rows as text, all of one width
    notes: list[str]

    @abstractmethod
    def cells(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        """The columns at `positions`."""

    def place(self, row: int) -> str:
        """Where the user finds a row of `cells`."""
        return f"row {row + 1}"

    @property
    def width(self) -> int:
        return len(self.names or self.sample[0])

    def describe(self, position: int) -> str:
        name = self.names[position] if self.names else ""
        return f"column {name!r}" if name else f"column {position}"

    def read(self, positions: Sequence[int]) -> list["Column"]:
        return [
            Column(self.describe(position), cells, lambda row: f"{self.label}, {self.place(row)}")
            for position, cells in zip(positions, self.cells(positions), strict=True)
        ]


@dataclass(frozen=True)
class Column:
    """Cells that know where they came from, so that a bad one can be pointed out."""

    name: str
    cells: pa.ChunkedArray
    place: Callable[[int], str]

    def where(self, keep: np.ndarray) -> "Column":
        if keep.all():
            return self
        return replace(
            self, cells=self.cells.filter(keep), place=lambda row: self.place(int(np.flatnonzero(keep)[row]))
        )

    def fault(self, row: int, complaint: str, mend: str) -> NcfError:
        value = self.cells[row].as_py()
        if value is None or not str(value).strip():
            return NcfError(f"{self.place(row)}: {self.name} is empty. {mend}")
        return NcfError(f"{self.place(row)}: {str(value)[:80]!r} in {self.name} {complaint}. {mend}")

    def require(self, good: np.ndarray, complaint: str, mend: str) -> None:
        """Refuse the first row that is not `good`."""
        if not good.all():
            raise self.fault(int(good.argmin()), complaint, mend)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def padded(row: list[str], width: int) -> list[str]:
    return row[:width] + [""] * (width - len(row))
