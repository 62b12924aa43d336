import csv
import json
import shutil

import pandas as pd
import pytest
import torch
from support import QUICK, command, metrics_of, planted, same_weights, train

import ncf
from ncf.errors import NcfError, NcfWarning
from ncf.evaluation import ranking

ODD_IDS = ["007", "7", "NA", "null", "Zoë", str(2**63 + 1), "Up, Up", "=1+1", "+A1", "@x", "<b>", "-5"]


@pytest.fixture(scope="module")
def frame():
    frame = planted(1000, 200, 20_000)
    for column in ("user", "item"):
        frame[column] = frame[column].replace(
            {f"{column[0]}{number}": odd for number, odd in enumerate(ODD_IDS)}
        )
    return frame


@pytest.fixture(scope="module")
def run(frame, tmp_path_factory):
    """Trained by the command from a file, and then moved, with the file deleted."""
    root = tmp_path_factory.mktemp("shop")
    data = root / "Zoë's orders (2024) #1 & more.csv"
    frame.to_csv(data, index=False)
    pd.DataFrame({"item": frame["item"].unique()}).assign(title=lambda rows: "=The " + rows["item"]).to_csv(
        root / "titles.csv", index=False
    )
    command(
        "ncf-train",
        "data=file",
        f"data.path={data.name}",
        "data.titles=titles.csv",
        "model.factors=8",
        "cache.enabled=false",
        "hydra.run.dir=ré sult (1)",
        cwd=root,
    )
    data.unlink()
    return (root / "ré sult (1)").rename(root / "moved")


@pytest.fixture(scope="module")
def model(run):
    return ncf.load(run)


def test_python_and_the_commands_give_the_same_lists(frame, run, tmp_path):
    fitted = ncf.fit(frame, "cache.enabled=false", model={"factors": 8})
    command("ncf-recommend", f"model={run / 'model'}", "k=7", f"out={tmp_path}/all.parquet")
    lists = pd.read_parquet(tmp_path / "all.parquet")
    pd.testing.assert_frame_equal(lists.drop(columns="title"), fitted.recommend(k=7), check_exact=True)
    assert set(lists["user"]) == set(frame["user"])
    assert (lists["title"] == "=The " + lists["item"]).all()
    assert fitted.metrics["test"] == metrics_of(run)["test"]


def test_the_saved_model_has_learned_from_every_row(frame, model):
    last = next(stage for stage in model.metrics["stages"] if stage["name"] == "gmf (all rows)")
    assert last["examples"] % (5 * len(frame)) == 0 < last["examples"]


def test_no_list_has_a_known_item_and_lists_shorten_when_few_remain(frame, model):
    lists = model.recommend(k=1000)
    assert lists.merge(frame, on=["user", "item"]).empty
    assert len(lists) == 1000 * 200 - len(frame)


def test_one_user_or_all_at_any_chunk_size(model, monkeypatch):
    everyone = model.recommend()
    pd.testing.assert_frame_equal(
        model.recommend("007"), everyone[everyone["user"] == "007"].reset_index(drop=True), check_exact=True
    )
    monkeypatch.setattr(ranking, "SCORES_AT_ONCE", 7 * 200)
    pd.testing.assert_frame_equal(model.recommend(), everyone, check_exact=True)


def test_csv_neutralises_formulas_and_keeps_other_ids(run, tmp_path):
    users = ",".join(f'"{odd}"' if "," in odd else odd for odd in ODD_IDS)
    command("ncf-recommend", f"model={run}", f"users=[{users}]", "k=1", f"out={tmp_path}/some.csv")
    header, *rows = csv.reader((tmp_path / "some.csv").read_text(encoding="utf-8").splitlines())
    assert header == ["user", "rank", "item", "score", "title"]
    assert [row[0] for row in rows] == [*ODD_IDS[:7], "'=1+1", "'+A1", "'@x", "<b>", "-5"]
    assert all(row[4].startswith("'=The ") for row in rows)


def test_out_never_replaces_a_file_of_another_kind(run, tmp_path):
    (tmp_path / "orders.csv").write_text("user,item\na,b\n")
    assert (
        "exists" in command("ncf-recommend", f"model={run}", f"out={tmp_path}/orders.csv", check=False).stderr
    )
    assert (tmp_path / "orders.csv").read_text() == "user,item\na,b\n"


