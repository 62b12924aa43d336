"""`init_from`, from the saved model to the new lists."""

import pandas as pd
import pytest
from support import LATE, QUICK, command, events_of, items_of, planted, table, train

import ncf
from ncf.config.loading import composed
from ncf.errors import NcfError
from ncf.pipeline.carry_over import settings_for


def test_tables_grow_and_old_ids_keep_their_vectors(run, model):
    newer = pd.DataFrame(
        [
            (f"new {user}", item, LATE + time)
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
    updated = ncf.fit(pd.DataFrame({"user": "new", "item": ["i13", "i23"], "time": LATE}), init_from=run)
    before, after = (each.recommend(model.user_ids) for each in (model, updated))
    assert len(before.merge(after, on=["user", "item"])) >= 0.9 * len(before)


def test_a_large_update_is_validated_on_its_new_rows(frame, tmp_path):
    earlier = ncf.fit(frame[frame["time"] < len(frame) // 2], *QUICK, out=tmp_path)
    later = ncf.fit(frame, "trainer.epochs=3", init_from=tmp_path)
    assert later.metrics["stages"][0]["history"][0]["epoch"] == 0 < later.metrics["stages"][0]["best_epoch"]
    assert later.metrics["data"]["interactions"] == len(frame) > len(earlier.known)


def test_an_update_reads_data_as_its_model_did_unless_told_otherwise(tmp_path):
    rows = planted(feedback="rating")
    first = ncf.fit(rows, "model=pop", "data.min_rating=4", out=tmp_path)
    newer = pd.DataFrame({"user": "new", "item": ["i1", "i2"], "time": LATE, "rating": [5, 1]})
    kept, changed = (ncf.fit(newer, *more, init_from=tmp_path) for more in ([], ["data.min_rating=null"]))
    liked = [
        each.metrics["data"]["interactions"] - first.metrics["data"]["interactions"]
        for each in (kept, changed)
    ]
    assert liked == [1, 2]
    assert "i2" not in items_of(kept, "new")

    named = ["data=ml-100k", f"init_from={tmp_path}"]
    assert settings_for(composed(named), named).data.min_rating == 4


def test_an_update_keeps_the_times(tmp_path):
    rows = [("a", "x", 10), ("a", "y", 500), ("b", "x", 70)]
    ncf.fit(table(rows), model="pop", out=tmp_path)
    for newer, expected in [(("b", "y", 900), ("b", "y", 900)), (("b", "y"), ("b", "y", 501))]:
        assert events_of(ncf.fit(table([newer]), init_from=tmp_path).saved.data) == [*rows, expected]


def test_filters_count_old_and_new_rows_together(tmp_path):
    rows = table([*(("regular", item, 1) for item in "xyz"), ("rare", "x", 2), ("rare", "y", 2)])
    first = ncf.fit(rows, "model=pop", "data.min_user_interactions=3", out=tmp_path)
    newer = table([("regular", "w", 5), ("rare", "z", 5), ("passer-by", "x", 5)])
    updated = ncf.fit(newer, "data.min_user_interactions=3", init_from=tmp_path)
    assert (list(first.user_ids), list(updated.user_ids)) == (["regular"], ["regular", "rare"])
    assert (items_of(updated, "regular"), items_of(updated, "rare")) == ([], ["w"])


def test_an_update_of_a_solved_model_equals_solving_for_all_rows(tmp_path):
    rows, settings = planted(), ["model=ease", "model.l2=40", "model.recency=8"]
    ncf.fit(rows[rows["time"] < 3000], *settings, out=tmp_path)
    updated, whole = ncf.fit(rows[rows["time"] >= 2000], init_from=tmp_path), ncf.fit(rows, *settings)
    pd.testing.assert_frame_equal(updated.recommend(whole.user_ids), whole.recommend(), atol=1e-5)
    assert updated.metrics["baseline"]["name"] == "the starting model"


@pytest.mark.parametrize("rows", ["", ",i1,5\n"])
def test_a_quiet_day_changes_nothing(rows, tmp_path):
    earlier = ncf.fit(planted(), model="ease", out=tmp_path / "earlier")
    (tmp_path / "today.csv").write_text("user,item,time\n" + rows)
    updated = train("data=file", f"data.path='{tmp_path}/today.csv'", f"init_from='{tmp_path}/earlier'")
    pd.testing.assert_frame_equal(updated.recommend(), earlier.recommend())
    assert "adds 0 events" in " ".join(updated.metrics["data"]["meaning"])


def test_an_update_leaves_out_charges_old_and_new(tmp_path):
    def day(users, items, titles):
        pd.DataFrame({"item": items, "title": titles}).to_csv(tmp_path / "titles.csv", index=False)
        rows = [(user, item, 1) for user in users for item in items]
        return pd.DataFrame(rows, columns=["user", "item", "quantity"])

    titles = {"titles": tmp_path / "titles.csv"}
    ncf.fit(day(["1", "2"], ["a", "M"], ["Mug", "Manual"]), model="pop", data=titles, out=tmp_path / "first")
    newer = day(["2.0", "3"], ["b", "M", "D"], ["Bowl", None, "Dotcom postage"])
    updated = ncf.fit(newer, init_from=tmp_path / "first", data=titles)
    assert (list(updated.user_ids), list(updated.item_ids)) == (["1", "2", "3"], ["a", "b"])


def test_an_update_says_which_columns_it_misses(tmp_path):
    ncf.fit(planted(dates=True).assign(quantity=2), model="pop", out=tmp_path)
    meaning = " ".join(ncf.fit(table([("new", "i1")]), init_from=tmp_path).metrics["data"]["meaning"])
    assert "no dates" in meaning
    assert "had quantities and this one has none" in meaning


def test_an_update_refuses_what_it_cannot_do(tmp_path):
    rows = pd.DataFrame({"user": ["a", "b"], "item": ["x", "y"], "quantity": 1})
    ncf.fit(rows, model="pop", out=tmp_path)
    with pytest.raises(NcfError, match="cannot forget"):
        ncf.fit(rows, "data.exclude=[x]", init_from=tmp_path)
    with pytest.raises(NcfError, match="No interactions are left"):
        ncf.fit(rows.assign(quantity=-1), init_from=tmp_path)


def test_an_item_table_without_rows_adds_nothing(tmp_path):
    items = pd.DataFrame({"item": [f"i{at}" for at in range(200)], "kind": list("ab") * 100})
    earlier = ncf.fit(planted(), model="content", item_features=items, out=tmp_path / "earlier")
    (tmp_path / "items.csv").write_text("item,kind\n")
    updated = train(
        "data=file", f"data.item_features='{tmp_path}/items.csv'", f"init_from='{tmp_path}/earlier'"
    )
    pd.testing.assert_frame_equal(updated.recommend(), earlier.recommend())


def test_views_stay_views_when_the_first_refund_comes(tmp_path):
    rows = [("a", "x", 1, "purchase"), ("a", "x", 2, "view"), ("b", "y", 2, "view"), ("a", "x", 3, "refund")]
    log = pd.DataFrame(rows, columns=["user", "item", "time", "event"])
    ncf.fit(log[:3], model="pop", out=tmp_path)
    whole = events_of(ncf.fit(log, model="pop").saved.data)
    for newer in log, log[3:]:
        assert events_of(ncf.fit(newer, init_from=tmp_path).saved.data) == whole
    nothing = ncf.fit(log[3:].assign(event="impression"), init_from=tmp_path)
    assert len(nothing.known) == 3


def test_a_folder_of_runs_stands_for_the_last_to_finish(tmp_path):
    runs = tmp_path / "runs"
    ncf.fit(planted(), model="pop", out=runs / "monday")
    for night in ("tuesday", "wednesday"):
        pd.DataFrame({"user": [night], "item": "i1", "time": LATE}).to_csv(tmp_path / "new.csv", index=False)
        update = "data=file", "data.path=new.csv", "init_from=runs", f"hydra.run.dir=runs/{night}"
        command("ncf-train", *update, cwd=tmp_path)
    assert {"tuesday", "wednesday"} < set(ncf.load(runs).user_ids)
    assert "wednesday, the last" in command("ncf-recommend", f"model={runs}", "users=[tuesday]").stderr
    (runs / "multirun.yaml").touch()
    with pytest.raises(NcfError, match="is a sweep"):
        ncf.load(runs)


def test_new_items_without_features_resemble_what_their_users_have(tmp_path):
    ncf.fit(planted(1000, 200, 20_000), model="history", out=tmp_path)
    rows = planted(1000, 200, 20_000)
    fans = {item: rows.loc[rows["item"] == item, "user"].head(20) for item in ("i3", "i7")}
    sold = pd.concat(pd.DataFrame({"user": users, "item": f"like {item}"}) for item, users in fans.items())
    model = ncf.fit(sold.assign(time=LATE), init_from=tmp_path)
    for taste in "37":
        assert model.similar_items(f"like i{taste}")["item"].str.endswith(taste).mean() >= 0.7


def test_a_charge_leaves_the_lists_once_its_title_shows_it(tmp_path):
    rows = planted().assign(quantity=1)
    ncf.fit(rows, model="pop", out=tmp_path / "first")
    pd.DataFrame({"item": ["i0"], "title": "Postage"}).to_csv(tmp_path / "titles.csv", index=False)
    today = rows[rows["item"].isin(["i0", "i1"])].assign(time=LATE)
    model = ncf.fit(today, init_from=tmp_path / "first", data={"titles": tmp_path / "titles.csv"})
    assert "i0" not in set(model.recommend(k=200)["item"])


def test_the_logs_column_of_titles_is_read_again_by_an_update(tmp_path):
    rows = planted().assign(Name=lambda rows: "The " + rows["item"])
    ncf.fit(rows, model="ease", title="Name", out=tmp_path)
    today = pd.DataFrame({"user": "u1", "item": ["fresh"], "time": LATE, "Name": "The fresh"})
    lists = ncf.fit(today, init_from=tmp_path).recommend(history=["i1", "i2"], k=300, explain=True)
    assert "fresh" in set(lists["item"]) and (lists["title"] == "The " + lists["item"]).all()
    titles = dict(zip(lists["because"], lists["because_title"], strict=True))
    assert titles == {"i1": "The i1", "i2": "The i2", "trending": ""}
