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
    "data.event",
    "data.quantity",
    "data.title",
    "data.sheet",
    "data.feature_item",
    "data.titles_item",
    "data.titles_title",
)
TEXTS = ("data.name", "data.time_format", "data.separator")
MAPS = ("data.events", "data.feature_kinds")
LISTS = ("data.missing", "data.exclude")
LIST_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]*?))\s*,""")


def quote_text(argument: str, multirun: bool) -> str:
    key, equals, value = argument.partition("=")
    name = key.lstrip("+")
    if equals and name.startswith(MAPS) and value != "null":
        return _map(name, value)
    if equals and name in LISTS and value != "null" and not (multirun and "],[" in value):
        return f"{key}=[{','.join(map(_quoted, listed_texts(value)))}]"
    if (
        not equals
        or name not in (*PATHS, *FOLDERS, *NAMES, *TEXTS)
        or (name == "data.item_features" and value in ("true", "false"))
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


def listed_texts(text: str) -> list[str]:
    """The entries of `[a,"b, c"]`, with or without its brackets. `007` and `null` stay as typed."""
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return [entry for parts in LIST_ITEM.findall(text + ",") if (entry := "".join(parts))]


def _map(name: str, value: str) -> str:
    """A shell turns data.events={a:3,b:1} into data.events=a:3 data.events=b:1, so each adds to the last."""
    if name in MAPS and ":" in value and not value.startswith("{"):
        value = f"{{{value}}}"
    return f"++{name}={value}"


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
