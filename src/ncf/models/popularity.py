import numpy as np
import torch
from torch import Tensor, nn

from ncf.data.interactions import Interactions
from ncf.models.base import Baseline, Scorer, pick


class Popularity(Baseline):
    """The same list for everyone: items by their number of users."""

    def __init__(self, n_users: int, n_items: int) -> None:
        super().__init__()
        self.counts = nn.Buffer(torch.zeros(n_items))

    def fit(self, rows: Interactions, seed: int = 0) -> None:
        self.counts.copy_(torch.from_numpy(rows.popularity()))

    def profiles(self, users: np.ndarray, history: Interactions) -> np.ndarray:
        return users

    def scorer(self) -> Scorer:
        def score(users: np.ndarray, items: Tensor | None) -> Tensor:
            return pick(self.counts.expand(len(users), -1), items).clone(
                memory_format=torch.contiguous_format
            )

        return score
