"""Opening text, compressed or not."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from ncf.errors import NcfError

File = Path | zipfile.Path

DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)


@dataclass(frozen=True)
class Options:
    """How a file was saved. What is None is found from its content."""

    encoding: str = "utf-8"
    separator: str | None = None
    quotes: bool = True
    header: bool | None = None
    sheet: str | int | None = None
    names: tuple[str, ...] = ()  # columns that the user named, which mark the header
    encoding_mend: str = "Save it as UTF-8."


@contextmanager
def open_text(file: File, options: Options) -> Iterator[TextIO]:
    """The text of `file`, with every kind of line end as a line feed and without a byte-order mark."""
    encoding = "utf-8-sig" if codecs.lookup(options.encoding).name == "utf-8" else options.encoding
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(file.open("rb"))
            if decompress := DECOMPRESSORS.get(file.suffix.lower()):
                stream = decompress(stream)
            yield stack.enter_context(io.TextIOWrapper(stream, encoding))
    except UnicodeError as error:
        raise undecodable(file, options) from error
    except DAMAGE as error:
        raise unreadable(file, error) from error


def undecodable(file: File, options: Options) -> NcfError:
    return NcfError(f"{file} is not text in the encoding {options.encoding}. {options.encoding_mend}")


def unreadable(file: File, error: Exception) -> NcfError:
    if isinstance(error, OSError) and error.strerror:
        return NcfError(f"Cannot read {file}: {error.strerror}.")
    return NcfError(f"{file} is damaged, or is not what its name says ({error}). Copy or export it again.")
