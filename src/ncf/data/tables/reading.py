"""Reading a file or a data frame as the settings describe it."""

from pathlib import Path

import pandas as pd

from ncf.config.data import FileSettings
from ncf.data.log import Log
from ncf.data.tables.formats import open_table
from ncf.data.tables.interactions import interpret
from ncf.data.tables.streams import Options, open_text
from ncf.data.tables.titles import find_title_columns, read_titles
from ncf.data.tables.typed import FrameTable
from ncf.errors import NcfError

ENCODING_MEND = "Set {0} to the one it was saved in, such as {0}=cp1252 or {0}=utf-16."


def read_file(settings: FileSettings) -> Log:
    """The interactions in the table at `settings.path`."""
    if not settings.path:
        raise NcfError("data=file needs a table of interactions. Give it as data.path=orders.csv.")
    options = Options(
        encoding=settings.encoding,
        separator=settings.separator,
        quotes=settings.quotes,
        header=settings.header,
        sheet=settings.sheet,
        names=_names(settings.user, settings.item, settings.time, settings.rating),
        encoding_mend=ENCODING_MEND.format("data.encoding"),
    )
    table = open_table(Path(settings.path).expanduser(), options, "data.path")
    return _with_titles(interpret(table, settings), settings)


def read_frame(frame: pd.DataFrame, settings: FileSettings) -> Log:
    """The interactions in `frame`, whose columns are found and parsed as a file's are."""
    return _with_titles(interpret(FrameTable(frame), settings), settings)


def read_ids(path: Path) -> list[str]:
    """The distinct ids in a file that has one on each line."""
    with open_text(path.expanduser(), Options()) as stream:
        ids = [_unquoted(line.strip()) for line in stream]
    return list(dict.fromkeys(filter(None, ids)))


def _unquoted(line: str) -> str:
    """Undo the quotes that a spreadsheet puts around an id with a comma or a quote in it."""
    quoted = len(line) > 1 and line[0] == line[-1] == '"' and '"' not in line[1:-1].replace('""', "")
    return line[1:-1].replace('""', '"').strip() if quoted else line


def _names(*choices: str | int | None) -> tuple[str, ...]:
    return tuple(
        name for name in choices if isinstance(name, str) and name != "none" and not name.isdecimal()
    )


def _with_titles(log: Log, settings: FileSettings) -> Log:
    if not settings.titles:
        return log
    options = Options(
        encoding=settings.titles_encoding or settings.encoding,
        quotes=settings.quotes,
        names=_names(settings.titles_item, settings.titles_title),
        encoding_mend=ENCODING_MEND.format("data.titles_encoding"),
    )
    table = open_table(Path(settings.titles).expanduser(), options, "data.titles")
    item_at, title_at = find_title_columns(table, settings.titles_item, settings.titles_title)
    log.titles = read_titles(table, item_at, title_at, log.item_ids)
    if log.titles.empty:
        raise NcfError(
            f"No id in {table.describe(item_at)} of {table.label} is an item, such as {log.item_ids[0]!r}. "
            "Check data.titles, or set data.titles_item to the column of item ids."
        )
    log.notes.append(
        f"Took titles for {len(log.titles):,} of {len(log.item_ids):,} items from "
        f"{table.describe(title_at)} of {table.label}."
    )
    return log
