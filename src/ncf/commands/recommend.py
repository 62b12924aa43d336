"""`ncf-recommend`: lists from a saved model."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from ncf.commands.arguments import ModelArguments
from ncf.commands.ending import short_errors
from ncf.config.base import Count
from ncf.config.quoting import listed_texts
from ncf.storage.finding import newest_in
from ncf.system.importing import lasting_imports
from ncf.system.terminal import progress_bar, say

if TYPE_CHECKING:
    import pandas as pd

    from ncf.serving.recommender import Recommender

USAGE = """\
Recommend from a model that ncf-train saved. DIR is a run's folder, its model/, or a folder of runs.

  ncf-recommend model=DIR k=10 out=recs.csv       every user
  ncf-recommend model=DIR users=[a,b]             these users
  ncf-recommend model=DIR history=[x,y,z]         a new user who has these items, oldest first
  ncf-recommend model=DIR users=[a] history=[x]   a known user, with what they did after training
  ncf-recommend model=DIR for_item=[x]            the users most likely to want an item
  ncf-recommend model=DIR similar_to=[x]          the nearest items; similar_to=all for every item
  ncf-recommend model=DIR export=items out=vectors.parquet   embeddings: users or items

  k=10              the length of each list
  out=FILE          .csv, .tsv, .xlsx or .parquet; without it, a table on the terminal
  allow=, deny=     recommend only these items, or never these
  explain=true      say which of a user's items is behind each recommendation
  unknown=popular   give unknown users what is trending instead of an error
  ratings=[5,3,4]   beside history, for a model of ratings or labels
  plugin=MODULE     import the module that defines your own model

A list is [a,b], with quotes round an id that has a comma, or @FILE with an id on each line."""


def _split(text: str) -> list[str]:
    if text.startswith("@"):
        from ncf.data.tables import read_ids

        return read_ids(Path(text[1:]).expanduser())
    return listed_texts(text)


Ids = Annotated[list[str] | None, BeforeValidator(_split)]
IdsOrAll = Annotated[
    list[str] | Literal["all"] | None, BeforeValidator(lambda text: text if text == "all" else _split(text))
]
# What may go beside each job other than users' lists, apart from the model and `out`.
OPTIONS = {"export": (), "similar_to": ("k", "allow", "deny"), "for_item": ("k", "users")}


class Request(ModelArguments):
    k: Count = 10
    out: Path | None = None
    users: Ids = None
    history: Ids = None
    ratings: Annotated[list[float] | None, BeforeValidator(_split)] = None
    for_item: Ids = None
    similar_to: IdsOrAll = None
    export: Literal["users", "items"] | None = None
    allow: Ids = None
    deny: Ids = None
    unknown: Literal["error", "popular"] = "error"
    explain: bool = False

    @model_validator(mode="after")
    def _check_one_job(self) -> Self:
        for name in ("users", "history", "for_item", "similar_to"):
            if getattr(self, name) == []:
                raise ValueError(f"{name} is empty.")
        given = self.model_dump(exclude={"model", "plugin", "out"}, exclude_defaults=True)
        for job in (job for job in OPTIONS if job in given):
            if others := [name for name in given if name not in (job, *OPTIONS[job])]:
                raise ValueError(f"Give only one of {others[0]} and {job}.")
        if self.ratings is not None and self.history is None:
            raise ValueError("ratings go beside a history.")
        return self


def recommend(request: Request) -> None:
    with lasting_imports():  # torch is slow to import, and the request had to be checked first
        from ncf.reporting.lists import write_lists
        from ncf.serving.recommender import Recommender

    request.import_plugin()
    given = request.model.expanduser()
    if (folder := newest_in(given)) != given:
        say(f"Using {folder}, the last to finish in {given}.")
    write_lists(_tables(Recommender.load(folder), request), request.out and request.out.expanduser())


def _tables(recommender: "Recommender", request: Request) -> Iterable["pd.DataFrame"]:
    if request.export:
        return [recommender.embeddings()[request.export == "items"].reset_index()]
    if request.for_item:
        return [recommender.recommend(request.users, request.k, for_item=request.for_item)]
    options: dict[str, Any] = request.model_dump(include={"k", "allow", "deny"})
    if request.similar_to:
        total = len(recommender.item_ids if request.similar_to == "all" else request.similar_to)
        return _with_progress(recommender.stream_similar(request.similar_to, **options), total, "items")
    options |= request.model_dump(include={"history", "ratings", "unknown", "explain"})
    total = 1 if request.history else len(request.users or recommender.user_ids)
    return _with_progress(recommender.stream(request.users, **options), total, "users")


def _with_progress(tables: Iterable["pd.DataFrame"], total: int, unit: str) -> Iterator["pd.DataFrame"]:
    with progress_bar("recommending", total, unit, delay=2) as bar:
        for table in tables:
            yield table
            bar.update(int((table["rank"] == 1).sum()))


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: say(str(message))
    with short_errors():
        recommend(Request.from_command_line(USAGE))


if __name__ == "__main__":
    main()
