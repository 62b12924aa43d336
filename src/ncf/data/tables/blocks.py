"""The fast way through delimited text: regular blocks of lines, parsed by Arrow on several threads."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ncf.data.tables.dialect import Dialect

BLOCK = 1 << 21  # characters; a block and its columns stay in the processor's cache
THREADS = min(pa.cpu_count(), 8)

Chunks = list[pa.Array]  # one for each column that is read


def parse_blocks(
    stream: TextIO, dialect: Dialect, width: int, positions: Sequence[int]
) -> Generator[tuple[str, Chunks | None], None, None]:
    """Each block of whole lines in order, with its columns, or with None where it is not regular."""
    ahead: deque[tuple[str, Future[Chunks | None]]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        while (block := stream.read(BLOCK) + stream.readline()) or ahead:
            if block:
                ahead.append((block, pool.submit(_parse, block, dialect, width, positions)))
            if not block or len(ahead) > 2 * THREADS:
                oldest, parsed = ahead.popleft()
                yield oldest, parsed.result()


def _parse(block: str, dialect: Dialect, width: int, positions: Sequence[int]) -> Chunks | None:
    text = dialect.prepared(block if block.endswith("\n") else block + "\n")
    if not dialect.is_regular(text):
        return None
    # Arrow may free its input on a thread of its own, which must not have to wait for the interpreter.
    content = pa.BufferOutputStream()
    size = content.write(text.encode())
    names = list(map(str, positions))
    try:
        table = csv.read_csv(
            content.getvalue(),
            csv.ReadOptions(column_names=list(map(str, range(width))), block_size=size, use_threads=False),
            csv.ParseOptions(delimiter=dialect.delimiter, quote_char=dialect.quotes and '"'),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), include_columns=names, check_utf8=False
            ),
        )
    except pa.ArrowInvalid:  # rows of uneven length
        return None
    return [compact(cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()) for cells in table]


def compact(texts: pa.Array) -> pa.Array:
    """The same cells as integers where that loses nothing: 7 prints as it was typed, and 007 would not."""
    if not len(texts):
        return texts
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1)
    lengths = np.diff(bounds)
    if lengths.min() == 0 or lengths.max() > 18:
        return texts
    characters = np.frombuffer(content, np.uint8, bounds[-1])
    if characters.min() < ord("0") or characters.max() > ord("9"):
        return texts
    if ((characters.take(bounds[:-1]) == ord("0")) & (lengths > 1)).any():
        return texts
    return texts.cast(pa.int32() if lengths.max() <= 9 else pa.int64())


def joined(chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
    """One column, in the narrowest type that holds all of its `compact` chunks."""
    chunks = [chunk for chunk in chunks if len(chunk)]
    kinds = {chunk.type for chunk in chunks}
    kind = next((kind for kind in (pa.string(), pa.int64(), pa.int32()) if kind in kinds), pa.string())
    return pa.chunked_array([chunk.cast(kind) for chunk in chunks], kind)
