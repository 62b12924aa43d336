"""The fusion of unlike models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from support import SMALL, command, day, metrics_of, planted, train

import ncf
from ncf.config.loading import compose_settings
from ncf.errors import NcfError
from ncf.learners.fusion import learner as fusion
from ncf.learners.fusion.blending import Shortlists, blend
from ncf.reporting.summary import summary
from ncf.system import memory
from ncf.training.loop import Loop

QUICK = ["trainer.epochs=3", "cache.enabled=false"]
NO_NETWORK = "model.members.history=null"


def seasonal():
    """Users keep to their tastes, and every month has a few items that everyone takes."""
    rows, random = planted(1000, 200, 20_000, dates=True), np.random.default_rng(0)
    swayed = random.random(len(rows)) < 0.3
    season = (rows["time"] - day(0)).dt.days // 100
    hits = "hit" + (3 * season + random.integers(3, size=len(rows))).astype(str)
    return rows.assign(item=rows["item"].mask(swayed, hits))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    ncf.fit(seasonal(), *QUICK, "evaluation.cutoff=2024-12-01", out=folder)
    return folder


def test_the_regression_finds_planted_weights_and_what_each_member_is_worth():
    random, weights = np.random.default_rng(0), np.array([[1.0, 0.5], [0, 0], [-0.7, 0]])
    terms = random.normal(size=(3000, 20, 3, 2)).astype(np.float32)
    chances = softmax((terms * weights).sum((2, 3)), axis=1)
    gains = random.multinomial(1, chances / chances.sum(1, keepdims=True)).astype(np.float32)
    found = blend(Shortlists(np.arange(3000).repeat(20), terms.reshape(-1, 3, 2), gains.ravel()), 0 * weights)
    np.testing.assert_allclose(found.weights, weights, atol=0.07)
    assert found.worths[1] < 5 < 100 < found.worths[2] < found.worths[0]


def test_it_is_the_default_and_beats_each_member_where_they_know_different_things(run):
    metrics = metrics_of(run)
    members = metrics["fusion"]["members"]
    assert metrics["model"]["name"] == "auto"
    assert metrics["score"] > 1.05 * max(member.get("score", 0) for member in members.values())
    assert metrics["baseline"]["difference_intervals"]["full"]["ndcg@10"][0] > 0
    assert members["trending"]["share"] > 0.1
    assert sum(member.get("share", 0) for member in members.values()) == pytest.approx(1)


def test_the_summary_has_each_members_figure_share_and_time(run):
    metrics = metrics_of(run)
    text, ease = summary(metrics, run), metrics["fusion"]["members"]["ease"]
    (line,) = (line for line in text.splitlines() if line.startswith("  ease"))
    assert f"{ease['score']:.4f}" in line
    assert " s" in line
    assert "cross-validated" in text
    assert "Left out: again" in text


def test_every_documented_call_works_on_the_loaded_model(run):
    model = ncf.load(run)
    assert len(model.recommend(["u1"], history=["i3"], explain=True)) == 10
    assert model.similar_items("i3", k=5)["item"].str.endswith("3").sum() >= 3
    users, items = model.embeddings()
    assert (len(users), len(items)) == (len(model.user_ids), len(model.item_ids))
    everyone = model.recommend()
    assert list(model.recommend("u7")["item"]) == list(everyone["item"][everyone["user"] == "u7"])


def test_no_user_is_validated_with_weights_that_they_helped_to_fit(monkeypatch):
    fitted_on, real_blend = [], fusion.blend

    def recorded(lists, fixed):
        found = real_blend(lists, fixed)
        fitted_on.append((set(lists.users), found.weights))
        return found

    monkeypatch.setattr(fusion, "blend", recorded)
    model = train("model=auto", *SMALL, NO_NETWORK, "trainer.refit=false", "data.interactions=9000")
    assert model.metrics["validation"]["sampled"]["ndcg@10"] == pytest.approx(model.metrics["score"])
    *groups, (everyone, _) = fitted_on[-1 - fusion.GROUPS :]
    for group, (users, weights) in enumerate(groups):  # every user is validated, so rows are users
        assert users == {user for user in everyone if user % fusion.GROUPS != group}
        judged = model.saved.fitted.stand_in.fusions[group].weights
        np.testing.assert_allclose(judged[judged.any(1)], weights, atol=1e-6)


def test_with_little_to_validate_on_the_weights_are_fixed():
    model = ncf.fit(planted(20, 30, 150), *QUICK)
    assert "fixed weights" in summary(model.metrics, Path("run"))
    assert len(model.recommend("u1", k=3)) == 3


@pytest.mark.parametrize(
    "rows", [{"user": list("abc"), "item": list("xyx")}, {"user": list("aabbc"), "item": list("xyyzx")}]
)
def test_a_log_too_small_to_validate_still_gives_lists(rows):
    model = ncf.fit(pd.DataFrame(rows), *QUICK)
    assert len(model.recommend("a")) >= 1


def test_it_says_when_no_network_helped():
    assert "No network helped" in summary(train("model=auto", *SMALL, NO_NETWORK).metrics, Path("run"))


def test_a_member_too_large_is_left_out_and_a_wide_catalogue_is_cut_down(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 2e9)
    wide = "data.users=300", "data.items=20000", "data.interactions=30000"
    cut = train("model=auto", *wide, NO_NETWORK).metrics["fusion"]["members"]["ease"]
    whole = train("model=auto", *wide, NO_NETWORK, "model.members.ease.max_items=null").metrics
    assert "score" in cut
    assert "GB of memory" in whole["fusion"]["members"]["ease"]["left_out"]


def test_neumf_and_a_users_own_model_can_be_members(tmp_path):
    examples = Path(__file__).parents[2] / "docs/examples"
    options = {"cwd": examples, "env": {"PYTHONPATH": ".", "PYTHONDONTWRITEBYTECODE": "1"}}
    members = "+model@model.members.mine=distance", "+model@model.members.neumf=neumf", NO_NETWORK
    overrides = "model=auto", *members, "model.members.neumf.factors=8", "trainer.lr=0.01", "trainer.epochs=3"
    command("ncf-train", "--config-dir", "conf", *overrides, *SMALL, f"hydra.run.dir={tmp_path}", **options)
    found = metrics_of(tmp_path)["fusion"]["members"]
    assert min(found["mine"]["score"], found["neumf"]["score"]) > found["pop"]["score"]
    command("ncf-recommend", f"model={tmp_path}", "plugin=distance", "history=[1,11]", **options)


def test_an_interrupted_run_resumes_to_the_same_lists(run, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as broken, pytest.raises(KeyboardInterrupt):
        broken.setattr(Loop, "_show", interrupt)
        ncf.fit(seasonal(), *QUICK, "evaluation.cutoff=2024-12-01", out=tmp_path)
    resumed = ncf.fit(seasonal(), *QUICK, "evaluation.cutoff=2024-12-01", out=tmp_path)
    pd.testing.assert_frame_equal(resumed.recommend(), ncf.load(run).recommend(), check_exact=True)


def test_an_update_keeps_the_choices_learns_what_is_trending_and_is_compared_with_the_start(run):
    earlier = ncf.load(run)
    rows = [(f"u{user}", "craze", day(408 + user % 3)) for user in range(90)]
    updated = ncf.fit(pd.DataFrame(rows, columns=["user", "item", "time"]), init_from=run)
    assert updated.metrics["chosen"] == earlier.metrics["chosen"]
    assert updated.saved.fitted.weights["weights"].equal(earlier.saved.fitted.weights["weights"])
    assert not any(stage["stage"] == "continue" for stage in updated.metrics["stages"])
    assert "craze" in set(updated.recommend("u500", k=20)["item"])
    assert "the starting model" in summary(updated.metrics, Path("run"))


@pytest.mark.parametrize("key", ["model.factors=8", "model.alpha=0.3", "trainer.l2=0.01", "loss=bpr"])
def test_a_neumf_key_asks_for_model_neumf(key):
    with pytest.raises(NcfError, match="Add model=neumf"):
        ncf.fit(planted(), key)


def test_a_neumf_keyword_asks_for_it_too_and_ratings_and_recipes_get_neumf():
    with pytest.raises(NcfError, match="Add model=neumf"):
        ncf.fit(planted(), model={"factors": 8})
    for overrides in (
        "data.feedback=rating model.factors=8",
        "experiment=best",
        "experiment=recent",
    ):
        assert compose_settings(["data=file", *overrides.split()]).model.name == "neumf"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_its_network_trains_on_a_gpu():
    metrics = ncf.fit(seasonal(), *QUICK).metrics
    assert {stage["device"] for stage in metrics["stages"] if stage["member"] == "history"} == {"cuda"}
    assert metrics["baseline"]["difference_intervals"]["full"]["ndcg@10"][1] > 0