def test_an_unknown_user_is_an_error_or_gets_labelled_popular_items(frame, model):
    with pytest.raises(NcfError, match="Unknown users: 'nobody'"):
        model.recommend(["7", "nobody"])
    lists = model.recommend(["7", "nobody"], k=1, unknown="popular")
    assert list(lists["source"]) == ["model", "popular"]
    assert lists["score"][1] == frame["item"].value_counts().max()


def test_a_new_user_gets_a_personal_list_and_changes_nothing(run, model):
    before = {name: value.clone() for name, value in model.model.state_dict().items()}
    for taste in "37":
        with pytest.warns(NcfWarning, match="'nothing'"), torch.inference_mode():
            lists = model.recommend(history=[f"i{tens}{taste}" for tens in (1, 2, 3, 4)] + ["nothing"])
        assert lists["item"].str.endswith(taste).sum() >= 5
    assert same_weights(before, model.model.state_dict())
    done = command("ncf-recommend", f"model={run}", "history=[i17,i27,i37,i47,nothing]")
    assert "'nothing'" in done.stderr
    assert f" {lists['item'][0]} " in done.stdout.splitlines()[1]
    with pytest.raises(NcfError, match="knows none"):
        model.recommend(history=["nothing"])


def test_a_new_users_latest_items_weigh_most_under_recency(frame):
    model = ncf.fit(frame, "model=gmf", "trainer.recency=1", "trainer.l2=0.01")
    threes, sevens = ([f"i{tens}{taste}" for tens in (2, 3, 4, 5)] for taste in "37")
    assert model.recommend(history=threes + sevens)["item"].str.endswith("7").sum() > 5
    assert model.recommend(history=sevens + threes)["item"].str.endswith("3").sum() > 5


def test_a_new_user_of_a_rating_model_gives_ratings():
    model = ncf.fit(
        planted(300, 100, 12000, "rating"), "data.feedback=rating", "loss=mse", "model.factors=16"
    )
    history = [f"i{tens}{taste}" for taste in "37" for tens in (1, 2, 3, 4)]
    lists = model.recommend(history=history, ratings=[5] * 4 + [1] * 4, k=100)
    assert lists["score"].between(1, 5).all()
    assert (
        lists["score"][lists["item"].str.endswith("3")].mean()
        > lists["score"][lists["item"].str.endswith("7")].mean() + 0.5
    )
    with pytest.raises(NcfError, match="ratings="):
        model.recommend(history=history)


def test_allow_and_deny(run, model, tmp_path):
    first, second, third = model.recommend("7", k=3)["item"]
    assert list(model.recommend("7", k=2, deny=[first])["item"]) == [second, third]
    (tmp_path / "stock.txt").write_text(f"{third}\n{first}\n", encoding="utf-8")
    command(
        "ncf-recommend",
        f"model={run}",
        "users=[7]",
        f"allow=@{tmp_path}/stock.txt",
        f"out={tmp_path}/out.parquet",
    )
    assert list(pd.read_parquet(tmp_path / "out.parquet")["item"]) == [first, third]


def test_embeddings_are_exported_with_their_ids(run, model, tmp_path):
    command("ncf-recommend", f"model={run}", "export=items", f"out={tmp_path}/items.parquet")
    exported = pd.read_parquet(tmp_path / "items.parquet").set_index("item")
    assert exported.loc["007"].tolist() == model.model.items[model.item_ids.get_loc("007")].tolist()


def test_tables_grow_and_old_ids_keep_their_vectors(run, model):
    newer = pd.DataFrame(
        [
            (f"new {user}", item, 2**41 + time)
            for user in range(20)
            for time, item in enumerate(["i13", "fresh", "i23", "i33", "i43"])
        ],
        columns=["user", "item", "time"],
    )
    grown = ncf.fit(newer, init_from=run, trainer={"epochs": 0})
    for old, new, added in zip(model.embeddings(), grown.embeddings(), (20, 1), strict=True):
        pd.testing.assert_frame_equal(new.loc[old.index], old, check_exact=True)
        assert len(new) == len(old) + added

    continued = ncf.fit(newer, init_from=run)
    assert continued.metrics["protocol"]["users"] == 20  # the starting model has seen every other user's rows
    assert continued.recommend("new 0")["item"].str.endswith("3").sum() >= 5
    assert len(continued.recommend("7", k=1000)) == len(model.recommend("7", k=1000)) + 1


