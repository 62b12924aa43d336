"""A table that gives the items their titles."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ncf.config.data import FileSettings
from ncf.data.log import Log
from ncf.data.tables.cells import encode, encode_ids
from ncf.data.tables.columns import Choice, listing, locate, only
from ncf.data.tables.formats import open_table
from ncf.data.tables.names import candidates, plain
from ncf.data.tables.streams import Options
from ncf.data.tables.table import Table
from ncf.data.tables.text import BadRow
from ncf.errors import NcfError


def add_titles(log: Log, path: Path, settings: FileSettings) -> None:
    given, encoding = (settings.titles_item, settings.titles_title), settings.items_encoding
    options = Options(encoding, quotes=settings.quotes, names=given, encoding_key="data.titles_encoding")
    table = open_table(path, options, "data.titles")
    item_at, title_at = _find_columns(table, *given)
    try:
        log.titles = read_titles(table, item_at, title_at, log.item_ids, settings.missing)
    except BadRow:  # a title may open with a quote, and data.quotes=false would change the log as well
        table = open_table(path, options._replace(quotes=False), "data.titles")
        log.titles = read_titles(table, item_at, title_at, log.item_ids, settings.missing)
    if log.titles.empty:
        raise NcfError(
            f"No id in {table.describe(item_at)} of {table.label} is an item, such as {log.item_ids[0]!r}. "
            "Check data.titles, or set data.titles_item to the column of item ids."
        )
    share = f"{len(log.titles):,} of {len(log.item_ids):,} items"
    log.notes.append(f"Took titles for {share} from {table.describe(title_at)} of {table.label}.")


def id_columns(table: Table) -> list[int]:
    """Beside a bare id, `title` and `product_name` are titles, though they could serve as ids."""
    names = table.names or ["id"]
    bare = [at for at, name in enumerate(names) if plain(name) == "id"]
    return candidates("item", names, set(candidates("title", names, set()) if bare else ())) or bare


def _find_columns(table: Table, item: Choice, title: Choice) -> tuple[int, int]:
    """The positions of the ids and the titles. Without a header they are the first two."""
    names = table.names or []
    title_at = None if title is None else locate(table, title, "data.titles_title")
    ids, key = id_columns(table) if names else [int(title_at == 0)], "data.titles_item"
    item_at = only(table, ids, "item id", key) if item is None else locate(table, item, key)
    if title_at is None:
        others = [at for at in range(table.width) if at != item_at]
        named = candidates("title", names, {item_at}) if names and len(others) > 1 else others[:1]
        title_at = only(table, named, "title", "data.titles_title")
    if item_at == title_at:
        raise NcfError(f"data.titles needs a column of item ids and another of titles. {listing(table)}")
    return item_at, title_at


def read_titles(table: Table, ids_at: int, at: int, items: pd.Index, missing: Sequence = ()) -> pd.Series:
    """The titles of `items`, by id. Of several for one id, the most frequent counts, and then the first."""
    id_column, title_column = table.read([ids_at, at])
    ids, titles = encode_ids(id_column), encode(title_column, missing)
    wanted = ids.spread(items.get_indexer(ids.texts) >= 0, empty=False) & (titles.codes >= 0)
    pairs = pd.DataFrame({"id": ids.codes[wanted], "title": titles.codes[wanted]})
    counts = pairs.groupby(["id", "title"], sort=False, as_index=False).size()
    best = counts.sort_values("size", ascending=False, kind="stable").drop_duplicates("id")
    return pd.Series(titles.texts[best["title"]].array, ids.texts[best["id"]], name="title")
