"""Read a table with a row for each item, and add its items, features and titles to the data."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from ncf.config.data import FileSettings, GroupLensSettings, Source
from ncf.data.dataset import Dataset
from ncf.data.encoders import MISSING, Encoder, encoded, find_kind, fit_encoder
from ncf.data.features import Features
from ncf.data.grouplens import read_movies
from ncf.data.ids import Vocabulary, some
from ncf.data.tables.cells import encode, encode_ids
from ncf.data.tables.columns import listing, locate, only
from ncf.data.tables.formats import open_table
from ncf.data.tables.names import TOTALS, candidates, plain
from ncf.data.tables.records import JsonTable
from ncf.data.tables.streams import Options
from ncf.data.tables.table import Column, Table
from ncf.data.tables.titles import id_columns, read_titles
from ncf.data.tables.typed import FrameTable
from ncf.errors import NcfError

ID_KEY = "data.feature_item"
MOST_UNSTEADY = 0.3  # of a log's items may have several values in a column that describes items
TAKEN_AS = {
    "category": "a category",
    "tags": "tags",
    "text": "text",
    "number": "a number",
    "vector": "a vector",
}


def open_item_table(settings: Source, frame: pd.DataFrame | None) -> Table | None:
    if frame is not None:
        return _as_table(frame, "the item table")
    if isinstance(settings.item_features, str):
        options = Options(names=[settings.feature_item, *(settings.feature_kinds or ())])
        if isinstance(settings, FileSettings):
            options = options._replace(encoding=settings.items_encoding, encoding_key="data.titles_encoding")
        table = open_table(Path(settings.item_features), options, "data.item_features")
        if isinstance(table, JsonTable):  # whose own cells may not be lists
            return _as_table(pd.DataFrame([record for _, record in table.records()]), table.label)
        return table
    if not settings.item_features:
        return None
    if not isinstance(settings, GroupLensSettings):
        raise NcfError(
            "Only the GroupLens data sets bring features. Set data.item_features to a table of items."
        )
    return _as_table(read_movies(settings), f"the movies of {settings.name}")


def _as_table(frame: pd.DataFrame, label: str) -> Table:
    def is_list(cell: object) -> bool:
        return isinstance(cell, list | tuple | set | np.ndarray)

    frame = frame.copy(deep=False)
    for at, kind in enumerate(frame.dtypes):
        cells = frame.iloc[:, at]
        if kind == np.object_ and cells.map(is_list).any():  # among lists, a single value is a list of one
            lists = cells.map(lambda cell: list(cell) if is_list(cell) else [] if pd.isna(cell) else [cell])
            if len({isinstance(value, str) for cell in lists for value in cell}) > 1:
                lists = lists.map(lambda cell: list(map(str, cell)))
            frame.isetitem(at, lists)
    table = FrameTable(frame)
    table.label = label
    return table


class ItemTable:
    """An item table that has been read, and not yet encoded."""

    def __init__(self, table: Table, settings: Source) -> None:
        self.table, self.settings = table, settings
        if settings.feature_item is None:
            self.ids_at = only(table, id_columns(table), "item id", ID_KEY)
        else:
            self.ids_at = locate(table, settings.feature_item, ID_KEY)
        self.columns = table.read(range(table.width))
        self.ids = encode_ids(self.columns[self.ids_at], getattr(settings, "missing", ()))
        titled = candidates("title", table.names or [], {self.ids_at})
        self.titles = read_titles(table, self.ids_at, titled[0], self.ids.texts, MISSING) if titled else None

    def titles_for(self, ids: pd.Index, others: pd.Series | None) -> pd.Series | None:
        """Spelt as in `ids`. They replace the `others`, unless those come from data.titles."""
        if self.titles is None:
            return others
        titles = self.titles.set_axis(pd.Index(Vocabulary(ids).respelt(self.titles.index), dtype=str))
        titles = titles[~titles.index.duplicated()]
        if others is None:
            return titles
        given = getattr(self.settings, "titles", None)
        return others.combine_first(titles) if given else titles.combine_first(others)

    def kind_of(self, name: str, column: Column) -> str:
        """In a log, what differs among an item's rows tells who took it and when, in the test too."""
        kind = find_kind(name, column)
        if kind == "ignore" or not self._is_log() or pa.types.is_nested(column.cells.type):
            return kind
        cells = pd.DataFrame({"item": self.ids.codes, "value": encode(column, MISSING).codes})
        values = cells[(cells >= 0).all(axis=1)].groupby("item")["value"].agg(["size", "nunique"])
        differs = values.loc[values["size"] > 1, "nunique"] > 1
        return "ignore" if differs.mean() > MOST_UNSTEADY else kind

    def _is_log(self) -> bool:
        names, settings = self.table.names or [], self.settings
        if isinstance(settings, FileSettings):
            is_the_log = settings.path is not None and settings.path == settings.item_features
            if is_the_log or settings.user in names:
                return True
        return bool(candidates("user", names, {self.ids_at}))


