"""What every model offers, and the two kinds: networks that are trained and baselines that are solved."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ncf.data.interactions import Interactions

# From users' profiles, and a row of items for each or None for all items, to a row of scores for each.
Scorer = Callable[[Any, Tensor | None], Tensor]


class Model(nn.Module):
    architectures: ClassVar[dict[str, type["Model"]]] = {}

    def __init_subclass__(cls) -> None:
        Model.architectures[cls.architecture()] = cls

    @classmethod
    def architecture(cls) -> str:
        """The name that a saved model stores. A user's class never takes the name of one of ours."""
        return cls.__name__ if cls.__module__.startswith("ncf.") else f"{cls.__module__}.{cls.__name__}"

    def profiles(self, users: np.ndarray, history: Interactions) -> Any:
        """What the scorer needs to know about these users: their vectors, or their rows of `history`."""
        raise NotImplementedError

    def scorer(self) -> Scorer:
        """Scores from the weights as they are now."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise ValueError if loaded weights have the right shapes but cannot be used."""

    def embeddings(self) -> tuple[Tensor, Tensor] | None:
        """The users' vectors and the items', if the model has them."""
        return None

    def similarities(self, items: Tensor) -> Tensor | None:
        """How like each of `items` every item is, if the model can tell."""
        if (embeddings := self.embeddings()) is None:
            return None
        vectors = nn.functional.normalize(embeddings[1])
        return vectors[items] @ vectors.T


class Baseline(Model):
    def fit(self, rows: Interactions, seed: int) -> None:
        raise NotImplementedError

    def new_profile(self, row: Interactions) -> Any:
        """The profile of a user who was not in training, from that user's single row."""
        return self.profiles(np.zeros(1, np.int32), row)

    def fitting_bytes(self) -> int:
        return 4 * sum(buffer.nbytes for buffer in self.buffers())


class Network(Model):
    """A vector for each user and item, and a `forward` that turns pairs of vectors into logits."""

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

    def profiles(self, users: np.ndarray, history: Interactions) -> Tensor:
        return self.users.detach()[torch.from_numpy(users)]

    def embeddings(self) -> tuple[Tensor, Tensor]:
        return self.users.detach(), self.items.detach()

    def scorer(self) -> Scorer:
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


@dataclass(frozen=True)
class Blueprint:
    """A model without its weights. It names a class that is already imported, and never imports one."""

    architecture: str
    arguments: dict[str, Any]

    def outline(self, n_users: int, n_items: int) -> Model:
        """The model with shapes but no storage."""
        with torch.device("meta"):
            return Model.architectures[self.architecture](n_users, n_items, **self.arguments)

    def restore(self, n_users: int, n_items: int, weights: dict[str, Tensor]) -> Model:
        model = self.outline(n_users, n_items)
        for name, expected in model.state_dict().items():
            if name in weights and weights[name].dtype != expected.dtype:
                raise ValueError(f"{name} holds {weights[name].dtype}, not {expected.dtype}")
        model.load_state_dict(weights, assign=True)
        if "." in self.architecture:  # a user's model may have tensors that it does not save
            model = self.build(n_users, n_items, seed=0)
            model.load_state_dict(weights)
        return model.eval()

    def build(self, n_users: int, n_items: int, seed: int) -> Model:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            model = Model.architectures[self.architecture](n_users, n_items, **self.arguments)
        if isinstance(model, Network):
            # A stream for each table, so that no vector depends on how many items come after it.
            for table, random in zip(model.embeddings(), np.random.default_rng(seed).spawn(2), strict=True):
                random.standard_normal(out=table.numpy(), dtype=np.float32)
                table *= 0.01
        return model


def pick(scores: Tensor, items: Tensor | None) -> Tensor:
    """For a scorer whose natural result is a score for every item."""
    return scores if items is None else scores.gather(1, items.long())
