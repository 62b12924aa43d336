"""Why an item is in a list: the item of the user's history without which its score falls most."""

import numpy as np
import torch

from ncf.data.events import Events
from ncf.data.queries import STRANGER, Queries
from ncf.models import Likeness, Scorer
from ncf.serving.columns import Columns

TRENDING, BOUGHT_BEFORE = -1, -2  # in place of an item's row
MOST_TRIED = 64  # items of one history, each of which costs a query
LATEST_PER_SIMILAR = 4  # of a longer history, so many of the latest are tried for each listed item's nearest
NEGLIGIBLE = 0.005  # a fall, as a share of the way from the user's median score to their best


def reasons(score: Scorer, likeness: Likeness | None, query: Queries, listed: np.ndarray) -> np.ndarray:
    """For each of the items `listed` for one user: an item they have, TRENDING or BOUGHT_BEFORE."""
    because = np.full(len(listed), TRENDING)
    had = query.history.distinct.items[::-1]
    if not len(had) or not len(listed):
        return because
    tried = had if len(had) <= MOST_TRIED else _likeliest_causes(likeness, had, listed)
    with_all = score(query._replace(users=np.array([STRANGER])), None)[0].numpy()
    others = Queries(np.full(len(tried), STRANGER), _without_each(query.history, tried), query.now)
    falls = with_all[listed] - score(others, torch.from_numpy(np.tile(listed, (len(tried), 1)))).numpy()

    causes = tried[falls.argmax(0)]
    matters = falls.max(0) > NEGLIGIBLE * (with_all.max() - np.median(with_all))
    because[np.isin(listed, had) & ~np.isin(listed, tried)] = BOUGHT_BEFORE
    because[matters] = np.where(causes == listed, BOUGHT_BEFORE, causes)[matters]
    return because


def in_words(causes: np.ndarray, described: Columns) -> Columns:
    """`because`, and its title if `described`, which has the same rows as `causes`, has titles."""
    words = np.where(causes == TRENDING, "trending", "bought before")
    columns = {"because": np.where(causes < 0, words, described["item"])}
    if "title" in described:
        columns["because_title"] = np.where(causes < 0, "", described["title"])
    return columns


def _likeliest_causes(likeness: Likeness | None, had: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """The listed items that the user has, then by turns their latest and those like each listed one."""
    turns = np.arange(len(had)) / LATEST_PER_SIMILAR
    if likeness is not None:
        nearness_ranks = (
            (-likeness(torch.from_numpy(listed)).numpy()[:, had]).argsort(kind="stable").argsort()
        )
        turns = np.minimum(turns, nearness_ranks.min(0))
    turns[np.isin(had, listed)] = -1
    return had[turns.argsort(kind="stable")[:MOST_TRIED]]


def _without_each(history: Events, items: np.ndarray) -> Events:
    """A copy of one user's history for each of `items`, with no event of that item."""
    copies = history.of(np.zeros(len(items), np.int64))
    return copies.where(copies.items != items[copies.users()])
