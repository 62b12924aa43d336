"""Values as a user would type them, and tables as a terminal shows them."""

from typing import Any, SupportsInt


def shown(value: Any) -> str:
    if value is None:
        return "null"
    return f"{value:g}" if isinstance(value, float) else str(value)


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def counted(count: SupportsInt, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
