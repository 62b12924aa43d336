"""Choosing a reader by a file's name."""

import zipfile
from pathlib import Path, PurePosixPath

from ncf.data.tables.records import JsonTable
from ncf.data.tables.sheets import SheetTable
from ncf.data.tables.streams import DAMAGE, DECOMPRESSORS, File, Options, unreadable
from ncf.data.tables.table import Table
from ncf.data.tables.text import TextTable
from ncf.data.tables.typed import ParquetTable
from ncf.errors import NcfError, suggestion

PARQUET = {".parquet", ".pq"}
SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
JSON = {".jsonl", ".ndjson", ".json"}


def open_table(path: Path, options: Options, key: str) -> Table:
    """Open the table at `path`, which the user gave as the setting `key`."""
    suffix = path.suffix.lower()
    if not path.exists():
        siblings = [other.name for other in path.parent.glob(f"*{path.suffix}") if other.is_file()]
        hint = suggestion(path.name, siblings) if 0 < len(siblings) <= 20 else ""
        raise NcfError(f"There is no file {path.absolute()}. Check {key}. {hint}".strip())
    if suffix in PARQUET or (path.is_dir() and any(path.glob("*.parquet"))):
        return ParquetTable(path)
    if path.is_dir():
        raise NcfError(f"{path} is a folder. Set {key} to the table in it.")
    if not path.is_file():
        raise NcfError(
            f"{path} is a pipe or a device, which cannot be read twice. Set {key} to a saved file."
        )
    if suffix in SPREADSHEETS:
        return SheetTable(path, options)

    file: File = _only_member(path, key) if suffix == ".zip" else path
    name = PurePosixPath(file.name.lower())
    inner = name.with_suffix("") if name.suffix in DECOMPRESSORS else name
    if inner.suffix in PARQUET | SPREADSHEETS | {".tar", ".tgz", ".7z", ".rar"}:
        raise NcfError(f"{path} has to be unpacked first. Then set {key} to the table in it.")
    return JsonTable(file, options) if inner.suffix in JSON else TextTable(file, options)


def _only_member(path: Path, key: str) -> zipfile.Path:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
            ]
    except DAMAGE as error:
        raise unreadable(path, error) from error
    if len(members) != 1:
        raise NcfError(f"{path} holds {len(members)} files. Unpack it, and set {key} to the table.")
    if members[0].flag_bits & 1:
        raise NcfError(f"{path} has a password. Unpack it, and set {key} to the table.")
    return zipfile.Path(path, members[0].filename)
