"""A trained model with its ids: recommendations, audiences, similar items and embeddings."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from ncf.data.ids import Ids
from ncf.data.queries import STRANGER, Queries
from ncf.errors import NcfError
from ncf.evaluation.ranking import chunks, finite, hide
from ncf.models import Likeness, Scorer
from ncf.models.counts import sales
from ncf.serving.audiences import audiences
from ncf.serving.columns import Columns, Top, as_frame, as_one_frame, check_length, top
from ncf.serving.histories import Batch, Histories
from ncf.serving.lookup import Lookup, Unknown, Warn, python_warning
from ncf.serving.reasons import TRENDING, in_words, reasons
from ncf.storage import run_folder
from ncf.storage.finding import newest_in
from ncf.storage.saved_model import SavedModel, read_model, write_model

NEW_USER = "new user"
ALL = "all"
TIE_BREAK = 1e-12  # so small that it orders only the items whose likeness is zero


class Recommender:
    """Each list is a DataFrame of `user, rank, item, score`, and `title` where titles are known.

    No list holds an item that its user has, unless the model was trained with `data.repeats`. `allow` limits
    a list to some items, and `deny` leaves some out. Many threads may use one recommender at once.
    """

    def __init__(self, saved: SavedModel, metrics: dict[str, Any] | None = None) -> None:
        self.saved, self.metrics = saved, metrics or {}
        self.model, self.known = saved.fitted.model, saved.known.events
        self.user_ids, self.item_ids = saved.known.user_ids, saved.known.item_ids
        self.name: str = saved.config["model"]["name"]
        self.repeats: bool = saved.config["data"]["repeats"]
        self._titles = None
        if saved.data.titles is not None:
            self._titles = saved.data.titles.reindex(self.item_ids).fillna("").to_numpy(object)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = newest_in(Path(folder).expanduser())
        recommender = cls(
            read_model(folder), run_folder.read_metrics(folder) if run_folder.is_finished(folder) else None
        )
        # This loads the kernels, so that the first real call is quick.
        recommender.recommend(recommender.user_ids[:1], k=1)
        return recommender

    def save(self, folder: str | Path) -> None:
        write_model(Path(folder), self.saved)

    def recommend(
        self,
        users: Ids | None = None,
        k: int = 10,
        *,
        history: Ids | None = None,
        ratings: Sequence[float] | None = None,
        allow: Ids | None = None,
        deny: Ids | None = None,
        unknown: Unknown = "error",
        explain: bool = False,
        for_item: Ids | None = None,
    ) -> pd.DataFrame:
        """The top `k` for `users`, for everyone, or for a new user with this `history`, oldest first.

        Beside one user, `history` is what they did after training. A model of ratings or labels needs
        `ratings` beside a history. With `unknown="popular"`, a user of whom nothing is known gets what is
        trending, and a `source` column says so. `explain` adds a `because` column.

        With `for_item`, the `k` users most likely to want each item, as `for_item, rank, user, score`.
        """
        options: dict[str, Any] = {"history": history, "ratings": ratings, "allow": allow, "deny": deny}
        if for_item is None:
            return as_one_frame(self.columns(users, k, unknown=unknown, explain=explain, **options))
        if explain or unknown != "error" or any(option is not None for option in options.values()):
            raise NcfError("for_item lists users, and takes only k and the users to choose among.")
        return as_frame(self._audiences(for_item, users, k))

    def stream(self, users: Ids | None = None, k: int = 10, **options: Any) -> Iterator[pd.DataFrame]:
        """Users' lists as `recommend` gives them, a few users at a time."""
        return map(as_frame, self.columns(users, k, **options))

    def columns(
        self,
        users: Ids | None = None,
        k: int = 10,
        *,
        history: Ids | None = None,
        ratings: Sequence[float] | None = None,
        allow: Ids | None = None,
        deny: Ids | None = None,
        unknown: Unknown = "error",
        explain: bool = False,
        warn: Warn = python_warning,
    ) -> Iterator[Columns]:
        """`stream` as plain arrays, which cost less than a DataFrame. `warn` is told of skipped items."""
        check_length(k)
        if ratings is not None and history is None:
            raise NcfError("ratings go beside a history.")
        if history is None:
            batches = self._batches(*self.lookup.find_users(users, unknown))
        else:
            batches = iter([self._with_history(users, history, ratings, unknown, warn)])
        banned = self._banned(allow, deny, warn)
        return (self._lists(batch, k, banned, unknown, explain) for batch in batches)

    def similar_items(
        self, items: Ids = ALL, k: int = 10, *, allow: Ids | None = None, deny: Ids | None = None
    ) -> pd.DataFrame:
        """The `k` nearest to each of `items`, or of `"all"`, as `similar_to, rank, item, score`."""
        return as_one_frame(self.similar_columns(items, k, allow=allow, deny=deny))

    def stream_similar(self, items: Ids = ALL, k: int = 10, **options: Any) -> Iterator[pd.DataFrame]:
        """The same lists as `similar_items`, a few items at a time."""
        return map(as_frame, self.similar_columns(items, k, **options))

    def similar_columns(
        self, items: Ids = ALL, k: int = 10, *, allow: Ids | None = None, deny: Ids | None = None
    ) -> Iterator[Columns]:
        check_length(k)
        everything = isinstance(items, str) and items == ALL
        rows = np.arange(self.known.n_items) if everything else self.lookup.find_items(items)
        banned = self._banned(allow, deny, python_warning)
        return (self._neighbours(rows[chunk], k, banned) for chunk in self._chunks(len(rows)))

    def embeddings(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The users' vectors and the items', indexed by id."""
        users = self.model.user_vectors(Queries.of(np.arange(len(self.user_ids)), self.known))
        items = self.model.item_vectors()
        if users is None or items is None:
            raise NcfError(f"model={self.name} has no embeddings.")
        return (
            pd.DataFrame(users.numpy(), index=self.user_ids.rename("user"), copy=True).add_prefix("v"),
            pd.DataFrame(items.numpy(), index=self.item_ids.rename("item"), copy=True).add_prefix("v"),
        )

    def described(self, items: np.ndarray) -> Columns:
        """The `item` and any `title` of these rows."""
        columns = {"item": self.lookup.items.ids[items]}
        return columns if self._titles is None else columns | {"title": self._titles[items]}

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.user_ids, self.item_ids)

    @cached_property
    def _histories(self) -> Histories:
        return Histories(self.known, self.repeats, self.saved.scale)

    @cached_property
    def _scorer(self) -> Scorer:
        return self.model.scorer()

    @cached_property
    def _likeness(self) -> Likeness | None:
        return self.model.likeness()

    @cached_property
    def _trending(self) -> np.ndarray:
        return sales(self.known, self.saved.trending_days).numpy()

    @cached_property
    def _charges(self) -> np.ndarray | None:
        """Those that the model took for products, because their titles came only with a later update."""
        data = self.saved.config["data"]
        charges = self.item_ids.isin([] if data.get("exclude") == [] else data.get("known_charges", []))
        return charges if charges.any() else None

    def _banned(self, allow: Ids | None, deny: Ids | None, warn: Warn) -> np.ndarray | None:
        masks = [mask for mask in (self.lookup.banned(allow, deny, warn), self._charges) if mask is not None]
        return np.logical_or.reduce(masks) if masks else None

    def _chunks(self, count: int) -> Iterator[np.ndarray]:
        """Asking for nothing still gives one table, with its columns."""
        return chunks(count, self.known.n_items) if count else iter([np.arange(0)])

    def _batches(self, names: np.ndarray, rows: np.ndarray) -> Iterator[Batch]:
        return (self._histories.of(names[chunk], rows[chunk]) for chunk in self._chunks(len(rows)))

    def _with_history(
        self, users: Ids | None, history: Ids, ratings: Sequence[float] | None, unknown: Unknown, warn: Warn
    ) -> Batch:
        names, rows = self.lookup.find_users([] if users is None else users, unknown)
        if users is None:
            names, rows = np.array([NEW_USER], object), np.array([STRANGER])
        if len(names) != 1:
            raise NcfError("A history belongs to one user. Give one, or none for a new user.")
        one_needed = rows[0] == STRANGER and unknown == "error"
        items = self.lookup.find_some_items(history, "history", warn, one_needed=one_needed)
        return self._histories.extended(names, rows, items, ratings)

    def _lists(
        self, batch: Batch, k: int, banned: np.ndarray | None, unknown: Unknown, explain: bool
    ) -> Columns:
        best = top(self._scores(batch), k, banned)
        personal = batch.personal[best.rows]
        # Trending's scores stay counts of users.
        best = best._replace(scores=np.where(personal, self._in_users_terms(best.scores), best.scores))
        lists = self._item_columns("user", batch.names, best)
        if explain:
            causes = self._reasons(batch, best)
            lists |= in_words(causes, self.described(causes.clip(0)))
        if unknown == "popular":
            lists["source"] = np.where(personal, "model", "popular").astype(object)
        return lists

    def _scores(self, batch: Batch) -> np.ndarray:
        if not batch.personal.any():
            return np.tile(self._trending, (len(batch.names), 1))
        personal = finite(self._scorer(batch.queries, None)).numpy()
        hide(personal, batch.barred)
        if batch.personal.all():
            return personal
        scores = np.tile(self._trending, (len(batch.names), 1))
        scores[batch.personal] = personal
        return scores

    def _reasons(self, batch: Batch, best: Top) -> np.ndarray:
        because = np.full(len(best.rows), TRENDING)
        for number, row in enumerate(np.flatnonzero(batch.personal)):
            own, query = (
                slice(*best.rows.searchsorted([row, row + 1])),
                batch.queries.part(np.array([number])),
            )
            because[own] = reasons(self._scorer, self._likeness, query, best.places[own])
        return because

    def _neighbours(self, items: np.ndarray, k: int, banned: np.ndarray | None) -> Columns:
        if self._likeness is None:
            raise NcfError(f"model={self.name} has no notion of similar items. Train another model.")
        scores = self._likeness(torch.from_numpy(items)).numpy()
        scores += self._trending * (TIE_BREAK / max(self._trending.max(), 1))
        scores[np.arange(len(items)), items] = -np.inf
        best = top(scores, k, banned)
        best.scores[np.abs(best.scores) < 2 * TIE_BREAK] = 0
        return self._item_columns("similar_to", self.lookup.items.ids[items], best)

    def _audiences(self, for_item: Ids, users: Ids | None, k: int) -> Columns:
        check_length(k)
        items, rows = self.lookup.find_items(for_item), np.unique(self.lookup.find_users(users, "error")[1])
        best = audiences(self._scorer, self._batches(self.lookup.users.ids[rows], rows), items, k)
        return {
            "for_item": self.lookup.items.ids[items[best.rows]],
            "rank": best.ranks,
            "user": self.lookup.users.ids[best.places],
            "score": self._in_users_terms(best.scores),
        }

    def _item_columns(self, owner: str, names: np.ndarray, best: Top) -> Columns:
        described = self.described(best.places)
        leading = {owner: names[best.rows], "rank": best.ranks, "item": described.pop("item")}
        return leading | {"score": best.scores} | described

    def _in_users_terms(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.saved.scale is None else self.saved.scale.rating(scores)
