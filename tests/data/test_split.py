import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import dataset_of, pairs, split_of, write_split

from ncf.config.loading import compose_settings
from ncf.data.sources import load_split
from ncf.evaluation.ranking import sample_candidates

ids = st.integers(0, 25).map(str)
logs = st.lists(st.tuples(st.sampled_from("abcde"), ids, st.integers(1, 6)), min_size=1, max_size=80)


@given(logs)
def test_the_parts_are_disjoint_complete_and_in_time_order(log):
    split = split_of(log)
    train, validation, test = (pairs(split, part) for part in (split.train, split.validation, split.test))
    latest = {(user, item): time for user, item, time in sorted(log, key=lambda row: row[2])}
    assert sorted([*train, *validation, *test]) == sorted(latest)
    for user in {user for user, _ in latest}:
        times = [
            sorted(latest[pair] for pair in part if pair[0] == user) for part in (train, validation, test)
        ]
        in_order = [time for part in times for time in part]
        assert in_order == sorted(in_order)
        assert len(times[1]) == len(times[2]) == (len(in_order) >= 3)
    assert split.before_test.items.max() == split.catalogue - 1


@given(logs, st.randoms(use_true_random=False))
def test_the_order_of_rows_changes_nothing(log, random):
    assert split_of(log).fingerprint == split_of(random.sample(log, len(log))).fingerprint


@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000_000])
def test_times_one_unit_apart_keep_their_order(start):
    split = split_of(
        [("u", item, start + offset) for item, offset in [("b", 3), ("d", 0), ("a", 2), ("c", 1)]]
    )
    assert (pairs(split, split.test), pairs(split, split.validation)) == ({("u", "b")}, {("u", "a")})


def test_equal_times_favour_no_item():
    split = split_of([(user, item, 5) for user in range(1000) for item in range(5)])
    assert np.bincount(split.test.items).min() > 150


def test_a_repeated_pair_counts_once_with_its_latest_rating():
    frame = pd.DataFrame({"user": "u", "item": "x", "time": [2, 3, 1], "rating": [5, 2, 4]})
    rows = dataset_of(frame, feedback="rating").rows
    assert (len(rows), rows.values[0]) == (1, 2)


def test_filters_apply_until_every_user_and_item_has_enough():
    kept = [(user, item, 5) for user in "ab" for item in "xy"]
    frame = pd.DataFrame(
        [*kept, ("c", "x", 5), ("c", "z", 5), ("a", "z", 1)], columns=["user", "item", "rating"]
    )
    data = dataset_of(frame, min_rating=4, min_user_interactions=2, min_item_interactions=2)
    assert (list(data.user_ids), list(data.item_ids), len(data.rows)) == (["a", "b"], ["x", "y"], 4)


def test_a_given_test_pair_that_is_also_in_training_is_not_tested(tmp_path):
    overrides = write_split(tmp_path / "s", [(0, 0), (0, 1), (0, 1), (1, 0), (1, 2)], [(0, 1), (1, 10**12)])
    split = load_split(compose_settings(overrides).data)
    assert pairs(split, split.test) == {("1", "1000000000000")}
    assert (len(split.data.rows), split.data.rows.n_items) == (5, 4)


@given(logs, st.integers(1, 30))
def test_candidates_are_distinct_unseen_and_as_many_as_exist(log, count):
    split = split_of([*log, ("z", "1", 1), ("z", "2", 2), ("z", "3", 3)])
    for held, catalogue in [(split.validation, split.catalogue), (split.test, split.data.rows.n_items)]:
        for user, item, row in zip(
            held.users, held.items, sample_candidates(held, count, catalogue), strict=True
        ):
            unseen = set(range(catalogue)) - {item, *held.history.matrix[[user]].indices}
            negatives = row[row != item]
            assert row[0] == item
            assert len(negatives) == len(set(negatives) & unseen) == min(count, len(unseen))


def test_candidates_are_uniform():
    split = split_of(
        [(user, item, 1) for user in range(3000) for item in "abc"] + [("all", item, 1) for item in range(20)]
    )
    drawn = np.bincount(sample_candidates(split.test, 5, 23)[:-1, 1:].ravel(), minlength=23)
    assert drawn[split.data.item_ids.str.isdigit()] == pytest.approx(750, rel=0.12)
