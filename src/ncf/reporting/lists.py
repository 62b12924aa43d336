"""Write recommendations or embeddings to the terminal or to a file, a table at a time."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ncf.errors import NcfError
from ncf.reporting.workbook import workbook_header, write_workbook
from ncf.system.files import atomic
from ncf.system.terminal import say
from ncf.system.words import aligned

SEPARATORS = {".csv": ",", ".tsv": "\t"}
FORMULA = r"^(?:[\s\pZ]*[=+@-]|[\t\r])"
HARMLESS = r"^[+@-][\pL\pM\pN_.-]*$"  # handles, video ids and signed numbers can call nothing
# The headers of ncf's own results, by kind.
RESULTS = (
    re.compile(
        r"(?:(?:user|similar_to),rank,item|for_item,rank,user),score(?:,(?:title|because(?:_title)?|source))*"
    ),
    re.compile(r"(?:user|item),v0(?:,v\d+)*"),
)


def without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run."""
    return _neutralised(table)[0]


def _neutralised(table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    changed, count = {}, 0
    for name, column in table.items():
        if not pd.api.types.is_string_dtype(column.dtype):
            continue
        texts = pa.array(column, pa.large_string(), from_pandas=True)
        found = pc.and_not(
            pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, HARMLESS)
        )
        risky = found.fill_null(False).to_numpy(zero_copy_only=False)
        if risky.any():
            changed[str(name)] = column.mask(risky, "'" + column.fillna(""))
            count += int(risky.sum())
    return table.assign(**changed), count


def write_lists(tables: Iterable[pd.DataFrame], out: Path | None) -> None:
    if out is None:
        for table in tables:
            _show(table)
        return
    suffix = out.suffix.lower()
    if suffix not in (*SEPARATORS, ".parquet", ".xlsx"):
        raise NcfError(f"out={out} should end in .csv, .tsv, .xlsx or .parquet.")
    tables = iter(tables)
    first, rows, neutralised = next(tables), 0, 0
    if out.exists() and not _is_earlier_result(out, list(first.columns)):
        raise NcfError(
            f"{out} exists and is not an earlier result of this kind. Choose another name, or delete it."
        )

    def counted() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for table in chain([first], tables):
            rows += len(table)
            yield table

    with atomic(out) as draft:
        if suffix == ".parquet":
            _write_parquet(counted(), draft, first)
        elif suffix == ".xlsx":
            write_workbook(counted(), draft, list(first.columns))
        else:
            neutralised = _write_text(counted(), draft, SEPARATORS[suffix])
    say(f"Wrote {rows:,} rows to {out}")
    if neutralised:
        say(
            f"Put an apostrophe before {neutralised:,} {'cell' if neutralised == 1 else 'cells'} that a "
            "spreadsheet would run as a formula. An .xlsx or .parquet file keeps every text as it is."
        )


def _write_parquet(tables: Iterable[pd.DataFrame], path: Path, first: pd.DataFrame) -> None:
    # An empty column of Python objects has no type of its own, and later tables put text there.
    typed = first.astype({name: "string" for name, kind in first.dtypes.items() if kind == "object"})
    schema = pa.Schema.from_pandas(typed, preserve_index=False).remove_metadata()
    with pq.ParquetWriter(path, schema) as writer:
        for table in tables:
            writer.write_table(pa.Table.from_pandas(table, schema, preserve_index=False))


def _write_text(tables: Iterable[pd.DataFrame], path: Path, separator: str) -> int:
    """Return the number of cells that were neutralised."""
    total = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for index, table in enumerate(tables):
            neutral, count = _neutralised(table)
            neutral.to_csv(file, sep=separator, header=index == 0, index=False)
            total += count
    return total


def _is_earlier_result(path: Path, columns: list[str]) -> bool:
    """A rerun may replace its last result, but a slip must not replace the user's data."""
    if path.is_file() and not path.stat().st_size:
        return True
    try:
        found = list(_header(path))
    except (ValueError, OSError):
        return False
    headers = [",".join(map(str, names)) for names in (found, columns)]
    return found == columns or any(all(map(kind.fullmatch, headers)) for kind in RESULTS)


def _header(path: Path) -> Sequence[object]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return pq.read_schema(path).names
    if suffix == ".xlsx":
        return workbook_header(path)
    return pd.read_csv(path, sep=SEPARATORS[suffix], nrows=0).columns


def _show(table: pd.DataFrame) -> None:
    def printable(value: object) -> str:
        text = f"{value:.4f}" if isinstance(value, float) else str(value)
        return text if text.isprintable() else repr(text)  # control characters would act on the terminal

    rows = [
        list(table.columns),
        *([printable(value) for value in row] for row in table.itertuples(index=False)),
    ]
    sys.stdout.write("\n".join(aligned(rows)) + "\n")
