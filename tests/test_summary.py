"""The verdict and the remarks that end a run."""

from pathlib import Path

import pandas as pd
import pytest
from support import SMALL, day, planted, table, train, train_on

from ncf.reporting.summary import summary

BACKTEST = "evaluation.split=time", "evaluation.cutoff=2024-11-26", "evaluation.days=30"  # from day 330


def said(trained):
    return summary(trained.metrics, Path("run"))


@pytest.fixture(scope="module")
def habits():
    """Each user buys the first of their items again every ten days."""
    rows = planted(dates=True)
    staples = rows.groupby("user").head(1)
    return pd.concat([rows, *(staples.assign(time=day(days)) for days in range(200, 400, 10))])


@pytest.mark.parametrize(
    ("overrides", "verdict"),
    [
        ("model=ease model.l2=50", "The model beats popularity on full-catalogue NDCG@10."),
        ("model=pop", "Popularity did as well as the model"),
        ("model=pop evaluation.baselines=[follows]", "model=follows did better than the model"),
        ("model=pop evaluation.max_users=9", "Too few users were tested"),
        ("model=pop evaluation.max_users=50", "a fixed sample of 50 of 298 users"),
        ("model=pop evaluation.test=false", "Not tested. Validation, sampled: HR@10"),
    ],
)
def test_verdicts_on_lists(overrides, verdict):
    assert verdict in said(train(*SMALL, *overrides.split()))


@pytest.mark.parametrize(
    ("training", "verdict"),
    [
        ("trainer.lr=0.01", "The model beats mean and bias on RMSE."),
        ("trainer.lr=1e-9 data.items=20 data.interactions=6000 data.users=600", "Mean and bias did better"),
    ],
)
def test_a_lower_error_is_the_better_one(training, verdict):
    data = "data.users=400", "data.items=100", "data.interactions=16000", "data.feedback=rating"
    assert verdict in said(train(*data, "loss=mse", "model=gmf", *training.split()))


def test_a_backtest_gives_its_dates_and_counts_what_it_could_not_test():
    unseen = [("first-timer", "i1", day(335)), ("u1", "novelty", day(340)), ("too late", "later", day(361))]
    text = said(
        train_on(pd.concat([planted(100, 50, 3000, dates=True), table(unseen)]), "model=pop", *BACKTEST)
    )
    assert "the 30 days from 2024-11-26 until 2024-12-26" in text
    assert "chosen on validation from 2024-10-27" in text
    assert "1 first-time user" in text
    assert "1 unknown item" in text
    assert "data.repeats" not in text


def test_many_repeats_are_pointed_out_with_their_share(habits):
    before = habits[habits["time"] < day(330)]
    window = habits[habits["time"].between(day(330), day(360), inclusive="left")]
    pairs = window[["user", "item"]].drop_duplicates()
    share = len(pairs.merge(before[["user", "item"]].drop_duplicates())) / len(pairs)
    text = said(train_on(habits, "model=pop", *BACKTEST))
    assert f"{share:.0%} of what they took in the window are repeats" in text
    assert "data.repeats=true" in text


def test_the_verdict_is_against_the_best_rule_of_thumb(habits):
    text = said(train_on(habits, "model=ease", "data.repeats=true", *BACKTEST))
    assert "Of popularity, trending, again, follows, the best rule of thumb on validation was again" in text
    assert "model=again did better than the model" in text
    assert "data.repeats=true" not in text


def test_leave_one_out_says_why_it_was_chosen_and_when_it_completes_baskets():
    rows = planted()
    plain, baskets = (
        said(train_on(each, "model=pop")) for each in (rows, rows.assign(time=rows["time"] // 3000))
    )
    assert "Leave-one-out, because the log's times are not dates." in plain
    assert "completing a basket" in baskets
    assert "completing a basket" not in plain


def test_several_given_test_rows_for_a_user_are_reported_as_such():
    rows = planted()
    trained = train_on(rows[rows["time"] < 5000], "model=ease", test=rows[rows["time"] >= 5000])
    assert trained.metrics["protocol"]["answers"] > 3 * trained.metrics["protocol"]["users"]
    assert "the given test rows" in said(trained)
    assert "RECALL@10" in said(trained)


@pytest.mark.parametrize("stray", [0, 4_070_908_800])
def test_a_few_stray_dates_are_reported_and_do_not_move_the_backtest(stray):
    rows = planted(1000, 200, 20_000, dates=True)
    rows["time"] = rows["time"].to_numpy("M8[s]").astype(int)
    order = pd.DataFrame({"user": "u1", "item": [f"i{item}" for item in range(60)], "time": stray})
    clean, marred = (
        train("data=file", "model=trending", frame=each).metrics for each in (rows, pd.concat([rows, order]))
    )
    assert marred["protocol"]["cutoff"] == clean["protocol"]["cutoff"]
    assert "but for 60 events dated far from the others" in summary(marred, Path("run"))
