"""What every model offers."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from ncf.data.dataset import Dataset
from ncf.data.events import Events
from ncf.data.queries import Queries

# From queries, and a row of candidates for each or None for all items, to a new row of scores for each.
# A scorer changes nothing, so many threads may call one at once.
Scorer = Callable[[Queries, Tensor | None], Tensor]
Likeness = Callable[[Tensor], Tensor]  # from some items, to a new row for each of how like it every item is


class Model(nn.Module):
    """A subclass is built as `cls(n_users, n_items, **arguments)`, and learns only its state dict."""

    architectures: ClassVar[dict[str, type["Model"]]] = {}
    reads_features = False
    scores_on_gpu = False
    scores_candidates_alone = False  # otherwise a few items cost as much as all

    def __init_subclass__(cls) -> None:
        Model.architectures[cls.architecture()] = cls

    @classmethod
    def architecture(cls) -> str:
        """The name that a saved model stores. A user's class never takes the name of one of ours."""
        return cls.__name__ if cls.__module__.startswith("ncf.") else f"{cls.__module__}.{cls.__name__}"

    def scorer(self) -> Scorer:
        """Scores from the weights as they are now."""
        raise NotImplementedError

    def configure(self, options: dict[str, Any]) -> None:
        """Take the settings that change how queries are read, and not what is learned."""

    def initialise(self, seed: int) -> None:
        """Draw the starting weights that the constructor does not."""

    def welcome(self, n_users: int, n_items: int, known: Dataset) -> None:
        """Fill in the rows after the first `n_users` and `n_items`, which are new and hold zeros."""

    def check(self) -> None:
        """Raise ValueError if loaded weights have the right shapes but cannot be used."""

    def user_vectors(self, queries: Queries) -> Tensor | None:
        return None

    def item_vectors(self) -> Tensor | None:
        return None

    def likeness(self) -> Likeness | None:
        """From the weights as they are now, if the model can tell."""
        if (vectors := self.item_vectors()) is None:
            return None
        directions = nn.functional.normalize(vectors)
        return lambda items: directions[items] @ directions.T


class Solved(Model):
    """A model that is counted or solved for, not trained by gradient steps."""

    smaller = "the number of items with data.min_item_interactions"  # what to lower when it cannot fit

    def fit(self, known: Dataset, seed: int) -> None:
        raise NotImplementedError

    def fitting_bytes(self) -> int:
        return 4 * sum(buffer.nbytes for buffer in self.buffers())


def pick(scores: Tensor, candidates: Tensor | None) -> Tensor:
    """For a scorer whose natural result is a score for every item."""
    return scores if candidates is None else scores.gather(1, candidates.long())


def rarest_items(known: Events, n_items: int) -> np.ndarray:
    """The rarest tenth of the first `n_items`."""
    return np.argsort(known.positives.popularity()[:n_items], kind="stable")[: n_items // 10 + 1]


def typical_new_item(vectors: Tensor, known: Events) -> Tensor:
    """An untrained vector would outrank most trained ones."""
    return vectors[rarest_items(known, len(vectors))].mean(0)
