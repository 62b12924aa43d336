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
from ncf.models.base import Likeness, Model, Scorer, pick
from ncf.models.blueprint import Blueprint

# A member's weights. A known item has two terms: its standard score, and that with its extremes flattened.
# An item without events has a constant and only the flattened score, since an extreme one is a guess.
LINEAR, FLAT, NEW_FLAT, NEW_CONSTANT, TERMS = range(5)
NEW_AT_ONCE = 64  # items, whose likeness to all others is held


def standardised_(scores: Tensor) -> Tensor:
    """Each row with mean 0 and deviation 1, in place. Unlike models' scores can then be added."""
    scores -= scores.mean(1, keepdim=True)
    norms = torch.linalg.vector_norm(scores, dim=1, keepdim=True).clamp_(min=1e-20)
    return scores.mul_(scores.shape[1] ** 0.5 / norms)


def _deviations(rows: Tensor) -> Tensor:
    """Several times as fast as torch's `std`."""
    squares = torch.linalg.vector_norm(rows, dim=1, keepdim=True).square() / rows.shape[1]
    return (squares - rows.mean(1, keepdim=True).square()).clamp_(min=1e-20).sqrt_()


def flattened(standard: Tensor) -> Tensor:
    """Grows as a logarithm, because some members' best items are a hundred deviations out."""
    return standard.abs().log1p_().copysign_(standard)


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
        new = self.is_new.nonzero()[:, 0]
        weighted = zip(self.members, self.weights.tolist(), strict=True)
        parts = [
            (member.scorer(), member.reads_features, weights) for member, weights in weighted if any(weights)
        ]
        likeness = cache(self.likeness)  # most histories have no new item, and never need it

        def score(queries: Queries, candidates: Tensor | None) -> Tensor:
            total = self.weights.new_zeros(len(queries.users), len(self.is_new))
            total_of_new = total.new_zeros(len(total), len(new))
            by_ids = self._with_known_items(queries, likeness) if len(new) else queries
            for scorer, featured, (linear, flat, new_flat, offset) in parts:
                standard = standardised_(scorer(queries if featured else by_ids, None))
                flat_scores = flattened(standard)
                total.add_(standard, alpha=linear).add_(flat_scores, alpha=flat)
                if len(new) and (new_flat or offset):
                    total_of_new.add_(flat_scores.index_select(1, new), alpha=new_flat).add_(offset)
            return pick(total.index_copy_(1, new, total_of_new) if len(new) else total, candidates)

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
        """The weighted sum of the members' own, each divided by its deviation."""
        found = [(weight, member, member.likeness()) for weight, member in self._by_weight()]
        parts = [(max(weight, 1e-3), member.reads_features, own) for weight, member, own in found if own]

        def alike(items: Tensor) -> Tensor:
            total, is_known = torch.zeros(len(items), len(self.is_new)), ~self.is_new[items, None]
            for weight, featured, own in parts:  # without features, a member can say nothing of a new item
                rows = own(items)
                total.addcmul_(rows, weight * (is_known | featured) / _deviations(rows))
            return total

        return alike if parts else None
