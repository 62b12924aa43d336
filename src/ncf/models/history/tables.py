"""Tables of which a training step reads, and updates, only a few rows."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd import Function
from torch.nn import functional

from ncf.data.features import Features
from ncf.kernels.lanes import to_array
from ncf.kernels.term_gradients import term_gradients


def table(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.zeros(rows, width), freeze=False, sparse=True)


def look_up(rows: nn.Embedding, places: np.ndarray) -> Tensor:
    return rows(torch.as_tensor(places, device=rows.weight.device))


class Descriptions(nn.Module):
    """What its features add to an item's vector: a weighted sum of its terms' vectors."""

    terms: Tensor
    weights: Tensor
    is_new: Tensor  # whether an item has nothing else, for want of events to learn from

    def __init__(self, n_items: int, n_terms: int, terms_per_item: int, width: int) -> None:
        super().__init__()
        self.vectors = table(n_terms, width)
        self.register_buffer("terms", torch.zeros(n_items, terms_per_item, dtype=torch.int32))
        self.register_buffer("weights", torch.zeros(n_items, terms_per_item))
        self.register_buffer("is_new", torch.zeros(n_items, dtype=torch.bool))

    def forward(self, items: np.ndarray) -> Tensor:
        rows = torch.as_tensor(items, device=self.terms.device)
        terms, weights = self.terms.index_select(0, rows), self.weights.index_select(0, rows)
        return (_SumOfTerms.apply if terms.is_cpu else _sum_of_terms)(self.vectors.weight, terms, weights)

    def take(self, features: Features, items: np.ndarray, is_new: np.ndarray) -> None:
        """Describe these `items`."""
        for held, given in (
            (self.terms, features.terms),
            (self.weights, features.weights),
            (self.is_new, is_new),
        ):
            held[items] = torch.from_numpy(given[items]).to(held.device)

    def check(self) -> None:
        if self.terms.min() < 0 or self.terms.max() >= self.vectors.num_embeddings:
            raise ValueError("a feature is out of range")


def _sum_of_terms(vectors: Tensor, terms: Tensor, weights: Tensor) -> Tensor:
    return functional.embedding_bag(terms, vectors, mode="sum", sparse=True, per_sample_weights=weights)


class _SumOfTerms(Function):
    """Its gradient has a row for each distinct term, where torch's has one for each term of each item."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, terms: Tensor, weights: Tensor) -> Tensor:
        context.kept, context.shape = (terms.numpy(), weights.numpy()), vectors.shape
        return _sum_of_terms(vectors.detach(), terms, weights)

    @staticmethod
    def backward(context: Any, to_items: Tensor) -> Any:
        rows, values = map(
            torch.from_numpy, term_gradients(*context.kept, to_array(to_items), context.shape[0])
        )
        return torch.sparse_coo_tensor(rows[None], values, context.shape, check_invariants=False), None, None
