"""From the settings to a split: read the log and any item table, add a saved model's events, hold out."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ncf.config.data import FileSettings
from ncf.config.settings import Settings
from ncf.data.calendar import date_of, usual_span
from ncf.data.charges import is_unwanted, without_charges
from ncf.data.dataset import Dataset, as_feedback, frequent, in_order, joined, without_constant_times
from ncf.data.events import Events
from ncf.data.holdout import (
    TEST,
    Holdout,
    hold_out,
    latest_events,
    may_be_held,
)
from ncf.data.ids import some
from ncf.data.item_table import ItemTable, open_item_table, with_item_table
from ncf.data.log import GivenTest, Log
from ncf.data.scale import Scale
from ncf.data.sources import read_source
from ncf.data.split import UNKNOWN, Split
from ncf.data.updates import what_is_lacking, with_newer_events
from ncf.errors import NcfError, NoRowsError
from ncf.system.words import counted


class Earlier(NamedTuple):
    """What a saved model brings to an update. It has rows for the first `n_users` and `n_items` of `data`."""

    data: Dataset
    n_users: int
    n_items: int
    scale: Scale | None


def load_split(
    settings: Settings,
    frame: pd.DataFrame | None = None,
    earlier: Earlier | None = None,
    item_frame: pd.DataFrame | None = None,
) -> Split:
    table = open_item_table(settings.data, item_frame)
    items = None if table is None else ItemTable(table, settings.data)
    if earlier is None:
        split = _from_nothing(settings, frame, items)
    elif items is not None and earlier.data.features is None:
        raise NcfError("The model in init_from was trained without item features. To use them, train anew.")
    else:
        split = _after_earlier(settings, frame, earlier, items)
    if items is None:
        return split

    unwanted = split.settled.get("known_charges", [])
    if isinstance(settings.data, FileSettings):
        is_shop, ids = split.is_shop or bool(settings.data.known_charges), items.ids.texts
        unwanted = [*unwanted, *ids[is_unwanted(ids, items.titles, settings.data, is_shop)]]
    data, notes = with_item_table(split.data, items, unwanted)
    trainer = settings.trainer
    relearned = earlier is None and trainer.refit and (trainer.fit_all or settings.evaluation.test)
    return replace(split, data=data, meaning=[*split.meaning, *notes], rehearses_new_items=relearned)


def _read(
    settings: Settings, frame: pd.DataFrame | None, items: ItemTable | None
) -> tuple[Log, GivenTest | None]:
    log, given = read_source(settings.data, frame)
    if items is not None and isinstance(settings.data, FileSettings):  # its titles may show further charges
        log = without_charges(replace(log, titles=items.titles_for(log.item_ids, log.titles)), settings.data)
    return as_feedback(log, settings.data), given


def _facts_of(log: Log) -> dict[str, Any]:
    return {
        "notes": list(log.notes),
        "meaning": list(log.meaning),
        "settled": log.settled,
        "is_shop": log.is_shop,
    }


def _from_nothing(settings: Settings, frame: pd.DataFrame | None, items: ItemTable | None) -> Split:
    log, given = _read(settings, frame, items)
    log = without_constant_times(log)
    read = _facts_of(log)
    if given is not None:
        return _around_given_test(log, given, settings, read)
    if log.times is None:
        read["notes"].append("The data has no times, so rows are held out at random.")
    data = in_order(log)[0]
    del log
    read["meaning"] += _stray_dates(data.events)
    return Split(data, hold_out(data.events, settings, None), settings.data, **read)


def _stray_dates(events: Events) -> list[str]:
    if not events.calendar or events.times is None:
        return []
    first, last = usual_span(events.times)
    strays = events.times[(events.times < first) | (events.times > last)]
    if not len(strays):
        return []
    return [
        f"The log runs from {date_of(first)} to {date_of(last)}, but for {counted(len(strays), 'event')} "
        f"dated far from the others, such as {date_of(int(strays[0]))}."
    ]


def _after_earlier(
    settings: Settings, frame: pd.DataFrame | None, earlier: Earlier, items: ItemTable | None
) -> Split:
    """An update may bring only an item table, or the empty log of a quiet day."""
    excluded = earlier.data.item_ids.intersection(getattr(settings.data, "exclude", None) or [])
    if len(excluded):
        raise NcfError(
            f"data.exclude has {some(excluded.tolist())}, and an update cannot forget an item that its model "
            "knows. Train anew, or keep it out of the lists with deny=."
        )
    data, seen = earlier.data, np.ones(len(earlier.data.events), bool)
    read: dict[str, Any] = {"meaning": []}
    if items is None or frame is not None or settings.data.source != "file" or settings.data.path:
        try:
            log, given = _read(settings, frame, items)
        except NoRowsError as error:
            read["meaning"].append(str(error))
        else:
            if given is not None:
                raise NcfError(
                    "init_from cannot keep a ready-made test set apart from what the model has seen. "
                    "Give the rows as data=file."
                )
            (data, seen), read = with_newer_events(earlier.data, log, settings.data.repeats), _facts_of(log)
            read["meaning"] += what_is_lacking(earlier.data.events, log) + _stray_dates(data.events)
    read["meaning"].append(f"The update adds {counted(int((~seen).sum()), 'event')} to the starting model.")
    codes = (
        data.user_ids.get_indexer(earlier.data.user_ids[: earlier.n_users]),
        data.item_ids.get_indexer(earlier.data.item_ids[: earlier.n_items]),
    )
    holdout = hold_out(data.events, settings, seen)
    return Split(data, holdout, settings.data, earlier=codes, earlier_scale=earlier.scale, **read)


def _around_given_test(log: Log, given: GivenTest, settings: Settings, read: dict[str, Any]) -> Split:
    """Keep a ready-made test set, and validate on each user's latest training event."""
    if settings.evaluation.split == "time":
        raise NcfError("This data comes with its test set. For evaluation.split=time, give it as data=file.")
    times = None if log.times is None else np.full(len(given.users), log.times.max() + 1)
    test = Log(log.user_ids, log.item_ids, given.users, given.items, times, given.values)
    data, is_test = joined(log, as_feedback(test, settings.data))
    events, repeats = data.events, settings.data.repeats

    if log.times is None:
        read["notes"].append("The data has no times, so validation rows are held out at random.")
    training = events.where(~is_test)
    eligible = may_be_held(training, repeats) & training.among(*frequent(training, settings.data))
    nobody = np.zeros(training.n_users, bool)
    validation = latest_events(training, eligible, training.counts_where(eligible) >= 2, nobody)
    periods, is_answer = np.full(len(events), TEST, np.int8), events.is_positive()
    if not repeats:
        is_answer &= ~events.shares_pair(~is_test)
    is_answer &= np.repeat(training.counts_where(eligible) > 0, events.counts)
    periods[~is_test], is_answer[~is_test] = validation.periods, validation.is_answer
    if left_out := (is_test & ~is_answer).sum():
        read["notes"].append(
            f"Left out {left_out:,} test rows that repeat a training row, have no user in training, "
            "or are rated too low."
        )

    split = Split(data, Holdout(periods, is_answer, {"split": "given"}), settings.data, **read)
    if given.negatives is None:
        return split
    negatives = np.full((events.n_users, given.negatives.shape[1]), UNKNOWN, np.int32)
    numbers = np.append(data.item_ids.get_indexer(log.item_ids), UNKNOWN)
    negatives[data.user_ids.get_indexer(log.user_ids)[given.users]] = numbers[given.negatives]
    return replace(split, negatives=negatives)
