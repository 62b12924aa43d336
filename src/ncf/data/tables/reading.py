"""Reading a file or a data frame as the settings describe it."""

import re
from pathlib import Path

import pandas as pd

from ncf.config.data import FileSettings
from ncf.data.charges import without_charges
from ncf.data.log import Log
from ncf.data.tables.columns import find_columns, listing, look_like_times, refuse_implausible
from ncf.data.tables.formats import open_table
from ncf.data.tables.interactions import read_log
from ncf.data.tables.streams import Options, read_lines
from ncf.data.tables.table import Table
from ncf.data.tables.titles import add_titles, read_titles
from ncf.data.tables.typed import FrameTable
from ncf.errors import NcfError

QUOTED = re.compile(r'"([^"]|"")*"')  # as a spreadsheet saves an id with a comma or a quote in it


def read_file(settings: FileSettings) -> Log:
    """The interactions in the table at `settings.path`."""
    if not settings.path:
        raise NcfError("data=file needs a table of interactions. Give it as data.path=orders.csv.")
    saved_as = settings.model_dump(include={"encoding", "separator", "quotes", "header", "sheet", "layout"})
    options = Options(**saved_as, names=list(settings.roles()[0].values()), encoding_key="data.encoding")
    return _interpret(open_table(Path(settings.path).expanduser(), options, "data.path"), settings)


def read_frame(frame: pd.DataFrame, settings: FileSettings) -> Log:
    """The interactions in `frame`, whose columns are found and parsed as a file's are."""
    return _interpret(FrameTable(frame), settings)


def read_ids(path: Path) -> list[str]:
    """The ids in a file that has one on each line, in order and with any repeats."""
    lines = (line.strip() for line in read_lines(path.expanduser(), Options()))
    ids = (line[1:-1].replace('""', '"').strip() if QUOTED.fullmatch(line) else line for line in lines)
    return list(filter(None, ids))


def _interpret(table: Table, settings: FileSettings) -> Log:
    if settings.layout == "lists" and table.names != ["user", "item", "time"]:
        raise NcfError(f"data.layout=lists reads lines of text. Give {table.label} a row for each event.")
    if table.width < 2:
        raise NcfError(f"{table.label} has only one column. Check data.separator. {listing(table)}")
    positions = find_columns(table, *settings.roles())
    at = positions.get("rating", -1)
    if not settings.needs_values and [*positions.values()].count(at) == 1:
        table.skimmed = at if any(re.match(r"[2-9]", row[at]) for row in table.sample) else -1  # not 0 or 1
    log = read_log(table, positions, settings)
    if settings.layout is None:
        if settings.user is None or settings.item is None:
            refuse_implausible(table, positions, log)
        log.settled["layout"] = "rows"  # the few rows of a later update could not show it

    used = [role for role in positions if role != "rating" or settings.needs_values]
    reading = ", ".join(f"{role} from {table.describe(positions[role])}" for role in used)
    unnamed = "" if table.names else " No header was found (data.header). Columns count from 0."
    log.notes[:0] = [*table.notes, f"Took the {reading}.{unnamed}"]
    maybe = look_like_times(table) if table.names else {*range(3, table.width)} - {*positions.values()}
    if settings.time is None and "time" not in positions and maybe:
        log.notes.append(f"If {' or '.join(map(table.describe, maybe))} is the event's time, set data.time.")
    for ids in (log.user_ids, log.item_ids):
        if len(mangled := ids[ids.str.fullmatch(r"\d\.\d+E\+\d+|\d+\.0")]):
            log.notes.append(f"Ids such as {mangled[0]} look as if a program had taken them for numbers.")
    if settings.titles:
        add_titles(log, Path(settings.titles).expanduser(), settings)
    elif "title" in positions:
        log.titles = read_titles(table, positions["item"], positions["title"], log.item_ids, settings.missing)
    log.is_shop = "quantity" in positions
    return without_charges(log, settings)
