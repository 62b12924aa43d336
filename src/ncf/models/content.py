"""What the items' features give alone."""

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array

from ncf.data.dataset import Dataset
from ncf.kernels.content import nearest_by_terms
from ncf.kernels.threads import in_parallel
from ncf.models.base import Scorer, pick
from ncf.models.item_to_item import dense_product
from ncf.models.neighbours import Neighbourhood

# Of one item's term with another's. Past that, a common term reaches only popular items.
MOST_COMPARISONS = 2e9
FEWEST_HOLDERS = 200


class Content(Neighbourhood):
    """The share of an item's look-alikes that the user has, weighted by their cosine to a `power`.

    Only items with events are look-alikes, so a new item is scored just as a known one is.
    """

    reads_features = True

    def __init__(
        self,
        n_users: int,
        n_items: int,
        neighbours: int,
        power: float,
        shrink: float,
        half_life: float | None,
    ) -> None:
        super().__init__(n_items, neighbours, half_life)
        self.power, self.shrink = power, shrink

    def fit(self, known: Dataset, seed: int) -> None:
        self.welcome(0, 0, known)

    def welcome(self, n_users: int, n_items: int, known: Dataset) -> None:
        if n_items == len(self.neighbours):
            return
        features, popularity = known.features, known.events.positives.popularity()
        assert features is not None
        by_popularity = np.argsort(-popularity, kind="stable")[: np.count_nonzero(popularity)]
        holders = features.matrix()[by_popularity].tocsc()
        counts = np.diff(holders.indptr)
        most = _most_holders(counts, np.bincount(features.matrix().indices, minlength=len(counts)))
        kept = np.arange(holders.nnz) - np.repeat(holders.indptr[:-1], counts) < most
        in_parallel(
            nearest_by_terms,
            torch.get_num_threads(),
            self.neighbours.numpy(),
            self.weights.numpy(),
            n_items,
            features.terms,
            features.weights,
            np.append(0, counts.clip(max=most).cumsum()),
            by_popularity[holders.indices[kept]].astype(np.int32),
            holders.data[kept],
        )
        weights = self.weights[n_items:].pow_(self.power)
        weights /= (weights.sum(1, keepdim=True) + self.shrink).clamp_(min=1e-12)

    def likeness_links(self) -> csr_array:
        """Links in either direction, so that a known item has new ones among its neighbours."""
        incoming = self.incoming_links()
        return incoming.maximum(incoming.T)

    def scorer(self) -> Scorer:
        links = self.incoming_links()
        # An item that is nobody's look-alike, as a new one is not, points to its own.
        links = links + diags_array((np.diff(links.indptr) == 0).astype(np.float32)) @ self.links()
        return lambda queries, candidates: pick(dense_product(self.read(queries), links), candidates)


def _most_holders(holders: np.ndarray, askers: np.ndarray) -> int:
    most = max(int(holders.max(initial=0)), FEWEST_HOLDERS)
    while most > FEWEST_HOLDERS and holders.clip(max=most) @ askers > MOST_COMPARISONS:
        most = max(most * 3 // 4, FEWEST_HOLDERS)
    return most
