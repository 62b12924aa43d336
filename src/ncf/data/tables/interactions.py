"""From a table's columns to a log of interactions."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from ncf.config.data import FileSettings, Source
from ncf.data.log import Log
from ncf.data.tables.columns import Choice, find_columns, listing, look_like_times
from ncf.data.tables.ids import Coded, encode_ids
from ncf.data.tables.names import plain
from ncf.data.tables.numbers import may_be_thousands, needs_values, parse_values
from ncf.data.tables.table import Table, counted
from ncf.data.tables.times import parse_times
from ncf.errors import NcfError

TOTALS = {"total", "totals", "grandtotal", "sum"}
ROUNDED_ID = r"\d\.\d+E\+\d+"  # what a spreadsheet makes of a long number


def interpret(table: Table, settings: FileSettings) -> Log:
    """Find the columns of a user's table, read them, and say how."""
    if table.width < 2:
        raise NcfError(
            f"{table.label} has only one column, and needs one of users and one of items. "
            f"If it has more, set data.separator. {listing(table)}"
        )
    chosen: dict[str, Choice] = {"user": settings.user, "item": settings.item}
    if settings.time != "none":
        chosen["time"] = settings.time
    if needs_values(settings):
        chosen["rating"] = settings.rating
    positions = find_columns(table, chosen)
    log = read_log(table, positions, settings, settings.day_first, settings.time_format)

    reading = ", ".join(f"{role} from {table.describe(position)}" for role, position in positions.items())
    notes = [f"Took the {reading}."]
    if table.names is None:
        notes = [f"No header, so the first row is data (data.header). Took the {reading}, counting from 0."]
    if "time" in chosen and "time" not in positions:
        unused = [table.describe(at) for at in _maybe_times(table) if at not in positions.values()]
        if unused:
            notes.append(f"If {' or '.join(unused)} is the time of the interaction, set data.time.")
    notes += [*_doubts(log.user_ids), *_doubts(log.item_ids)]
    log.notes = [*table.notes, *notes, *log.notes]
    return log


def read_log(
    table: Table,
    positions: Mapping[str, int],
    settings: Source,
    day_first: bool | None = None,
    time_format: str | None = None,
) -> Log:
    """Read the user, item, and any time and rating at `positions`. The notes count what was skipped."""
    columns = dict(zip(positions, table.read(list(positions.values())), strict=True))
    with ThreadPoolExecutor(2) as pool:
        users, items = pool.map(encode_ids, [columns.pop("user"), columns.pop("item")])

    keep, notes = (users.codes >= 0) & (items.codes >= 0), []
    if incomplete := len(keep) - np.count_nonzero(keep):
        notes.append(f"Skipped {counted(int(incomplete), 'row')} without a user or an item.")
    if table.names and (user_name := table.names[positions["user"]]) in users.texts:
        headers = users.matches([user_name]) & items.matches([table.names[positions["item"]]])
        if headers.any():
            keep &= ~headers
            notes.append(f"Skipped {counted(int(headers.sum()), 'repeat')} of the header.")
    if not keep.any():
        raise NcfError(f"{table.label} has no rows with both a user and an item.")
    last = len(keep) - 1 - int(keep[::-1].argmax())
    if last > 0 and (_is_total(users, last) or _is_total(items, last)):
        keep[last] = False
        notes.append("Skipped the row of totals at the end.")

    users, items = users.where(keep), items.where(keep)
    log = Log(users.texts, items.texts, users.codes, items.codes, notes=notes)
    if "rating" in columns:
        log.values = parse_values(columns.pop("rating").where(keep), settings)
        if may_be_thousands(log.values):
            notes.append("Points in the ratings are read as decimal. If they set off thousands, remove them.")
    if "time" in columns:
        log.times = parse_times(columns["time"].where(keep), day_first, time_format)
        if log.times is None:
            notes.append(f"There are no times: {columns['time'].name} is empty.")
    return log


def _doubts(ids: pd.Index) -> Iterator[str]:
    """Ids stay as typed, so the user has to hear of those that look mangled."""
    if len(rounded := ids[ids.str.fullmatch(ROUNDED_ID)]):
        yield f"Ids such as {rounded[0]} are kept as typed, but a spreadsheet may have rounded them."
    unusual = ids[ids.str.contains(r"[^ -~]|^\d+\.0$")]
    usual = unusual.str.normalize("NFKC").str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    changed = usual != unusual
    if changed.any() and (twins := changed & (ids.get_indexer(usual) >= 0)).any():
        yield f"The ids {usual[twins][0]!a} and {unusual[twins][0]!a} look alike, and are kept apart."


def _is_total(ids: Coded, row: int) -> bool:
    """Whether the row holds a word such as Total, in a column that otherwise holds numbers."""
    return (
        plain(ids.texts[ids.codes[row]]) in TOTALS and ids.texts.str.isdecimal().sum() == len(ids.texts) - 1
    )


def _maybe_times(table: Table) -> list[int]:
    named = [
        at for at, name in enumerate(table.names or []) if "date" in plain(name) or "time" in plain(name)
    ]
    return sorted({*named, *look_like_times(table)}) if table.names else list(range(3, table.width))
