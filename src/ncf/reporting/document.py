"""What a report is made of, whatever its format."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Measure(NamedTuple):
    """A result. The note under its table says what the margin is."""

    value: float
    margin: float | None = None
    style: str = ".4f"

    def __str__(self) -> str:
        return f"{self.value:{self.style}}" + ("" if self.margin is None else f" ± {self.margin:.4f}")


def text(cell: Any) -> str:
    """A cell on one line, free of control characters."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    shown = f"{cell:g}" if isinstance(cell, float) else str(cell)
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in shown)


def heading(metric: str) -> str:
    """`full.hr@10` becomes `full HR@10`. The sampled protocol goes without saying."""
    protocol, _, name = metric.removeprefix("sampled.").rpartition(".")
    return f"{protocol} {'log loss' if name == 'log_loss' else name.upper()}".strip()


@dataclass
class Table:
    name: str  # of its files
    title: str
    rows: list[dict[str, Any]]
    note: str = ""
    printed: bool = True  # on the terminal too

    @property
    def columns(self) -> list[str]:
        """Those that hold anything."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) is not None for row in self.rows)]

    @property
    def cells(self) -> list[list[str]]:
        """The header, then the rows."""
        columns = self.columns
        return [list(map(text, columns)), *([text(row.get(name)) for name in columns] for row in self.rows)]


@dataclass
class Plot:
    name: str
    title: str
    png: bytes = field(repr=False)
    note: str = ""


Block = Table | Plot
