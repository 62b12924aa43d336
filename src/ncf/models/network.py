"""The paper's framework: a vector for each user and item, and a learned function of the two."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ncf.config.training import FoldInSettings, Recipe
from ncf.data.dataset import Dataset
from ncf.data.queries import STRANGER, Queries
from ncf.models.base import Model, Scorer, typical_new_item

VectorScorer = Callable[[Tensor, Tensor | None], Tensor]  # a `Scorer` of users' vectors
MOST_FOLDED_IN = 2000  # new users, when the tables grow; about a minute's work


class Network(Model):
    """A vector for each user and item, and a `forward` that turns pairs of vectors into logits."""

    scores_candidates_alone = scores_on_gpu = True
    objective: FoldInSettings | None = None

    def __init__(self, n_users: int, n_items: int, width: int) -> None:
        super().__init__()
        self.users = nn.Parameter(torch.empty(n_users, width))
        self.items = nn.Parameter(torch.empty(n_items, width))

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        """Logits [n, m] for users [n, width] and items [n, m, width]."""
        raise NotImplementedError

    def dense_parameters(self) -> dict[str, nn.Parameter]:
        return {
            name: value
            for name, value in self.named_parameters()
            if value.requires_grad and name not in ("users", "items")
        }

    def l2_by_column(self, l2: float, tower_l2: float) -> Tensor:
        return self.users.new_full(self.users.shape[1:], l2)

    def penalty(self, name: str, recipe: Recipe) -> tuple[float, Tensor]:
        """The L2 on a dense parameter, and the value towards which it pulls."""
        l2 = 0.0 if name.endswith("bias") else recipe.dense_l2
        return l2, torch.zeros_like(self.get_parameter(name))

    def drop_offset(self) -> None:
        """Stop learning what adds the same to every logit, for a loss in which that cancels."""

    def configure(self, options: dict[str, Any]) -> None:
        if "fold_in" in options:
            self.objective = FoldInSettings(**options["fold_in"])

    def initialise(self, seed: int) -> None:
        # A stream for each table, so that no vector depends on how many users or items there are.
        for table, random in zip((self.users, self.items), np.random.default_rng(seed).spawn(2), strict=True):
            random.standard_normal(out=table.detach().numpy(), dtype=np.float32)
            table.detach().mul_(0.01)

    def welcome(self, n_users: int, n_items: int, known: Dataset) -> None:
        """New items start as a rare one. New users are folded in or, past a limit, start as the average."""
        users, items = self.users.detach(), self.items.detach()
        items[n_items:] = typical_new_item(items[:n_items], known.events)
        users[n_users:] = users[:n_users].mean(0)
        if 0 < len(users) - n_users <= MOST_FOLDED_IN:
            queries = Queries.of(np.arange(n_users, len(users)), known.events)
            users[n_users:] = self.user_vectors(queries._replace(users=np.full_like(queries.users, STRANGER)))

    def user_vectors(self, queries: Queries) -> Tensor:
        vectors = self.users.detach()[torch.from_numpy(queries.users)]
        if len(strangers := np.flatnonzero(queries.users == STRANGER)):
            from ncf.models.fold_in import fold_in  # a quarter of a second, which few commands need to spend

            assert self.objective is not None
            vectors[strangers] = fold_in(self, queries.history.of(strangers).pairs, self.objective)
        return vectors

    def item_vectors(self) -> Tensor:
        return self.items.detach()

    def scorer(self) -> Scorer:
        score = self.vector_scorer()
        return lambda queries, candidates: score(self.user_vectors(queries), candidates)

    def vector_scorer(self) -> VectorScorer:
        self.eval()
        table = self.items.detach()
        pairs_at_once = 2**19 if table.is_cuda else 2**13

        @torch.no_grad()
        def score(users: Tensor, items: Tensor | None) -> Tensor:
            scores = users.new_empty(len(users), len(table) if items is None else items.shape[1])
            height = max(pairs_at_once // scores.shape[1], 1)
            for first in range(0, len(users), height):
                rows = slice(first, first + height)
                for left in range(0, scores.shape[1], pairs_at_once):
                    columns = slice(left, left + pairs_at_once)
                    vectors = (
                        table[None, columns]
                        if items is None
                        else table[items[rows, columns].to(table.device)]
                    )
                    scores[rows, columns] = self(users[rows], vectors.expand(len(users[rows]), -1, -1))
            return scores

        return score
