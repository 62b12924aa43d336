"""The server's requests and answers, with their limits. The OpenAPI document is made from these."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ncf.config.base import Section
from ncf.serving.lookup import Unknown

MAX_BODY_BYTES = 2**20
MAX_K = 1000
MAX_HISTORY = 10_000
MAX_FILTER = 100_000

Length = Annotated[int, Field(ge=1, le=MAX_K, description="The length of the list")]
Filter = Annotated[list[str], Field(max_length=MAX_FILTER, fail_fast=True)]


class ListOptions(Section):
    k: Length = 10
    unknown: Unknown = Field(
        "error", description="`popular`: what is trending, if nothing is known of the user"
    )
    explain: bool = Field(False, description="Add `because` to each item")


class UserQuery(ListOptions):
    user: str


class ListRequest(ListOptions):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, json_schema_extra={"examples": [{"history": ["x", "y"], "k": 10}]}
    )

    user: str | None = None
    history: Annotated[list[str], Field(max_length=MAX_HISTORY, fail_fast=True)] | None = Field(
        None, description="Oldest first: a new user's items, or what `user` did after training"
    )
    ratings: Annotated[list[float], Field(max_length=MAX_HISTORY, fail_fast=True)] | None = Field(
        None, description="Beside `history`, for a model of ratings or labels"
    )
    allow: Filter | None = Field(None, description="Recommend only these items")
    deny: Filter | None = Field(None, description="Never recommend these items")

    @model_validator(mode="after")
    def _check_someone(self) -> Self:
        if self.user is None and self.history is None:
            raise ValueError("Give a user, a history, or both")
        return self


class ItemQuery(Section):
    item: str
    k: Length = 10


class Entry(BaseModel):
    item: str
    score: float
    title: str | None = None
    because: str | None = Field(None, description="An item of the user's, `trending` or `bought before`")
    because_title: str | None = None
    source: Literal["model", "popular"] | None = Field(None, description="With `unknown=popular`")


class Answer(BaseModel):
    items: list[Entry]
    warnings: list[str] | None = Field(None, description="What part of the request was set aside")


class Health(BaseModel):
    status: Literal["ok", "stale"] = Field(description="`stale`: a newer model could not be taken up")
    model: str = Field(description="The folder that the model was loaded from")
    name: str
    users: int
    items: int
    loaded: datetime
    problem: str | None


class Refusal(BaseModel):
    detail: str = Field(description="The cause")
