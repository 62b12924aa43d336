"""Settings of the `data` group."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt

from ncf.config.base import Count, NonNegative, Section

Feedback = Literal["implicit", "rating", "label"]
Column = str | StrictInt | None  # strict, or `false` would pass for position 0
Treatment = NonNegative | Literal["return", "dislike"]  # of a kind of event; a number is its weight

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"}


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("should be an encoding that Python knows, such as utf-8, cp1252 or utf-16") from None
    return name


def _separator(name: str) -> str:
    separator = SEPARATOR_NAMES.get(name, name)
    if not separator or any(character.isalnum() or character in '"\r\n' for character in separator):
        raise ValueError("should be tab, comma, semicolon, space, pipe, or the separator itself")
    return separator


def _texts(given: Any) -> Any:
    """Ids are text, though YAML and Python callers may write them as numbers, or one without a list."""
    values = given if isinstance(given, list | tuple) else [given]
    return [str(value) if isinstance(value, int | float) else value for value in values]


def _text_keys(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError("should give a weight for each kind, as in {purchase:3,view:1}")
    for kind, treatment in given.items():
        if treatment not in ("return", "dislike") and not (
            isinstance(treatment, int | float) and treatment >= 0
        ):
            raise ValueError(
                f"data.events gives {kind} {treatment}. Give a weight from 0 up, return or dislike."
            )
    return {str(kind): treatment for kind, treatment in given.items()}


Texts = Annotated[list[str], BeforeValidator(_texts)]
Treatments = Annotated[dict[str, Treatment], BeforeValidator(_text_keys)]
Encoding = Annotated[str, AfterValidator(_text_encoding)]
Separator = Annotated[str, AfterValidator(_separator)]


class Source(Section):
    name: str
    feedback: Feedback = "implicit"
    min_rating: float | None = None
    min_user_interactions: Count = 1
    min_item_interactions: Count = 1
    repeats: bool = False
    item_features: StrictBool | str | None = None  # true: those that a GroupLens data set brings
    feature_item: Column = None
    feature_kinds: (
        dict[str | int, Literal["category", "tags", "text", "number", "vector", "ignore"]] | None
    ) = None

    @property
    def needs_values(self) -> bool:
        return self.feedback != "implicit" or self.min_rating is not None


class SyntheticSettings(Source):
    source: Literal["synthetic"]
    users: Count
    items: Annotated[int, Field(ge=2)]
    interactions: Count


class SplitSettings(Source):
    """Files in the authors' format: at `path`, or in the data folder and downloaded when absent."""

    source: Literal["split"]
    path: str | None = None


class GroupLensSettings(Source):
    source: Literal["grouplens"]


class FileSettings(Source):
    source: Literal["file"]
    path: str | None = None
    user: Column = None
    item: Column = None
    time: Column = None  # here and in the next three, "none" does without
    rating: Column = None
    event: Column = None
    quantity: Column = None
    title: Column = None
    events: Treatments | None = None
    missing: Texts = ["NULL", "null", "\\N", "(not set)"]  # noqa: RUF012 (pydantic copies it)
    exclude: Texts | None = None
    known_charges: Texts = []  # noqa: RUF012
    layout: Literal["rows", "lists"] | None = None
    day_first: bool | None = None
    time_format: str | None = None
    encoding: Encoding = "utf-8"
    separator: Separator | None = None
    quotes: bool = True
    header: bool | None = None
    sheet: str | int | None = None
    titles: str | None = None
    titles_item: Column = None
    titles_title: Column = None
    titles_encoding: Encoding | None = None

    @classmethod
    def reading(cls, source: Source) -> "FileSettings":
        """How to read a file of `source`, whose columns are known."""
        common = source.model_dump(include=set(Source.model_fields))
        return cls(source="file", layout="rows", missing=[], **common)

    @property
    def items_encoding(self) -> str:
        return self.titles_encoding or self.encoding

    def roles(self) -> tuple[dict[str, str | int | None], set[str]]:
        """The columns to read, each with the user's choice, and those of them that a table may lack."""
        chosen = {
            role: getattr(self, role) for role in ("user", "item", "time", "event", "quantity", "rating")
        }
        if self.title is not None:
            chosen["title"] = self.title
        needed = {"user", "item"}
        if self.events:
            needed.add("event")
        if self.needs_values:
            needed.add("rating")
        elif self.rating is None:
            chosen["click"] = None
        unwanted = {role for role, choice in chosen.items() if choice == "none"}
        if self.feedback != "implicit":  # the rating or the label says what a row means
            unwanted |= {role for role in ("event", "quantity") if chosen[role] is None}
        wanted = {role: choice for role, choice in chosen.items() if role in needed or role not in unwanted}
        return wanted, set(wanted) - needed


DataSettings = Annotated[
    SyntheticSettings | SplitSettings | GroupLensSettings | FileSettings, Field(discriminator="source")
]
