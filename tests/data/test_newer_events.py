"""How a newer log joins the events of a saved model."""

from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import answers_of, dataset_of, day, events_of, log_of, planted, split_of, table

from ncf.data.holdout import TEST, VALIDATION
from ncf.data.log import DISLIKE
from ncf.data.splitting import Earlier
from ncf.data.updates import what_is_lacking, with_newer_events
from ncf.errors import NcfError

rows = st.tuples(st.sampled_from("abc"), st.sampled_from("wxyz"), st.integers(1, 4), st.sampled_from([1, -1]))
logs = st.lists(rows, min_size=1, max_size=30)


def updated(old, new):
    return with_newer_events(dataset_of(old), log_of(new))


def positives(data):
    return [row[:2] for row in events_of(replace(data, events=data.events.positives))]


@given(logs, logs)
def test_a_full_export_adds_only_what_is_new(old, new):
    data, seen = updated(old, old + new)
    assert events_of(data) == events_of(dataset_of(old + new))
    assert sorted(events_of(replace(data, events=data.events.where(seen)))) == sorted(old)


@given(logs, logs, st.integers(0, 30))
def test_a_later_export_may_overlap(old, new, overlap):
    new = [(user, item, time + 4, amount) for user, item, time, amount in new]
    data, seen = updated(old, old[:overlap] + new)
    assert events_of(data) == events_of(dataset_of(old + new))
    assert (~seen).sum() == len(new)


def test_an_id_with_a_needless_decimal_is_the_known_one():
    data, _ = updated([("1", "7.0", 1)], [("1.0", "7", 2), ("1", "8", 3), ("2.0", "7.0", 4)])
    assert events_of(data) == [("1", "7.0", 1), ("1", "7.0", 2), ("1", "8", 3), ("2.0", "7.0", 4)]


@pytest.mark.parametrize("new_times", [None, [7, 8], [day(1), day(2)]], ids=["none", "order", "dates"])
@pytest.mark.parametrize("old_times", [[5, 6], [day(-9), day(-5)]], ids=["order", "dates"])
def test_old_times_stay_and_new_events_follow(old_times, new_times):
    old = pd.DataFrame({"user": "a", "item": ["w", "x"], "time": old_times})
    new = pd.DataFrame({"user": "a", "item": ["y", "z"], "time": new_times}).dropna(axis=1)
    data, seen = updated(old, new)
    assert events_of(data)[:2] == events_of(dataset_of(old))
    assert data.events.calendar == dataset_of(old).events.calendar
    assert seen.tolist() == [True, True, False, False]
    assert new_times is None or [row[1] for row in events_of(data)] == list("wxyz")


def test_events_without_times_come_before_those_with():
    data, seen = updated([("a", "w"), ("a", "x")], [("a", "z", day(2)), ("a", "y", day(1))])
    assert [row[1] for row in events_of(data)][2:] == ["y", "z"]
    assert (data.events.calendar, seen.tolist()) == (True, [True, True, False, False])


def test_a_return_cancels_a_purchase_from_before_the_update():
    data, _ = updated([("a", "x", 1), ("a", "y", 2)], [("a", "x", 3, -1)])
    assert positives(data) == [("a", "y")]


@pytest.mark.parametrize("columns", [["user", "item", "time", "amount"], ["user", "item", "amount"]])
def test_the_newer_opinion_counts(columns):
    old = table([("a", "x", 1, 1), ("a", "y", 1, DISLIKE), ("a", "z", 1, DISLIKE)])[columns]
    new = table([("a", "x", 2, DISLIKE), ("a", "y", 2, 1), ("a", "z", 1, DISLIKE)])[columns]
    data, _ = updated(old, new)
    assert positives(data) == [("a", "y")]
    assert len(data.events.distinct) == 3


def test_a_copy_brings_its_rating():
    old = dataset_of(table([("a", "x", 1)]).assign(rating=5), feedback="rating")
    data, _ = with_newer_events(old, log_of(table([("a", "x", 1)]).assign(rating=2)))
    assert events_of(data) == [("a", "x", 1, 2)]


@pytest.mark.parametrize("kind", ["last", "time"])
def test_nothing_that_the_model_has_seen_is_held_out(kind):
    everything = planted(dates=True)
    old = everything.sample(frac=0.5, random_state=0).query("time < '2024-12-20'")
    earlier = dataset_of(old)
    past = Earlier(earlier, len(earlier.user_ids), len(earlier.item_ids), None)
    split = split_of(everything, f"evaluation.split={kind}", earlier=past)
    assert set(events_of(split.fold(VALIDATION).known)) >= set(events_of(earlier))
    for period in (VALIDATION, TEST):
        answers = answers_of(split, period)
        assert answers
        assert answers.isdisjoint(zip(old["user"], old["item"], strict=True))


@pytest.mark.parametrize(("before", "after", "liked"), [(DISLIKE, 1, True), (1, DISLIKE, False)])
def test_an_opinion_is_corrected_at_its_own_date(before, after, liked):
    data, _ = updated([("a", "x", 1, before), ("a", "y", 2, 1)], [("a", "x", 1, after)])
    assert (("a", "x") in positives(data)) == liked


def test_the_same_log_in_another_time_zone_is_refused():
    old = planted(dates=True)
    with pytest.raises(NcfError, match=r"again, with other times"):
        updated(old, old.assign(time=old["time"] + pd.Timedelta(hours=1)))


def test_an_undated_reorder_is_a_repeat_and_a_full_export_is_not():
    old = [("a", "x"), ("a", "y"), ("b", "x")]
    for new, added in ([("a", "x")], 1), (old, 0):
        _, seen = with_newer_events(dataset_of(old), log_of(new), repeats=True)
        assert (~seen).sum() == added


def test_a_day_of_reorders_is_accepted_beside_a_stray_date():
    old = planted(dates=True)
    old.loc[0, "time"] = day(9000)
    _, seen = updated(old, old[1:100].assign(time=day(420)))
    assert (~seen).sum() == 99


def test_refunds_may_carry_the_dates_of_their_orders():
    old = [(f"u{number}", "x", day(number), 1) for number in range(60)]
    data, _ = updated(old, [(user, item, time, -1) for user, item, time, _ in old[:30]])
    assert len(positives(data)) == 30


def test_a_view_is_not_a_copy_of_the_purchase_on_its_day():
    data, _ = updated([("a", "x", day(0), 1), ("a", "y", day(0), 0)], [("a", "x", day(0), 0)])
    assert sorted(data.events.amounts) == [0, 0, 1]


@pytest.mark.parametrize(("first_day", "is_missing"), [(20, False), (26, False), (28, False), (29, True)])
def test_missing_days_are_named_and_a_weekend_is_not(first_day, is_missing):
    weekdays = [("a", "x", day(number)) for number in range(26) if number % 7 < 5]
    sentences = what_is_lacking(dataset_of(weekdays).events, log_of([("a", "y", day(first_day))]))
    assert any("between 2024-01-26 and 2024-01-30" in each for each in sentences) == is_missing
    assert len(sentences) == is_missing
