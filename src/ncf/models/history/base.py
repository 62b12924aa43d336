"""All of a history model but its encoder: the items' vectors, the events' inputs, and scoring."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ncf.data.dataset import Dataset
from ncf.data.events import Events
from ncf.data.queries import Queries
from ncf.models.base import Model, Scorer, pick, typical_new_item
from ncf.models.history.fused import FusedPasses, can_fuse
from ncf.models.history.passes import Passes
from ncf.models.history.sequences import GAP_KINDS, Sequences, ranges, select
from ncf.models.history.tables import Descriptions, look_up, table

STARTING_SPREAD = 0.03  # of the items' vectors
EVENTS_AT_ONCE = {"cpu": 2**12, "cuda": 2**17}  # in scoring; a CPU's are to stay in its cache


class HistoryModel(Model):
    """An item's score is its bias, plus its vector times what `encode` makes of the user's latest events."""

    reads_features = scores_on_gpu = True
    new_item_offset = 0.0  # added to the score of an item that only its features describe
    trains_side_by_side = False  # whether threads may each run a part of a batch through it at once

    def __init__(
        self,
        n_users: int,
        n_items: int,
        factors: int,
        blocks: int,
        length: int,
        gaps: bool,
        input_dropout: float,
        dropout: float,
        n_terms: int = 0,
        terms_per_item: int = 0,
    ) -> None:
        super().__init__()
        self.factors, self.blocks, self.length = factors, blocks, length
        self.input_dropout, self.dropout = input_dropout, dropout
        self.items, self.biases = table(n_items, factors), table(n_items, 1)
        self.gaps = table(GAP_KINDS, factors) if gaps else None
        self.descriptions = Descriptions(n_items, n_terms, terms_per_item, factors) if n_terms else None
        self.emphasis = nn.Parameter(torch.zeros(factors))  # times the logarithm of an event's weight
        self.input_gain = nn.Parameter(torch.ones(factors))

    def encode(self, events: Tensor) -> Tensor:
        """The user's vector after each event, from the events' vectors; both are [users, steps, factors].

        Events come oldest first, and then padding. No step may depend on a later one.
        """
        raise NotImplementedError

    def encode_rows(self, events: Tensor, passes: Passes, only_last: bool) -> Tensor:
        """`encode`, for sequences that lie end to end."""
        with torch.autocast(events.device.type, torch.bfloat16, enabled=events.dtype == torch.bfloat16):
            users = passes.sequences.padded(self.encode, passes.drop(events, self.input_dropout))
        return (select(users, passes.sequences.last_rows) if only_last else users).to(events.dtype)

    def context(self, sequences: Sequences) -> list[Tensor]:
        """What is added to each event's item, to say when and how it happened."""
        terms = []
        if self.gaps is not None:
            terms.append(look_up(self.gaps, sequences.gap_kinds()))
        if sequences.weights is not None:
            weights = torch.as_tensor(sequences.weights, device=self.emphasis.device)
            terms.append(torch.outer(weights.log(), self.emphasis))
        return terms

    def forward(self, vectors: Tensor, passes: Passes, only_last: bool = False) -> Tensor:
        """The user's vector after each event, from the `vectors` of the events' items, in their precision."""
        for term in self.context(passes.sequences):
            vectors = vectors + term.to(vectors.dtype)
        _, events = passes.add_and_normalise(None, vectors, self.input_gain)
        return self.encode_rows(events, passes, only_last)

    def vectors_of(self, items: np.ndarray, hidden: np.ndarray | None = None) -> tuple[Tensor, Tensor]:
        """The vectors and biases of `items`. Those that are `hidden` have only what their features give."""
        vectors, biases = look_up(self.items, items), look_up(self.biases, items).flatten()
        if hidden is not None:
            shown = torch.as_tensor(~hidden, device=vectors.device).float()
            vectors, biases = vectors * shown[:, None], biases * shown
        return vectors if self.descriptions is None else vectors + self.descriptions(items), biases

    def item_vectors(self) -> Tensor:
        return self._catalogue()[0]

    def user_vectors(self, queries: Queries) -> Tensor:
        self.eval()
        return self._read(queries.history, self.item_vectors())

    def scorer(self) -> Scorer:
        self.eval()
        vectors, biases = self._catalogue()

        def score(queries: Queries, candidates: Tensor | None) -> Tensor:
            scores = nn.functional.linear(self._read(queries.history, vectors), vectors, biases)
            return pick(scores, None if candidates is None else candidates.to(scores.device))

        return score

    def configure(self, options: dict[str, Any]) -> None:
        self.new_item_offset = float(options.get("new_item_offset", 0))

    def initialise(self, seed: int) -> None:
        nn.init.normal_(self.items.weight, std=STARTING_SPREAD)
        if self.descriptions is not None:
            nn.init.normal_(self.descriptions.vectors.weight, std=STARTING_SPREAD)

    def prepare(self, known: Dataset) -> None:
        """Before training, take the features. An item with no events will have nothing else."""
        if self.descriptions is not None and known.features is not None:
            unsold = known.events.positives.popularity() == 0
            self.descriptions.take(known.features, np.arange(len(unsold)), unsold)
            for rows in self.items, self.biases:
                rows.weight.detach()[self.descriptions.is_new] = 0

    def welcome(self, n_users: int, n_items: int, known: Dataset) -> None:
        """An item that was never trained on takes its latest features or, without any, its users' tastes."""
        vectors, biases = self.items.weight.detach(), self.biases.weight.detach()
        if self.descriptions is not None and known.features is not None:
            untrained = np.flatnonzero(~vectors.any(1))
            self.descriptions.take(known.features, untrained, known.new_items() | ~known.features.listed)
        elif n_items < len(vectors):
            vectors[n_items:] = _from_their_users(vectors[:n_items], known.events)
            biases[n_items:] = typical_new_item(biases[:n_items], known.events)

    def check(self) -> None:
        if self.descriptions is not None:
            self.descriptions.check()

    @torch.no_grad()
    def _catalogue(self) -> tuple[Tensor, Tensor]:
        vectors, biases = self.vectors_of(np.arange(self.items.num_embeddings))
        if self.descriptions is not None:
            biases += self.new_item_offset * self.descriptions.is_new
        return vectors, biases

    @torch.no_grad()
    def _read(self, history: Events, vectors: Tensor) -> Tensor:
        """Each user's vector, which is zero where there are no events."""
        users = vectors.new_zeros(history.n_users, self.factors)
        kind = FusedPasses if can_fuse(self.factors, vectors.device) else Passes
        active = np.flatnonzero(history.counts)
        lengths = np.minimum(history.counts[active], self.length)
        firsts = history.starts[active + 1] - lengths
        groups = np.cumsum(lengths) // EVENTS_AT_ONCE[vectors.device.type]
        bounds = np.flatnonzero(np.diff(groups, prepend=-1, append=-1))
        for first, stop in pairwise(bounds):
            sequences = Sequences.of(history, *ranges(firsts[first:stop], lengths[first:stop]))
            users[active[first:stop]] = self(
                select(vectors, sequences.items), kind(sequences), only_last=True
            )
        return users


def _from_their_users(trained: Tensor, known: Events) -> Tensor:
    """For each item after the `trained` ones: the mean of its users' tastes, and of a rare item."""
    pairs, n_trained = known.pairs, len(trained)
    theirs = pairs.of(np.flatnonzero(pairs.counts_where(pairs.items >= n_trained))).matrix()
    old, new = theirs[:, :n_trained], theirs[:, n_trained:].T
    tastes = old @ trained.numpy() / old.sum(1).clip(min=1e-6)[:, None]
    return torch.from_numpy(
        (new @ tastes + typical_new_item(trained, known).numpy()) / (new.sum(1)[:, None] + 1)
    )
