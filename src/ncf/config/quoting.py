"""Let paths and column names be typed as they are. Hydra's grammar would reject or reinterpret many."""

import re
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from ncf.config.loading import PATHS

FOLDERS = ("hydra.run.dir", "hydra.sweep.dir")  # these may use Hydra's interpolations
NAMES = (
    "data.user",
    "data.item",
    "data.time",
    "data.rating",
    "data.sheet",
    "data.titles_item",
    "data.titles_title",
)
TEXTS = ("data.name", "data.time_format", "data.separator")


def quote_text(argument: str, multirun: bool) -> str:
    key, equals, value = argument.partition("=")
    name = key.lstrip("+")
    if (
        not equals
        or name not in (*PATHS, *FOLDERS, *NAMES, *TEXTS)
        or re.fullmatch(r"null|'.*'|\".*\"", value)
    ):
        return argument
    if name in FOLDERS:
        return f"{key}={_quoted(str(Path(value).expanduser()))}"
    sweeps = multirun and name not in TEXTS and not Path(value).exists()
    parts = value.split(",") if sweeps else [value]
    return f"{key}=" + ",".join(
        part if name in NAMES and part.isdecimal() else _quoted(part.replace("${", r"\${")) for part in parts
    )


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
