"""Item-to-item models that keep a few links for each item."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from ncf.data.dataset import Dataset
from ncf.data.decay import faded
from ncf.data.queries import Queries
from ncf.kernels.follows import strongest_followers
from ncf.kernels.threads import in_parallel
from ncf.models.base import Likeness, Scorer, pick
from ncf.models.counts import TIE_BREAK, relative_sales
from ncf.models.item_to_item import ItemToItem, dense_product

MOST_FOLLOWED = 2_000_000  # the latest events of a log, from which `Follows` counts
BLOCK_CELLS = 2**24


class Neighbourhood(ItemToItem):
    smaller = "model.neighbours"

    def __init__(self, n_items: int, neighbours: int, half_life: float | None) -> None:
        super().__init__(half_life)
        self.neighbours = nn.Buffer(torch.zeros(n_items, min(neighbours, n_items), dtype=torch.int32))
        self.weights = nn.Buffer(torch.zeros(self.neighbours.shape))

    def check(self) -> None:
        self.links().check_format()

    def links(self) -> csr_array:
        """Items × their neighbours."""
        n_items, count = self.neighbours.shape
        entries = (
            self.weights.numpy().ravel(),
            self.neighbours.numpy().ravel(),
            np.arange(n_items + 1, dtype=np.int32) * count,
        )
        return csr_array(entries, shape=(n_items, n_items))

    def incoming_links(self) -> csr_array:
        """Items × those whose neighbour they are."""
        links = self.links().T.tocsr()
        links.eliminate_zeros()
        return links

    def likeness(self) -> Likeness:
        links = self.likeness_links()
        return lambda items: torch.from_numpy(links[items.numpy()].toarray())

    def likeness_links(self) -> csr_array:
        return self.links()


class ItemKNN(Neighbourhood):
    """The summed similarity to those of an item's nearest neighbours that the user has."""

    def __init__(
        self,
        n_users: int,
        n_items: int,
        similarity: str,
        neighbours: int,
        shrink: float,
        half_life: float | None = None,
    ) -> None:
        super().__init__(n_items, neighbours, half_life)
        self.similarity, self.shrink = similarity, shrink

    def fit(self, known: Dataset, seed: int) -> None:
        by_item = self.training_matrix(known.events).T.tocsr()
        counts = by_item.power(2).sum(1).clip(min=1e-15)
        neighbours, weights = self.neighbours.numpy(), self.weights.numpy()
        for block, shared in _overlaps(by_item):
            for offset, item in enumerate(range(len(counts))[block]):
                entries = slice(*shared.indptr[offset : offset + 2])
                others, both = shared.indices[entries], shared.data[entries]
                if self.similarity == "cosine":
                    size = np.sqrt(counts[item] * counts[others])
                else:
                    size = counts[item] + counts[others] - both
                similarity = both * (others != item) / (size + self.shrink)
                kept = min(neighbours.shape[1], len(others))
                nearest = np.argpartition(-similarity, kept - 1)[:kept]
                neighbours[item, :kept], weights[item, :kept] = others[nearest], similarity[nearest]

    def scorer(self) -> Scorer:
        links = self.incoming_links()
        return lambda queries, candidates: pick(dense_product(self.read(queries), links), candidates)


def _overlaps(matrix: csr_array) -> Iterator[tuple[slice, csr_array]]:
    """`matrix @ matrix.T`, a block of rows at a time."""
    transposed, height = matrix.T.tocsr(), max(BLOCK_CELLS // matrix.shape[0], 1)
    for start in range(0, matrix.shape[0], height):
        block = slice(start, start + height)
        yield block, matrix[block] @ transposed


class Follows(Neighbourhood):
    """What came next for others: how often an item follows those of the history, less for common items."""

    def __init__(self, n_users: int, n_items: int, neighbours: int, half_life: float | None) -> None:
        super().__init__(n_items, neighbours, half_life)
        self.sales = nn.Buffer(torch.zeros(n_items))

    def fit(self, known: Dataset, seed: int) -> None:
        events = known.events.positives
        assert events.times is not None
        self.sales.copy_(relative_sales(known.events))
        if len(events) > MOST_FOLLOWED:
            sample = events.times[:: len(events) // 100_000]
            events = events.where(events.times >= np.quantile(sample, 1 - MOST_FOLLOWED / len(events)))
        weights = faded(events, known.events.now, self.half_life)
        totals = 1 + np.bincount(events.items, weights, events.n_items).astype(np.float32)
        by_item = events.matrix(np.arange(len(events))).tocsc()
        in_parallel(
            strongest_followers,
            torch.get_num_threads(),
            self.neighbours.numpy(),
            self.weights.numpy(),
            by_item.indptr.astype(np.int64),
            by_item.data,
            events.users(),
            events.items,
            events.times,
            weights,
            totals**-0.3,
        )
        self.weights.mul_(torch.from_numpy(totals[:, None] ** -0.5))

    def scorer(self) -> Scorer:
        links = self.links().copy()
        links.eliminate_zeros()

        def score(queries: Queries, candidates: Tensor | None) -> Tensor:
            scores = dense_product(self.read(queries), links)
            reach = scores.amax(1, keepdim=True)
            return pick(scores.addcmul_(reach.where(reach > 0, 1), self.sales, value=TIE_BREAK), candidates)

        return score