def test_a_small_update_does_not_spoil_the_model(run, model):
    updated = ncf.fit(pd.DataFrame({"user": "new", "item": ["i13", "i23"], "time": 1}), init_from=run)
    before, after = (each.recommend(model.user_ids) for each in (model, updated))
    assert len(before.merge(after, on=["user", "item"])) > 0.8 * len(before)


def test_a_large_update_is_validated_on_its_new_rows(frame, tmp_path):
    earlier = ncf.fit(frame[frame["time"] < 2**39], *QUICK, out=tmp_path)
    later = ncf.fit(frame, "trainer.epochs=3", init_from=tmp_path)
    assert later.metrics["stages"][0]["history"][0]["epoch"] == 0 < later.metrics["stages"][0]["best_epoch"]
    assert later.metrics["data"]["interactions"] == len(frame) > len(earlier.known)


def test_ids_that_pandas_turned_into_floats():
    model = ncf.fit(pd.DataFrame({"user": [1, 1, 2, None], "item": [5.0, 6.0, 7.0, 5.0]}), model="pop")
    assert list(model.recommend([2.0], deny=[5.0])["item"]) == ["6"]


def test_two_unsorted_columns_without_a_header(tmp_path):
    planted()[["user", "item"]].replace({"u": "", "i": ""}, regex=True).sample(frac=1, random_state=0).to_csv(
        tmp_path / "pairs.txt", sep=" ", header=False, index=False
    )
    metrics = train("data=file", f"data.path='{tmp_path}/pairs.txt'", *QUICK).metrics
    assert metrics["data"]["interactions"] == 6000
    assert any("held out at random" in note for note in metrics["data"]["notes"])


def test_a_file_too_sparse_to_evaluate_still_trains():
    model = ncf.fit(pd.DataFrame({"user": list("aabbc"), "item": list("xyyzx")}), *QUICK)
    assert "test" not in model.metrics
    assert list(model.recommend("a")["item"]) == ["z"]


def test_memory_follows_the_rows(tmp_path):
    """A dense 100,000 × 50,000 matrix would take 5 GB as bytes."""
    script = """
import resource, ncf
from support import train
size = "data.users=100000", "data.items=50000", "data.interactions=1000000"
model = train("model=gmf", "model.factors=8", "trainer.epochs=1", *size)
assert len(model.recommend(model.user_ids[:5000])) == 50000
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"""
    kilobytes = int(command("python", "-c", script, cwd=__file__.rpartition("/")[0]).stdout)
    assert kilobytes < 1_500_000


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_model_trained_on_a_gpu_loads_on_a_cpu(frame, tmp_path):
    fitted = ncf.fit(frame, *QUICK, "trainer.device=cuda", out=tmp_path)
    assert fitted.metrics["stages"][0]["device"] == "cuda"
    assert (
        "007"
        in command(
            "ncf-recommend", f"model={tmp_path}", "users=[007]", env={"CUDA_VISIBLE_DEVICES": ""}
        ).stdout
    )


def test_a_models_config_is_never_run(run, tmp_path):
    shutil.copytree(run / "model", tmp_path / "model")
    (tmp_path / "planted_module.py").write_text("open('ran', 'w')\n")
    manifest = json.loads((tmp_path / "model/model.json").read_text())
    manifest["architecture"] = manifest["config"]["model"]["_target_"] = "planted_module.Model"
    (tmp_path / "model/model.json").write_text(json.dumps(manifest))
    done = command(
        "ncf-recommend", "model=model", check=False, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)}
    )
    assert "never imports code" in done.stderr
    assert not (tmp_path / "ran").exists()
    assert {path.suffix for path in (run / "model").iterdir()} == {".json", ".safetensors"}
