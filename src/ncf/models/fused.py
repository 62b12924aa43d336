"""Unlike models, fused: the paper's move, with any scorers in place of GMF and MLP."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ncf.data.dataset import Dataset
from ncf.data.queries import Queries
from ncf.kernels.fusion import LINEAR, NEW_FLAT, TERMS, add_terms, only
from ncf.models.base import Likeness, Model, Scorer, pick
from ncf.models.blueprint import Blueprint
from ncf.models.counts import Popularity

NEW_AT_ONCE = 64  # items, whose likeness to all others is held


class Fused(Model):
    """A weighted sum of its members' terms. A member whose weights are zero is kept only for its vectors."""

    def __init__(self, n_users: int, n_items: int, names: list[str], members: list[dict[str, Any]]) -> None:
        super().__init__()
        self.names = names
        self.members: Any = nn.ModuleList(
            Blueprint(**member).construct(n_users, n_items) for member in members
        )
        self.weights = nn.Buffer(torch.zeros(len(members), TERMS))
        self.is_new = nn.Buffer(torch.zeros(n_items, dtype=torch.bool))

    def scorer(self) -> Scorer:
        is_new, for_everyone, parts = self.is_new.numpy(), torch.zeros(1, len(self.is_new)), []
        for member, weights in zip(self.members, self.weights.numpy(), strict=True):
            if isinstance(member, Popularity):
                add_terms(for_everyone, member.counts[None], weights, is_new)
            elif weights.any():
                parts.append((member.scorer(), member.reads_features, weights))
        likeness = cache(self.likeness)  # most histories have no new item, and never need it

        def score(queries: Queries, candidates: Tensor | None) -> Tensor:
            total = for_everyone.repeat(len(queries.users), 1)
            by_ids = self._with_known_items(queries, likeness)
            for scorer, featured, weights in parts:
                add_terms(total, scorer(queries if featured else by_ids, None), weights, is_new)
            return pick(total, candidates)

        return score

    def _with_known_items(self, queries: Queries, likeness: Callable[[], Any]) -> Queries:
        """For the members that know items by their events, a new item in a history becomes its look-alike."""
        history = queries.history
        places = np.flatnonzero(self.is_new.numpy()[history.items])
        if not len(places):
            return queries
        new, which = torch.from_numpy(history.items[places]).long().unique(return_inverse=True)
        nearest = [likeness()(part).masked_fill_(self.is_new, 0).max(1) for part in new.split(NEW_AT_ONCE)]
        look_alikes = torch.cat([items.where(closeness > 0, -1) for closeness, items in nearest])
        items = history.items.copy()
        items[places] = look_alikes[which]
        return queries._replace(history=replace(history, items=items).where(items >= 0))

    def welcome(self, n_users: int, n_items: int, known: Dataset) -> None:
        self.is_new[n_items:] = torch.from_numpy(known.new_items()[n_items:])
        for member in self.members:
            member.welcome(n_users, n_items, known)

    def check(self) -> None:
        if not self.weights.any():
            raise ValueError("no member has any weight")
        for member in self.members:
            member.check()

    def user_vectors(self, queries: Queries) -> Tensor | None:
        embedded = self._embedded()
        return None if embedded is None else embedded.user_vectors(queries)

    def item_vectors(self) -> Tensor | None:
        embedded = self._embedded()
        return None if embedded is None else embedded.item_vectors()

    def _embedded(self) -> Model | None:
        """The weightiest member that has vectors."""
        return next((member for _, member in self._by_weight() if member.item_vectors() is not None), None)

    def _by_weight(self) -> list[tuple[float, Model]]:
        weighted = zip(self.weights[:, :NEW_FLAT].sum(1).tolist(), self.members, strict=True)
        return sorted(weighted, key=lambda pair: -pair[0])

    def likeness(self) -> Likeness | None:
        """The weighted sum of the members' standard scores."""
        found = [(weight, member, member.likeness()) for weight, member in self._by_weight()]
        parts = [
            (own, member.reads_features, only(LINEAR, max(weight, 1e-3)))
            for weight, member, own in found
            if own
        ]

        def alike(items: Tensor) -> Tensor:
            total = torch.zeros(len(items), len(self.is_new))
            for own, featured, weights in parts:
                rows = own(items)
                if not featured:  # it can say nothing of a new item
                    rows[self.is_new[items]] = 0
                add_terms(total, rows, weights)
            return total

        return alike if parts else None
