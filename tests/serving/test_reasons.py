import pandas as pd
import pytest

from ncf.serving import reasons


def scores(model, history):
    return model.recommend(history=history, k=1000).set_index("item")["score"]


@pytest.mark.parametrize(
    "settings",
    [
        "model=ease model.l2=30 model.recency=3",
        "model=follows model.recency=2 model.half_life=null",
        "model=ials model.factors=16 model.l2=0.02",
    ],
)
def test_the_score_falls_most_without_the_item_that_is_named(fit, orders, history_of, settings):
    model, history = fit(orders, *settings.split()), history_of("u1")
    lists = model.recommend("u1", k=5, explain=True)
    without = {gone: scores(model, [item for item in history if item != gone]) for gone in history}
    falls = pd.DataFrame(without).rsub(scores(model, history), axis=0).loc[lists["item"]]
    assert lists["because"].tolist() == falls.idxmax(axis=1).tolist()
    assert (falls.max(axis=1) > 0).all()


def test_reasons_change_no_list_and_belong_to_their_own_user(ease):
    users = ["u1", "nobody", "u2"]
    lists = ease.recommend(users, unknown="popular", explain=True)
    assert list(lists) == ["user", "rank", "item", "score", "title", "because", "because_title", "source"]
    plain = ease.recommend(users, unknown="popular")
    pd.testing.assert_frame_equal(lists[plain.columns], plain)
    first, second = (ease.recommend(user, explain=True)["because"].tolist() for user in ("u1", "u2"))
    assert lists["because"].tolist() == first + ["trending"] * 10 + second


def test_a_single_item_is_the_reason_for_its_neighbours(ease):
    assert set(ease.recommend(history=["i3"], k=3, explain=True)["because"]) == {"i3"}


def test_a_model_that_ignores_the_history_says_trending(fit, orders):
    assert set(fit(orders, "model=pop").recommend("u1", explain=True)["because"]) == {"trending"}


@pytest.mark.parametrize("most_tried", [2, 64])
def test_a_repeat_says_bought_before(fit, orders, history_of, monkeypatch, most_tried):
    monkeypatch.setattr(reasons, "MOST_TRIED", most_tried)
    model = fit(orders, "model=again", "model.half_life=null", "data.repeats=true")
    own = len(history_of("u1"))
    because = model.recommend("u1", k=own + 3, explain=True)["because"].tolist()
    assert because == ["bought before"] * own + ["trending"] * 3


def test_a_long_history_costs_few_queries_and_its_oldest_item_is_still_found(fit):
    filler = [f"f{number}" for number in range(300)]
    rows = [(f"tea drinker {number}", item) for number in range(20) for item in ("teapot", "tea")]
    rows += [(f"buyer of {item}", item) for item in filler]
    model = fit(pd.DataFrame(rows, columns=["user", "item"]), "model=ease", "model.l2=1")
    score, asked = model.model.scorer(), []

    def counted(queries, candidates):
        asked.append(len(queries.users))
        return score(queries, candidates)

    model.model.scorer = lambda: counted
    lists = type(model)(model.saved).recommend(history=["teapot", *filler], k=1, explain=True)
    assert lists.loc[0, ["item", "because"]].tolist() == ["tea", "teapot"]
    assert len(asked) <= 3 and sum(asked) < 100
