"""Items that a user has not seen, drawn without rejection: a rank among them names one directly."""

import numpy as np
import torch
from torch import Tensor

from ncf.data.interactions import Interactions
from ncf.kernels.rows import nth_unseen, weigh_by_age
from ncf.kernels.threads import in_parallel


class UnseenItems:
    def __init__(self, rows: Interactions, catalogue: int, device: torch.device | str = "cpu") -> None:
        place_in_row = np.arange(len(rows), dtype=np.int32) - np.repeat(
            rows.starts[:-1].astype(np.int32), rows.counts
        )
        self.catalogue = catalogue
        self.starts = torch.from_numpy(rows.starts).to(device)
        self.counts = (catalogue - self.starts.diff()).int()
        self.unseen_before = torch.from_numpy(rows.items - place_in_row).to(device)
        self._keys: Tensor | None = None

    def at(self, users: Tensor, draws: Tensor, beside: Tensor) -> Tensor:
        """A row for each user: the item in `beside`, and then the unseen items whose ranks are `draws`.

        A rank past the last unseen item wraps round. Every tensor is int32.
        """
        items = draws.new_empty(len(users), 1 + draws.shape[1])
        items[:, 0] = beside
        if draws.is_cuda:
            items[:, 1:] = self.search(users, draws)
        else:
            arrays = (
                tensor.numpy()
                for tensor in (items, draws.contiguous(), users, self.starts, self.unseen_before)
            )
            in_parallel(nth_unseen, torch.get_num_threads(), *arrays, self.catalogue)
        return items

    def search(self, users: Tensor, draws: Tensor) -> Tensor:
        """The same unseen items from one search over all rows, which suits a GPU."""
        ranks = draws % self.counts[users, None].clamp(min=1)
        stride = self.catalogue + 1
        if self._keys is None:
            self._keys = torch.repeat_interleave(self.starts.diff()) * stride + self.unseen_before
        passed = torch.searchsorted(self._keys, users.long()[:, None] * stride + ranks, right=True)
        return (ranks + passed - self.starts[users, None]).int()


def recency_weights(rows: Interactions, half_life: float, floor: float) -> np.ndarray:
    """`floor + 0.5^(age / half_life)`, where age counts the user's later interactions."""
    if not half_life or rows.times is None:
        return np.ones(len(rows), np.float32)
    weight_at_age = floor + 0.5 ** (np.arange(rows.counts.max()) / half_life)
    return weigh_by_age(rows.starts, rows.times, weight_at_age)
