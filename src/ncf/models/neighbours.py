"""Baselines that score an item by its links to the items that a user has."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array
from torch import Tensor, nn

from ncf.data.interactions import Interactions
from ncf.errors import NcfError
from ncf.models.base import Baseline, Scorer, pick

BLOCK_CELLS = 2**24


def _overlaps(matrix: csr_array) -> Iterator[tuple[slice, csr_array]]:
    """`matrix @ matrix.T`, a block of rows at a time."""
    transposed, height = matrix.T.tocsr(), max(BLOCK_CELLS // matrix.shape[0], 1)
    for start in range(0, matrix.shape[0], height):
        block = slice(start, start + height)
        yield block, matrix[block] @ transposed


class Neighbourhood(Baseline):
    def profiles(self, users: np.ndarray, history: Interactions) -> csr_array:
        return history.matrix[users]


class ItemKNN(Neighbourhood):
    """The summed similarity to those of an item's nearest neighbours that the user has."""

    def __init__(self, n_users: int, n_items: int, similarity: str, neighbours: int, shrink: float) -> None:
        super().__init__()
        self.similarity, self.shrink = similarity, shrink
        self.neighbours = nn.Buffer(torch.zeros(n_items, min(neighbours, n_items), dtype=torch.int32))
        self.weights = nn.Buffer(torch.zeros(self.neighbours.shape))

    def fit(self, rows: Interactions, seed: int) -> None:
        counts = rows.popularity().astype(np.float32)
        neighbours, weights = self.neighbours.numpy(), self.weights.numpy()
        for block, shared in _overlaps(rows.matrix.T.tocsr()):
            for offset, item in enumerate(range(rows.n_items)[block]):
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

    def check(self) -> None:
        self._links()

    def _links(self) -> coo_array:
        """[item, neighbour]. The constructor checks that every neighbour is an item."""
        n_items, count = self.neighbours.shape
        positions = np.repeat(np.arange(n_items), count), self.neighbours.numpy().ravel()
        return coo_array((self.weights.numpy().ravel(), positions), shape=(n_items, n_items))

    def scorer(self) -> Scorer:
        links = self._links().T.tocsr()
        links.eliminate_zeros()
        return lambda histories, items: pick(torch.from_numpy((histories @ links).toarray()), items)

    def similarities(self, items: Tensor) -> Tensor:
        return torch.from_numpy(self._links().tocsr()[items.numpy()].toarray())


class EASE(Neighbourhood):
    """Ridge regression of each item on all the others (Steck, WWW 2019)."""

    def __init__(self, n_users: int, n_items: int, l2: float) -> None:
        super().__init__()
        self.l2 = l2
        self.weights: Tensor = nn.Buffer(torch.empty(n_items, n_items))

    def fit(self, rows: Interactions, seed: int) -> None:
        items = rows.matrix.T.tocsr()
        if rows.n_items <= 2 * rows.n_users:
            inverse = self._regularised_inverse(items)
        else:  # Woodbury's identity inverts the smaller matrix; the factor of 1/l2 cancels below
            by_user = items @ self._regularised_inverse(rows.matrix).numpy()
            inverse = torch.from_numpy(items @ np.ascontiguousarray(by_user.T)).neg_()
            inverse.diagonal().add_(1)
        self.weights = inverse.div_(-inverse.diagonal().clone()).fill_diagonal_(0).contiguous()

    def _regularised_inverse(self, matrix: csr_array) -> Tensor:
        gram = torch.empty(matrix.shape[0], matrix.shape[0])
        for block, shared in _overlaps(matrix):
            shared.toarray(out=gram[block].numpy())
        gram.diagonal().add_(self.l2)
        factor, failed = torch.linalg.cholesky_ex(gram)
        if failed:
            raise NcfError(f"EASE cannot invert its matrix with model.l2={self.l2:g}. Raise it.")
        return torch.cholesky_inverse(factor)

    def scorer(self) -> Scorer:
        return lambda histories, items: pick(torch.from_numpy(histories @ self.weights.numpy()), items)

    def similarities(self, items: Tensor) -> Tensor:
        return self.weights[items]
