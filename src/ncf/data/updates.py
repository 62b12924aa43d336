"""Add a newer log to the events of a saved model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ncf.data.calendar import DAY, date_of
from ncf.data.dataset import Dataset, joined
from ncf.data.events import Events
from ncf.data.ids import Vocabulary
from ncf.data.log import DISLIKE, Log
from ncf.errors import NcfError

FEWEST_SHIFTED, SHIFTED_SHARE = 20, 0.9  # of the rows that are dated within the saved model's log
RECENT_DAYS = 28


def with_newer_events(earlier: Dataset, log: Log, repeats: bool = False) -> tuple[Dataset, np.ndarray]:
    """All events, and which of them `earlier` had. The log may hold some or all of those again."""
    log = replace(
        log,
        user_ids=_respelt(log.user_ids, earlier.user_ids),
        item_ids=_respelt(log.item_ids, earlier.item_ids),
    )
    old = earlier.as_log()
    comparable = old.times is not None and log.times is not None and old.calendar == log.calendar
    data, is_new = joined(*((old, log) if comparable else _one_after_the_other(old, log)))
    events, keep = _without_copies(data.events, is_new, comparable, repeats)
    if comparable and earlier.events.now is not None:
        _refuse_shifted_copies(events, is_new, keep, earlier.events.now)
    features = earlier.features and earlier.features.of(earlier.item_ids.get_indexer(data.item_ids))
    return replace(data, events=events.where(keep), features=features), ~is_new[keep]


def what_is_lacking(earlier: Events, log: Log) -> list[str]:
    """Sentences on the columns and the days that this log seems to have lost."""
    sentences = []
    if earlier.calendar and not log.calendar:
        sentences.append(
            "These rows have no dates, so they count as just after the starting model's last (data.time)."
        )
    if earlier.amounts is not None and earlier.amounts.max() > 1 and not log.is_shop:
        sentences.append(
            "The starting model's log had quantities and this one has none, so each row counts as a purchase "
            "unless its kind says otherwise (data.quantity)."
        )
    return sentences + _missing_days(earlier, log)


def _missing_days(earlier: Events, log: Log) -> list[str]:
    """A night's update that failed leaves a gap which is longer than any of the last four weeks."""
    end = earlier.now
    if not (earlier.calendar and log.calendar) or end is None or earlier.times is None or log.times is None:
        return []
    later = log.times[log.times > end - DAY]
    days = np.unique(earlier.times[earlier.times > end - RECENT_DAYS * DAY].clip(max=end) // DAY)
    if not len(later) or len(days) < 2 or later.min() // DAY - days[-1] <= np.diff(days).max():
        return []
    return [
        f"No event lies between {date_of(end)} and {date_of(int(later.min()))}. "
        "If those days are missing, give them in the next update: exports may overlap."
    ]


def _refuse_shifted_copies(events: Events, is_new: np.ndarray, keep: np.ndarray, old_end: int) -> None:
    """Old rows that come again in another time zone, or without their hours, would count twice."""
    assert events.times is not None
    backdated = is_new & (events.times < old_end - DAY * events.calendar)
    if events.amounts is not None:  # a refund may carry its order's date
        backdated &= events.amounts >= 0
    shifted = np.count_nonzero(backdated & keep & events.shares_pair(~is_new))
    if shifted >= FEWEST_SHIFTED and shifted > SHIFTED_SHARE * np.count_nonzero(backdated):
        raise NcfError(
            f"{shifted:,} rows seem to be events of the model in init_from again, with other times. "
            "Export the times as before, in the same zone and as precise, or give only the new rows."
        )


def _respelt(ids: pd.Index, known: pd.Index) -> pd.Index:
    return pd.Index(Vocabulary(known).respelt(ids), dtype=str)


def _one_after_the_other(old: Log, new: Log) -> tuple[Log, Log]:
    """Times of different kinds cannot be compared. The old ones stay, and the new events follow in order."""
    if old.times is None and new.times is None:
        return old, new
    if old.times is None:
        assert new.times is not None
        return replace(old, times=np.full(len(old.users), new.times.min() - 1), calendar=new.calendar), new
    order = np.zeros(len(new.users), np.int64)
    if new.times is not None:
        order = np.unique(new.times, return_inverse=True)[1]
    return old, replace(new, times=old.times.max() + 1 + order)


def _without_copies(
    events: Events, is_new: np.ndarray, by_time: bool, repeats: bool
) -> tuple[Events, np.ndarray]:
    """A new event that is an old one again is not kept, but gives that its rating, weight and amount."""
    old = events.shares_pair(is_new) & ~is_new
    new = events.shares_pair(old) & is_new
    keys = {"user": events.users(), "item": events.items}
    if by_time and events.times is not None:
        keys["time"] = events.times
    if events.amounts is not None:
        if (events.amounts[~is_new] == 0).any():
            keys["is_view"] = events.amounts == 0  # where times are whole days, it is not that day's purchase
        # A dislike and a like at one time are one rating, which the newer log corrects.
        keys["is_return"] = (events.amounts < 0) & (events.amounts != DISLIKE)

    def numbered(marked: np.ndarray) -> pd.DataFrame:
        """Two equal lines of one order are two events, so the nth matches the nth."""
        rows = pd.DataFrame({name: column[marked] for name, column in keys.items()})
        return rows.assign(nth=rows.groupby(list(keys), sort=False).cumcount(), at=np.flatnonzero(marked))

    matches = numbered(old).merge(numbered(new), on=[*keys, "nth"], suffixes=("_old", "_new"))
    if repeats and not by_time and 2 * len(matches) < np.count_nonzero(~is_new):
        matches = matches[:0]  # a file without most of the old events is of new ones, so these are repeats
    originals, copies = matches["at_old"].to_numpy(), matches["at_new"].to_numpy()
    for column in (events.values, events.weights, events.amounts):
        if column is not None:
            column[originals] = column[copies]
    keep = np.ones(len(events), bool)
    keep[copies] = False
    if events.times is None and events.amounts is not None:
        # Without times a dislike sorts last in its pair, where it would overrule a newer opinion.
        overruled = old & (events.amounts == DISLIKE)
        overruled[originals] = False
        keep &= ~overruled
    return events, keep
