"""Which model a folder stands for, as it changes."""

import os
import shutil

import pytest
from support import planted

import ncf
from ncf.errors import NcfError
from ncf.serving.newest import NewestModel


@pytest.fixture
def night(run, tmp_path):
    """Put a copy of the run in the folder, finished at this time."""

    def finish(name, time, damaged=False):
        folder = shutil.copytree(run, tmp_path / name)
        os.utime(folder / "metrics.json", (time, time))
        if damaged:
            os.truncate(folder / "model" / "weights.safetensors", 100)
        return folder

    return finish


def served(newest):
    newest.refresh()
    return newest.state.version.folder.name, newest.state.problem


def test_the_last_run_to_finish_is_served_and_an_unfinished_one_is_not(night, tmp_path):
    night("b", 1)
    newest = NewestModel(tmp_path)
    loaded = newest.state.recommender
    (night("c", 3) / "metrics.json").unlink()
    night(".draft", 4)
    assert served(newest) == ("b", None) and newest.state.recommender is loaded
    latest = night("a", 2)
    assert served(newest) == ("a", None)
    shutil.rmtree(latest)
    assert served(newest) == ("b", None)


def test_a_damaged_model_is_set_aside_until_it_is_mended(night, run, tmp_path, caplog):
    night("old", 1)
    newest = NewestModel(tmp_path)
    damaged = night("new", 2, damaged=True)
    for each in (newest, newest, NewestModel(tmp_path)):
        name, problem = served(each)
        assert name == "old" and "damaged" in problem
    assert len([record for record in caplog.records if "damaged" in record.message]) == 2
    shutil.copy(run / "model" / "weights.safetensors", damaged / "model")
    assert served(newest) == ("new", None)


def test_a_folder_may_vanish_and_be_replaced(night, ease, tmp_path):
    folder = night("current", 1)
    newest = NewestModel(folder)
    before = newest.state.recommender
    shutil.rmtree(folder)
    assert "not a folder" in served(newest)[1]
    assert len(newest.state.recommender.recommend("u1")) == 10
    ease.save(folder)
    assert served(newest) == ("current", None) and newest.state.recommender is not before


def test_there_must_be_a_sound_model_to_start_with(night, tmp_path):
    with pytest.raises(NcfError, match="holds no finished run"):
        NewestModel(tmp_path)
    night("only", 1, damaged=True)
    with pytest.raises(NcfError, match="damaged"):
        NewestModel(tmp_path)


def test_a_model_that_has_lost_most_users_is_served_with_a_warning(night, tmp_path, caplog):
    night("whole", 1)
    newest = NewestModel(tmp_path)
    ncf.fit(planted(10, 20, 50), model="pop", out=tmp_path / "one day")
    assert served(newest) == ("one day", None)
    assert "It knows 10 users" in caplog.text
