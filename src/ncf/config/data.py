"""Settings of the `data` group."""

from typing import Annotated, Literal

from pydantic import Field

from ncf.config.base import Count, Section

Feedback = Literal["implicit", "rating", "label"]
Column = str | int | None


class Source(Section):
    name: str
    feedback: Feedback = "implicit"
    min_rating: float | None = None
    min_user_interactions: Count = 1
    min_item_interactions: Count = 1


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
    time: Column = None
    rating: Column = None


DataSettings = Annotated[
    SyntheticSettings | SplitSettings | GroupLensSettings | FileSettings, Field(discriminator="source")
]
