"""Leave-one-out: each user's latest interaction is for the test, and the one before it for validation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from ncf.config.data import Source
from ncf.data.dataset import Dataset, as_dataset, as_log, concatenate, locate, prepare, renumber, select
from ncf.data.interactions import Interactions, fingerprint, take
from ncf.data.log import GivenTest, Log
from ncf.kernels.rows import latest_two
from ncf.kernels.threads import in_parallel

FEWEST_TO_VALIDATE = 100  # users; a handful would overrule what a saved model chose on many


class Scale(NamedTuple):
    """Networks learn ratings as standard scores, so that one set of defaults suits every rating scale."""

    mean: float = 0.0
    deviation: float = 1.0
    lowest: float = 0.0
    highest: float = 1.0

    def rating(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(scores * self.deviation + self.mean, self.lowest, self.highest)


def in_standard_scores(rows: Interactions, scale: Scale | None) -> Interactions:
    if scale is None or rows.values is None:
        return rows
    return replace(rows, values=((rows.values - scale.mean) / scale.deviation).astype(np.float32))


@dataclass(frozen=True)
class HeldOut:
    """One row for each of some users."""

    users: np.ndarray
    items: np.ndarray
    values: np.ndarray | None
    history: Interactions  # what was known before these rows
    negatives: np.ndarray | None = None  # given with the data, and padded with -1


@dataclass(frozen=True)
class Split:
    data: Dataset
    validation_rows: np.ndarray  # ascending positions in data.rows
    test_rows: np.ndarray
    catalogue: int
    negatives: np.ndarray | None = None

    @cached_property
    def train(self) -> Interactions:
        return self._without(np.concatenate([self.validation_rows, self.test_rows]))

    @cached_property
    def before_test(self) -> Interactions:
        return self._without(self.test_rows)

    @property
    def validation(self) -> HeldOut:
        return self._held_out(self.validation_rows, self.train)

    @property
    def test(self) -> HeldOut:
        return replace(self._held_out(self.test_rows, self.before_test), negatives=self.negatives)

    @cached_property
    def fingerprint(self) -> str:
        ids = [hashes(self.data.user_ids), hashes(self.data.item_ids)]
        return (
            self.data.rows.fingerprint[:16]
            + fingerprint(*ids, self.validation_rows, self.test_rows, self.negatives)[:16]
        )

    def scale(self) -> Scale:
        ratings = self.train.values
        assert ratings is not None
        return Scale(
            *map(
                float,
                (ratings.mean(dtype=float), ratings.std(dtype=float) or 1, ratings.min(), ratings.max()),
            )
        )

    def _without(self, positions: np.ndarray) -> Interactions:
        return replace(self.data.rows.without(positions), catalogue=self.catalogue)

    def _held_out(self, positions: np.ndarray, history: Interactions) -> HeldOut:
        rows = self.data.rows
        return HeldOut(rows.users_at(positions), rows.items[positions], take(rows.values, positions), history)


def hashes(ids: pd.Index) -> np.ndarray:
    return pd.util.hash_array(ids.to_numpy(object), categorize=False)


def leave_one_out(data: Dataset) -> Split:
    latest, before = _latest_two(data, data.rows)[data.rows.counts >= 3].T
    notes = [] if data.rows.times is not None else ["The data has no times, so rows are held out at random."]
    if few := data.rows.n_users - len(latest):
        notes.append(f"{few:,} users with fewer than 3 interactions are trained on but not evaluated.")
    return _split(replace(data, notes=data.notes + notes), before, latest)


def around_given_test(log: Log, given: GivenTest, settings: Source) -> Split:
    """Keep a ready-made test set, and take validation rows from the training rows."""
    train = prepare(log, settings)
    validation = select(as_log(train), _latest_two(train, train.rows)[train.rows.counts >= 2, 0])
    times = None if log.times is None else np.full(len(given.users), np.iinfo(np.int64).max)
    test = Log(log.user_ids, log.item_ids, given.users, given.items, times, given.values)
    usable = log.user_ids.isin(train.user_ids)[given.users] & (locate(train, test) < 0)
    if settings.min_rating is not None and given.values is not None:
        usable &= given.values >= np.float32(settings.min_rating)
    notes = (
        [] if log.times is not None else ["The data has no times, so validation rows are held out at random."]
    )
    if not usable.all():
        notes.append(
            f"Left out {(~usable).sum():,} test rows that repeat a training row, have no user in training, "
            "or are rated too low."
        )
    test = select(test, usable)

    both = concatenate(as_log(train), test)
    in_test = np.concatenate(
        [test.items, [] if given.negatives is None else given.negatives[given.negatives >= 0]]
    )
    wanted = train.item_ids.append(
        log.item_ids[np.flatnonzero(np.bincount(in_test.astype(np.int64)))]
    ).unique()
    both = renumber(both, np.arange(len(train.user_ids)), both.item_ids.get_indexer(wanted))
    data = as_dataset(replace(both, notes=both.notes + notes))
    test_rows, negatives = locate(data, test), None
    if given.negatives is not None:
        renumbered = np.append(data.item_ids.get_indexer(log.item_ids), -1).astype(np.int32)
        negatives = renumbered[given.negatives[usable][np.argsort(test_rows)]]
    return Split(data, locate(data, validation), np.sort(test_rows), len(train.item_ids), negatives)


def after_earlier_data(log: Log, earlier: Dataset, settings: Source) -> Split:
    """Add a log to a saved model's data. That model has seen its own rows, so only new ones are held out."""
    new, old = as_log(prepare(log, settings)), as_log(earlier)
    if new.times is not None:  # the two may count time in different units, so keep only the old rows' order
        order = (
            np.zeros(len(old.users), np.int64)
            if old.times is None
            else np.unique(old.times, return_inverse=True)[1]
        )
        old.times = new.times.min() - 1 - order.max() + order
    merged = prepare(
        replace(concatenate(old, new), notes=[]), Source(name=settings.name, feedback=settings.feedback)
    )
    seen = locate(merged, old)
    unseen = np.delete(np.arange(len(merged.rows)), seen)
    latest, before = np.append(unseen, -1)[
        _latest_two(merged, merged.rows.without(seen))[merged.rows.counts >= 3]
    ].T
    # Users with a single new row take turns to serve validation and the test.
    turn = np.flatnonzero((latest >= 0) & (before < 0))[::2]
    before[turn], latest[turn] = latest[turn], -1
    if (before >= 0).sum() < FEWEST_TO_VALIDATE:
        before[:] = -1
    note = f"{len(unseen):,} interactions are new to the starting model, and only those can be held out."
    return _split(replace(merged, notes=[*new.notes, note]), before[before >= 0], latest[latest >= 0])


def _latest_two(data: Dataset, rows: Interactions) -> np.ndarray:
    times = np.zeros(len(rows), np.int64) if rows.times is None else rows.times
    found, ids = np.empty((rows.n_users, 2), np.int64), (hashes(data.user_ids), hashes(data.item_ids))
    in_parallel(latest_two, torch.get_num_threads(), found, rows.starts, rows.items, times, *ids)
    return found


def _split(data: Dataset, validation_rows: np.ndarray, test_rows: np.ndarray) -> Split:
    """Number the items that only the test has last, so that training cannot tell that they exist."""
    rows = data.rows
    test_only = rows.popularity() == np.bincount(rows.items[test_rows], minlength=rows.n_items)
    if test_only.any():
        log = as_log(data)
        data = as_dataset(renumber(log, np.arange(rows.n_users), np.argsort(test_only, kind="stable")))
        validation_rows, test_rows = (
            locate(data, select(log, held)) for held in (validation_rows, test_rows)
        )
    return Split(data, validation_rows, test_rows, int((~test_only).sum()))
