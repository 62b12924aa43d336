"""Learn how much each member of a fusion counts: a softmax regression over the items that any would list."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ncf.data.queries import Queries
from ncf.data.split import Fold
from ncf.evaluation.ranking import best_items, chunks, finite, hide
from ncf.kernels.fusion import FLAT, NEW_CONSTANT, NEW_FLAT, terms_at
from ncf.models import Model

SHORTLIST = 50  # items of each member for each user. The top of a list is all that has to be right
NEW_SHORTLIST = 20  # further items without events, of each member that reads features
MOST_USERS = 4000  # with an answer on their shortlist; more would not move a few dozen weights
PULL = 5.0  # of the fixed weights, in users
NEW_PULL = 500.0  # on those that rank new items, of which validation has seen only a few
NEWTON_STEPS = 20


class Shortlists(NamedTuple):
    """A row for each shortlisted item of each user who has a right answer among them."""

    users: np.ndarray  # ascending
    terms: np.ndarray  # [row, member, term]; without new items, only the terms of a known one
    gains: np.ndarray  # what a hit on this row adds to the user's NDCG, at the top of a list

    @property
    def n_users(self) -> int:
        return len(self.starts())

    def starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.users, prepend=-1))

    def where(self, keep: np.ndarray) -> "Shortlists":
        return Shortlists(*(column[keep] for column in self))

    def of_members(self, members: list[int]) -> "Shortlists":
        return self._replace(terms=self.terms[:, members])


def shortlists(members: list[Model], fold: Fold) -> Shortlists:
    known, scorers = fold.known.events, [member.scorer() for member in members]
    is_new, featured = fold.known.new_items(), np.array([member.reads_features for member in members])
    ideal = (1 / np.log2(np.arange(10) + 2)).cumsum()[fold.answers.counts.clip(max=10) - 1]
    parts, found = [], 0
    for rows in chunks(len(fold.users), known.n_items * len(members) // 4):
        queries = Queries.of(fold.users[rows], known)
        scores = np.stack([finite(score(queries, None)).cpu() for score in scorers], dtype=np.float32)
        barring, answers = np.zeros((2, *scores.shape[1:]), np.float32)
        hide(barring, known.of(queries.users).barred(fold.repeats))
        hide(answers, fold.answers.of(rows))

        listed = _among_best(scores, np.where(is_new, -np.inf, barring), SHORTLIST)
        if is_new.any():
            listed |= _among_best(scores[featured], np.where(is_new, barring, -np.inf), NEW_SHORTLIST)
        useful = (listed & (answers < 0)).any(1)
        users, items = np.nonzero(listed & useful[:, None])
        terms = np.empty((len(users), len(members), FLAT + 1), np.float32)
        for place, own in enumerate(scores):
            terms_at(terms[:, place], own, users, items)
        if is_new.any():
            new = is_new[items, None, None]
            flat = terms[:, :, FLAT:]
            of_new = np.concatenate([flat, np.ones_like(flat)], 2) * (new & featured[:, None])
            terms = np.concatenate([terms * ~new, of_new], 2)
        gains = (answers[users, items] < 0) / ideal[rows[users]]
        parts.append((rows[users], terms, gains.astype(np.float32)))
        found += useful.sum()
        if found >= MOST_USERS:
            break
    return Shortlists(*map(np.concatenate, zip(*parts, strict=True)))


def _among_best(scores: np.ndarray, barring: np.ndarray, count: int) -> np.ndarray:
    """Users × items: whether any member has the item among its best `count` that are not barred."""
    listed = np.zeros((len(barring), barring.shape[1] + 1), bool)  # UNKNOWN marks the last column
    for own in scores:
        np.put_along_axis(listed, best_items(own + barring, count), True, 1)
    return listed[:, :-1]


class Blend(NamedTuple):
    weights: np.ndarray  # [member, term]
    worths: np.ndarray  # how much the loss would rise without each member, once the others had made up for it


def blend(lists: Shortlists, fixed: np.ndarray) -> Blend:
    """The weights stay near the `fixed` ones until the users outweigh those."""
    members, places = np.nonzero(lists.terms.any(0))
    pulls = np.where(places == NEW_FLAT, NEW_PULL, PULL)
    learned, curvature = _newton(
        lists._replace(terms=lists.terms[:, members, places]), fixed[members, places], pulls
    )
    weights, covariance = fixed.copy(), np.linalg.inv(curvature)
    weights[members, places] = learned

    def worth(own: np.ndarray) -> float:
        return learned[own] @ np.linalg.solve(covariance[np.ix_(own, own)], learned[own]) / 2

    return Blend(weights, np.array([worth(np.flatnonzero(members == each)) for each in range(len(fixed))]))


def _newton(lists: Shortlists, prior: np.ndarray, pulls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of flat terms, and the curvature of the loss there."""
    terms, starts = lists.terms, lists.starts()
    user = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(terms)))
    totals = np.add.reduceat(lists.gains, starts)

    def assess(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = terms @ weights.astype(np.float32)
        logits -= np.maximum.reduceat(logits, starts)[user]
        logits -= np.log(np.add.reduceat(np.exp(logits), starts))[user]
        penalty = pulls @ np.square(weights - prior) / 2
        return penalty - (lists.gains * logits).sum(dtype=float), np.exp(logits)

    weights = np.zeros(len(prior))
    loss, chances = assess(weights)
    for _ in range(NEWTON_STEPS):
        by_user = csr_array((chances, np.arange(len(terms)), np.append(starts, len(terms))))
        expected, centred = chances * totals[user], terms - (by_user @ terms)[user]
        gradient = (expected - lists.gains) @ centred + pulls * (weights - prior)
        centred *= np.sqrt(expected)[:, None]
        curvature = centred.T @ centred + np.diag(pulls)
        step, before = np.linalg.solve(curvature, gradient), loss
        for size in 0.5 ** np.arange(12):
            loss, chances = assess(weights - size * step)
            if loss <= before:
                break
        weights = weights - size * step
        if before - loss < 0.1:
            break
    return weights, curvature


def shares(lists: Shortlists, weights: np.ndarray) -> np.ndarray:
    """Each member's part in the spread of the known items' scores within a shortlist."""
    if lists.terms.shape[2] > NEW_CONSTANT:
        lists = lists.where(lists.terms[:, :, NEW_CONSTANT].sum(1) == 0)
    parts, starts = np.einsum("rmt,mt->rm", lists.terms, weights[:, : lists.terms.shape[2]]), lists.starts()
    sizes = np.diff(starts, append=len(parts))
    spread = (parts - np.repeat(np.add.reduceat(parts, starts) / sizes[:, None], sizes, 0)).std(0)
    return spread / (spread.sum() or 1)
