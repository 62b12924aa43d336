"""Ridge regression of each item on all the others (Steck, WWW 2019)."""

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from torch import Tensor, nn

from ncf.data.dataset import Dataset
from ncf.errors import NcfError
from ncf.models.base import Likeness, Scorer, pick
from ncf.models.item_to_item import ItemToItem, dense_product


class EASE(ItemToItem):
    """With `max_items`, only so many of the most popular items have links, and the others score zero."""

    smaller = "model.max_items, or the number of items with data.min_item_interactions"

    def __init__(
        self,
        n_users: int,
        n_items: int,
        l2: float,
        half_life: float | None = None,
        max_items: int | None = None,
    ) -> None:
        super().__init__(half_life)
        self.l2, size = l2, min(n_items, max_items or n_items)
        self.weights: Tensor = nn.Buffer(torch.empty(size, size))
        # Each item's place in the weights, counted from 1, or 0 for none.
        self.places = nn.Buffer(torch.zeros(n_items, dtype=torch.int32)) if max_items else None

    def fit(self, known: Dataset, seed: int) -> None:
        users = self.training_matrix(known.events)
        if self.places is not None:
            kept = np.sort(np.argsort(-users.sum(0), kind="stable")[: len(self.weights)])
            self.places[kept], users = torch.arange(1, len(kept) + 1, dtype=torch.int32), users[:, kept]
        self.weights = self._solve(users)

    def check(self) -> None:
        if self.places is not None:
            places = self.places[self.places != 0]
            if len(places) > len(self.weights) or not places.equal(torch.arange(1, len(places) + 1).int()):
                raise ValueError("the items' places are out of order")

    def _solve(self, users: csr_array) -> Tensor:
        items = users.T.tocsr()
        if items.shape[0] <= 2 * users.shape[0]:
            inverse = self._regularised_inverse(items)
        else:  # Woodbury's identity inverts the smaller matrix; the factor of 1/l2 cancels below
            by_user = items @ self._regularised_inverse(users).numpy()
            inverse = torch.from_numpy(items @ np.ascontiguousarray(by_user.T)).neg_()
            inverse.diagonal().add_(1)
        return inverse.div_(-inverse.diagonal().clone()).fill_diagonal_(0).contiguous()

    def _regularised_inverse(self, matrix: csr_array) -> Tensor:
        gram = dense_product(matrix, matrix.T.tocsr())
        gram.diagonal().add_(self.l2)
        factor, failed = torch.linalg.cholesky_ex(gram, upper=True)
        if failed:
            raise NcfError(f"EASE cannot invert its matrix with model.l2={self.l2:g}. Raise it.")
        return torch.cholesky_inverse(factor, upper=True).mT  # it is symmetric, and comes column by column

    def scorer(self) -> Scorer:
        return lambda queries, candidates: pick(self._linked(self.read(queries)), candidates)

    def likeness(self) -> Likeness:
        alone = eye_array(len(self.weights if self.places is None else self.places), dtype=np.float32).tocsr()
        return lambda items: self._linked(alone[items.numpy()])

    def _linked(self, histories: csr_array) -> Tensor:
        """`histories @ weights`, several times as fast as SciPy has it."""
        items, starts, weights = map(torch.from_numpy, (histories.indices, histories.indptr, histories.data))
        if self.places is not None:
            places = self.places[items]
            items, weights = (places - 1).clamp_(min=0), weights * (places > 0)
        sums = nn.functional.embedding_bag(
            items, self.weights, starts[:-1].to(items.dtype), mode="sum", per_sample_weights=weights
        )
        if self.places is None or self.places.all():
            return sums
        linked = self.places.nonzero()[:, 0]
        return sums.new_zeros(len(sums), len(self.places)).index_copy_(1, linked, sums[:, : len(linked)])
