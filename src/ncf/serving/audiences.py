"""The users most likely to want an item."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from ncf.data.decay import faded
from ncf.evaluation.ranking import finite, hide
from ncf.models import Scorer
from ncf.serving.columns import Top, top
from ncf.serving.histories import Batch

ACTIVITY_HALF_LIFE = 90  # days


def audiences(score: Scorer, batches: Iterable[Batch], items: np.ndarray, k: int) -> Top:
    """A row for each of `items`, whose places are users' rows. Only the best `k` so far are kept."""
    best, users = torch.empty(len(items), 0), torch.empty(len(items), 0, dtype=torch.int64)
    for batch in batches:
        scores = _comparable(finite(score(batch.queries, None)), batch, items)
        rivals = torch.cat([best, scores.T], 1)
        their_rows = torch.cat([users, torch.from_numpy(batch.queries.users).expand(len(items), -1)], 1)
        best, places = rivals.topk(min(k, rivals.shape[1]))
        users = their_rows.gather(1, places)
    found = top(best.numpy(), k)
    return found._replace(places=users.numpy()[found.rows, found.places])


def _comparable(scores: Tensor, batch: Batch, items: np.ndarray) -> Tensor:
    """For each user and each of `items`, the log of their activity times its share of their interest.

    Shares alone would favour users with one old purchase, whose few interests are all strong.
    """
    history = batch.queries.history
    if history.values is not None:  # ratings and labels mean the same for everyone
        hide(scores.numpy(), batch.barred)
        return scores[:, items]
    standard = torch.nn.functional.layer_norm(scores, scores.shape[1:], eps=1e-30)
    # An interest is exp(asinh(z)) = z + √(z² + 1), which grows only as z does. A user's z add up to zero.
    all_interests = standard.square().add_(1).sqrt_().sum(1)
    hide(standard.numpy(), batch.barred)
    pairs = history.distinct
    activity = np.bincount(pairs.users(), faded(pairs, batch.queries.now, ACTIVITY_HALF_LIFE), pairs.n_users)
    return standard[:, items].asinh_() + (torch.from_numpy(activity).float() / all_interests).log_()[:, None]
