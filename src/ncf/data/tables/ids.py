"""Ids: text as it was typed, and a code for each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ncf.data.tables.table import Column
from ncf.data.tables.typed import cell_text
from ncf.errors import NcfError


@dataclass(frozen=True)
class Coded:
    """A column as its distinct texts and each row's position among them, which is -1 for an empty cell."""

    texts: pd.Index
    codes: np.ndarray

    def where(self, keep: np.ndarray) -> "Coded":
        """The rows in `keep`, none of which is empty, and only the texts that they use."""
        codes = self.codes if keep.all() else self.codes[keep]
        used = np.zeros(len(self.texts), bool)
        used[codes] = True
        if used.all():
            return Coded(self.texts, codes)
        return Coded(self.texts[used], (np.cumsum(used, dtype=np.int32) - 1)[codes])

    def matches(self, texts: Sequence[str]) -> np.ndarray:
        return self.spread(self.texts.isin(texts), empty=False)

    def spread(self, values: np.ndarray, empty: object) -> np.ndarray:
        """Each row's value, given one for each text."""
        return np.append(values, np.array(empty, values.dtype))[self.codes]


def encode(column: Column) -> Coded:
    """Code the cells of any type by their text, without the spaces around it."""
    cells = column.cells
    try:
        chunks = (cells if pa.types.is_dictionary(cells.type) else pc.dictionary_encode(cells)).chunks
        # Chunks that Arrow encodes in one call share a dictionary, which need not be merged with itself.
        shared = not pa.types.is_dictionary(cells.type)
        dictionaries = [chunk.dictionary for chunk in (chunks[-1:] if shared else chunks)]
        texts = pa.concat_arrays(
            [_text(values) for values in dictionaries] or [pa.array([], pa.large_string())]
        )
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise NcfError(
            f"The {column.name} holds {cells.type} values. Store them as text or numbers."
        ) from error

    texts = pc.utf8_trim_whitespace(texts)
    merged = pc.dictionary_encode(pc.if_else(pc.equal(texts, ""), None, texts))
    lookup = merged.indices.fill_null(-1).to_numpy()
    codes, row, offset = np.empty(len(cells), np.int32), 0, 0
    for chunk in chunks:
        size, indices = len(chunk.dictionary), chunk.indices.cast(pa.int32())
        own = np.append(lookup[offset : offset + size], np.int32(-1))
        own.take(indices.fill_null(size).to_numpy(), out=codes[row : row + len(chunk)], mode="clip")
        row, offset = row + len(chunk), offset if shared else offset + size
    return Coded(pd.Index(merged.dictionary.to_pandas(), dtype="str"), codes)


def encode_ids(column: Column) -> Coded:
    """As `encode`, but refuse floats so large that neighbouring ids have already run together."""
    if pa.types.is_floating(column.cells.type):
        numbers = column.cells.to_numpy()
        exact = ~(np.abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1))
        column.require(exact, "is a float too large to be an exact id", "Store ids as text or as integers.")
    return encode(column)


def _text(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        # One missing id turns a column of integers into floats, and 12.0 has to come back as 12.
        numbers = values.to_numpy(zero_copy_only=False).tolist()
        return pa.array(
            [None if np.isnan(number) else cell_text(number) for number in numbers], pa.large_string()
        )
    return values.cast(pa.large_string())


def merge(parts: Sequence[Coded]) -> tuple[pd.Index, list[np.ndarray]]:
    """One set of ids for several columns, and the codes of each column in it."""
    ids = parts[0].texts.append([part.texts for part in parts[1:]]).unique()
    return ids, [part.spread(ids.get_indexer(part.texts).astype(np.int32), empty=-1) for part in parts]
