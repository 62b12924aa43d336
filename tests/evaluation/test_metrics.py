import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import split_of

from ncf.errors import NcfError
from ncf.evaluation.metrics import Estimate, label_metrics, ranking_metrics, rating_metrics
from ncf.evaluation.ranking import full_ranks, sampled_ranks

CANDIDATES = torch.arange(100)[None]


@pytest.mark.parametrize(("rank", "hit", "ndcg"), [(1, 1, 1), (2, 1, 0.6309), (10, 1, 0.2891), (11, 0, 0)])
def test_known_ranks(rank, hit, ndcg):
    scores = -torch.arange(100.0)[None]
    scores[0, 0] = 0.5 - rank
    metrics = ranking_metrics(sampled_ranks(scores, CANDIDATES).numpy(), [10])
    assert [metrics[name].value for name in ("hr@10", "ndcg@10", "mrr")] == pytest.approx(
        [hit, ndcg, 1 / rank], abs=1e-4
    )


def test_equal_scores_earn_nothing_and_nan_is_an_error():
    assert sampled_ranks(torch.ones(1, 100), CANDIDATES) == 100
    with pytest.raises(NcfError, match="NaN"):
        sampled_ranks(torch.full((1, 100), torch.nan), CANDIDATES)


def test_a_copy_of_the_held_out_item_does_not_count():
    assert sampled_ranks(torch.tensor([[2.0, 2.0, 1.0]]), torch.tensor([[7, 7, 8]])) == 1


@given(st.lists(st.integers(0, 3), min_size=6, max_size=6))
def test_full_rank_counts_unseen_items_that_score_as_high(scores):
    held = split_of(
        [
            ("u", "a", 1),
            ("u", "b", 2),
            ("u", "c", 3),
            *(("v", item, 1) for item in "cd"),
            *(("w", item, 1) for item in "ef"),
        ]
    ).test
    rank = full_ranks(torch.tensor([scores]).float(), held.users, torch.from_numpy(held.items), held.history)
    assert rank == 1 + sum(score >= scores[2] for score in scores[3:])


@given(st.lists(st.integers(1, 40), min_size=2), st.integers(1, 30))
def test_ranking_metrics_are_ordered(ranks, k):
    found = {name: estimate.value for name, estimate in ranking_metrics(np.array(ranks), [k, k + 1]).items()}
    assert 0 <= found[f"ndcg@{k}"] <= found[f"hr@{k}"] <= found[f"hr@{k + 1}"] <= 1


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 9))))
def test_auc_is_the_share_of_pairs_in_order(rows):
    labels, scores = np.array([(1, 5), (0, 5), *rows]).T
    margins = scores[labels == 1, None] - scores[labels == 0]
    assert label_metrics(labels, scores / 10)["auc"].value == pytest.approx((np.sign(margins).mean() + 1) / 2)


def test_known_errors():
    found = rating_metrics(np.array([1.0, 5.0]), np.array([4.0, 1.0]))
    assert (found["rmse"].value, found["mae"].value) == pytest.approx((12.5**0.5, 3.5))
    assert label_metrics(np.array([1, 0]), np.array([0.5, 0.75]))["log_loss"].value == pytest.approx(
        1.5 * np.log(2)
    )


def test_intervals_cover_the_truth_about_95_times_in_100():
    samples = np.random.default_rng(0).random((2000, 400)) < 0.7
    covered = [
        low <= 0.7 <= high for low, high in (Estimate.mean(sample * 1.0).interval for sample in samples)
    ]
    assert 0.93 < np.mean(covered) < 0.97