def with_item_table(data: Dataset, source: ItemTable, unwanted: list[str]) -> tuple[Dataset, list[str]]:
    """The data, and notes on how the table was read. Earlier features keep their encoders."""
    table, ids_at, coded, columns = source.table, source.ids_at, source.ids, source.columns
    spelt = pd.Index(Vocabulary(data.item_ids).respelt(coded.texts), dtype=str)
    totals = [name for name in spelt[coded.codes[coded.codes >= 0][-1:]] if plain(name) in TOTALS]
    ids = spelt.difference([*unwanted, *(name for name in totals if name not in data.item_ids)])
    if ids.empty and data.features is not None:
        return data, [f"{table.label} adds no items."]
    described = data.item_ids.isin(ids)
    if not described.any() and data.features is None:
        raise NcfError(
            f"No id in {table.describe(ids_at)} of {table.label}, such as {some(spelt[:3].tolist())}, "
            f"is an item of the log, such as {data.item_ids[0]!r}. Check data.item_features, or set {ID_KEY}."
        )
    owners = coded.spread(ids.get_indexer(spelt), -1)
    rows = np.flatnonzero(owners >= 0)
    items = csr_array((np.ones(len(rows), np.float32), (owners[rows], rows)), shape=(len(ids), len(owners)))

    named = {
        (table.names[at] if table.names else "") or str(at): columns[at]
        for at in range(table.width)
        if at != ids_at
    }
    if data.features is None:
        features, notes = _fit(named, _kinds(source, named), items)
    else:
        features, notes = _encode_as_before(named, data.features, items, table), []
    item_ids = data.item_ids.append(ids.difference(data.item_ids))
    features = features.of(ids.get_indexer(item_ids))
    if data.features is not None:
        features = data.features.of(data.item_ids.get_indexer(item_ids)).overlaid(features)

    added = len(item_ids) - len(data.item_ids)
    notes.append(
        f"The item table describes {described.sum():,} of {len(described):,} items, and adds {added:,}."
    )
    titles = source.titles_for(item_ids, data.titles)
    events = replace(data.events, n_items=len(item_ids))
    return replace(data, item_ids=item_ids, events=events, titles=titles, features=features), notes


def _kinds(source: ItemTable, columns: dict[str, Column]) -> dict[str, str]:
    given = {
        source.table.describe(locate(source.table, name, "data.feature_kinds")): kind
        for name, kind in (source.settings.feature_kinds or {}).items()
    }
    return {name: given.get(column.name) or source.kind_of(name, column) for name, column in columns.items()}


def _fit(columns: dict[str, Column], kinds: dict[str, str], items: csr_array) -> tuple[Features, list[str]]:
    fitted = [
        fit_encoder(name, kind, columns[name], items) for name, kind in kinds.items() if kind != "ignore"
    ]
    fitted = [(encoder, terms) for encoder, terms in fitted if encoder["rarity"] != 0 and terms.nnz]
    if not fitted:
        raise NcfError(
            "No column of the item table has words or values that some items share and others do not. "
            "Check data.item_features and data.feature_kinds."
        )
    encoders = [encoder for encoder, _ in fitted]
    used = ", ".join(f"{encoder['name']!r} as {TAKEN_AS[encoder['kind']]}" for encoder in encoders)
    unused = [repr(name) for name in columns if all(encoder["name"] != name for encoder in encoders)]
    note = f"Took the item features {used} (data.feature_kinds)." + f" Left out {', '.join(unused)}." * bool(
        unused
    )
    return _side_by_side(encoders, [terms for _, terms in fitted], None), [note]


def _encode_as_before(
    columns: dict[str, Column], earlier: Features, items: csr_array, table: Table
) -> Features:
    by_name = {plain(name): column for name, column in columns.items()}
    for name in (encoder["name"] for encoder in earlier.encoders if plain(encoder["name"]) not in by_name):
        raise NcfError(f"The model in init_from reads {name!r}, which {table.label} lacks. {listing(table)}")
    parts = [encoded(encoder, by_name[plain(encoder["name"])], items) for encoder in earlier.encoders]
    return _side_by_side(earlier.encoders, parts, earlier.terms.shape[1])


def _side_by_side(encoders: list[Encoder], parts: list[csr_array], width: int | None) -> Features:
    """A column weighs as much as its terms are rare: a shared brand says more than a shared price."""
    rarest = max(encoder["rarity"] or 1 for encoder in encoders)
    weighted = [
        part * ((encoder["rarity"] or rarest) / rarest) for encoder, part in zip(encoders, parts, strict=True)
    ]
    return Features.from_matrix(hstack(weighted, format="csr"), encoders, width)
