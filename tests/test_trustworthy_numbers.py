"""What makes a reported figure believable. The split, sampler and metrics have their own tests."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import (
    LATE,
    QUICK,
    SMALL,
    command,
    metrics_of,
    planted,
    same_weights,
    train,
    weights_of,
    write_split,
)

from ncf.config.loading import compose_settings
from ncf.errors import NcfError
from ncf.reporting.summary import summary


def assert_trained_alike(first, second, catalogue):
    def record(trained):
        return [(stage["best_epoch"], stage["history"]) for stage in trained.metrics["stages"]]

    assert record(first) == record(second)
    assert first.metrics["test"] != second.metrics["test"]
    ours, theirs = (
        trained.model.state_dict() | {"items": trained.model.items[:catalogue]} for trained in (first, second)
    )
    assert same_weights(ours, theirs)


def test_other_test_items_change_nothing_in_training(tmp_path):
    rows = (
        planted()
        .apply(lambda column: column if column.name == "time" else column.str[1:].astype(int))
        .assign(rating=1)
    )
    rows = rows[["user", "item", "rating", "time"]].to_numpy()
    first, second = (
        train(*write_split(tmp_path / name, rows, np.column_stack([np.arange(300), items])), *QUICK)
        for name, items in [("known", (np.arange(300) + 77) % 200), ("new", 1000 + np.arange(300))]
    )
    assert_trained_alike(first, second, 200)


def test_other_latest_rows_of_a_file_change_nothing_in_training():
    frame, users = planted(), [f"u{user}" for user in range(300)]
    unseen = [min({*frame["item"]} - {*frame["item"][frame["user"] == user]}) for user in users]
    latest = [pd.DataFrame({"user": users, "item": items, "time": LATE}) for items in (unseen, users)]
    first, second = (
        train("data=file", *QUICK, "trainer.fit_all=false", frame=pd.concat([frame, rows])) for rows in latest
    )
    assert_trained_alike(first, second, 200)


def test_models_and_seeds_share_the_split_and_the_candidates():
    runs = [
        train(*SMALL, *overrides) for overrides in (["model=pop"], [*QUICK, "seed=1"], [*QUICK, "seed=2"])
    ]
    assert (
        len({(run.metrics["data"]["fingerprint"], run.metrics["protocol"]["fingerprint"]) for run in runs})
        == 1
    )
    assert not torch.equal(runs[1].model.users, runs[2].model.users)


def test_one_seed_gives_the_same_weights_alone_and_in_a_sweep(tmp_path):
    common = [*SMALL, *QUICK, "cache.enabled=false"]
    compiling = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels"), "OMP_NUM_THREADS": "2"}
    alone = command("ncf-train", *common, "seed=1", f"hydra.run.dir={tmp_path}/alone", env=compiling)
    kernels = {path: path.stat().st_mtime_ns for path in (tmp_path / "kernels").rglob("*.nb?")}
    cached = compiling | {"OMP_NUM_THREADS": "1"}
    command("ncf-train", "-m", *common, "seed=0,1", f"hydra.sweep.dir={tmp_path}/sweep", env=cached)
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "kernels").rglob("*.nb?")} == kernels != {}
    assert same_weights(weights_of(tmp_path / "alone"), weights_of(tmp_path / "sweep" / "1"))

    written = {path.name for path in (tmp_path / "alone").iterdir()}
    assert written == {
        "config.yaml",
        "history.csv",
        "history.png",
        "metrics.json",
        "model",
        "outcomes.parquet",
    }
    assert [stage["name"] for stage in metrics_of(tmp_path / "alone")["stages"]] == [
        name + phase for phase in ("", " (refit)") for name in ("gmf", "mlp", "neumf")
    ]
    for fact in ("leave-one-out", "numba engine", "popularity", str(tmp_path / "alone")):
        assert fact in alone.stdout


def test_small_catalogues_sparse_users_and_a_user_with_every_item():
    frame = planted(50, 20, 400)
    extra = [
        ("one", "i0", 1),
        ("two", "i0", 1),
        ("two", "i1", 2),
        *(("all", f"i{item}", item) for item in range(20)),
    ]
    frame = pd.concat([frame, pd.DataFrame(extra, columns=frame.columns)])
    trained, few = train("data=file", *QUICK, frame=frame), (frame["user"].value_counts() < 3).sum()
    text = summary(trained.metrics, Path("run"))
    assert f"{few} users have no row to hold out: trained on" in text
    assert f"{53 - few} users have fewer than 99 unseen items" in text
    assert trained.metrics["test"]["sampled"].items() <= trained.metrics["test"]["full"].items()
    assert trained.recommend("all").empty
    assert trained.metrics["stages"][-2]["examples"] % (5 * (len(frame) - 20)) == 0


def test_stages_stop_early_and_keep_their_best_epoch():
    metrics = train(
        *SMALL,
        "model.factors=16",
        "trainer.lr=0.02",
        "trainer.l2=0",
        "trainer.patience=2",
        "trainer.stages.finetune.lr=3",
        "trainer.refit=false",
    ).metrics
    gmf, _, fused = metrics["stages"]
    assert gmf["epochs"] == gmf["best_epoch"] + 2 < 20
    assert fused["history"][0]["epoch"] == 0
    assert metrics["validation"]["sampled"]["ndcg@10"] == max(epoch["ndcg@10"] for epoch in fused["history"])


def test_no_patience_means_none_in_any_stage():
    trainer = compose_settings(["trainer.patience=null"]).trainer
    assert trainer.recipe(["finetune"], {"l2": 0, "recency": 0}).patience is None


def test_lists_are_settled_on_validation_and_a_refit_repeats_the_choices():
    metrics = train(
        *SMALL, "model.factors=8", "trainer.l2=[5,0.01]", "model.alpha=[0,0.5,1]", "trainer.refit=true"
    ).metrics
    stages = {stage["name"]: stage for stage in metrics["stages"]}
    assert metrics["chosen"]["l2"] == 0.01
    assert stages["neumf"]["history"][0]["ndcg@10"] >= max(
        stages["gmf l2=0.01"]["score"], stages["mlp"]["score"]
    )
    assert stages["gmf (refit)"]["epochs"] == stages["gmf l2=0.01"]["best_epoch"]
    assert stages["mlp (refit)"]["epochs"] == stages["mlp"]["best_epoch"]


def test_a_change_for_the_neumf_stage_reaches_fine_tuning():
    plain, changed = (
        train(*SMALL, *QUICK, *change).metrics["stages"] for change in ([], ["+trainer.stages.neumf.lr=0.5"])
    )
    same = [ours["history"] == theirs["history"] for ours, theirs in zip(plain[:3], changed[:3], strict=True)]
    assert same == [True, True, False]


def test_the_metric_is_a_setting_and_part_of_the_cache_key():
    def stages(metric):
        overrides = "model=gmf", "trainer.epochs=2", "cache.enabled=true", f"evaluation.metric={metric}"
        metrics = train(*SMALL, *overrides).metrics
        protocol, name = metric.split(".")
        assert metrics["score"] == metrics["validation"][protocol][name]
        return metrics["stages"]

    asked = ["sampled.ndcg@10", "full.recall@20", "sampled.ndcg@10"]
    assert [stages(metric)[0]["reused"] for metric in asked] == [False, False, True]


@pytest.mark.parametrize(("experiment", "stage"), [("best", "ials"), ("recent", "mlp")])
def test_the_tuned_experiments_run(experiment, stage):
    metrics = train(f"experiment={experiment}", *SMALL, "trainer.epochs=2").metrics
    assert {f"{stage} (refit)", "neumf (refit)"} <= {each["name"] for each in metrics["stages"]}
    assert metrics["chosen"]["recency"] == (4 if experiment == "recent" else 0)
    assert metrics["chosen"]["alpha"] in (0.7, 0.8, 0.9, 1)


def test_a_log_of_pairs_is_validated_and_no_worse_than_popularity():
    random, sales = np.random.default_rng(0), 1 / np.arange(5, 1005)
    items = np.concatenate(
        [random.choice(1000, 2, replace=False, p=sales / sales.sum()) for _ in range(4000)]
    )
    pairs = pd.DataFrame({"user": np.arange(8000) // 2, "item": items, "time": np.arange(8000)})
    metrics = train(
        "data=file",
        "model=neumf",
        "model.factors=8",
        "trainer.fit_all=false",
        "evaluation.baselines=[pop]",
        frame=pairs,
    ).metrics
    assert metrics["validation"]["full"]["ndcg@10"] > 0
    assert metrics["test"]["full"]["ndcg@10"] >= metrics["baseline"]["test"]["full"]["ndcg@10"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model.alpah=0.3", "Did you mean model.alpha"),
        ("+model.alpah=0.3", "Did you mean model.alpha"),
        ("data.path=orders.csv", "data=file data.path=FILE"),
        ("data=orders.csv", "data=file data.path=FILE"),
        ("model=pop model.factors=8", "not a setting with model=pop"),
        ("evaluation.cutoff=2024-05-01", "evaluation.split=time"),
        ("evaluation.split=time evaluation.cutoff=1/5/2024", "with the year first"),
        ("evaluation.metric=ndcg", "such as full.ndcg@10"),
        ("lr=0.1", "trainer.lr"),
        ("model=nuemf", "Did you mean neumf"),
        ("model.alpha=2", "model.alpha=2: should be less than or equal to 1"),
        ("model.alpha=[0.5,2]", "less than or equal to 1"),
        ("model.factors=0", "model.factors=0: should be greater than or equal to 1"),
        ("model.layers=[7,4]", "must be even"),
        ("trainer.optimizer=adamw", "'adam', 'sgd'"),
        ("data.feedback=rating loss=bce", "Use loss=mse"),
        ("data.feedback=label loss=bpr", "samples no negatives"),
        ("data.feedback=rating loss=mse model=ease", "cannot predict a rating"),
    ],
)
def test_mistakes_are_refused_with_the_mend(overrides, message):
    with pytest.raises(NcfError, match=message):
        compose_settings(overrides.split())


@pytest.mark.parametrize("mistake", ["model.alpah=0.3", "model.alpha=2", "--help"])
def test_help_and_mistakes_do_no_work_and_do_not_import_torch(mistake, tmp_path):
    done = command(
        "ncf-train", mistake, check=mistake == "--help", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert "alpha" in done.stdout + done.stderr
    assert not any(line.endswith(" torch") for line in done.stderr.splitlines())
    assert not list(tmp_path.glob("outputs/*"))
