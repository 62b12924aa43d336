"""What the models share that score an item by its links to the items in a user's history."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ncf.data.decay import faded, recency_weights
from ncf.data.events import Events
from ncf.data.queries import Queries
from ncf.kernels.links import add_linked
from ncf.kernels.threads import by_rows
from ncf.models.base import Solved

NEGLIGIBLE = 1e-4  # of the weight of a user's latest event


class ItemToItem(Solved):
    """Events fade with a `half_life` in days. A history is also read with one in events, `recency`."""

    def __init__(self, half_life: float | None) -> None:
        super().__init__()
        self.half_life = half_life

    def configure(self, options: dict[str, Any]) -> None:
        self.recency = options.get("recency", 0)

    def training_matrix(self, events: Events) -> csr_array:
        return events.pairs.matrix(faded(events.pairs, events.now, self.half_life))

    def read(self, queries: Queries) -> csr_array:
        """Queries × items: the weight of each item of a history."""
        history = queries.history.distinct
        weights = faded(history, queries.now, self.half_life)
        if self.recency:
            by_recency = recency_weights(history, self.recency)
            counted = by_recency >= NEGLIGIBLE * by_recency[history.starts[history.users() + 1] - 1]
            history, weights = history.where(counted), (weights * by_recency)[counted]
        return history.matrix(weights).sorted_indices()


def dense_product(left: csr_array, right: csr_array) -> Tensor:
    """`left @ right`, several times as fast as SciPy has it."""
    product = np.zeros((left.shape[0], right.shape[1]), np.float32)
    by_rows(add_linked, len(product), product, *_arrays(left), *_arrays(right))
    return torch.from_numpy(product)


def _arrays(matrix: csr_array) -> tuple[np.ndarray, ...]:
    """Without a sign, an index needs no check for counting from the end."""
    indices = (each.astype(np.int32, copy=False) for each in (matrix.indptr, matrix.indices))
    return *(each.view(np.uint32) for each in indices), matrix.data
