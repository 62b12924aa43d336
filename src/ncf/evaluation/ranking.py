"""Where a held-out item ranks. Ties count against it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ncf.data.interactions import Interactions
from ncf.data.sampling import UnseenItems
from ncf.data.split import HeldOut
from ncf.errors import NcfError

SCORES_AT_ONCE = 2**22


def sample_candidates(held: HeldOut, count: int, catalogue: int) -> np.ndarray:
    """For each user, the held-out item and `count` distinct unseen ones; the same on every call.

    Where too few exist, copies of the held-out item fill the row.
    """
    if held.negatives is not None:
        return np.column_stack(
            [held.items, np.where(held.negatives < 0, held.items[:, None], held.negatives)]
        )
    unseen = UnseenItems(held.history, catalogue)
    available = unseen.counts.numpy()[held.users]
    # Floyd's algorithm draws one more than needed, because the held-out item may be among them.
    random, ranks = np.random.default_rng(0), np.zeros((count + 1, len(held.users)), np.int32)
    for column in range(count + 1):
        top = np.maximum(available - count - 1, 0) + column
        drawn = random.integers(top + 1).astype(np.int32)
        ranks[column] = np.where((ranks[:column] == drawn).any(0), top, drawn)
    ranks = random.permuted(ranks.T, axis=1)
    items = unseen.at(*map(torch.from_numpy, (held.users, ranks, held.items))).numpy()[:, 1:]
    useless = (ranks >= available[:, None]) | (items == held.items[:, None])
    items = np.take_along_axis(
        np.where(useless, held.items[:, None], items), useless.argsort(1, kind="stable"), 1
    )
    return np.column_stack([held.items, items[:, :count]])


def chunks(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` users whose scores for `width` items fit in a small, fixed amount of memory."""
    height = max(SCORES_AT_ONCE // width, 1)
    return (slice(start, start + height) for start in range(0, count, height))


def finite(scores: Tensor) -> Tensor:
    if not scores.sum().isfinite():
        raise NcfError(
            "The model gives scores that are NaN or infinite. If training diverged, lower trainer.lr."
        )
    return scores


def hide_known(scores: Tensor, users: np.ndarray, history: Interactions) -> Tensor:
    known = history.matrix[users].tocoo()
    scores[tuple(torch.from_numpy(axis).to(scores.device) for axis in known.coords)] = -torch.inf
    return scores


def sampled_ranks(scores: Tensor, candidates: Tensor) -> Tensor:
    """The first candidate is the held-out item. A copy of it among the others does not count."""
    return 1 + ((finite(scores) >= scores[:, :1]) & (candidates != candidates[:, :1])).sum(
        1, dtype=torch.int32
    )


def full_ranks(scores: Tensor, users: np.ndarray, items: Tensor, history: Interactions) -> Tensor:
    held_out = finite(scores).gather(1, items.long()[:, None])
    return hide_known(scores, users, history).ge_(held_out).sum(1).int()
