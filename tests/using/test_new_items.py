"""Items that have features and no events."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import command, metrics_of, planted, train

import ncf
from ncf.errors import NcfError
from ncf.reporting.summary import summary

NEW = [f"i{item}" for item in range(200, 240)]
QUICK = {"content": ["model=content"], "auto": ["trainer.epochs=3"], "history": ["model=history"]}


def catalogue(count):
    """Item i belongs to taste i % 10, and its title says so among other words."""
    random = np.random.default_rng(0)
    titles = [f"taste{item % 10} line{item % 10} word{random.integers(30)}" for item in range(count)]
    return pd.DataFrame({"item": [f"i{item}" for item in range(count)], "title": titles})


def share_of_taste(items, taste):
    return items.str.endswith(str(taste)).mean()


@pytest.fixture(scope="module", params=QUICK)
def run(request, tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("run"), planted(1000, 200, 12_000)
    ncf.fit(rows, *QUICK[request.param], "cache.enabled=false", item_features=catalogue(240), out=folder)
    return folder


def test_they_are_offered_to_the_right_users_with_their_titles(run):
    lists = ncf.load(run).recommend(history=["i3", "i13", "i23", "i33"], allow=NEW, k=4)
    assert share_of_taste(lists["item"], 3) >= 0.75
    assert lists["title"].str.startswith("taste").all()


def test_they_neither_vanish_nor_flood_long_lists(run):
    assert 0.02 < ncf.load(run).recommend(k=40)["item"].isin(NEW).mean() < 0.35  # they are a sixth of all


def test_they_serve_as_a_history_and_have_neighbours(run):
    model = ncf.load(run)
    assert share_of_taste(model.recommend(history=["i207", "i217", "i227"])["item"], 7) >= 0.5
    assert share_of_taste(model.similar_items("i207", k=5)["item"], 7) >= 0.6
    assert model.similar_items("i7", k=40)["item"].isin(NEW).any()


def test_the_summary_reports_them_apart(run):
    metrics = metrics_of(run)
    assert metrics["validation"]["new_items"]["ndcg@10"] > 0.15  # twice what chance gives
    assert f"New items: NDCG@10 {metrics['validation']['new_items']['ndcg@10']:.4f}" in summary(metrics, run)


def test_a_longer_table_adds_products_without_training(run, tmp_path):
    catalogue(260).to_csv(tmp_path / "items.csv", index=False)
    command(
        "ncf-train",
        "data=file",
        f"init_from={run}",
        "data.item_features=items.csv",
        "hydra.run.dir=more",
        cwd=tmp_path,
    )
    assert metrics_of(tmp_path / "more")["stages"] == []
    before, after = ncf.load(run), ncf.load(tmp_path / "more")
    added = [f"i{item}" for item in range(240, 260)]
    assert share_of_taste(after.recommend(history=["i3", "i13", "i23"], allow=added, k=2)["item"], 3) == 1
    ours, theirs = after.recommend(deny=added), before.recommend()
    assert len(ours.merge(theirs, on=["user", "item"])) > 0.95 * len(theirs)


def test_an_update_keeps_the_features_and_may_give_a_new_item_its_first_events(run):
    sold = pd.DataFrame({"user": [f"u{user}" for user in range(30)], "item": "i203", "time": 10**7})
    updated = ncf.fit(sold, init_from=run)
    known = updated.saved.known
    assert set(known.item_ids[known.new_items()]) == set(NEW) - {"i203"}
    assert "i203" not in set(updated.recommend(["u0"], k=240)["item"])


@pytest.mark.parametrize("model", ["neumf", "ease", "pop"])
def test_a_model_that_cannot_use_features_says_so(model):
    with pytest.raises(NcfError, match=f"model={model} cannot use item features"):
        ncf.fit(planted(), model=model, item_features=catalogue(200))


def test_content_needs_features_and_an_update_cannot_bring_them(tmp_path):
    with pytest.raises(NcfError, match=r"Set data\.item_features"):
        ncf.fit(planted(), model="content")
    ncf.fit(planted(), model="pop", out=tmp_path)
    with pytest.raises(NcfError, match="trained without item features"):
        ncf.fit(planted(), init_from=tmp_path, item_features=catalogue(200))


def test_content_against_its_definition():
    settings = {"neighbours": 240, "power": 2, "shrink": 0.5, "recency": 0}
    model = ncf.fit(planted(), "model=content", model=settings, item_features=catalogue(240))
    terms, is_known = model.saved.known.features.matrix().toarray(), ~model.saved.known.new_items()
    weights = (terms @ terms.T * (1 - np.eye(240)) * is_known) ** 2
    expected = weights[:, model.item_ids.isin(["i1", "i2"])].sum(1) / (weights.sum(1) + 0.5)
    lists = model.recommend(history=["i1", "i2"], k=240)
    np.testing.assert_allclose(lists["score"], expected[model.item_ids.get_indexer(lists["item"])], atol=1e-6)


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("name", ["ml-100k", "ml-latest-small"])
def test_grouplens_data_brings_its_own(name):
    metrics = train(f"data={name}", "model=content", "data.item_features=true").metrics
    assert "'title' as text, 'genres' as tags" in summary(metrics, Path("run"))


def test_an_item_of_which_nothing_is_known_is_like_no_other():
    blank = pd.DataFrame({"item": ["blank"], "title": [None]})
    items = pd.concat([catalogue(200), blank])
    model = ncf.fit(planted(), "model.members.history=null", item_features=items)
    neighbours = model.similar_items("blank", k=3)
    assert not neighbours["score"].any()
    assert list(neighbours["item"]) == list(model.recommend("nobody", k=3, unknown="popular")["item"])
    pd.testing.assert_frame_equal(model.recommend(history=["i1", "blank"]), model.recommend(history=["i1"]))


def test_features_may_follow_an_items_first_sale(run, tmp_path):
    sold = pd.DataFrame({"user": ["u1"], "item": "i243", "time": 10**7})
    ncf.fit(sold, init_from=run, out=tmp_path / "sold")
    catalogue(244).to_csv(tmp_path / "items.csv", index=False)
    described = train("data=file", f"init_from={tmp_path}/sold", f"data.item_features={tmp_path}/items.csv")
    assert share_of_taste(described.similar_items("i243", k=10)["item"], 3) >= 0.5
