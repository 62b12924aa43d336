"""Which events are held out, against plain Python."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    answers_of,
    dataset_of,
    day,
    events_of,
    file_settings,
    planted,
    split_of,
    table,
    write_split,
)

from ncf.config.loading import compose_settings
from ncf.data.holdout import EVERYTHING, TEST, VALIDATION
from ncf.data.split import UNKNOWN
from ncf.data.splitting import load_split
from ncf.errors import NcfError
from ncf.evaluation.ranking import sample_negatives

users, items = st.sampled_from("abcde"), st.integers(0, 25).map(str)
logs = st.lists(st.tuples(users, items, st.integers(1, 6)), min_size=1, max_size=80)
untied_logs = st.lists(st.tuples(users, st.sampled_from("stuvwxyz")), min_size=10, max_size=60).map(
    lambda pairs: [(*pair, time) for time, pair in enumerate(pairs)]
)
WINDOWS = "evaluation.split=time", "evaluation.cutoff=2024-01-21", "evaluation.days=5"


def known_in(split, period):
    return sorted(events_of(split.fold(period).known))


@given(untied_logs, st.booleans())
def test_leave_one_out_holds_out_the_latest_two_that_may_be_offered(log, repeats):
    known, answers = {VALIDATION: [], TEST: []}, {VALIDATION: set(), TEST: set()}
    for user in "abcde":
        own = [row for row in log if row[0] == user]
        new = [at for at, row in enumerate(own) if repeats or row[1] not in [item for _, item, _ in own[:at]]]
        for period, back in [(VALIDATION, -2), (TEST, -1)]:
            if len(new) < 3:
                known[period] += own
            else:
                known[period] += own[: new[back]]
                answers[period].add(own[new[back]][:2])
    split = split_of(log, f"data.repeats={repeats}")
    for period in (VALIDATION, TEST):
        assert (known_in(split, period), answers_of(split, period)) == (
            sorted(known[period]),
            answers[period],
        )
    assert known_in(split, EVERYTHING) == sorted(log)


@given(st.lists(st.tuples(users, items, st.integers(8, 27)), min_size=10, max_size=80), st.booleans())
def test_a_split_by_time_asks_returning_users_for_the_window(log, repeats):
    log = [*log, ("a", "early", 0), ("a", "late", 20)]
    split = split_of(
        [(user, item, day(days)) for user, item, days in log], *WINDOWS, f"data.repeats={repeats}"
    )
    for period, start in [(VALIDATION, 15), (TEST, 20)]:
        before = [(user, item) for user, item, days in log if days < start]
        window = {
            (user, item) for user, item, days in log if start <= days < start + 5 and user in dict(before)
        }
        assert Counter(row[:2] for row in known_in(split, period)) == Counter(before)
        assert answers_of(split, period) == (window if repeats else window - set(before))


@given(logs)
def test_each_folds_ids_begin_with_those_of_the_fold_before(log):
    split = split_of(log)
    first, second, third = (split.fold(period).known for period in (VALIDATION, TEST, EVERYTHING))
    for earlier, later in [(first, second), (second, third)]:
        assert later.user_ids[: len(earlier.user_ids)].equals(earlier.user_ids)
        assert later.item_ids[: len(earlier.item_ids)].equals(earlier.item_ids)
        assert earlier.events.popularity().all()


@given(logs, st.randoms(use_true_random=False))
def test_the_order_of_rows_changes_nothing(log, random):
    assert split_of(log).fingerprint == split_of(random.sample(log, len(log))).fingerprint


def test_an_item_that_comes_again_stays_in_training():
    split = split_of([("u", item, time) for time, item in enumerate("abcda")])
    assert [item for _, item, _ in known_in(split, VALIDATION)] == ["a", "b"]
    assert answers_of(split, TEST) == {("u", "d")}


@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000_000])
def test_times_one_unit_apart_keep_their_order(start):
    rows = table([("u", item, start + offset) for item, offset in [("b", 3), ("d", 0), ("a", 2), ("c", 1)]])
    split = load_split(file_settings(), rows)
    assert (answers_of(split, TEST), answers_of(split, VALIDATION)) == ({("u", "b")}, {("u", "a")})


def test_equal_times_favour_no_item():
    split = split_of([("other", 0, 1), *((user, item, 5) for user in range(1000) for item in range(5))])
    assert np.bincount(split.fold(TEST).answers.items).min() > 150


def test_a_log_of_pairs_leaves_half_of_them_whole_to_learn_from():
    split = split_of([(user, item, time) for user in range(40) for time, item in enumerate("xy")])
    validated, tested = (answers_of(split, period) for period in (VALIDATION, TEST))
    assert (len(validated), len(tested), len(validated | tested)) == (10, 10, 20)
    assert Counter(split.fold(VALIDATION).known.events.counts) == {1: 20, 2: 20}


def test_a_constant_time_is_no_time():
    split = split_of(planted().assign(time=0))
    assert split.data.events.times is None
    assert any("same time" in note for note in split.notes)


def test_a_repeated_pair_counts_once_with_its_latest_rating():
    frame = pd.DataFrame({"user": "u", "item": "x", "time": [2, 3, 1], "rating": [5, 2, 4]})
    pairs = dataset_of(frame, feedback="rating").events.pairs
    assert (len(pairs), pairs.values[0]) == (1, 2)


def test_filters_apply_until_every_user_and_item_has_enough():
    kept = [(user, item, 5) for user in "ab" for item in "xy"]
    frame = pd.DataFrame(
        [*kept, ("c", "x", 5), ("c", "z", 5), ("a", "z", 1)], columns=["user", "item", "rating"]
    )
    filters = "data.min_rating=4", "data.min_user_interactions=2", "data.min_item_interactions=2"
    data = split_of(frame, *filters).fold(EVERYTHING).known
    assert (list(data.user_ids), list(data.item_ids), len(data.events)) == (["a", "b"], ["x", "y"], 4)


def test_a_given_test_pair_that_is_also_in_training_is_not_tested(tmp_path):
    overrides = write_split(tmp_path / "s", [(0, 0), (0, 1), (0, 1), (1, 0), (1, 2)], [(0, 1), (1, 10**12)])
    split = load_split(compose_settings(overrides))
    assert answers_of(split, TEST) == {("1", "1000000000000")}
    assert (len(split.data.events.pairs), split.data.events.n_items) == (5, 4)


@pytest.mark.parametrize("repeats", [False, True])
def test_a_given_test_set_may_have_several_rows_for_a_user(repeats):
    rows = [("a", "x", 1), ("a", "y", 2), ("b", "z", 1), ("b", "w", 2)]
    test = [("a", "z"), ("a", "w"), ("a", "w"), ("a", "x"), ("b", "unheard of"), ("stranger", "x")]
    split = split_of(rows, f"data.repeats={repeats}", test=test)
    assert answers_of(split, TEST) == {("a", "z"), ("a", "w"), ("b", "unheard of"), *[("a", "x")] * repeats}
    assert (split.fold(TEST).answers.items == UNKNOWN).sum() == 1
    assert known_in(split, TEST) == sorted(rows)
    assert answers_of(split, VALIDATION) == {("a", "y"), ("b", "w")}


@pytest.mark.parametrize(
    ("sizes", "dates", "kind", "reason"),
    [
        ((600, 200, 12_000), True, "time", "enough returning users"),
        ((100, 200, 2000), True, "last", "a backtest needs 200"),
        ((600, 200, 12_000), False, "last", "not dates"),
    ],
)
def test_auto_splits_by_time_where_the_log_allows(sizes, dates, kind, reason):
    facts = split_of(planted(*sizes, dates=dates)).holdout.facts
    assert facts["split"] == kind
    assert reason in facts["reason"]


@pytest.mark.parametrize("dates", [["2099-12-31"], [day(460)], [day(420), day(430), day(440), day(450)]])
def test_stray_dates_and_pre_orders_do_not_move_the_window(dates):
    rows = planted(600, 200, 12_000, dates=True)
    stray = table([("u1", "i1", pd.Timestamp(date)) for date in dates])
    assert split_of(pd.concat([rows, stray])).holdout.facts == split_of(rows).holdout.facts


@pytest.mark.parametrize(
    ("dates", "cutoff", "message"),
    [
        (False, "2024-06-01", "give only an order"),
        (True, "2030-01-01", "No returning user"),
        (True, "2024-01-20", "Set a later evaluation.cutoff"),
    ],
)
def test_a_backtest_that_cannot_be_made_says_why(dates, cutoff, message):
    window = "evaluation.split=time", f"evaluation.cutoff={cutoff}", "evaluation.days=30"
    with pytest.raises(NcfError, match=message):
        split_of(planted(dates=dates), *window).fold(VALIDATION)


@given(logs, st.sampled_from([1, 5, 30]), st.booleans())
def test_negatives_are_distinct_on_offer_and_as_many_as_exist(log, count, repeats):
    split = split_of([*log, ("z", "1", 1), ("z", "2", 2), ("z", "3", 3)], f"data.repeats={repeats}")
    for fold in map(split.fold, (VALIDATION, TEST)):
        known = fold.known.events
        for user, item, row in zip(
            fold.users, fold.answers.items, sample_negatives(fold, count), strict=True
        ):
            barred = [] if repeats else known.of(np.array([user])).items
            on_offer, negatives = set(range(known.n_items)) - {item, *barred}, row[row != UNKNOWN]
            assert len(negatives) == len(set(negatives) & on_offer) == min(count, len(on_offer))


def test_negatives_are_uniform():
    rows = [(user, item, 1) for user in range(3000) for item in "abc"]
    fold = split_of(rows + [(f"only {item}", item, 1) for item in range(20)]).fold(TEST)
    drawn = np.bincount(sample_negatives(fold, 5).ravel(), minlength=23)
    assert drawn[fold.known.item_ids.str.isdigit()] == pytest.approx(750, rel=0.12)


def test_the_first_day_after_a_holiday_is_not_stray():
    rows = planted(1000, 200, 20_000, dates=True)
    reopened = pd.concat([rows, rows.head(40).assign(time=day(421))])
    assert dataset_of(reopened).events.now == day(421).value // 1000
